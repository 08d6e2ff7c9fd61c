"""Centring and scaling of columns, learned from weighted rows."""

import numpy as np

from foldwise.core.arrays import ROUNDING, AnyArray, Floats, column_squares, ratio, slices

POWERS = {"center": 0.0, "pareto": 0.5, "autoscale": 1.0}
"""Each scaling step divides by the standard deviation to this power."""
_LARGE_OFFSET = 1000


def centre(values: Floats, rows: int, weights: Floats | None, in_place: bool = False) -> tuple[Floats, Floats, Floats]:
    """Centre on the first `rows` rows. Gives the centred values, the means, and those rows' sums of squares."""
    shares = np.full(rows, 1 / rows) if weights is None else weights / weights.sum()
    total = rows if weights is None else weights.sum()
    mean = shares @ values[:rows]
    centred, squares = values if in_place else np.empty(values.shape), np.zeros(len(mean))
    for run in slices(rows, 16 * len(mean)):  # Each run is squared while it is still in the cache.
        np.subtract(values[run], mean, out=centred[run])
        squares += column_squares(centred[run], None if weights is None else weights[run])
    np.subtract(values[rows:], mean, out=centred[rows:])
    if (total * mean**2 > _LARGE_OFFSET**2 * squares).any():
        # The mean's own rounding error is no longer small beside the spread.
        residue = shares @ centred[:rows]
        centred -= residue
        mean += residue
        squares = column_squares(centred[:rows], weights)
        constant = is_constant(squares / total, mean)
        centred[np.ix_(np.flatnonzero(shares), constant)] = squares[constant] = 0
    return centred, mean, squares


def is_constant(mean_square: Floats, size: Floats) -> AnyArray:
    """Whether the spread is within the rounding error of values of this size."""
    return mean_square <= (ROUNDING * size) ** 2


def gains(mean_square: Floats, size: Floats, rows: AnyArray | int, power: float) -> Floats:
    """What centred columns are multiplied by: sd^-power, and 0 for a constant column."""
    variance = np.where(is_constant(mean_square, size), 0, mean_square * (rows / np.maximum(rows - 1, 1)))
    return ratio(1, np.sqrt(variance) ** power)
