"""How far the calibration rows lie from the centre of the model (T²) and from its plane (Q), and the limits of both."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betaincinv, fdtri, ndtri, stdtrit

from foldwise.core.arrays import Floats, Ints, column_squares, ratio
from foldwise.core.engine.products import project
from foldwise.core.part import Part
from foldwise.spec.decisions import LEVELS

_Q_ROUNDING = 1e-13
"""Q below this share of a typical row's sum of squares is rounding error."""
_GROSS = 7.5
"""Median absolute deviations, about 5 standard deviations: a row beyond that has no say in a limit for Q."""
_ENOUGH_ROWS = 2000
_RIDGE = 1e-10
NO_FREEDOM = 1e-9
"""A row whose leverage is this close to 1 has a component to itself."""


@dataclass(frozen=True)
class Distances:
    part: Part

    @cached_property
    def weights(self) -> Floats:
        """They sum to `rows`."""
        weights = self.part.task.weights(slice(self.part.task.splits.pool))
        return np.ones(self.part.task.splits.pool) if weights is None else weights / weights[weights > 0].mean()

    @cached_property
    def rows(self) -> int:
        return int(np.count_nonzero(self.weights))

    @cached_property
    def centred(self) -> bool:
        return self.part.task.chain.split()[2] is not None

    @cached_property
    def variances(self) -> Floats:
        """Of each component's scores."""
        return column_squares(self.part.calibration.scores, self.weights) / max(1, self.rows - 1)

    @cached_property
    def components(self) -> Ints:
        """How many real components each size has."""
        return np.asarray(self._totals(np.sign(self.variances)[None])[0], np.intp)

    def at_size(self, size: int) -> tuple[Floats, Floats, Floats]:
        """T², Q and leverage of every row of the pool."""
        kept = slice(size if self.part.task.sized else None)
        scores = self.part.calibration.scores[:, kept]
        t2 = np.square(scores) @ ratio(1, self.variances[kept])
        q = _left(self._squares, np.vecdot(scores, self._removal(slice(None), scores)))
        return t2, q, self.as_leverage(t2) * self.weights

    def as_leverage(self, t2: Floats) -> Floats:
        return self.centred / self.rows + t2 / max(1, self.rows - 1)

    def t2_limits(self, size: int) -> Floats:
        n, a = self.rows, self.components[size - 1]
        return (n - 1) ** 2 / n * beta_limits(a, n - a - 1)

    def q_limits(self, q: Floats) -> Floats:
        mean, deviation = _cube_root_moments(q[self.weights > 0, None])
        return np.maximum((mean + deviation * ndtri(LEVELS)) ** 3, self._q_floor)

    def new_row_limits(self) -> dict[str, Floats]:
        """A × 2 limits for rows that had no part in the model."""
        n, a = max(2, self.rows), np.maximum(self.components, 1)[:, None]
        free = np.maximum(n - a, 1)
        mean, deviation = _cube_root_moments(self._left_out_q())
        reach = stdtrit(n - 1, LEVELS) * np.sqrt(1 + 1 / n)
        return {
            "t2": a * (n**2 - 1) / (n * free) * fdtri(a, free, LEVELS),
            "q": np.maximum((mean[:, None] + deviation[:, None] * reach) ** 3, self._q_floor),
        }

    def _left_out_q(self) -> Floats:
        """Sampled rows × A: the Q that each would have if it had not shaped the loadings. Its own Q is too low.

        Without a row of scores t, residual e and leverage h, the loadings that regress x on the scores become
        P - g'e / (1 - h), for g = t inv(T'T). The row's squared distance from their span is Q / ((1 - h)² + Q |g|²),
        with the length of g taken in the metric inv(P P').
        """
        rows, squares = self._sample
        scores, weights = self.part.calibration.scores[rows], self.weights[rows]
        q = _left(squares[:, None], self._totals(scores * self._removal(rows, scores)))
        pull = scores * ratio(1, self.variances * max(1, self.rows - 1)) * weights[:, None]
        free = 1 - self.centred / self.rows * weights[:, None] - self._totals(scores * pull)
        if (overlaps := self._overlaps) is not None:
            # The triangular factor of the leading loadings is the leading part of the whole one.
            ridge = np.diag(_RIDGE * overlaps.diagonal() + (overlaps.diagonal() == 0))
            pull = pull @ np.linalg.inv(np.linalg.cholesky(overlaps + ridge)).T
        length = self._totals(pull**2)
        left_out = np.where(free > NO_FREEDOM, ratio(q, free**2 + q * length), ratio(1, length))
        if "autoscale" not in self.part.task.chain.names:
            return left_out
        # A residual is also shrunk by its own part in the standard deviation that divides it.
        return left_out * (1 + 2 / max(1, self.rows - 3) * ratio(weights @ q, weights @ squares))

    def _removal(self, rows: Ints | slice, scores: Floats) -> Floats:
        """What each component takes from Q, per unit of score: |x - t P|² = |x|² - 2 t·(P x) + t P P' t."""
        if self._overlaps is None:
            return scores
        count = scores.shape[1]
        earlier = self._overlaps[:count, :count] * (2 * np.tri(count).T - np.eye(count))
        return 2 * self._on_loadings[rows, :count] - scores @ earlier

    @cached_property
    def _on_loadings(self) -> Floats:
        return project(self.part.calibration.loadings, self.part.calibration.x).T

    @cached_property
    def _squares(self) -> Floats:
        return np.asarray(np.vecdot(self.part.calibration.x, self.part.calibration.x))

    @cached_property
    def _overlaps(self) -> Floats | None:
        """P P', or None where the loadings are the rotations, and so orthonormal."""
        calibration = self.part.calibration
        return None if calibration.loadings is calibration.rotations else calibration.loadings @ calibration.loadings.T

    @cached_property
    def _sample(self) -> tuple[Ints, Floats]:
        """Rows enough to set a limit by, and their sums of squares."""
        rows = np.flatnonzero(self.weights)
        if len(rows) > _ENOUGH_ROWS:
            rows = np.sort(np.random.default_rng(0).choice(rows, _ENOUGH_ROWS, replace=False))
        return rows, self._squares[rows]

    @cached_property
    def _q_floor(self) -> float:
        return 10 * _Q_ROUNDING * float(self._sample[1].mean())

    def _totals(self, terms: Floats) -> Floats:
        """Rows × components terms, summed over the components of each size."""
        return np.asarray(terms.cumsum(axis=1) if self.part.task.sized else terms.sum(axis=1, keepdims=True))


def _left(squares: Floats, removed: Floats) -> Floats:
    q = squares - removed
    return np.where(q > _Q_ROUNDING * squares, q, 0)


def beta_limits(part: int, rest: int) -> Floats:
    """The limits for the share that `part` normal squares have in a sum with `rest` more; NaN if either is 0."""
    return np.asarray(betaincinv(part / 2, rest / 2, LEVELS)) if min(part, rest) > 0 else np.full(len(LEVELS), np.nan)


def _cube_root_moments(q: Floats) -> tuple[Floats, Floats]:
    """The cube root of a sum of squares is nearly normal (Wilson and Hilferty). Gross outliers are left out."""
    roots = np.cbrt(q)
    sample = np.sort(roots[:: len(roots) // 300 | 1], axis=0)
    median = sample[len(sample) // 2]
    spread = np.sort(np.abs(sample - median), axis=0)[len(sample) // 2]
    usual = roots <= np.where(spread > 0, median + _GROSS * spread, np.inf)
    count = usual.sum(axis=0)
    roots *= usual
    mean = roots.sum(axis=0) / count
    return mean, np.sqrt(np.maximum(column_squares(roots) - count * mean**2, 0) / np.maximum(count - 1, 1))
