"""How many components to use. The rules for a regression are those of `selectNcomp` in R's pls."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats, Ints, column_squares, ratio, slices
from foldwise.core.decisions.curve import Curve
from foldwise.core.names import listed, named
from foldwise.spec.errors import Notice

_FLIPS, _ALPHA = 999, 0.01
_PCA_TIE = 1e-7
# A sum with random signs passes 1 standard deviation at least 9% of the time, and 4.5 at most 0.004% (Hoeffding).
# Outside that range, the verdict of 999 flips at 1% is known without drawing them.
_SURELY_CHANCE, _SURELY_WORSE = 1.0, 4.5


@dataclass(frozen=True)
class Choice:
    """The sizes that the rules pick for one model, with an entry for each of its y columns."""

    curve: Curve

    @cached_property
    def minimum(self) -> Ints:
        if not self.curve.y.size:
            rmsecv = self.curve.part.rmsecv
            return 1 + _first_lowest(rmsecv, _PCA_TIE * rmsecv[:, :1])
        return _first_lowest(self.curve.rmsecv, self.curve.tie)

    @cached_property
    def one_sigma(self) -> Ints | None:
        curve = self.curve
        if not curve.y.size:
            return None
        # The spread of single errors, on as many degrees of freedom as there are rows: iterations add no evidence.
        errors = np.sqrt(curve.error_variance / max(1, curve.tested - 1))
        near = curve.rmsecv - errors < curve.rmsecv.min(axis=1, keepdims=True)
        near[np.arange(len(near)), self.minimum] = True
        return np.asarray(near.argmax(axis=1))

    @property
    def randomization(self) -> Ints | None:
        if not self.curve.y.size:
            return None
        seed = self.curve.part.task.options.seed
        return np.array([_van_der_voet(self.curve.row_squares(j, best), seed) for j, best in enumerate(self.minimum)])

    @cached_property
    def suggested(self) -> int:
        if (rates := self.curve.part.misclassed) is not None:
            # A rate with nobody to err on is NaN at every size, and so has no say.
            return 1 + int(_first_lowest(np.nansum(rates, axis=(0, 1))[None], 1e-12)[0])
        return max(1, int((self.minimum if self.one_sigma is None else self.one_sigma).max()))


def _first_lowest(errors: Floats, tie: Floats | float) -> Ints:
    return np.asarray((errors <= errors.min(axis=1, keepdims=True) + tie).argmax(axis=1))


def _van_der_voet(squares: Floats, seed: int) -> int:
    """From rows × sizes squared errors, the smallest size that is no worse than the last but for random signs."""
    excess = squares[:, :-1] - squares[:, -1:]
    spread = np.sqrt(column_squares(excess))
    z = ratio(np.ones(len(excess)) @ excess, spread)
    surely = int(np.append(z <= _SURELY_CHANCE, True).argmax())
    doubtful = np.flatnonzero(z[:surely] < _SURELY_WORSE)
    if not doubtful.size:
        return surely
    p = (1 + _flips_at_least_as_large(excess[:, doubtful] / spread[doubtful], seed)) / (_FLIPS + 1)
    return int(doubtful[p > _ALPHA].min(initial=surely))


def _flips_at_least_as_large(values: Floats, seed: int) -> Ints:
    """Flipping some signs leaves a column's sum at least as large when the flipped values sum to 0 or less."""
    rng, flipped = np.random.default_rng(seed), np.zeros((values.shape[1], _FLIPS), np.float32)
    for run in slices(len(values), 4 * _FLIPS):
        block = values[run].astype(np.float32)
        bits = rng.bit_generator.random_raw((len(block), -(-_FLIPS // 64))).astype("<u8").view(np.uint8)
        flipped += block.T @ np.unpackbits(bits, axis=1, count=_FLIPS).astype(np.float32)
    return np.asarray(np.count_nonzero(flipped <= 0, axis=1))


def selection_warnings(choices: Sequence[Choice], responses: Sequence[Any] | None) -> Iterator[Notice]:
    task, minimum = choices[0].curve.part.task, np.concatenate([choice.minimum for choice in choices])

    def subject(columns: Ints) -> str:
        return f" of y {listed(columns, lambda j: named('column', j, responses))}" if len(minimum) > 1 else ""

    if (useless := np.flatnonzero(minimum == 0)).size:
        message = f"For the RMSECV{subject(useless)}, no size beats the calibration mean; do not rely on this model."
        yield Notice(code="minimum_at_zero", message=message)
    if not task.sized:
        return
    if task.discriminant:
        falling = "The class error" if any(choice.suggested == task.ncomp for choice in choices) else None
    else:
        columns = np.flatnonzero(minimum == task.ncomp)
        falling = f"The RMSECV{subject(columns)}" if columns.size else None
    if falling:
        message = f"{falling} is lowest at the largest size, {task.ncomp}; if the data allow it, try a larger ncomp."
        yield Notice(code="minimum_at_ncomp", message=message)
