"""Locally weighted regression: each row is predicted by a small model of its neighbours in the PCA scores."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.core.arrays import EPS, Floats, Ints, column_squares, ratio, slices
from foldwise.core.engine.products import combine
from foldwise.core.methods.components import TOLERANCE
from foldwise.core.methods.mlr import guarded_solve
from foldwise.core.methods.pcr import leading_eigenpairs
from foldwise.core.methods.pls import simpls
from foldwise.spec.options import Lwr

_SAME = 1e-9
"""Distances that differ by less, in standard deviations or relative to each other, are equal."""
_COPIES = 1e-12


@dataclass(frozen=True)
class Points:
    scores: Floats
    """Rows × A, each column of unit variance over the calibration rows."""
    x: Floats | None
    """The preprocessed rows, for the local `pcr` and `pls`."""

    @cached_property
    def spread(self) -> float:
        """The squared length of a typical row of what the local models are made of."""
        return 1.0 if self.x is None else float(np.median(np.vecdot(self.x, self.x)))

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
    known, y = Points(np.asfortranarray(known.scores), known.x), np.asfortranarray(y)
    for rows in slices(len(new.scores), max(4 * len(y), _neighbours(rank, len(y), options) * width)):
        block = new[rows]
        squared = np.zeros((len(block.scores), len(y)))
        for size in range(1, real[-1] + 1):
            step = block.scores[:, size - 1, None] - known.scores[:, size - 1]
            squared += np.square(step, out=step)
            if size in real:
                predictions[rows, :, real == size] = _predict(known, y, block, squared, size, options)[:, :, None]
    return predictions


def _neighbours(size: int, rows: int, options: Lwr) -> int:
    return min(rows, max(options.minimumpts, size * options.ptsperterm))


def _predict(known: Points, y: Floats, new: Points, squared: Floats, size: int, options: Lwr) -> Floats:
    count = _neighbours(size, len(y), options)
    new_x = new.scores[:, :size] if new.x is None else new.x
    local_model = _regress if known.x is None else _local_pls if options.algorithm == "pls" else _local_pcr
    distances = squared
    for passes_left in reversed(range(options.iter if options.alpha else 1)):
        near, weights = _nearest(distances, count)
        local_x = _gather(known.scores[:, :size], near) if known.x is None else known.x.take(near, axis=0)
        local_y = _gather(y, near)
        x_mean, y_mean = _centre_and_weigh(local_x, weights), _centre_and_weigh(local_y, weights)
        # Copies of a row differ by the rounding of their scores, which is relative to the spread of all the rows.
        noise = _COPIES**2 * (np.vecdot(x_mean, x_mean) + known.spread)
        prediction = y_mean + local_model(Stack(local_x, local_y, noise), (new_x - x_mean)[:, None], size)[:, 0]
        if passes_left:
            in_x, in_y = np.sqrt(squared), np.abs(prediction - y.T)
            x_share, y_share = (ratio(1, d.max(axis=1, keepdims=True)) for d in (in_x, in_y))
            distances = ((1 - options.alpha) * x_share * in_x + options.alpha * y_share * in_y) ** 2
    return prediction


def _gather(few_columns: Floats, near: Ints) -> Floats:
    """few_columns[near], laid out column by column so that NumPy's inner loops run over the neighbours."""
    return few_columns.T.take(near, axis=1).transpose(1, 2, 0)


def _nearest(squared: Floats, count: int) -> tuple[Ints, Floats]:
    """The neighbours and their tricube weights, which sum to 1."""
    # Non-negative doubles sort as their bits do. With the row's number in the last bits, a plain partition, which is
    # twice as fast as argpartition, finds the rows too, and breaks ties in row order.
    row_bits = (1 << squared.shape[1].bit_length()) - 1
    keys = squared.view(np.int64) & ~row_bits
    keys |= np.arange(squared.shape[1])
    keys.partition(count - 1, axis=1)
    near, distances = keys[:, :count] & row_bits, (keys[:, :count] & ~row_bits).view(np.float64)
    farthest = distances[:, -1:].copy()
    distances *= ratio(1, farthest)
    closeness = 1 - distances * np.sqrt(distances)
    weights = closeness * closeness * closeness * (closeness > _SAME)
    total = weights.sum(axis=1, keepdims=True)
    for row in np.flatnonzero((total == 0) | (farthest < _SAME**2)):
        near[row] = np.flatnonzero(squared[row] <= farthest[row] * (1 + _SAME) + _SAME**2)[:count]
        weights[row], total[row] = 1, count
    return near, weights / total


def _centre_and_weigh(values: Floats, weights: Floats) -> Floats:
    mean = (weights[:, None] @ values)[:, 0]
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
        return combine(self.y.mT, self.x)

    def step(self, vectors: Floats) -> tuple[Floats, None]:
        return vectors @ self.x.mT @ self.x, None

    def sizes(self) -> tuple[Floats, Floats]:
        return column_squares(self.x), column_squares(self.y)

    def exposed_y(self) -> None:
        return None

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
    # Of a copy, since NumPy would otherwise call BLAS's symmetric product, which is slow for small matrices.
    normal = stack.x.mT @ stack.x.copy("K")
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
        terms = (found.rotations @ scores.mT) * found.y_loadings
        predictions[doubtful] = terms.sum(axis=1, keepdims=True, where=real[:, :, None])
    return predictions
