"""Four ways to multiply every subset's X'X by a vector."""

from functools import cached_property

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.engine.axes import Axes
from foldwise.core.engine.batch import Batch, combine, times
from foldwise.core.engine.frame import Block


class RowsBatch(Batch):
    """X'(X v) with the test rows weighted zero. Nothing is subtracted, and rows may differ between subsets."""

    squared = False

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
        scores = self._centred(times(vectors, self.coordinates.T), vectors, self.row_scales)
        if self.frame.x.centred:
            # The mean's rounding would otherwise come back multiplied by the mean.
            scores -= scores @ (self.weights / self.total_weight)[:, :, None]
        scores *= self._scaled_weights[:, None]
        return times(scores, self.coordinates)


class GramBatch(Batch):
    """The pool's X'X times v, less the low-rank term of the test rows."""

    squared = True

    def _pool_product(self, vectors: Floats) -> Floats:
        return times(vectors, self.frame.x.gram())

    def _pool_gram(self) -> Floats:
        return self.frame.x.gram()

    def _raw_cross(self) -> Floats:
        y = self.frame.y
        held_y = y.z[self.tests.rows] * self.dropped[:, :, None]
        pool = self.frame.once((type(self), self.exact), lambda: (y.z.T * y.row_weights) @ self.coordinates)
        return pool - combine(held_y.mT, self.held)

    def lost(self, scores: Floats) -> Floats:
        """X'X falls short of the pool's by H' lost(H')', H being the test rows; `scores` is F × k × t.

        The pool has mean zero, so the subset's mean is -Σ w h / its total weight, and centring on it costs no more.
        """
        if self.frame.x.centred:
            scores = scores + scores @ self._shares
        return scores * self.dropped[:, None]

    @cached_property
    def _shares(self) -> Floats:
        return (self.dropped / self.total_weight)[:, :, None]

    def _product(self, vectors: Floats) -> Floats:
        product = self._pool_product(vectors)
        product -= combine(self.lost(vectors @ self.held.mT), self.held)
        return product

    def _held_grams(self) -> Floats:
        weighted = self.held if self.frame.x.weights is None else self.held * np.sqrt(self.dropped)[:, :, None]
        grams = np.empty((self.size, self.dimension, self.dimension))
        for gram, rows, count in zip(grams, weighted, self.frame.x.pool - self.tests.calibrating, strict=True):
            np.matmul(rows[:count].T, rows[:count], out=gram)
        return grams

    def covariance(self) -> Floats:
        grams = self._held_grams()
        x = self.frame.x
        if self.coordinates is x.z and (np.bincount(self.tests.rows[self.tests.valid], minlength=x.pool) == 1).all():
            x.gram(known=grams.sum(axis=0))
        whole = self._pool_gram()
        for subset, gram in enumerate(grams):
            np.subtract(whole, gram, out=gram)
            if x.centred:
                gram -= np.outer(self.total_weight[subset] * self.x.mean[subset], self.x.mean[subset])
            if self.x.gain is not None:
                gram *= np.outer(self.x.gain[subset], self.x.gain[subset])
        return grams


class MatrixBatch(GramBatch):
    """Each subset's X'X written out: cheaper than its test rows when those outnumber the variables."""

    @cached_property
    def _matrices(self) -> Floats:
        return super().covariance()

    def covariance(self) -> Floats:
        return self._matrices

    def product(self, vectors: Floats) -> Floats:
        return vectors @ self._matrices


class DiagonalBatch(GramBatch):
    """The same as `GramBatch` on the pool's principal axes, where its X'X is diagonal. No per-subset scaling."""

    @property
    def squared(self) -> bool:  # type: ignore[override]
        return not self.exact

    @cached_property
    def axes(self) -> Axes:
        return self.frame.x.axes(self.exact)

    @property
    def coordinates(self) -> Floats:
        return self.axes.scores

    @property
    def pool_squares(self) -> Floats:
        return self.axes.values

    def to_variables(self, vectors: Floats) -> Floats:
        return self.axes.to_variables(vectors)

    def test_rows(self) -> Floats:
        # A row that never calibrates has a part outside the axes, so the variables themselves are needed.
        return GramBatch(self.frame, self.tests, self.exact).test_rows()

    def _pool_product(self, vectors: Floats) -> Floats:
        return vectors * self.axes.values

    def _pool_gram(self) -> Floats:
        return np.diag(self.axes.values)
