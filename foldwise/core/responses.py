"""y as the matrix that is modelled: numbers as they are, classes as columns of 0 and 1."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.core.arrays import AnyArray, Bools, Floats
from foldwise.spec.errors import InputError

MOST_CLASSES = 1000


@dataclass(frozen=True)
class Responses:
    values: Floats
    """M × Ny, with NaN where a value is unknown."""
    names: list[Any] | None
    classes: list[Any] | None
    """In discriminant mode, the class that each column marks."""


def read_responses(y: AnyArray | None, used: Bools, names: list[Any] | None, discrim: bool) -> Responses:
    if y is None:
        return Responses(np.empty((len(used), 0)), None, None)
    columns = y.reshape(len(y), -1)
    if y.dtype.kind == "U":
        return _one_column_per_class(columns[:, 0], used, np.zeros(len(y), bool))
    values = columns.astype(np.float64)
    if not (discrim or y.dtype.kind == "b"):
        return Responses(values, names, None)
    other = (values != 0) & (values != 1) & np.isfinite(values) & used[:, None]
    if not other.any():
        return Responses(values, names, names or list(range(1, values.shape[1] + 1)))
    if values.shape[1] == 1:
        return _one_column_per_class(values[:, 0], used, ~np.isfinite(values[:, 0]))
    row, column = map(int, np.argwhere(other)[0])
    message = f"y[{row}][{column}] is {values[row, column]:g}; with discrim, give columns of 0 and 1, or one of labels."
    raise InputError("invalid_classes", message, field="y", row=row, column=column)


def _one_column_per_class(labels: AnyArray, used: Bools, unknown: Bools) -> Responses:
    found = np.unique(labels[used & ~unknown])
    limit = min(MOST_CLASSES, int(used.sum()) - 1)
    if not 2 <= len(found) <= limit:
        message = (
            f"y has {len(found)} different labels; discriminant mode needs from 2 to {limit} classes here. "
            "For a regression, give y as numbers and leave discrim off."
        )
        raise InputError("invalid_classes", message, field="y", limit=limit)
    classes = [int(label) if isinstance(label, float) and label.is_integer() and abs(label) < 2**53 else label
               for label in found.tolist()]  # fmt: skip
    return Responses(np.where(unknown[:, None], np.nan, labels[:, None] == found), classes, classes)
