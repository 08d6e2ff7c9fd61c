"""A job's x, y and names from files, with an account of what was taken as what."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.spec.datasets import Choice
from foldwise.spec.errors import InputError, Notice
from foldwise.spec.headings import fold
from foldwise.spec.request import Request
from foldwise.spec.splits import UNUSED
from foldwise.tables.cautions import numbers_left_out, possible_labels, repeated_ids
from foldwise.tables.choose import find_columns, find_table
from foldwise.tables.matching import match_rows, with_shared_ids
from foldwise.tables.parts import Part
from foldwise.tables.roles import default_x, id_column
from foldwise.tables.table import Book, listed

FIELDS = ("x", "y", "groups", "samples")
_TRUTH = {"true": True, "false": False}


@dataclass(frozen=True)
class Source:
    book: Book
    choice: Choice


@dataclass(frozen=True)
class Selection:
    """`x` and `y` are None unless they had a source. `reading` is the result's field of that name."""

    x: NDArray[np.float64] | None
    y: NDArray[Any] | None
    request: Request
    reading: dict[str, Any]


def select(sources: Mapping[str, Source], request: Request | None = None) -> Selection:
    """`sources` has some of `FIELDS`. The request comes back with the names that it lacked and the files have."""
    request = request or Request()
    parts, notices = _align(_choose(sources), sources)
    unused = _unused_rows(request)
    x, y, groups, samples = map(parts.get, FIELDS)
    names: dict[str, Any] = {"variables": x and x.names(), "groups": groups and groups.labels(unused)}
    if samples:
        ids = samples.table.labels(samples.columns[0])
        names["samples"] = ids if samples.rows == range(len(ids)) else [ids[row] for row in samples.rows]
        notices += [] if groups or request.groups else repeated_ids(samples, names["samples"])
    values = None
    if y:
        values = _responses(y, unused, request)
        is_classes = values.dtype.kind == "U" or (request.options.discrim and len(y.columns) == 1)
        names["responses"] = None if is_classes else y.names()
    if x and sources["x"].choice.columns is None:
        notices += numbers_left_out(x, parts) + possible_labels(x)
    if y and sources["y"].choice.columns is None and not (x and x.table is y.table):
        notices += numbers_left_out(y, parts)
    reading = {field: part.reading() for field, part in parts.items()}
    return Selection(
        x.numbers(unused) if x else None,
        values,
        request.model_copy(update={key: given for key, given in names.items() if given and not getattr(request, key)}),
        {
            **reading,
            "unused": _unused_columns(parts),
            "warnings": [notice.model_dump() for notice in dict.fromkeys(notices)],
        },
    )


def notices_of(reading: Mapping[str, Any] | None) -> list[Notice]:
    return [Notice(**notice) for notice in reading["warnings"]] if reading else []


def _choose(sources: Mapping[str, Source]) -> dict[str, Part]:
    """Named columns first, since the defaults are what those leave over."""
    parts = {field: _part(field, sources[field], sources) for field in FIELDS if field in sources}
    if {"x", "y"} <= parts.keys() and not ("samples" in parts or sources["x"].choice.id or sources["y"].choice.id):
        parts["x"], parts["y"] = with_shared_ids(parts["x"], parts["y"])
    for field in ("groups", "samples", "y", "x"):
        if field in parts and not parts[field].columns:
            parts[field] = replace(parts[field], columns=_default_columns(parts[field], parts))
    x, y, first = parts.get("x"), parts.get("y"), next(iter(parts.values()))
    if x and y and x.table is y.table and (both := sorted(set(x.columns) & set(y.columns))):
        message = f"{listed(x.table.names(both))} cannot be in both x and y: a model would predict it from itself."
        raise InputError("column_used_twice", message, field="x")
    if "samples" in parts and len(parts["samples"].columns) > 1:
        raise InputError("invalid_value", "samples takes one column.", field="samples")
    if "samples" not in parts and first.ids is not None:
        parts["samples"] = replace(first, field="samples", columns=[first.ids])
    return parts


def _part(field: str, source: Source, sources: Mapping[str, Source]) -> Part:
    x, samples = sources.get("x", source), sources.get("samples")

    def table_name(of: Source) -> str | None:
        # Columns named without a table are looked for beside x.
        return of.choice.table or (x.choice.table if of.book is x.book and of.choice.columns else None)

    table = find_table(source.book, table_name(source), field)
    id_names: Any = [source.choice.id] if source.choice.id else None
    if samples and samples.book is source.book and find_table(source.book, table_name(samples), "samples") is table:
        id_names = id_names or samples.choice.columns
    ids = find_columns(table, id_names, f"{field}.id")[0] if id_names else id_column(table)
    try:
        columns = find_columns(table, source.choice.columns or [], field)
    except InputError as error:
        others = [other.name for other in source.book.tables if other is not table]
        if field != "y" or error.code != "unknown_column" or not others:
            raise
        message = f"{error.message} If it is elsewhere, set `table` for y to one of {listed(others)}."
        raise InputError(error.code, message, field=field) from None
    return Part(field, source.book.filename, table, columns, ids, range(len(table.rows)))


def _default_columns(part: Part, parts: Mapping[str, Part]) -> list[int]:
    table = part.table
    taken = {part.ids, *(column for other in parts.values() if other.table is table for column in other.columns)}
    others = [index for index in table.of_kind("number", "label", "text") if index not in taken]
    if part.field == "x":
        columns = [index for index in default_x(table) if index not in taken]
    elif part.field == "samples" and part.ids is not None:
        columns = [part.ids]
    elif part.field == "y" and (numbers := [index for index in table.of_kind("number") if index not in taken]):
        # Beside x, a column of numbers may as well be a temperature, so only a sole one is plainly y.
        is_beside_x = "x" in parts and parts["x"].table is table
        columns = numbers if not is_beside_x or len(numbers) == 1 else []
    elif part.field == "y" and table.of_kind("axis") and not ("x" in parts and parts["x"].table is table):
        columns = table.of_kind("axis")
    else:
        columns = others if len(others) == 1 else []
    if not columns:
        choices = f"Name its columns, from {listed(table.names(others))}." if others else "It has no column to spare."
        message = f"{part.title} does not show which columns are {part.field}. {choices}"
        raise InputError("ambiguous_column", message, field=part.field)
    return columns


def _align(parts: dict[str, Part], sources: Mapping[str, Source]) -> tuple[dict[str, Part], list[Notice]]:
    """The same samples in every part, without those that any of their tables excludes."""
    first = next(iter(parts.values()))
    first = _without(first, set(first.table.excluded))
    aligned, notices, dropped = {}, [], set()
    for field, part in parts.items():
        aligned[field], found = match_rows(first, part, sources[field].choice.match if field in sources else None)
        notices += [Notice(code=each.code, message=f"{part.title}: {each.message}") for each in part.table.warnings]
        notices += found
        if part.table.excluded:
            dropped |= set(np.flatnonzero(np.isin(aligned[field].rows, part.table.excluded)).tolist())
    return {field: _without(part, dropped) for field, part in aligned.items()}, notices


def _without(part: Part, dropped: set[int]) -> Part:
    return replace(part, rows=[row for at, row in enumerate(part.rows) if at not in dropped]) if dropped else part


def _unused_rows(request: Request) -> set[int]:
    if not isinstance(request.cvi, list) or not request.cvi:
        return set()
    vectors: list[Any] = request.cvi if isinstance(request.cvi[0], list) else [request.cvi]
    return {row for row, codes in enumerate(zip(*vectors, strict=False)) if set(codes) == {UNUSED}}


def _responses(y: Part, unused: set[int], request: Request) -> NDArray[Any]:
    if all(y.table.columns[index].kind == "text" for index in y.columns):
        labels = np.array([replace(y, columns=[index]).labels(unused) for index in y.columns]).T
        if {fold(label) for label in np.unique(labels).tolist()} <= _TRUTH.keys():
            return np.array([[_TRUTH[fold(label)] for label in row] for row in labels.tolist()])
        if len(y.columns) == 1:
            return labels[:, 0]
    return y.numbers(unused, may_be_blank=request.options.per_response)


def _unused_columns(parts: Mapping[str, Part]) -> list[str]:
    """Columns beside x that are not wavelengths, and have no role."""
    table = next(iter(parts.values())).table
    roles = [part for part in parts.values() if part.table is table]
    used = {index for part in roles for index in part.columns}
    return table.names([index for index in table.of_kind("number", "label", "text") if index not in used])
