"""A result as flat CSV tables: one labelled observation a row, for a LIMS or a spreadsheet."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from foldwise.core.arrays import AnyArray, Floats, slices
from foldwise.core.model import Model
from foldwise.core.names import response_names
from foldwise.core.result import Result
from foldwise.spec.errors import InputError
from foldwise.spec.jobs import TableName
from foldwise.spec.options import LINEAR

Block = dict[str, Any]
"""Columns by heading. They broadcast to one shape, each of whose cells is a line."""

_CELLS_A_CHUNK = 2**15
_SAME = 1e-6
# Where the comma is the decimal mark, a spreadsheet also starts a new cell at a semicolon.
_FORMULA_START = re.compile(r"(^|[;\t\r\n])(?=[\s\x00\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])|^(?=[\t\r\n])")


def table_csv(result: Result, name: TableName) -> Iterator[str]:
    """The text, piece by piece. If the result has no such table, `InputError` is raised before the first piece."""
    blocks = _TABLES[name](result)
    first = next(blocks)
    return map(_csv, chain([[list(first)]], chain.from_iterable(map(_lines, chain([first], blocks)))))


def _errors(result: Result) -> Iterator[Block]:
    sizes = _sizes(result)
    suggested = result.selection.per_response
    block = {
        "response": _responses(result)[:, None],
        "ncomp": sizes,
        "suggested": (sizes == (result.selection.suggested if suggested is None else suggested[:, None])).astype(int),
        "rmsecv": result.rmsecv,
        "rmsec": np.nan if result.rmsec is None else result.rmsec,
        "cumpress": result.cumpress,
    }
    if result.statistics:
        block |= {name: result.statistics[name] for name in ("q2", "r2cv", "bias", "sep", "rpd", "slope", "msecv")}
    if result.classes:
        false_positive, false_negative = result.misclassed.swapaxes(0, 1)
        block |= {"classerrcv": result.classerrcv, "false_positive": false_positive, "false_negative": false_negative}
    if result.permutation:
        block["permutation_p"] = result.permutation.p
    yield block


def _press(result: Result) -> Iterator[Block]:
    responses = _responses(result)
    yield {
        "response": responses[:, None, None],
        "iteration": result.subsets.iteration[:, None],
        "subset": result.subsets.code[:, None],
        "ncomp": _sizes(result),
        "press": result.press.reshape(len(responses), -1, result.ncomp),
    }


def _predictions(result: Result) -> Iterator[Block]:
    if result.cvpred is None:
        raise _not_applicable("predictions", f"{result.method} predicts no y")
    rows, responses = np.arange(len(result.y)), _responses(result)
    for run in slices(len(rows), result.cvpred[0].size):
        measured, predicted = result.y[run, :, None], result.cvpred[run]
        yield {
            "row": rows[run, None, None],
            "sample": _labels(result.samples[run] if result.samples else [""])[:, None, None],
            "response": responses[:, None],
            "ncomp": _sizes(result),
            "measured": measured,
            "predicted": predicted,
            "residual": predicted - measured,
        }


def _coefficients(result: Result) -> Iterator[Block]:
    if result.method not in LINEAR:
        raise _not_applicable("coefficients", f"{result.method} has no single regression vector")
    model, responses = Model.from_document(result.model), _responses(result)
    variables = _labels(result.variables or [""])
    for size in range(1, model.ncomp + 1):
        # The model of one y column may end sooner than the others. Its last size then stands for the larger ones.
        sized = model.at_size([min(size, fit.size) for fit in model.fits])
        block: Block = {
            "response": responses[:, None],
            "ncomp": size,
            "column": np.arange(result.model.n_variables),
            "variable": variables,
            "coefficient": sized.coefficients,
        }
        if result.jackknife:
            block |= _jackknife(result, size, block["coefficient"])
        if raw := sized.raw:
            block |= {"raw_coefficient": raw["coefficients"], "raw_intercept": raw["intercept"][:, None]}
        yield block


def _jackknife(result: Result, size: int, coefficients: Floats) -> Block:
    """Blank where they test other coefficients, as when the job was given a model that was fitted to other data."""
    rows = slice((size - 1) * len(coefficients), size * len(coefficients))
    tests = {name: result.jackknife[name][rows] for name in ("se", "t", "p")}
    differs = np.abs(tests["t"] * tests["se"] - coefficients) > _SAME * np.abs(coefficients).max(axis=1, keepdims=True)
    return {name: np.where(differs.any(axis=1, keepdims=True), np.nan, values) for name, values in tests.items()}


_TABLES: dict[TableName, Callable[[Result], Iterator[Block]]] = {
    "errors": _errors,
    "press": _press,
    "predictions": _predictions,
    "coefficients": _coefficients,
}


def _not_applicable(name: TableName, reason: str) -> InputError:
    message = f"This result has no table of {name}, because {reason}. It has the tables errors and press."
    return InputError("table_not_applicable", message, field="name")


def _sizes(result: Result) -> AnyArray:
    return np.arange(1, result.ncomp + 1)


def _responses(result: Result) -> AnyArray:
    return _labels(response_names(result.responses, result.method, len(result.rmsecv)))


def _labels(names: Sequence[Any]) -> AnyArray:
    """An apostrophe keeps a spreadsheet from taking text for a formula."""
    return np.array([_FORMULA_START.sub(r"\g<0>'", name) if isinstance(name, str) else name for name in names], object)


def _lines(block: Block) -> Iterator[Iterable[Sequence[Any]]]:
    columns, step = np.broadcast_arrays(*block.values()), _CELLS_A_CHUNK // len(block)
    for start in range(0, columns[0].size, step):
        yield zip(*(_cells(column.flat[start : start + step]) for column in columns), strict=True)


def _cells(values: AnyArray) -> list[Any]:
    """Python's own numbers, which print in full. An undefined one is left blank."""
    defined = np.where(np.isfinite(values), values.astype(object), "") if values.dtype.kind == "f" else values
    return list(defined.tolist())


def _csv(lines: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(lines)
    return text.getvalue()
