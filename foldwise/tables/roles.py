"""What each column is: a wavelength, another measurement, a label or text."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.spec.datasets import ColumnInfo, Kind, Mark, Span, TableInfo
from foldwise.spec.headings import fold, names_a_label, names_the_samples
from foldwise.tables.cells import any_number, is_missing, stands_for_number
from foldwise.tables.table import Table

_AXIS_HEADING = re.compile(r"([^\d-]*?)(\d+(?:[.,]\d+)?) ?([^\d]*|\W*(?:cm\W*1|1/cm)\W*)")
_AXIS_UNIT = re.compile(r"\b(nm|[uμ]m|cm\W*1|1/cm|ppm)\b")
_MOST_DESCRIBED = 1000
_ROWS_JUDGED = 2000


def axis_positions(headings: Sequence[str], decimal: Mark) -> dict[int, float]:
    """By column: the largest family of headings such as 850, "850 nm" or "X850", if they look like an axis."""
    families: dict[tuple[str, str], dict[int, float]] = defaultdict(dict)
    for column, heading in enumerate(headings):
        if (position := any_number(heading, decimal)) is not None:
            families["", ""][column] = position
        # Folding would make a digit of "¹", which is how "№" in Windows-1251 looks in Windows-1252.
        elif any(map(str.isdecimal, heading)) and (parts := _AXIS_HEADING.fullmatch(fold(heading))):
            families[parts[1], parts[3]][column] = float(parts[2].replace(",", "."))

    def is_axis(affixes: tuple[str, str], family: dict[int, float]) -> bool:
        if not any(affixes) or _AXIS_UNIT.search(" ".join(affixes).replace("_", " ")):
            return len(family) >= 2
        return len(family) >= 5 and min(family.values()) >= 100  # X850 is a wavelength, and X1 only a name

    axis = max((family for key, family in families.items() if is_axis(key, family)), key=len, default={})
    # "998, 1.000, 1.002" has a separator of thousands, which only the neighbours give away.
    for mark in (".", ","):
        grouped = {column: any_number(headings[column], mark) for column in axis}
        other = {column: position for column, position in grouped.items() if position is not None}
        if len(other) == len(axis) > 0 and _roughness(other) < _roughness(axis) / 10:
            axis = other
    return {column: position for column, position in axis.items() if np.isfinite(position)}


def _roughness(axis: dict[int, float]) -> float:
    steps = np.abs(np.diff(np.clip(list(axis.values()), -1e100, 1e100).round(20)))
    return float(steps.max() / steps[steps > 0].min(initial=np.inf))


def with_roles(table: Table) -> Table:
    axis = axis_positions([column.heading for column in table.columns], table.read_as.decimal or ".")
    columns = [
        replace(column, kind="axis", axis=axis[index]) if index in axis else replace(column, kind=_kind(table, index))
        for index, column in enumerate(table.columns)
    ]
    return replace(table, columns=columns)


def _kind(table: Table, index: int) -> Kind:
    column, values = table.columns[index], table.values[:, index]
    numbers = values[np.isfinite(values)]
    # A few words among numbers are faults to be named, and must not make the column drop out as text.
    if column.texts:
        cells = [table.text(row, index) for row in range(0, len(values), len(values) // _ROWS_JUDGED + 1)]
        cells = [cell for cell in cells if not is_missing(cell)]
        if 2 * sum(map(stands_for_number, cells)) < len(cells):
            return "text"
    if names_the_samples(column.heading):
        return "label"
    if not numbers.size or not np.array_equal(numbers, numbers.round()):
        return "number"
    steps = np.diff(numbers)
    is_named, is_first = bool(column.heading), index == 0 and len(table.columns) > 1
    has_header = is_named or table.read_as.header  # A bare matrix is taken whole, with a warning if need be.
    signs = (
        names_a_label(column.heading),
        any(text.isdigit() and text.startswith("0") and len(text) > 1 for text in column.texts.values()),
        (has_header or is_first) and len(steps) >= 4 and (steps == 1).all(),
        is_named and is_first and len(steps) >= 7 and (steps > 0).all(),
        has_header and _are_years(numbers),
        is_first and not is_named and table.read_as.header,
    )
    return "label" if any(signs) else "number"


def _are_years(numbers: Floats) -> bool:
    return bool(numbers.min() >= 1950 and numbers.max() <= 2050)


def may_be_label(table: Table, index: int) -> bool:
    """Whether a column holds whole numbers that look like years or ids, be it of replicates."""
    values = table.values[:, index]
    if not (values[0].is_integer() and np.array_equal(values, values.round())):
        return False
    distinct, runs = np.unique(values), 1 + np.count_nonzero(values[1:] != values[:-1])
    is_range = len(distinct) >= 3 and bool((distinct[1:] == distinct[:-1] + 1).all())
    # In a bare matrix of counts, some columns differ in every row by chance.
    stands_out = table.columns[index].heading or np.mean(table.values[0, :50] == table.values[0, :50].round()) < 0.5
    signs = (
        _are_years(values),
        runs == len(distinct) and (is_range or (runs >= 8 and stands_out) or 3 <= runs <= len(values) / 2),
        is_range and distinct[0] >= 1000,
    )
    return any(signs)


def id_column(table: Table) -> int | None:
    """The column that names the samples: by its heading, or else a first column of distinct labels."""
    candidates = [index for index in table.of_kind("label", "text") if _has_values(table, index)]
    named = [index for index in candidates if names_the_samples(table.columns[index].heading)]
    if named:
        return max(named, key=lambda index: len(set(table.labels(index)))) if named[1:] else named[0]
    if candidates[:1] != [0] or len(table.columns) == 1:
        return None
    return 0 if not table.columns[0].heading or len(set(table.labels(0))) == len(table.rows) else None


def _has_values(table: Table, index: int) -> bool:
    return bool(table.columns[index].texts) or not np.isnan(table.values[:, index]).all()


def default_x(table: Table) -> list[int]:
    return table.of_kind("axis") or table.of_kind("number")


def span(table: Table, columns: Sequence[int]) -> Span:
    first, last = table.names([columns[0], columns[-1]])
    return Span(count=len(columns), first=first, last=last)


def describe(table: Table) -> TableInfo:
    def info(index: int) -> ColumnInfo:
        column = table.columns[index]
        missing = np.isnan(table.values[:, index]).sum() if column.kind == "number" else table.labels(index).count("")
        return ColumnInfo(name=column.name, kind=column.kind, missing=int(missing))

    x, ids = default_x(table), id_column(table)
    return TableInfo(
        name=table.name,
        rows=len(table.rows) - len(table.excluded),
        x=span(table, x) if x else None,
        samples=None if ids is None else table.columns[ids].name,
        columns=[info(index) for index in table.of_kind("number", "label", "text")[:_MOST_DESCRIBED]],
        read_as=table.read_as,
        warnings=table.warnings,
    )
