"""Array types, and the few constants and helpers that the whole core uses."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]
AnyArray = NDArray[Any]

EPS = float(np.finfo(np.float64).eps)
ROUNDING = 8 * EPS
"""Variation up to this share of a value's size is taken for rounding error."""
WORKING_CELLS = 2**20
"""The size of temporary arrays: large enough to hide Python's overhead, small enough for the cache."""


def ratio(top: Floats | float, bottom: AnyArray) -> Floats:
    """top / bottom, and 0 where bottom is 0."""
    return np.divide(top, bottom if bottom.all() else np.where(bottom == 0, np.inf, bottom))


def slices(count: int, cells_each: int) -> Iterator[slice]:
    """Cover `count` items in runs of about `WORKING_CELLS`."""
    step = max(1, WORKING_CELLS // max(1, cells_each))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def column_squares(values: Floats, weights: Floats | None = None) -> Floats:
    """Σ w v² down each column, without a temporary copy."""
    if weights is None:
        squares: Floats = np.einsum("...ij,...ij->...j", values, values)
    else:
        squares = np.einsum("...i,...ij,...ij->...j", weights, values, values)
    return squares


@lru_cache(64)
def probe(*shape: int) -> Floats:
    """Fixed vectors in general position, to start an iteration or to sound out a matrix."""
    vectors = np.random.default_rng(0).standard_normal(shape)
    vectors.flags.writeable = False
    return vectors
