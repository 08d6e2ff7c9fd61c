"""The ways to multiply every subset's X'X by a vector."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from foldwise.core.arrays import Floats, ratio, slices
from foldwise.core.engine.axes import Axes, Whitener
from foldwise.core.engine.batch import EVERY, Batch
from foldwise.core.engine.frame import Block
from foldwise.core.engine.products import combine, dots, times


class RowsBatch(Batch):
    """X'(X v) with the test rows weighted zero. Nothing is subtracted, and rows may differ between subsets."""

    @cached_property
    def weights(self) -> Floats:
        weights = self.calibrates * self.frame.x.row_weights
        if self.frame.reweigh:
            for subset, calibrates in enumerate(self.calibrates):
                weights[subset, calibrates] = self.frame.reweigh(np.flatnonzero(calibrates))
        return weights

    @cached_property
    def total_weight(self) -> Floats:
        return np.asarray(self.weights.sum(axis=1, keepdims=True))

    @cached_property
    def row_scales(self) -> Floats | None:
        """MSC is (row - its mean) / its slope on the reference, plus a constant that centring removes."""
        if self.frame.scatter is None:
            return None
        reference = self.calibrates @ self.frame.scatter / self.tests.calibrating[:, None]
        return np.asarray(np.vecdot(reference, reference)[:, None] / (reference @ self.coordinates.T))

    def error(self, strength: Floats, squared: bool) -> Floats:
        error = super().error(strength, squared)
        # The pool's sums of squares no longer bound those of a subset that rescales a row by much.
        return error if self.row_scales is None else np.where(abs(self.row_scales).max(axis=1) < 10, error, np.inf)

    @cached_property
    def _scaled_weights(self) -> Floats:
        return self.weights if self.row_scales is None else self.weights * self.row_scales

    def _sums(self, block: Block, held: Floats) -> Floats:
        return self.weights @ block.z

    def _squares(self, block: Block, held: Floats) -> Floats:
        return self.weights @ block.z_squared

    def _x_sums(self) -> Floats:
        return self._scaled_weights @ self.coordinates

    def _x_squares(self) -> Floats:
        return (self._scaled_weights * (1 if self.row_scales is None else self.row_scales)) @ self.frame.x.z_squared

    def _raw_cross(self) -> Floats:
        return times(self._scaled_weights[:, None] * self.frame.y.z.T, self.coordinates)

    def _product(self, vectors: Floats) -> Floats:
        scores = times(vectors, self.coordinates.T)
        if self.row_scales is not None:
            scores *= self.row_scales[:, None]
        if self.frame.x.centred:
            scores -= dots(scores, self.weights[:, None]) / self.total_weight[:, None]
        scores *= self._scaled_weights[:, None]
        return times(scores, self.coordinates)


class GramBatch(Batch):
    """The pool's X'X times v, less the low-rank term of the test rows."""

    def _pool_product(self, vectors: Floats) -> Floats:
        return times(vectors, self.frame.x.gram())

    def _pool_gram(self) -> Floats:
        return self.frame.x.gram()

    def _raw_cross(self) -> Floats:
        y = self.frame.y
        pool = self.once("cross", lambda: (y.z.T * y.row_weights) @ self.coordinates)
        return pool - self._held_cross()

    @cached_property
    def _held_y(self) -> Floats:
        return np.multiply(self.frame.y.z[self.tests.rows].mT, self.dropped[:, None], order="C")

    def _held_cross(self) -> Floats:
        return combine(self._held_y, self.held)

    def lost(self, scores: Floats) -> Floats:
        """X'X falls short of the pool's by H' lost(H')', H being the test rows; `scores` is F × k × t.

        The pool has mean zero, so the subset's mean is -Σ w h / its total weight, and centring on it costs no more.
        """
        if self.frame.x.centred:
            scores = scores + dots(scores, self._shares)
        return scores * self.dropped[:, None]

    @cached_property
    def _shares(self) -> Floats:
        return (self.dropped / self.total_weight)[:, None]

    def _product(self, vectors: Floats) -> Floats:
        product = self._pool_product(vectors)
        product -= combine(self.lost(dots(vectors, self.held)), self.held)
        return product

    def _held_pieces(self) -> Iterator[tuple[int, slice, Floats]]:
        """Each subset's test rows, a cache-sized run at a time."""
        for subset, count in enumerate(self.tests.valid.sum(axis=1)):
            for run in slices(count, 4 * self.dimension):
                yield subset, run, self.coordinates.take(self.tests.rows[subset, run], axis=0)

    @cached_property
    def _held_products(self) -> tuple[Floats, Floats]:
        """H'WH and [1 Y]'WH for each subset's test rows H, from one pass over them."""
        x, left = self.frame.x, np.concatenate([self.dropped[:, None], self._held_y], axis=1)
        grams = np.zeros((self.size, self.dimension, self.dimension))
        crosses = np.zeros((*left.shape[:2], self.dimension))
        for subset, run, rows in self._held_pieces():
            crosses[subset] += times(left[subset, :, run], rows)
            if (self.dropped[subset, run] != 1).any():
                rows *= np.sqrt(self.dropped[subset, run, None])
            grams[subset] += rows.T @ rows
        if self.coordinates is x.z and (np.bincount(self.tests.rows[self.tests.valid], minlength=x.pool) == 1).all():
            x.gram(known=grams.sum(axis=0))
        return grams, crosses

    def covariance(self) -> Floats:
        matrices = self._held_products[0]
        matrices = self._pool_gram() - matrices
        for subset, matrix in enumerate(matrices):
            if self.frame.x.centred:
                matrix -= np.outer(self.total_weight[subset] * self.x.mean[subset], self.x.mean[subset])
            if self.x.gain is not None:
                matrix *= np.outer(self.x.gain[subset], self.x.gain[subset])
        return matrices


class MatrixBatch(GramBatch):
    """Each subset's X'X written out: cheaper than its test rows when those outnumber the variables.

    The test rows are never gathered all at once, which would copy the whole of x.
    """

    @cached_property
    def _matrices(self) -> Floats:
        return super().covariance()

    def covariance(self) -> Floats:
        return self._matrices

    def product(self, vectors: Floats) -> Floats:
        return combine(vectors, self._matrices)

    def _held_sums(self) -> Floats:
        return self._held_products[1][:, 0]

    def _held_cross(self) -> Floats:
        return self._held_products[1][:, 1:]

    def _held_squares(self) -> Floats:
        return np.diagonal(self._held_products[0], axis1=1, axis2=2)

    def _held_scores(self, vectors: Floats) -> Floats:
        scores = np.zeros((*vectors.shape[:2], self.tests.rows.shape[1]))
        for subset, run, rows in self._held_pieces():
            scores[subset, :, run] = times(vectors[subset], rows.T)
        return scores


class RotatedBatch(GramBatch):
    """Works in coordinates of its own, in which the pool's X'X is diagonal."""

    @cached_property
    def in_variables(self) -> Batch:
        return GramBatch(self.frame, self.tests, self.exact)

    def _pool_product(self, vectors: Floats) -> Floats:
        return vectors * self.pool_squares

    def _pool_gram(self) -> Floats:
        return np.diag(self.pool_squares)


class DiagonalBatch(RotatedBatch):
    """The pool's principal axes. A rotation does not commute with scaling, so subsets cannot have their own."""

    @cached_property
    def axes(self) -> Axes:
        return self.frame.x.axes(self.exact)

    @property
    def coordinates(self) -> Floats:
        return self.axes.scores

    @property
    def pool_squares(self) -> Floats:
        return self.axes.values

    def to_variables(self, vectors: Floats, which: slice = EVERY) -> Floats:
        return self.axes.to_variables(vectors)


class WhitenedBatch(RotatedBatch):
    """Coordinates in which the pool's X'X is the identity. They suit least squares alone, which they do not change."""

    @cached_property
    def whitener(self) -> Whitener:
        return self.frame.x.whitener(self.exact)

    @property
    def coordinates(self) -> Floats:
        return self.once("coordinates", lambda: self.frame.x.z @ self.whitener.matrix.T)

    @property
    def pool_squares(self) -> Floats:
        return np.ones(self.dimension)

    def to_variables(self, vectors: Floats, which: slice = EVERY) -> Floats:
        weights = times(vectors, self.whitener.matrix)
        return weights * ratio(1, self.variable_gains[which, None]) if self.frame.x.power else weights
