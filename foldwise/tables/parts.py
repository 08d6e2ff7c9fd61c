"""Chosen columns of a table as numbers or labels. A cell that will not do is named by its place in the file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import JsonValue

from foldwise.spec.base import Label
from foldwise.spec.errors import InputError, quote
from foldwise.spec.headings import fold
from foldwise.tables.cells import any_number, is_missing
from foldwise.tables.roles import span
from foldwise.tables.table import Table

_MOST_NAMED = 100


@dataclass(frozen=True)
class Part:
    """The columns that play one role, and the table's row for each row of the job."""

    field: str
    filename: str
    table: Table
    columns: list[int]
    ids: int | None
    rows: Sequence[int]
    matched_by: str | None = None

    @property
    def title(self) -> str:
        return self.filename + (f" ({self.table.name})" if self.table.name else "")

    def names(self) -> list[Label] | None:
        """Positions if all are on the axis; None if the file gives no names."""
        columns = [self.table.columns[index] for index in self.columns]
        axis = [column.axis for column in columns if column.axis is not None]
        if len(axis) == len(columns) and self.field == "x":
            return [int(position) if position.is_integer() and abs(position) < 2**53 else position for position in axis]
        return [column.name for column in columns] if any(column.heading for column in columns) else None

    def reading(self) -> dict[str, JsonValue]:
        columns = span(self.table, self.columns).model_dump()
        if self.field != "x" or (len(self.columns) <= _MOST_NAMED and not self.table.of_kind("axis")):
            columns["names"] = self.table.names(self.columns)
        matched = {"matched_by": self.matched_by} if self.matched_by else {}
        read_as = self.table.read_as.model_dump(exclude_none=True)
        return {"file": self.filename, "table": self.table.name, **columns, **matched, "read_as": read_as}

    def numbers(self, unused: set[int], *, may_be_blank: bool = False) -> NDArray[np.float64]:
        """A row in `unused` may hold anything."""
        values = np.array(self.table.values[:, _as_index(self.columns)][_as_index(self.rows)], order="C")
        if np.isfinite(values).all():
            return values
        faulty = ~np.isfinite(values)
        for row in np.flatnonzero(faulty.any(axis=1)).tolist():
            for column in [] if row in unused else np.flatnonzero(faulty[row]).tolist():
                text = self.table.text(self.rows[row], self.columns[column])
                if not (may_be_blank and is_missing(text)):
                    raise self._bad_cell(row, column, self._number_remedy(text))
        values[faulty] = np.nan
        return values

    def _number_remedy(self, text: str) -> str:
        if any_number(text) is not None and any(mark in text for mark in ".,"):
            return "The table's other numbers do not show how to read it. Correct it, or set `decimal`."
        if self.field == "y" and is_missing(text):
            return "Fill it in, code the row 0 in `cvi`, or set `per_response` to model each y where it is known."
        return "Give a number, choose other columns, or leave the row out (in a job, by code 0 in `cvi`)."

    def labels(self, unused: set[int]) -> list[str]:
        """Class or group names. Those from several columns are joined."""
        columns = [self._labels(column, unused) for column in range(len(self.columns))]
        return [" / ".join(labels) for labels in zip(*columns, strict=True)]

    def _labels(self, column: int, unused: set[int]) -> list[str]:
        labels = [self.table.text(row, self.columns[column]) for row in self.rows]
        # Short codes such as Aa and AA may well differ on purpose.
        usual = {fold(label): label for label, _ in reversed(Counter(labels).most_common()) if len(label) > 2}
        for row, label in enumerate(labels):
            if row in unused:
                continue
            if not label or (self.field == "y" and is_missing(label)):
                raise self._bad_cell(row, column, "Fill it in, or code the row 0 in `cvi` to leave it out.")
            if len(label) > 2 and (other := usual[fold(label)]) != label:
                raise self._bad_cell(
                    row, column, f"Other rows have {quote(other)}: spell them alike, or further apart."
                )
        return [label or "(blank)" for label in labels]

    def _bad_cell(self, row: int, column: int, remedy: str) -> InputError:
        table, at = self.table, self.rows[row]
        down, across = ("column", "row") if table.read_as.transpose else ("row", "column")
        sample = "" if self.ids is None else f" (sample {quote(table.text(at, self.ids))})"
        text, name = table.text(at, self.columns[column]), table.columns[self.columns[column]].name
        place = f"{self.title}, {down} {table.rows[at]}{sample}, {across} {quote(name)}"
        message = f"{place} is {quote(text) if text else 'blank'}. {remedy}"
        return InputError("invalid_cell", message, field=self.field, row=row, column=column)


def _as_index(positions: Sequence[int]) -> slice | Sequence[int]:
    """A run of neighbours is copied twice as fast by a slice."""
    start = positions[0] if positions else 0
    stop = start + len(positions)
    return slice(start, stop) if positions == range(start, stop) or positions == list(range(start, stop)) else positions
