"""Locally weighted regression: each row is predicted by a small model of its neighbours in the PCA scores."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import EPS, ROUNDING, Floats, Ints, column_squares, ratio, slices
from foldwise.core.methods.components import TOLERANCE
from foldwise.core.methods.mlr import guarded_solve
from foldwise.core.methods.pcr import leading_eigenpairs
from foldwise.core.methods.pls import simpls
from foldwise.spec.options import Lwr

_SAME = 1e-9
"""Distances that differ by less, in standard deviations or relative to each other, are equal."""


@dataclass(frozen=True)
class Points:
    scores: Floats
    """Rows × A, each column of unit variance over the calibration rows."""
    x: Floats | None
    """The preprocessed rows, for the local `pcr` and `pls`."""

    def __getitem__(self, rows: slice | Ints) -> "Points":
        return Points(self.scores[rows], None if self.x is None else self.x[rows])


def unit_scores(scores: Floats, calibration: Floats) -> Floats:
    return scores * ratio(1, calibration.std(axis=0, ddof=len(calibration) > 1))


def predict_locally(known: Points, y: Floats, new: Points, sizes: range, options: Lwr) -> Floats:
    """New rows × Ny × sizes. Beyond the rank of the scores, the last real model stands."""
    rank = max(1, int(known.scores.any(axis=0).sum()))
    real = np.minimum(sizes, rank)
    predictions = np.empty((len(new.scores), y.shape[1], len(sizes)))
    width = rank if known.x is None else known.x.shape[1]
    columns = np.ascontiguousarray(known.scores.T)
    for rows in slices(len(new.scores), max(8 * len(y), _neighbours(rank, len(y), options) * width)):
        block = new[rows]
        squared = np.zeros((len(block.scores), len(y)))
        for size in range(1, real[-1] + 1):
            step = block.scores[:, size - 1, None] - columns[size - 1]
            squared += np.square(step, out=step)
            if size in real:
                predictions[rows, :, real == size] = _predict(known, y, block, squared, size, options)[:, :, None]
    return predictions


def _neighbours(size: int, rows: int, options: Lwr) -> int:
    return min(rows, max(options.minimumpts, size * options.ptsperterm))


def _predict(known: Points, y: Floats, new: Points, squared: Floats, size: int, options: Lwr) -> Floats:
    count = _neighbours(size, len(y), options)
    x, new_x = (np.ascontiguousarray(p.scores[:, :size]) if p.x is None else p.x for p in (known, new))
    local_model = _regress if known.x is None else _local_pls if options.algorithm == "pls" else _local_pcr
    distances = squared
    for passes_left in reversed(range(options.iter if options.alpha else 1)):
        near, weights = _nearest(distances, count)
        local_x, local_y = x.take(near, axis=0), y.take(near, axis=0)
        noise = ROUNDING**2 * np.vecdot(local_x[:, 0], local_x[:, 0])
        x_mean, y_mean = _centre_and_weigh(local_x, weights), _centre_and_weigh(local_y, weights)
        prediction = y_mean + local_model(Stack(local_x, local_y, noise), (new_x - x_mean)[:, None], size)[:, 0]
        if passes_left:
            in_x, in_y = (d * ratio(1, d.max(axis=1, keepdims=True)) for d in (np.sqrt(squared), abs(prediction - y.T)))
            distances = ((1 - options.alpha) * in_x + options.alpha * in_y) ** 2
    return prediction


def _nearest(squared: Floats, count: int) -> tuple[Ints, Floats]:
    """The neighbours and their tricube weights, which sum to 1. Ties at the edge weigh nothing either way."""
    near = np.argpartition(squared, count - 1, axis=1)[:, :count]
    distances = np.take_along_axis(squared, near, axis=1)
    farthest = distances[:, -1:].copy()
    distances *= ratio(1, farthest)
    closeness = 1 - distances * np.sqrt(distances)
    weights = closeness * closeness * closeness * (closeness > _SAME)
    for row in np.flatnonzero(~weights.any(axis=1) | (farthest[:, 0] < _SAME**2)):
        near[row] = np.flatnonzero(squared[row] <= farthest[row] * (1 + _SAME) + _SAME**2)[:count]
        weights[row] = 1
    return near, weights / weights.sum(axis=1, keepdims=True)


def _centre_and_weigh(values: Floats, weights: Floats) -> Floats:
    mean: Floats = np.vecmat(weights, values)
    values -= mean[:, None]
    values *= np.sqrt(weights)[:, :, None]
    return mean


@dataclass(frozen=True)
class Stack:
    """Neighbourhoods, centred and weighted, as an operator for the PLS recurrence: x is F × neighbours × variables."""

    x: Floats
    y: Floats
    noise: Floats
    """F: the sum of squares that the rounding of the rows, before they were centred, could give a direction."""
    squared = False

    def cross(self) -> Floats:
        return self.y.mT @ self.x

    def product(self, vectors: Floats) -> Floats:
        return vectors @ self.x.mT @ self.x

    def sizes(self) -> tuple[Floats, Floats]:
        return column_squares(self.x), column_squares(self.y)

    def error(self, strength: Floats, squared: bool) -> Floats:
        condition = column_squares(self.x).sum(axis=1) / strength
        return np.where(strength > self.noise, EPS * (condition if squared else np.sqrt(condition)), np.inf)

    def exactly(self, new: Floats, which: Ints) -> tuple["Stack", Floats, Floats]:
        """Some of the neighbourhoods and new rows on their own principal axes, without the axes that are noise."""
        left, singular, right = np.linalg.svd(self.x[which], full_matrices=False)
        floor = np.maximum(EPS * max(self.x.shape[1:]) * singular[:, :1], np.sqrt(self.noise[which, None]))
        singular *= singular > floor
        return Stack(left * singular[:, None], self.y[which], self.noise[which]), new[which] @ right.mT, singular**2


def _on_axes(stack: Stack, new: Floats, size: int, predictions: Floats, error: Floats) -> Floats:
    """Replace the doubtful predictions by regression on the first `size` exact principal components."""
    if (doubtful := np.flatnonzero(~(error < TOLERANCE))).size:
        exact, scores, values = stack.exactly(new, doubtful)
        predictions[doubtful] = (scores * ratio(1, values)[:, None])[:, :, :size] @ exact.cross().mT[:, :size]
    return predictions


def _regress(stack: Stack, new: Floats, size: int) -> Floats:
    normal = stack.x.mT @ stack.x
    total = np.trace(normal, axis1=1, axis2=2)
    unit = ratio(1, total)[:, None, None]
    solved, growth = guarded_solve(normal * unit, new * unit)
    error = np.where(total > growth * stack.noise * 1e4, EPS * growth * 100, np.inf)
    return _on_axes(stack, new, size, solved @ stack.cross().mT, error)


def _local_pcr(stack: Stack, new: Floats, size: int) -> Floats:
    wide = stack.x.shape[1] < stack.x.shape[2]
    squares = stack.x @ stack.x.mT if wide else stack.x.mT @ stack.x
    values, vectors = leading_eigenpairs(squares, min(size + 1, squares.shape[1]))
    gap = values[:, :size][:, -1] - (values[:, size] if values.shape[1] > size else 0)
    inverse, vectors = ratio(1, values[:, None, :size]), vectors[:, :size]
    if wide:
        predictions = (new @ stack.x.mT @ vectors.mT * inverse) @ (vectors @ stack.y)
    else:
        predictions = (new @ vectors.mT * inverse) @ (vectors @ stack.cross().mT)
    return _on_axes(stack, new, size, predictions, stack.error(gap, squared=True))


def _local_pls(stack: Stack, new: Floats, size: int) -> Floats:
    found = simpls(stack, size)
    predictions = new @ found.rotations.mT @ found.y_loadings
    if (doubtful := np.flatnonzero(~(found.error < TOLERANCE) | (size >= stack.x.shape[1] - 2))).size:
        exact, scores, values = stack.exactly(new, doubtful)
        found = simpls(exact, size)
        real = np.arange(size) < np.count_nonzero(values, axis=1)[:, None]
        predictions[doubtful] = np.where(real[:, None], scores @ found.rotations.mT, 0) @ np.where(
            real[:, :, None], found.y_loadings, 0
        )
    return predictions
