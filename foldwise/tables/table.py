"""A file once it has been read, whatever its format."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from foldwise.spec.datasets import Kind, ReadOptions
from foldwise.spec.errors import InputError, Notice, quote
from foldwise.tables.cells import cell_text

MAX_COLUMNS = 200_000
_MOST_LISTED = 8


@dataclass(frozen=True)
class Column:
    heading: str
    position: int  # in the file, counted from 1
    # By row, in order: each cell that is no number, and ids as written.
    texts: dict[int, str] = field(default_factory=dict)
    kind: Kind = "number"
    axis: float | None = None

    @property
    def name(self) -> str:
        return self.heading or f"#{self.position}"


@dataclass(frozen=True)
class Table:
    name: str | None
    columns: list[Column]
    values: NDArray[np.float64]  # rows × columns, NaN where a cell is no number
    rows: list[int]  # each row's number in the file, counted from 1
    read_as: ReadOptions = field(default_factory=ReadOptions)
    excluded: list[int] = field(default_factory=list)  # rows that the file itself marks as out of use
    warnings: list[Notice] = field(default_factory=list)

    def text(self, row: int, column: int) -> str:
        return self.columns[column].texts.get(row) or cell_text(self.values.item(row, column))

    def labels(self, column: int) -> list[str]:
        texts = self.columns[column].texts
        if len(texts) == len(self.rows):
            return list(texts.values())
        return [texts.get(row) or cell_text(value) for row, value in enumerate(self.values[:, column].tolist())]

    def of_kind(self, *kinds: Kind) -> list[int]:
        return [index for index, column in enumerate(self.columns) if column.kind in kinds]

    def names(self, columns: Sequence[int]) -> list[str]:
        return [self.columns[column].name for column in columns]


@dataclass(frozen=True)
class Book:
    """The tables of one file, and the reason for each sheet or variable that is not among them."""

    filename: str
    tables: list[Table]
    skipped: dict[str, str] = field(default_factory=dict)
    unclear: list[str] = field(default_factory=list)  # those of `skipped` that do look like tables


def check_size(rows: int, columns: int, max_cells: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError("limit_exceeded", f"It has more columns than the limit, {MAX_COLUMNS:,}.", limit=MAX_COLUMNS)
    if rows * columns > max_cells:
        message = f"It has more cells than the limit, {max_cells:,} (FOLDWISE_MAX_CELLS). Split it."
        raise InputError("limit_exceeded", message, limit=max_cells)


def listed(names: Sequence[object]) -> str:
    """The first few, and a count of the rest."""
    rest = f" and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(map(quote, names[:_MOST_LISTED])) + rest
