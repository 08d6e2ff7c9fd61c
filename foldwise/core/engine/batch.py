"""A chunk of F subsets, each seen as its own preprocessed calibration set, without any of them being formed.

A method works through `cross` (X'Y) and `product` (X'X times vectors), in the batch's own coordinates.
Arrays lead with the subset: vectors are F × k × dimension.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.core.arrays import EPS, ROUNDING, Bools, Floats, Ints, column_squares, ratio, slices
from foldwise.core.engine.frame import Block, Frame, T
from foldwise.core.engine.products import combine, dots, project
from foldwise.core.scaling import gains

EVERY = slice(None)
_LEAST_KEPT = 1e-6
"""A subset that keeps less than this share of a sum of squares has lost too many digits to the subtraction."""
_FEW_HELD_CELLS = 2**13


@dataclass(frozen=True)
class Tests:
    """Each subset's test rows, padded to a common length t."""

    rows: Ints
    """F × t positions in the frame."""
    valid: Bools
    """F × t: false for padding."""
    calibrating: Ints
    """F: how many rows calibrate."""


@dataclass(frozen=True)
class Moments:
    """Of each subset's calibration rows: F × columns."""

    mean: Floats
    squares: Floats
    """About the mean, if the block is centred; before scaling. Unscaled x has one column, their total."""
    gain: Floats | None
    swamped: Bools
    """F: nearly all of some column's variation lies in the test rows."""


class Batch(ABC):
    gathers = True
    """Whether all the test rows are taken out at once, which may copy the whole of x."""

    def __init__(self, frame: Frame, tests: Tests, exact: bool) -> None:
        self.frame, self.tests, self.exact = frame, tests, exact
        self.size = len(tests.rows)

    @abstractmethod
    def _step(self, vectors: Floats) -> tuple[Floats, Floats | None]:
        """`step`, before the subset's column scaling."""

    @abstractmethod
    def _raw_cross(self) -> Floats:
        """Σ w y z' over each subset's calibration rows."""

    @property
    def squared(self) -> bool:
        """Whether errors grow with the square of the condition number, as they do on all but the exact routes."""
        return not self.exact

    @property
    def from_kernel(self) -> bool:
        """Whether the coordinates were found from XX', so that X'Y carries the rounding of a square too."""
        return False

    @property
    def in_variables(self) -> "Batch":
        """The same subsets with the variables as coordinates. There, copies of a row are equal to the last bit."""
        return self

    @property
    def coordinates(self) -> Floats:
        """Every row of the frame's x."""
        return self.frame.x.z

    @property
    def pool_squares(self) -> Floats:
        """The pool's sum of squares along each coordinate, to which rounding errors are relative."""
        return self.frame.x.squares

    def to_variables(self, vectors: Floats, which: slice = EVERY) -> Floats:
        """The vectors of the subsets `which`, as weights of their preprocessed variables."""
        return vectors

    @property
    def variable_gains(self) -> Floats:
        """F × variables, or just 1 × variables: what scaling multiplies each by."""
        own = self.in_variables.x.gain if self.frame.x.power else None
        return self.frame.x.gain[None] if own is None else own

    @property
    def dimension(self) -> int:
        return int(self.coordinates.shape[1])

    def once(self, name: str, work: Callable[[], T]) -> T:
        """Work on the pool in these coordinates, which is the same for every batch of the route."""
        return self.frame.once((name, type(self), self.exact), work)

    @cached_property
    def held(self) -> Floats:
        """F × t × dimension: the test rows."""
        return self.coordinates[self.tests.rows]

    @cached_property
    def dropped(self) -> Floats:
        """F × t: the weight that each test row has in the pool."""
        return self.frame.x.row_weights[self.tests.rows] * self.tests.valid

    @cached_property
    def total_weight(self) -> Floats:
        """F × 1."""
        return np.asarray(self.frame.x.row_weights.sum() - self.dropped.sum(axis=1, keepdims=True))

    @cached_property
    def calibrates(self) -> Bools:
        """F × all rows."""
        mask = np.tile(np.arange(len(self.frame.x.z)) < self.frame.x.pool, (self.size, 1))
        mask[np.nonzero(self.tests.valid)[0], self.tests.rows[self.tests.valid]] = False
        return mask

    @property
    def row_scales(self) -> Floats | None:
        """F × all rows: what each row is multiplied by."""
        return None

    def _sums(self, block: Block, held: Floats) -> Floats:
        return np.asarray(block.sums - np.vecmat(self.dropped, held))

    def _squares(self, block: Block, held: Floats) -> Floats:
        return block.squares - column_squares(held, self.dropped)

    def _moments(self, block: Block, mean: Floats, squares: Floats) -> Moments:
        spread = squares - self.total_weight * mean**2 if block.centred else squares
        rows = self.tests.calibrating[:, None]
        gain = gains(spread / self.total_weight, block.size, rows, block.power) if block.power else None
        return Moments(mean, spread, gain, np.asarray(~(spread >= _LEAST_KEPT * block.squares).all(axis=1)))

    def _x_sums(self) -> Floats:
        x = self.frame.x
        sums = -self._held_sums()
        if not x.centred:
            sums += self.once("sums", lambda: x.row_weights @ self.coordinates)
        return sums

    def _held_sums(self) -> Floats:
        return combine(self.dropped[:, None], self.held)[:, 0]

    def _x_squares(self) -> Floats:
        return self.pool_squares - self._held_squares()

    def _held_squares(self) -> Floats:
        return column_squares(self.held, self.dropped)

    @cached_property
    def x(self) -> Moments:
        block, mean = self.frame.x, self._x_sums() / self.total_weight
        if block.power and self.coordinates is block.z:
            return self._moments(block, mean, self._x_squares())
        # Unscaled, a small column does no harm, so only the sum over all columns is watched.
        whole = self.pool_squares.sum()
        lengths = self.once("lengths", lambda: np.vecdot(self.coordinates, self.coordinates))
        kept = whole - np.vecdot(self.dropped, lengths[self.tests.rows])
        if block.centred and self.row_scales is None:
            kept -= self.total_weight[:, 0] * np.vecdot(mean, mean)
        return Moments(mean, kept[:, None], None, ~(kept >= _LEAST_KEPT * whole))

    @cached_property
    def y(self) -> Moments:
        block = self.frame.y
        held = block.z[self.tests.rows]
        return self._moments(block, self._sums(block, held) / self.total_weight, self._squares(block, held))

    def scaled(self, vectors: Floats) -> Floats:
        return vectors if self.x.gain is None else vectors * self.x.gain[:, None]

    def step(self, vectors: Floats) -> tuple[Floats, Floats | None]:
        """The product, and the test rows' uncentred scores if they came with it."""
        product, held_scores = self._step(self.scaled(vectors))
        if self.x.gain is not None:
            product *= self.x.gain[:, None]
        return product, held_scores

    def product(self, vectors: Floats) -> Floats:
        return self.step(vectors)[0]

    def covariance(self) -> Floats:
        """F × dimension × dimension: X'X itself."""
        return self.product(np.tile(np.eye(self.dimension), (self.size, 1, 1)))

    def cross(self) -> Floats:
        """F × Ny × dimension: Y'X."""
        cross = self._raw_cross()
        if self.frame.x.centred or self.frame.y.centred:
            cross -= (self.total_weight * self.y.mean)[:, :, None] * self.x.mean[:, None]
        return self.scaled(cross if self.y.gain is None else cross * self.y.gain[:, :, None])

    def sizes(self) -> tuple[Floats, Floats]:
        """The sums of squares to which the rounding of `cross` is relative: along x's coordinates, and along y."""
        x_gain, y_gain = (np.ones((self.size, 1)) if part.gain is None else part.gain for part in (self.x, self.y))
        return self.pool_squares * x_gain**2, self.frame.y.squares * y_gain**2

    @property
    def y_squares(self) -> Floats:
        """F × Ny: the sums of squares of the preprocessed y."""
        return self.y.squares if self.y.gain is None else self.y.squares * self.y.gain**2

    def exposed_y(self) -> tuple[Floats, float] | None:
        """If the rounding of XX' reaches X'Y: `y_squares`, and how many times its spread y is in size."""
        return (self.y_squares, self.frame.y.excess) if self.from_kernel else None

    def test_scores(self, vectors: Floats, held_scores: Floats | None = None) -> Floats:
        """F × k × t. `held_scores`, from `step`, are overwritten."""
        vectors = self.scaled(vectors)
        scores = self._held_scores(vectors) if held_scores is None else held_scores
        scales = None if self.row_scales is None else np.take_along_axis(self.row_scales, self.tests.rows, axis=1)
        return self._centred(scores, vectors, scales) * self.tests.valid[:, None]

    def _held_scores(self, vectors: Floats) -> Floats:
        if self.gathers or self.tests.rows.shape[1] * self.dimension <= _FEW_HELD_CELLS:
            return dots(vectors, self.held)
        scores = np.zeros((*vectors.shape[:2], self.tests.rows.shape[1]))
        for subset, run, rows in self._held_pieces():
            scores[subset, :, run] = project(vectors[subset], rows)
        return scores

    def _held_pieces(self) -> Iterator[tuple[int, slice, Floats]]:
        """Each subset's test rows, a cache-sized run at a time."""
        for subset, count in enumerate(self.tests.valid.sum(axis=1)):
            for run in slices(count, 4 * self.dimension):
                yield subset, run, self.coordinates.take(self.tests.rows[subset, run], axis=0)

    def scores(self, vectors: Floats, which: slice | Ints, rows: Floats | None = None) -> Floats:
        """F × k × rows, for the vectors of the subsets `which`. By default, of all the frame's rows."""
        vectors = vectors if self.x.gain is None else vectors * self.x.gain[which, None]
        scales = None if self.row_scales is None else self.row_scales[which]
        return self._centred(project(vectors, self.coordinates if rows is None else rows), vectors, scales, which)

    def _centred(self, scores: Floats, vectors: Floats, scales: Floats | None, which: slice | Ints = EVERY) -> Floats:
        if scales is not None:
            scores *= scales[:, None]
        if self.frame.x.centred:
            scores -= dots(vectors, self.x.mean[which, None])
        return scores

    def preprocessed(self, subset: int, rows: Ints) -> Floats:
        """Rows of the frame as one subset sees them, in the batch's coordinates."""
        values = self.coordinates[rows]
        if self.row_scales is not None:
            values *= self.row_scales[subset, rows, None]
        if self.frame.x.centred:
            values -= self.x.mean[subset]
        return values if self.x.gain is None else values * self.x.gain[subset]

    def test_rows(self) -> Floats:
        """F × t × dimension: the preprocessed test rows."""
        rows = np.stack([self.preprocessed(subset, rows) for subset, rows in enumerate(self.tests.rows)])
        return rows * self.tests.valid[:, :, None]

    @cached_property
    def y_units(self) -> tuple[Floats, Floats]:
        """F × Ny each: a preprocessed y times the first, plus the second, is in y's own units."""
        block = self.frame.y
        gain = np.broadcast_to(block.gain if self.y.gain is None else self.y.gain, self.y.mean.shape)
        return ratio(1, gain), block.offset + self.y.mean * ratio(block.centred, block.gain)

    def error(self, strength: Floats, squared: bool) -> Floats:
        """Relative rounding error of a model whose weakest direction has this sum of squares, for unit length."""
        block = self.frame.x
        condition = self.sizes()[0].sum(axis=1) / strength
        error = EPS * (condition if squared else np.sqrt(condition))
        if not self.frame.y.centred and self.frame.y.z.size:
            # X'y is then mostly the product of the means, whose rounding hides what is left for the later components.
            error = np.maximum(error, EPS * self.frame.y.excess * np.maximum(np.sqrt(condition), 1e3 * block.excess))
        # Only the exact route may decide whether a direction is signal or the rounding of the data themselves.
        largest = (block.size if self.x.gain is None else block.size * self.x.gain).max(axis=-1)
        doubtful = ~(strength > self.total_weight[:, 0] * (2 * ROUNDING * largest) ** 2)
        return np.where(doubtful | self.x.swamped | self.y.swamped, np.inf, error)
