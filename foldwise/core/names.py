"""Rows, columns and subsets as messages name them."""

from collections.abc import Callable, Sequence
from typing import Any

from foldwise.core.arrays import Ints
from foldwise.spec.errors import quote

_MOST_LISTED = 8


def named(kind: str, index: int, labels: Sequence[Any] | None) -> str:
    """`row 3`, or `row 3 ('T-104')`."""
    return f"{kind} {index}" + (f" ({quote(labels[index])})" if labels else "")


def response_names(names: Sequence[Any] | None, method: str, count: int) -> Sequence[Any]:
    """What tables and plots call the rows of `rmsecv`."""
    return names or (["x"] if method == "pca" else [f"y{column + 1}" for column in range(count)])


def listed(indices: Ints | Sequence[int], name: Callable[[int], str]) -> str:
    """The first few by name, and a count of the rest."""
    shown = ", ".join(name(int(index)) for index in indices[:_MOST_LISTED])
    return shown + (f" and {len(indices) - _MOST_LISTED} more" if len(indices) > _MOST_LISTED else "")
