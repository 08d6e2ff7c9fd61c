"""The subsets of a job, as lists of rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.core.arrays import Bools, Ints
from foldwise.spec.splits import ALWAYS_TESTED, UNUSED


@dataclass(frozen=True)
class Splits:
    """Subset s tests the rows `used[tests[bounds[s]:bounds[s + 1]]]`, and calibrates on the rest of the pool."""

    used: Ints
    """Rows of the submission: first the pool, which may calibrate, then those that are always tested."""
    pool: int
    """How many rows the pool has."""
    tests: Ints
    """Positions in `used`: one for each test prediction, subset after subset."""
    bounds: Ints
    iteration: Ints
    """For each subset, from 1."""
    code: Ints
    """For each subset, its number within its iteration."""

    def __len__(self) -> int:
        return len(self.code)

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.bounds)

    @cached_property
    def calibration_sizes(self) -> Ints:
        return len(self.used) - self.sizes

    @cached_property
    def subset_of_test(self) -> Ints:
        return np.repeat(np.arange(len(self)), self.sizes)

    def tested_by(self, subset: int) -> Ints:
        return self.tests[self.bounds[subset] : self.bounds[subset + 1]]

    def name(self, subset: int) -> str:
        if subset == len(self):
            return "the model on all rows"
        repeated = self.iteration[-1] > 1
        return f"subset {self.code[subset]}" + (f" of iteration {self.iteration[subset]}" if repeated else "")


def build_splits(codes: Ints, known: Bools) -> Splits:
    """The subsets that iterations × M codes describe, over the rows whose y is known."""
    never_calibrates = codes[0] == ALWAYS_TESTED
    pool = np.flatnonzero(known & ~never_calibrates & (codes[0] != UNUSED))
    used = np.concatenate([pool, np.flatnonzero(known & never_calibrates)])
    always_tested = np.arange(len(pool), len(used))
    subsets, tests, iteration = [], [], []
    code: list[int] = []
    for number, vector in enumerate(codes, 1):
        ordered = np.sort(vector[vector > 0])  # Several times as fast as np.unique, which hashes.
        numbers = ordered[np.diff(ordered, prepend=0) > 0] if len(ordered) else np.ones(1, np.intp)
        held = np.flatnonzero(vector[pool] > 0)
        everywhere = np.repeat(np.arange(len(numbers)), len(always_tested))
        subsets.append(len(code) + np.append(np.searchsorted(numbers, vector[pool[held]]), everywhere))
        tests.append(np.append(held, np.tile(always_tested, len(numbers))))
        iteration += [number] * len(numbers)
        code += numbers.tolist()
    subset = np.concatenate(subsets)
    bounds = np.append(0, np.cumsum(np.bincount(subset, minlength=len(code))))
    in_order = np.concatenate(tests)[np.argsort(subset, kind="stable")]
    return Splits(used, len(pool), in_order, bounds, np.array(iteration), np.array(code))
