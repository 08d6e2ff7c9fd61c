"""Groups of flags. Importing the schemas would make `--help` slow, so a test checks that no option is missing."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])
INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


class Value(click.ParamType):  # type: ignore[type-arg]
    """JSON, `@FILE` of JSON, values separated by commas, or one word."""

    name = "value"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            if value.startswith("@"):
                return json.loads(Path(value[1:]).read_bytes())
            if value.lstrip().startswith(("[", "{")):
                return json.loads(value)
        except (OSError, ValueError, RecursionError) as error:
            self.fail(f"give JSON, or @FILE of JSON ({error}).", param, ctx)
        parts = [_scalar(part.strip()) for part in value.split(",")]
        return parts if len(parts) > 1 else parts[0]


def _scalar(word: str) -> Any:
    try:
        return json.loads(word)
    except ValueError:
        return word


def _output_file(_: click.Context, __: click.Parameter, path: Path | None) -> Path | None:
    if path and not path.parent.is_dir():  # Found now, and not after the work is done.
        raise click.BadParameter(f"there is no folder {path.parent}.")
    return path


def together(*flags: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def add(command: Command) -> Command:
        for flag in reversed(flags):
            command = flag(command)
        return command

    return add


def _value(name: str, metavar: str, help: str) -> Callable[[Any], Any]:
    return click.option(f"--{name}", type=Value(), metavar=metavar, help=help)


def _switch(name: str, help: str) -> Callable[[Any], Any]:
    return click.option(f"--{name}/--no-{name}", default=None, help=help)


def _output(name: str, help: str) -> Callable[[Any], Any]:
    kind = click.Path(dir_okay=False, writable=True, path_type=Path)
    return click.option(f"--{name}", type=kind, callback=_output_file, help=help)


def server_flags(default_url: str | None = "http://127.0.0.1:8000") -> Callable[[Command], Command]:
    return together(
        click.option("--url", envvar="FOLDWISE_URL", default=default_url, show_default=True, show_envvar=True,
                     metavar="URL", help="The service to use."),
        click.option("--api-key", envvar="FOLDWISE_API_KEY", show_envvar=True, metavar="KEY", help="Its key."),
    )  # fmt: skip


json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON in place of a table.")

list_flags = together(
    click.option("--limit", type=click.IntRange(1), default=20, show_default=True, metavar="N",
                 help="The most to list."),
    json_flag,
    server_flags(),
)  # fmt: skip

output_flags = together(
    json_flag,
    _output("plot", "Save the error curves as SVG."),
    _output("report", "Save the report as HTML."),
)

x_flags = together(
    click.option("--x", multiple=True, metavar="COLUMNS", help="Predictors.  [default: wavelengths, else numbers]"),
    click.option("--table", metavar="NAME", help="The sheet or MATLAB variable of x."),
    click.option("--samples", "--id", metavar="COLUMN", help="Sample ids.  [default: found by heading]"),
)

read_flags = together(
    click.option("--delimiter", type=click.Choice(["tab", ";", ",", "|", "space"]), help="Between fields."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--encoding", metavar="NAME", help="Of a text file, such as cp1250."),
    click.option("--header", type=int, metavar="ROW", help="The row that names the columns; 0 for none."),
    _switch("transpose", "Each sample is a column of the file."),
)

request_flags = together(
    click.option("--method", metavar="NAME", help="pls (default), nip, pcr, correlationpcr, mlr, cls, lwr or pca."),
    _value("cvi", "SPLIT", "loo, vet:10 (default), con:5, rnd:10:20, or a code for each row."),
    click.option("--ncomp", type=int, metavar="N", help="The largest size.  [default: 20, or as the data allow]"),
    _value("preprocessing", "STEPS", "0, 1 (default) or 2; steps for x, as snv,derivative; or JSON."),
    click.option("--seed", type=int, metavar="N", help="The source of all randomness.  [default: 0]"),
    _value("weights", "VALUES", "PLS: hist, or a weight for each row."),
    _switch("jackknife", "Each subset's regression vectors, and their errors."),
    click.option("--permutations", type=int, metavar="N", help="Reruns with y shuffled."),
    _switch("per-response", "A model for each y, over the rows where it is known."),
    _switch("discrim", "Treat numbers in y as classes."),
    _value("threshold", "VALUES", "Class thresholds.  [default: automatic]"),
    _value("prior", "VALUES", "Prior chance of each class.  [default: 0.5]"),
    _value("pcacvi", "SPLIT", "PCA: the groups of variables.  [default: loo]"),
    _switch("fastpca", "PCA: use the closed form."),
    _value("lwr", "JSON", 'LWR settings, such as {"minimumpts": 30}.'),
    _switch("rmsec", "The error of calibration."),
    _switch("display", "The table of errors."),
    _switch("plots", "With --url, the plot's link in the result."),
    _switch("structureoutput", "Without it, --json prints the list of six outputs."),
    _value("model", "@FILE", "An earlier result or its model, in place of --method."),
    _value("metadata", "JSON", "Your own fields, kept with a job on a server."),
)
