"""x and y as arrays. Nothing is coerced: a cell that is not a number is named."""

from numbers import Real
from typing import Any

import numpy as np

from foldwise.core.arrays import AnyArray, Floats
from foldwise.spec.errors import InputError, quote

_LONGEST_CLASS_NAME = 200
_SEQUENCE = (list, tuple, np.ndarray)


def as_x(value: Any) -> Floats:
    """M × N float64, with NaN for null."""
    cells = _cells(value, "x")
    if cells.ndim != 2 or not cells.size:
        shape = " × ".join(map(str, cells.shape))
        raise InputError("invalid_shape", f"x has shape {shape}; give rows of one or more numbers each.", field="x")
    return _numbers(cells, "x")


def as_y(value: Any) -> AnyArray | None:
    """Numbers (NaN for null) or booleans in one or two dimensions, or a vector of class names; None if empty."""
    if value is None or not (cells := _cells(value, "y")).size:
        return None
    if cells.ndim > 2:
        raise InputError("invalid_shape", f"y has {cells.ndim} dimensions; give a vector or a matrix.", field="y")
    first = cells.flat[0]
    if isinstance(first, bool | np.bool_):
        _require(cells, "y", (bool, np.bool_), "true or false, like the first value of y")
        return cells.astype(bool)
    if isinstance(first, str) and len(cells) == cells.size:
        return _class_names(cells.reshape(-1))
    return _numbers(cells, "y")


def _cells(value: Any, field: str) -> AnyArray:
    if hasattr(value, "__array__") and np.ndim(value):
        # A masked cell is missing, whatever number lies under the mask.
        return np.ma.filled(value.astype(float), np.nan) if np.ma.is_masked(value) else np.asarray(value)
    if not isinstance(value, list | tuple):
        raise InputError("invalid_shape", f"{field} is {quote(value)}; give a list of rows.", field=field)
    if not (value and isinstance(value[0], _SEQUENCE)):
        return np.fromiter(value, object, len(value))
    width = len(value[0])
    for index, row in enumerate(value):
        if not isinstance(row, _SEQUENCE) or len(row) != width:
            message = f"{field}[{index}] is {quote(row)}, but the first row has {width} values; make all rows as long."
            column = min(len(row), width) if isinstance(row, _SEQUENCE) else 0
            raise InputError("ragged_rows", message, field=field, row=index, column=column, limit=width)
    return np.fromiter((cell for row in value for cell in row), object, len(value) * width).reshape(len(value), width)


def _numbers(cells: AnyArray, field: str) -> Floats:
    if cells.dtype.kind not in "fiu":
        _require(cells, field, (Real, type(None)), "a number")
    try:
        return np.ascontiguousarray(cells, dtype=np.float64)
    except OverflowError:
        index = next(index for index, cell in enumerate(cells.flat) if cell and abs(cell) > np.finfo(float).max.item())
        raise _bad_cell(cells, index, field, "a number that fits in a double") from None


def _class_names(cells: AnyArray) -> AnyArray:
    _require(cells, "y", (str,), "a class name, like the first value of y")
    for index, name in enumerate(cells):
        if not 0 < len(name.strip()) <= _LONGEST_CLASS_NAME:
            raise _bad_cell(cells, index, "y", f"a class name of 1 to {_LONGEST_CLASS_NAME} characters")
    return cells.astype(str)


def _require(cells: AnyArray, field: str, kinds: tuple[type, ...], wanted: str) -> None:
    found = set(map(type, cells.flat)) if cells.dtype == object else {cells.dtype.type}
    wrong = {kind for kind in found if not issubclass(kind, kinds) or (kind is bool and bool not in kinds)}
    if wrong:
        raise _bad_cell(cells, next(i for i, cell in enumerate(cells.flat) if type(cell) in wrong), field, wanted)


def _bad_cell(cells: AnyArray, index: int, field: str, wanted: str) -> InputError:
    row, column = divmod(index, cells.size // len(cells))
    place = f"{field}[{row}]" + (f"[{column}]" if cells.ndim == 2 else "")
    message = f"{place} is {quote(cells.item(index))}; give {wanted}."
    return InputError("invalid_cell", message, field=field, row=row, column=column)
