"""The data that a set of subsets share: centred once, with the sums from which each subset's own follow."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np

from foldwise.core.arrays import EPS, Floats, Ints, column_squares, ratio, slices
from foldwise.core.chains import Rows, rounding_size
from foldwise.core.engine.axes import Axes, Whitener, principal_axes, whiten
from foldwise.core.scaling import centre, gains

T = TypeVar("T")


@dataclass(frozen=True)
class Block:
    """x or y. Its first `pool` rows may calibrate; the rest are only ever tested."""

    z: Floats
    """(values - offset) × gain."""
    pool: int
    weights: Floats | None
    """Of the pool's rows; None if all are 1."""
    centred: bool
    power: float
    """Each subset scales by its own standard deviations to this power."""
    offset: Floats
    gain: Floats
    """A scaling that all subsets share."""
    squares: Floats
    """The weighted sum of z² over the pool, for each column."""
    size: Floats
    """What each column's rounding error is relative to, in the units of z."""
    _cache: dict[str, Floats] = field(default_factory=dict, init=False)
    _axes: dict[bool, Axes] = field(default_factory=dict, init=False)
    _whiteners: dict[bool, Whitener] = field(default_factory=dict, init=False)

    @cached_property
    def row_weights(self) -> Floats:
        """For every row: 0 beyond the pool."""
        weights = np.zeros(len(self.z))
        weights[: self.pool] = 1 if self.weights is None else self.weights
        return weights

    @cached_property
    def sums(self) -> Floats:
        return self.row_weights @ self.z

    @cached_property
    def excess(self) -> float:
        """How many times its spread the block is in size, in its worst column."""
        if self.centred:
            return 1.0
        spread = self.squares - self.sums**2 / self.row_weights.sum()
        return float(np.sqrt(ratio(self.squares, np.maximum(spread, EPS * self.squares)).max(initial=1)))

    @cached_property
    def z_squared(self) -> Floats:
        return self.z**2

    def weighted(self, rows: slice = slice(None)) -> Floats:
        """The pool, each row times the root of its weight."""
        pool = self.z[: self.pool][rows]
        return pool if self.weights is None else pool * np.sqrt(self.weights[rows, None])

    def gram(self, known: Floats | None = None) -> Floats:
        """Z'WZ, unless the caller already has it."""
        if "gram" not in self._cache:
            runs = [slice(None)] if self.weights is None else slices(self.pool, self.z.shape[1] // 16)
            parts = (part.T @ part for part in map(self.weighted, runs))
            self._cache["gram"] = sum(parts, next(parts)) if known is None else known
        return self._cache["gram"]

    def axes(self, exact: bool) -> Axes:
        if exact not in self._axes:
            self._axes.clear()
            self._axes[exact] = principal_axes(self, exact)
        return self._axes[exact]

    def whitener(self, exact: bool) -> Whitener:
        if exact not in self._whiteners:
            self._whiteners[exact] = whiten(self, exact)
        return self._whiteners[exact]


def build_block(
    rows: Rows, pool: int, weights: Floats | None, power: float | None = None, shared: bool = False
) -> Block:
    """Centre on the pool, unless `power` is None. A block that is not `shared` serves one subset, and is scaled now."""
    width = rows.values.shape[1]
    total = pool if weights is None else weights.sum()
    if power is None:
        z, offset, squares = rows.values, np.zeros(width), column_squares(rows.values[:pool], weights)
    else:
        z, offset, squares = centre(rows.values, pool, weights, rows.disposable)
    size, gain = rounding_size(offset, squares / total, rows.noise), np.ones(width)
    if power and not shared:
        gain, power = gains(squares / total, size, pool, power), 0
        z *= gain
    return Block(z, pool, weights, power is not None, power or 0, offset, gain, squares * gain**2, size * gain)


@dataclass(frozen=True)
class Frame:
    x: Block
    y: Block
    scatter: Floats | None = None
    """For MSC in each subset: the rows less their own means. `x` then holds them, corrected on the pool, uncentred."""
    reweigh: Callable[[Ints], Floats | None] | None = None
    """For weights that differ between subsets: those of the given calibration rows."""
    _memo: dict[Hashable, Any] = field(default_factory=dict, init=False)

    def once(self, key: Hashable, work: Callable[[], T]) -> T:
        """The result of `work`, which every batch of subsets would otherwise repeat."""
        if key not in self._memo:
            self._memo[key] = work()
        return cast(T, self._memo[key])
