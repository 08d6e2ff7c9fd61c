"""One model's test errors at every size, from size 0, which predicts the calibration mean."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.core.arrays import ROUNDING, Floats, column_squares, ratio
from foldwise.core.part import Part
from foldwise.core.task import Task

_TIE = 1e-8
"""Errors that differ by less than this share of the error of the mean are equal."""


@dataclass(frozen=True)
class Curve:
    part: Part

    @cached_property
    def y(self) -> Floats:
        """T × Ny: what each test prediction aims at."""
        return self.part.task.y[self.part.task.splits.tests]

    @cached_property
    def errors(self) -> Floats:
        """T × Ny × (A + 1)."""
        predictions = self.part.validation.predictions
        errors = np.empty((*self.y.shape, predictions.shape[2] + 1))
        errors[:, :, 0] = _errors_of_the_mean(self.part.task)
        np.subtract(predictions, self.y[:, :, None], out=errors[:, :, 1:])
        return errors

    @cached_property
    def bias(self) -> Floats:
        """Ny × (A + 1)."""
        return np.asarray(np.einsum("tja->ja", self.errors) / len(self.errors))

    @cached_property
    def baseline(self) -> Floats:
        return np.sqrt(column_squares(self.errors[:, :, 0]) / len(self.errors))

    @cached_property
    def rmsecv(self) -> Floats:
        """Ny × (A + 1)."""
        return np.column_stack([self.baseline, self.part.rmsecv])

    @cached_property
    def tie(self) -> Floats:
        """Ny × 1: the difference in RMSECV that rounding could make."""
        return np.asarray(_TIE * self.baseline + ROUNDING * np.abs(self.y).max(axis=0))[:, None]

    @cached_property
    def tested(self) -> int:
        """How many rows are tested, however often."""
        return int(np.count_nonzero(np.bincount(self.part.task.splits.tests)))

    def row_squares(self, column: int) -> Floats:
        """Tested rows × (A + 1): each row's mean squared error."""
        squares = np.square(self.errors[:, column])
        if self.tested == len(squares):
            return squares
        means = self.part.row_means(squares)
        return np.asarray(means[~np.isnan(means[:, 0])])


def _errors_of_the_mean(task: Task) -> Floats:
    splits = task.splits
    y = task.y - np.median(task.y[: splits.pool : max(1, splits.pool // 64)], axis=0)
    if task.options.weights is None:
        held = y[splits.tests] * (splits.tests < splits.pool)[:, None]
        sums = np.column_stack([np.bincount(splits.subset_of_test, column, len(splits)) for column in held.T])
        means = ratio(y[: splits.pool].sum(axis=0) - sums, splits.calibration_sizes[:, None])
    else:
        pool = np.arange(splits.pool)
        calibrating = (np.setdiff1d(pool, splits.tested_by(s), assume_unique=True) for s in range(len(splits)))
        means = np.array([np.average(y[rows], axis=0, weights=task.weights(rows)) for rows in calibrating])
    return np.asarray(means[splits.subset_of_test] - y[splits.tests])
