"""A block's principal axes: quickly through the smaller of Z'Z and ZZ', or exactly through the SVD."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.linalg import eigh

from foldwise.core.arrays import EPS, ROUNDING, Floats, column_squares, ratio, slices

_KERNEL_UP_TO = 1.08
"""ZZ' gives the scores without a further product, so it wins until the rows outnumber the columns by this much."""
LEAN_FROM = 2048
"""NumPy factorises through several copies of a matrix, and SciPy in place. From this size on, that matters."""


class Data(Protocol):
    @property
    def z(self) -> Floats: ...
    @property
    def pool(self) -> int: ...
    @property
    def centred(self) -> bool: ...
    @property
    def row_weights(self) -> Floats: ...
    @property
    def squares(self) -> Floats: ...
    @property
    def size(self) -> Floats: ...
    def weighted(self, rows: slice = ...) -> Floats: ...
    def gram(self) -> Floats: ...


@dataclass(frozen=True)
class Axes:
    values: Floats
    """The r eigenvalues of Z'WZ, largest first."""
    scores: Floats
    """Every row of Z in these coordinates."""
    factors: tuple[Floats, ...]
    """Their product is the r × p matrix of axes, which wide data seldom needs whole."""

    def to_variables(self, vectors: Floats) -> Floats:
        flat = vectors.reshape(-1, len(self.values))
        rotated = np.linalg.multi_dot([flat, *self.factors]) if len(flat) < len(self.values) else flat @ self.matrix
        return rotated.reshape(*vectors.shape[:-1], -1)

    @cached_property
    def matrix(self) -> Floats:
        return np.linalg.multi_dot(self.factors) if len(self.factors) > 1 else self.factors[0]


def _most_axes(data: Data) -> int:
    return max(1, min(int(np.count_nonzero(data.row_weights)) - data.centred, data.z.shape[1]))


def suits_kernel(data: Data) -> bool:
    return bool(data.pool <= _KERNEL_UP_TO * data.z.shape[1])


def principal_axes(data: Data, exact: bool) -> Axes:
    """The quick way keeps axes that are mere noise; the guard sees to it that no model leans on them."""
    if exact:
        return _orthogonal_scores(data, *_singular(data, np.ones(data.z.shape[1])))
    if not suits_kernel(data):
        values, axes = _eigen(data.gram().copy(), _most_axes(data))
        return Axes(values, data.z @ axes.T, (axes,))
    pool = data.weighted()
    values, left = _eigen(pool @ pool.T, _most_axes(data))
    # Scores from the eigenvectors are orthogonal, and projected ones less so. Only rows without weight are projected.
    scores, weightless = np.empty((len(data.z), len(values))), np.flatnonzero(data.row_weights == 0)
    np.multiply(left.T, np.sqrt(values), out=scores[: data.pool])
    scores[: data.pool] *= ratio(1, np.sqrt(data.row_weights[: data.pool, None]))
    mixing = np.multiply(left, ratio(1, np.sqrt(values))[:, None], out=left)
    for run in slices(len(weightless), data.z.shape[1] // 4):
        scores[weightless[run]] = data.z[weightless[run]] @ pool.T @ mixing.T
    return Axes(values, scores, (mixing, pool))


def _orthogonal_scores(data: Data, values: Floats, axes: Floats) -> Axes:
    """Rounding leaves a trace of the large scores in the small ones, which the diagonal form takes to be absent."""
    scores = data.z @ axes.T
    overlaps = np.zeros((len(values), len(values)))
    for run in slices(len(scores), len(values)):
        overlaps += (scores[run].T * data.row_weights[run]) @ scores[run]
    traces = np.triu(overlaps, 1) * ratio(1, values)[:, None]
    for run in slices(len(scores), len(values)):
        scores[run] -= scores[run] @ traces
    return Axes(column_squares(scores, data.row_weights), scores, (axes - traces.T @ axes,))


def _eigen(square: Floats, count: int) -> tuple[Floats, Floats]:
    """The leading eigenvalues, and their vectors as rows. `square` is overwritten."""
    negated = np.negative(square, out=square)
    values, vectors = np.linalg.eigh(negated) if len(square) < LEAN_FROM else eigh(negated.T, overwrite_a=True)
    return np.maximum(-values[:count], -EPS * values[0]), np.asarray(vectors.T[:count], float)


def condense(rows_of: Callable[[slice], Floats], count: int, width: int) -> Floats:
    """At most 1.5 × `width` rows with the same Z'Z as the `count` rows of Z, by QR, a run of rows at a time."""
    reduced = np.empty((0, width))
    for run in slices(count, min(width, 2**17 // width)):
        reduced = np.vstack([reduced, rows_of(run)])
        reduced = np.asarray(np.linalg.qr(reduced, mode="r")) if len(reduced) > 1.5 * width else reduced
    return reduced


def _singular(data: Data, unit: Floats) -> tuple[Floats, Floats]:
    """Eigenvalues and axes of Z × `unit`, without the axes that rounding alone could have made."""
    width = data.z.shape[1]
    # With the large columns first, Householder steps keep the digits of the small ones.
    order = np.argsort(-data.squares * unit**2, kind="stable")
    reduced = condense(lambda rows: data.weighted(rows)[:, order] * unit[order], data.pool, width)
    _, singular, sorted_axes = np.linalg.svd(reduced, full_matrices=False)
    axes = sorted_axes[:, np.argsort(order)]
    data_noise = ROUNDING * np.sqrt(data.row_weights.sum() * (axes**2 @ (data.size * unit) ** 2))
    real = singular > np.maximum(data_noise, EPS * max(reduced.shape) * singular[0])
    real[_most_axes(data) :] = False
    # Data without any variation get one empty axis, which every method finds exhausted.
    return (singular[real] ** 2, axes[real]) if real.any() else (np.zeros(1), np.zeros((1, width)))


@dataclass(frozen=True)
class Whitener:
    matrix: Floats
    """B, r × p, in the row space of Z, with B Z'WZ B' = I. So B'B is the pseudo-inverse of Z'WZ."""
    condition: float
    """Of the matrix that was factorised, as a ratio of eigenvalues."""


def whiten(data: Data, exact: bool) -> Whitener:
    if data.pool <= data.z.shape[1] and not exact:
        axes = principal_axes(data, exact)
        return Whitener(axes.matrix * ratio(1, np.sqrt(axes.values))[:, None], _condition(axes.values))
    # Least squares does not depend on the units of the columns, so neither should its rank or its accuracy.
    lengths = np.sqrt(data.squares)
    unit = ratio(1, lengths)
    if exact:
        values, vectors = _singular(data, unit)
    else:
        values, vectors = _eigen(data.gram() * unit * unit[:, None], max(1, int(np.count_nonzero(unit))))
    matrix = vectors * unit * ratio(1, np.sqrt(values))[:, None]
    if len(values) < np.count_nonzero(unit):
        row_space = np.linalg.qr((vectors * lengths).T).Q
        matrix = matrix @ row_space @ row_space.T
    return Whitener(matrix, _condition(values))


def _condition(values: Floats) -> float:
    return float(values[0] / values[-1]) if values[-1] else np.inf
