"""`foldwise run` and `foldwise jobs`."""

import json
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

import foldwise
from foldwise.cli import main, terminal
from foldwise.cli.run import run
from foldwise.spec.datasets import ReadOptions
from foldwise.spec.options import Options
from foldwise.spec.request import Request
from tests.reference_data import EXAMPLES, dataset

TECATOR = dataset("tecator")
FAT = ("run", EXAMPLES / "tecator.csv", "--y", "fat", "--ncomp", 4)


def command(*arguments, exit_code=0):
    environment = {"FOLDWISE_URL": None, "FOLDWISE_API_KEY": None}
    outcome = CliRunner().invoke(main, list(map(str, arguments)), env=environment, catch_exceptions=False)
    assert outcome.exit_code == exit_code, outcome.output
    return outcome


def document(*arguments):
    return json.loads(command(*arguments, "--json").stdout)


def test_every_option_has_a_flag():
    from_the_file = {"variables", "responses", "options"}
    wanted = {*Options.model_fields, *Request.model_fields, *ReadOptions.model_fields} - from_the_file
    assert wanted <= {parameter.name for parameter in run.params}


def test_help_imports_nothing_heavy():
    check = "import sys, foldwise.cli; print({'numpy', 'pydantic', 'httpx', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"


def test_it_prints_what_was_taken_the_table_and_the_warnings():
    outcome = command(*FAT)
    assert "100 columns, 850 to 1048" in outcome.stdout
    assert foldwise.crossval(TECATOR.x, TECATOR.y[:, 1], ncomp=4, responses=["fat"]).summary in outcome.stdout
    assert outcome.stderr.startswith("Warning: ")


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        (["--method", "PCR", "--cvi", "rnd:5:2", "--seed", 3], {"method": "pcr", "cvi": ["rnd", 5, 2], "seed": 3}),
        (["--preprocessing", 2, "--weights", "hist"], {"preprocessing": 2, "weights": "hist"}),
        (["--preprocessing", "snv,autoscale"], {"preprocessing": {"x": ["snv", "autoscale"]}}),
        (["--preprocessing", '[["msc"], ["autoscale"]]'], {"preprocessing": [["msc"], ["autoscale"]]}),
        (["--method", "lwr", "--lwr", '{"minimumpts": 50}'], {"method": "lwr", "lwr": {"minimumpts": 50}}),
        (["--cvi", ",".join(["1", "2", "0", "-1", "2"] * 43)], {"cvi": [1, 2, 0, -1, 2] * 43}),
    ],
)
def test_flags_mean_what_the_keywords_do(flags, options):
    expected = foldwise.crossval(TECATOR.x, TECATOR.y[:, 1], ncomp=4, **options)
    np.testing.assert_allclose(document(*FAT, *flags)["rmsecv"], expected.rmsecv)


@pytest.mark.parametrize(("flags", "p"), [((), "0.05"), (("--y", "water", "--per-response"), "0.05, 0.05")])
def test_it_prints_the_permutation_test(flags, p):
    assert command(*FAT, "--permutations", 19, *flags).stdout.endswith(f"suggested size: p = {p}\n")


def test_a_model_that_is_not_json_is_named():
    assert "tecator.csv is not JSON" in command("predict", FAT[1], FAT[1], exit_code=2).stderr


def test_an_earlier_result_gives_its_model(tmp_path):
    earlier = document(*FAT, "--method", "pcr")
    (tmp_path / "result.json").write_text(json.dumps(earlier))
    assert document(*FAT, "--model", f"@{tmp_path}/result.json", "--no-structureoutput")[2] == earlier["rmsecv"]


def test_y_from_another_file_here_and_on_a_server(tmp_path, server, api):
    rows = [f"{row + 1};{value}".replace(".", ",") for row, value in enumerate(TECATOR.y[:, 1])]
    (tmp_path / "lab.csv").write_text("\n".join(["ID;Fett", *reversed(rows)]))
    arguments, datasets = (*FAT[:2], "--y-file", tmp_path / "lab.csv", "--ncomp", 4), api.get("/v1/datasets").json()
    here, there = document(*arguments), document(*arguments, "--url", server.url)
    np.testing.assert_allclose([here["rmsecv"], there["rmsecv"]], [document(*FAT)["rmsecv"]] * 2)
    assert (here["reading"], here["warnings"]) == (there["reading"], there["warnings"])
    assert api.get("/v1/datasets").json() == datasets


def test_it_saves_the_plot_and_the_report(tmp_path):
    command(*FAT, "--plot", tmp_path / "plot.svg", "--report", tmp_path / "report.html")
    assert "RMSECV" in (tmp_path / "plot.svg").read_text()
    assert "</html>" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--y", "sugar"], "no column 'sugar'"),
        (["--ncomp", 500], "100"),
        (["--ncomp", "many"], "--ncomp"),
        (["--lwr", "{"], "give JSON"),
        (["--method", "pcr", "--weights", "hist"], "weights"),
        (["--encoding", "klingon"], "encoding"),
        (["--y-table", "Lab"], "leave --table out"),
        (["--plot", "no/such/folder.svg"], "no folder"),
        (["--report", FAT[1]], "overwrite"),
        (["--y-file", FAT[1], "--y-read", "header=0"], "no column 'fat'"),
        (["--no-wait"], "--url"),
    ],
)
def test_bad_input_is_one_line_and_exit_code_2(flags, words):
    outcome = command(*FAT, *flags, exit_code=2)
    assert (outcome.stdout, outcome.stderr.count("\n")) == ("", 1)
    assert words in outcome.stderr


def test_a_name_cannot_drive_the_terminal(tmp_path):
    name = "[red]fat\x1b]0;title\x07"
    (tmp_path / "data.csv").write_text((EXAMPLES / "tecator.csv").read_text().replace("fat", name))
    output = command("run", tmp_path / "data.csv", "--y", "#3", "--ncomp", 2).output
    assert "[red]fat\\x1b]0;title\\x07" in output
    assert not set(output) & {"\x1b", "\x07"}


def test_long_work_shows_a_bar_on_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr(terminal, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with terminal.progress_bar() as progress:
        progress(0.25)
    assert "25%" in capsys.readouterr().err


def test_jobs_are_listed_shown_cancelled_and_deleted(server):
    url = ("--url", server.url)
    quick = command(*FAT, *url, "--no-wait", "--metadata", '{"batch": "B-17"}').stdout.strip()
    assert "RMSECV" in command("jobs", "result", quick, *url).stdout
    assert "B-17" in command("jobs", *url, "show", quick).stdout
    slow = command(*FAT, *url, "--no-wait", "--method", "lwr", "--cvi", "rnd:10:900").stdout.strip()
    command("jobs", "cancel", slow, *url)
    assert [job["id"] for job in document("jobs", "list", *url, "--status", "cancelled", "--limit", 1)] == [slow]
    assert quick in command("jobs", *url).stdout
    assert "cancelled" in command("jobs", "result", slow, *url, exit_code=1).stderr
    command("jobs", "delete", quick, slow, *url)
    assert "no job" in command("jobs", "show", quick, *url, exit_code=1).stderr
