"""The ways to multiply every subset's X'X by a vector."""

from functools import cached_property

import numpy as np

from foldwise.core.arrays import Floats, Ints, column_squares, ratio
from foldwise.core.engine import triangle
from foldwise.core.engine.axes import Axes, Whitener, suits_kernel
from foldwise.core.engine.batch import EVERY, Batch
from foldwise.core.engine.frame import Block
from foldwise.core.engine.products import combine, dots, project, there_and_back, times


class RowsBatch(Batch):
    """X'(X v) with the test rows weighted zero. Nothing is subtracted, and rows may differ between subsets."""

    gathers = False
    _multiply = staticmethod(there_and_back)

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
        return np.asarray(np.vecdot(reference, reference)[:, None] / (reference @ self.frame.x.z.T))

    def error(self, strength: Floats, squared: bool) -> Floats:
        error = super().error(strength, squared)
        # The pool's sums of squares no longer bound those of a subset that rescales a row by much.
        return error if self.row_scales is None else np.where(abs(self.row_scales).max(axis=1) < 10, error, np.inf)

    @cached_property
    def _scaled_weights(self) -> Floats:
        return self.weights if self.row_scales is None else self.weights * self.row_scales

    @cached_property
    def _product_weights(self) -> Floats:
        return self.weights if self.row_scales is None else self._scaled_weights * self.row_scales

    def _sums(self, block: Block, held: Floats) -> Floats:
        return self.weights @ block.z

    def _squares(self, block: Block, held: Floats) -> Floats:
        return self.weights @ block.z_squared

    def _x_sums(self) -> Floats:
        return self._scaled_weights @ self.coordinates

    def _x_squares(self) -> Floats:
        return self._product_weights @ self.frame.x.z_squared

    def _raw_cross(self) -> Floats:
        return times(self._scaled_weights[:, None] * self.frame.y.z.T, self.coordinates)

    @cached_property
    def _test_places(self) -> Ints:
        return (self.tests.rows + len(self.frame.x.z) * np.arange(self.size)[:, None])[:, None]

    def _step(self, vectors: Floats) -> tuple[Floats, Floats | None]:
        scores, product = self._multiply(vectors, self.coordinates, self._product_weights)
        if self.frame.x.centred:
            product -= dots(scores, self._scaled_weights[:, None]) * self.x.mean[:, None]
        return product, scores.take(self._test_places) if scores.shape[1] == 1 else None


class TriangularBatch(RowsBatch):
    """The rows of L, where L L' = X X'. They have the same lengths and angles as those of X, and half are zeros."""

    from_kernel = True
    _multiply = staticmethod(triangle.there_and_back)

    @cached_property
    def in_variables(self) -> Batch:
        return RowsBatch(self.frame, self.tests, self.exact)

    @property
    def coordinates(self) -> Floats:
        return self.once("coordinates", lambda: triangle.triangular_rows(self.frame.x.z))

    @property
    def pool_squares(self) -> Floats:
        return self.once("squares", lambda: column_squares(self.coordinates, self.frame.x.row_weights))

    def to_variables(self, vectors: Floats, which: slice = EVERY) -> Floats:
        mixtures = triangle.mixtures_of_rows(vectors.reshape(-1, self.dimension), self.coordinates)
        return (mixtures @ self.frame.x.z).reshape(*vectors.shape[:-1], -1)

    def error(self, strength: Floats, squared: bool) -> Floats:
        # The rounding of XX' is relative to all the rows, whatever their weights, and the lift adds as much again.
        everything = self.once("everything", lambda: np.vdot(self.coordinates, self.coordinates))
        return np.asarray(super().error(strength, squared) * 2 * everything / self.pool_squares.sum())


class GramBatch(Batch):
    """The pool's X'X times v, less the low-rank term of the test rows."""

    def _pool_product(self, vectors: Floats) -> Floats:
        return project(vectors, self.frame.x.gram())

    def _pool_gram(self) -> Floats:
        return self.frame.x.gram()

    def _raw_cross(self) -> Floats:
        y, held = self.frame.y, self._held_cross()
        return self.once("cross", lambda: (y.z.T * y.row_weights) @ self.coordinates) - held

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

    def _step(self, vectors: Floats) -> tuple[Floats, Floats | None]:
        product, scores = self._pool_product(vectors), dots(vectors, self.held)
        product -= combine(self.lost(scores), self.held)
        return product, scores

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
            # The test rows make up the pool, which then needs no pass of its own.
            x.gram(known=grams.sum(axis=0))
            self.once("cross", lambda: crosses[:, 1:].sum(axis=0))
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
    """Each subset's X'X written out: cheaper than its test rows when those outnumber the variables."""

    gathers = False

    @cached_property
    def _matrices(self) -> Floats:
        return super().covariance()

    def covariance(self) -> Floats:
        return self._matrices

    def step(self, vectors: Floats) -> tuple[Floats, None]:
        return combine(vectors, self._matrices), None

    def _held_sums(self) -> Floats:
        return self._held_products[1][:, 0]

    def _held_cross(self) -> Floats:
        return self._held_products[1][:, 1:]

    def _held_squares(self) -> Floats:
        return np.diagonal(self._held_products[0], axis1=1, axis2=2)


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
    def from_kernel(self) -> bool:
        return not self.exact and suits_kernel(self.frame.x)

    @property
    def coordinates(self) -> Floats:
        return self.axes.scores

    @property
    def pool_squares(self) -> Floats:
        return self.axes.values

    def to_variables(self, vectors: Floats, which: slice = EVERY) -> Floats:
        return self.axes.to_variables(vectors)

    def error(self, strength: Floats, squared: bool) -> Floats:
        error, weights = super().error(strength, squared), self.frame.x.row_weights
        if self.from_kernel:
            # Scores from a weighted XX' are divided by the root of their row's weight, and so is their rounding.
            return np.asarray(error / np.sqrt(weights[weights > 0].min()))
        # Even on exact axes, the test rows are subtracted from squares.
        return error if squared else np.asarray(error * np.sqrt(self.pool_squares.sum() / self.x.squares[:, 0]))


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
