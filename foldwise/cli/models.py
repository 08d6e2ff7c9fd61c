"""`foldwise models` and `foldwise predict`"""

import json
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from foldwise.cli.flags import INPUT_FILE, Value, json_flag, list_flags, read_flags, server_flags, x_flags
from foldwise.cli.jobs import connect
from foldwise.cli.terminal import echo_json, echo_rows, local_time, warn

if TYPE_CHECKING:
    from foldwise.spec.prediction import ModelInfo

_FIELDS = ("id", "method", "size", "responses", "rmsecv", "created")
_ncomp = click.option("--ncomp", type=Value(), metavar="N", help="The model's size.  [default: the suggested]")


@click.group(invoke_without_command=True)
@server_flags()
@click.pass_context
def models(context: click.Context, /, **_: Any) -> None:
    """Keep, list, show and delete the models on a server."""
    if context.invoked_subcommand is None:
        context.invoke(list_models)


@models.command()
@click.argument("job_id", metavar="JOB")
@_ncomp
@json_flag
@server_flags()
def keep(job_id: str, ncomp: Any, as_json: bool, **flags: Any) -> None:
    """Keep a job's model, and print its id."""
    kept = connect(flags).keep_model(job_id, ncomp)
    echo_json(kept) if as_json else click.echo(kept.id)


@models.command("list")
@list_flags
def list_models(limit: int, as_json: bool, **flags: Any) -> None:
    """List models, newest first."""
    found = list(islice(connect(flags).models(), limit))
    echo_json(found) if as_json else echo_rows([_FIELDS, *map(_row, found)])


@models.command()
@click.argument("model_id", metavar="ID")
@json_flag
@server_flags()
def show(model_id: str, as_json: bool, **flags: Any) -> None:
    """Show a model. With --json, all of it, in a form that `foldwise predict` takes."""
    kept = connect(flags).model(model_id)
    if as_json:
        echo_json(kept)
    else:
        echo_rows([*zip(_FIELDS, _row(kept), strict=True), *[("warning", each.message) for each in kept.warnings]])


@models.command()
@click.argument("model_ids", metavar="ID...", nargs=-1, required=True)
@server_flags()
def delete(model_ids: tuple[str, ...], **flags: Any) -> None:
    """Remove models."""
    client = connect(flags)
    for model_id in model_ids:
        client.delete_model(model_id)
        echo_rows([("deleted", model_id)])


def _row(kept: "ModelInfo") -> tuple[str, ...]:
    lists = dict.fromkeys(kept.sizes), kept.responses or [], [_number(error) for error in kept.rmsecv]
    return kept.id, kept.method, *(", ".join(map(str, values)) for values in lists), local_time(kept.created_at)


@click.command()
@click.argument("model")
@click.argument("file", type=INPUT_FILE)
@_ncomp
@x_flags
@json_flag
@server_flags(default_url=None)
@read_flags
def predict(model: str, file: Path, **flags: Any) -> None:
    """Predict the rows of FILE.

    MODEL is a JSON file of a result or a model, which is applied here; or, with --url, the id of a kept model.
    """
    if Path(model).exists() and not Path(model).is_dir():
        prediction = _predict_here(model, file, flags)
    elif not flags["url"]:
        raise click.UsageError(f"There is no file {model}. For the id of a kept model, give --url.")
    elif flags["ncomp"] is not None:
        raise click.UsageError("A kept model has its size; for another, use `foldwise models keep JOB --ncomp N`.")
    else:
        prediction = _predict_there(model, file, flags)
    echo_json(prediction) if flags["as_json"] else _echo_table(prediction)
    for notice in prediction["warnings"]:
        warn(notice["message"])
    if outside := int(sum(prediction["outside"])):
        warn(f"Outside the calibration, and not to be trusted: {outside} of {len(prediction['outside'])} rows.")


def _predict_here(model_file: str, file: Path, flags: dict[str, Any]) -> dict[str, Any]:
    from foldwise.cli.sources import Limits, file_choices, read_here
    from foldwise.core.matrices import as_x
    from foldwise.core.predict import apply_model, load_model
    from foldwise.core.result import contiguous
    from foldwise.tables.new_rows import select_new_rows

    try:
        source = json.loads(Path(model_file).read_bytes())
    except (ValueError, RecursionError):
        raise click.UsageError(f"{model_file} is not JSON. Save a model with `foldwise run --json`.") from None
    model = load_model(source, flags["ncomp"])
    chosen = select_new_rows(read_here(file_choices(file, flags), Limits()), model.header["variables"])
    return {**contiguous(apply_model(model, as_x(chosen.x), chosen.request)), "warnings": chosen.reading["warnings"]}


def _predict_there(model_id: str, file: Path, flags: dict[str, Any]) -> dict[str, Any]:
    from foldwise.cli.sources import file_choices, uploaded
    from foldwise.client import Client
    from foldwise.spec.request import plain

    with Client(flags["url"], flags["api_key"]) as client, uploaded(file_choices(file, flags), client) as references:
        return dict(plain(client.predict(model_id, **references)))


def _echo_table(prediction: dict[str, Any]) -> None:
    kind, prefix = ("scores", "PC") if prediction["y"] is None else ("y", "y")
    values = list(zip(*prediction[kind], strict=True))
    names = prediction["responses"] or [f"{prefix}{number}" for number in range(1, len(values) + 1)]
    distances = [(name, prediction[name.lower()]) for name in ("T2", "Q") if not prediction["per_response"]]
    columns = [
        ["sample", *prediction["samples"]] if prediction["samples"] else ["row", *range(len(values[0]))],
        *([["class", *prediction["classes"]]] if prediction["classes"] else []),
        *([name, *map(_number, column)] for name, column in [*zip(names, values, strict=True), *distances]),
        ["outside", *("yes" if outside else "no" for outside in prediction["outside"])],
    ]
    echo_rows(list(zip(*columns, strict=True)))


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.6g}"
