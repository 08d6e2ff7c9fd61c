"""`foldwise run`"""

from pathlib import Path
from typing import Any

import click

from foldwise.cli.flags import INPUT_FILE, output_flags, read_flags, request_flags, server_flags, x_flags
from foldwise.cli.terminal import echo_json, progress_bar

_EPILOG = """\b
Examples:
  foldwise run beer.csv --y Extract
  foldwise run meat.xlsx --y fat --y water --x 900:1000 --cvi loo --plot errors.svg
  foldwise run spectra.csv --y-file lab.csv --y Protein --groups Lot
  foldwise run corn.mat --table m5spec --y-table propvals --preprocessing snv

COLUMNS is a name, a position (#3) or a range (850:950, Height:IQ); repeat the flag for more.
Exit codes: 0 done, 1 failed, 2 bad input, 3 service unavailable, 130 interrupted."""


@click.command(epilog=_EPILOG)
@click.argument("file", type=INPUT_FILE)
@click.option("--y", multiple=True, metavar="COLUMNS", help="What to predict: numbers, or class names.")
@x_flags
@click.option("--groups", multiple=True, metavar="COLUMNS", help="Rows that agree here stay in one subset.")
@click.option("--y-file", type=INPUT_FILE, help="Take y from another file.")
@click.option("--y-table", metavar="NAME", help="Take y from another sheet or MATLAB variable.")
@click.option("--y-id", metavar="COLUMN", help="Sample ids in that file or table.")
@click.option("--y-read", multiple=True, metavar="KEY=VALUE", help="How to read it, such as header=0 or decimal=,.")
@click.option("--match", type=click.Choice(["id", "order"]), help="How its rows pair with x.  [default: id, if any]")
@request_flags
@output_flags
@server_flags(default_url=None)
@click.option("--no-wait", is_flag=True, help="With --url: print the job's id, and return at once.")
@read_flags
def run(file: Path, **flags: Any) -> None:
    """Cross-validate the data in FILE, here or on a server.

    FILE is CSV, TSV, xlsx, xls, ods, npy or mat.
    """
    from foldwise.cli.results import show_result

    _check_together(file, flags)
    document = _run_there(file, flags) if flags["url"] else _run_here(file, flags)
    if document is not None:
        show_result(document, flags)


def _check_together(file: Path, flags: dict[str, Any]) -> None:
    if flags["no_wait"] and (not flags["url"] or flags["plot"] or flags["report"]):
        raise click.UsageError("--no-wait needs --url, and leaves --plot and --report to `foldwise jobs result`.")
    if (flags["y_id"] or flags["match"] or flags["y_read"]) and not (flags["y_file"] or flags["y_table"]):
        raise click.UsageError("--y-id, --y-read and --match need --y-file or --y-table.")
    if not (flags["y"] or flags["y_file"] or flags["y_table"] or flags["model"] or flags["method"]):
        raise click.UsageError("Say what to predict with --y NAME, or use --method pca.")
    inputs = {path.resolve() for path in (file, flags["y_file"]) if path}
    if any(path and path.resolve() in inputs for path in (flags["plot"], flags["report"])):
        raise click.UsageError("--plot or --report would overwrite the data.")


def _keywords(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that were given, as keywords of `crossval`."""
    from foldwise.spec.options import Options

    given = {name: flags[name] for name in (*Options.model_fields, "model", "metadata") if flags[name] is not None}
    steps = given.get("preprocessing")
    if isinstance(steps, str) or (isinstance(steps, list) and all(isinstance(step, str | dict) for step in steps)):
        given["preprocessing"] = {"x": [steps] if isinstance(steps, str) else steps}
    if isinstance(given.get("model"), dict):
        given["model"] = given["model"].get("model", given["model"])
    return given


def _run_here(file: Path, flags: dict[str, Any]) -> dict[str, Any]:
    from foldwise.cli.sources import Limits, file_choices, read_here
    from foldwise.core.matrices import as_x, as_y
    from foldwise.core.problem import prepare
    from foldwise.core.run import run as run_problem
    from foldwise.spec.request import request_from_arguments
    from foldwise.tables.selection import select

    limits = Limits()
    request = request_from_arguments(flags["method"], flags["cvi"], flags["ncomp"], _keywords(flags))
    chosen = select(read_here(file_choices(file, flags), limits), request)
    problem = prepare(as_x(chosen.x), as_y(chosen.y), chosen.request, limits)
    with progress_bar() as progress:
        return run_problem(problem, progress, chosen.reading).document()


def _run_there(file: Path, flags: dict[str, Any]) -> dict[str, Any] | None:
    from foldwise.cli.sources import file_choices, uploaded
    from foldwise.client import Client

    with Client(flags["url"], flags["api_key"]) as client:
        with uploaded(file_choices(file, flags), client) as references:
            arguments = {name: flags[name] for name in ("method", "cvi", "ncomp")}
            job = client.submit(**references, **arguments, **_keywords(flags))
        if flags["no_wait"]:
            echo_json(job) if flags["as_json"] else click.echo(job.id)
            return None
        try:
            with progress_bar() as progress:
                return client.document(job, progress=progress)
        except KeyboardInterrupt:
            client.abandon(job)
            raise
