"""The manual's examples run as they are written."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.cli.test_commands import command
from tests.reference_data import ROOT
from tests.servers import FOLDWISE, environment


def blocks(page, language, url=""):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8").replace("http://127.0.0.1:8000", url)
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def test_the_tutorial_gets_its_answer_in_all_three_ways(server, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    by_command, *by_curl = blocks("tutorial.md", "sh", server.url)
    path = f"{Path(FOLDWISE).parent}{os.pathsep}{os.environ['PATH']}"
    outputs = [
        subprocess.check_output(["sh", "-ec", script], env=environment() | {"PATH": path, "no_proxy": "*"}, text=True)
        for script in (by_command, "".join(by_curl))
    ]
    exec("".join(blocks("tutorial.md", "python", server.url)), {})
    stated = float(re.search(r"components that is (\d\.\d+)", (ROOT / "docs" / "tutorial.md").read_text("utf-8"))[1])
    for output in [*outputs, capsys.readouterr().out]:
        assert stated in [round(float(number), 4) for number in re.findall(r"\d+\.\d+", output)]


def test_the_python_page_runs(server, monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {}
    exec("".join(blocks("python.md", "python", server.url)), names)
    assert names["result"].rmsecv.shape == (1, 15)


@pytest.mark.parametrize("line", "".join(blocks("command-line.md", "sh")).splitlines())
def test_the_command_line_page_runs(line, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert "RMSECV" in command(*shlex.split(line)[1:]).stdout
