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
    def _baseline_errors(self) -> Floats:
        return _errors_of_the_mean(self.part.task)

    @cached_property
    def bias(self) -> Floats:
        """Ny × (A + 1)."""
        shares, predictions = np.full(len(self.y), 1 / len(self.y)), self.part.validation.predictions
        means = (shares @ predictions.reshape(len(shares), -1)).reshape(predictions.shape[1:])
        return np.column_stack([shares @ self._baseline_errors, means - (shares @ self.y)[:, None]])

    @cached_property
    def error_variance(self) -> Floats:
        """Ny × (A + 1): the mean square of the errors about their mean."""
        return np.maximum(self.rmsecv**2 - self.bias**2, 0)

    @cached_property
    def baseline(self) -> Floats:
        return np.sqrt(column_squares(self._baseline_errors) / len(self.y))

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

    def row_squares(self, column: int, largest: int) -> Floats:
        """Tested rows × sizes 0 to `largest`: each row's mean squared error."""
        squares = np.empty((len(self.y), largest + 1))
        squares[:, 0] = self._baseline_errors[:, column]
        np.subtract(self.part.validation.predictions[:, column, :largest], self.y[:, column, None], out=squares[:, 1:])
        np.square(squares, out=squares)
        if self.tested == len(squares):
            return squares
        means = self.part.row_means(squares)
        return np.asarray(means[~np.isnan(means[:, 0])])


def _errors_of_the_mean(task: Task) -> Floats:
    splits = task.splits
    y = task.y - task.y[: splits.pool].mean(axis=0)
    if task.options.weights != "hist":
        given = task.weights(slice(splits.pool))
        terms = np.column_stack([np.ones(len(y)), y])
        terms[splits.pool :] = 0
        terms[: splits.pool] *= 1 if given is None else given[:, None]
        held = [np.bincount(splits.subset_of_test, column, len(splits)) for column in terms[splits.tests].T]
        kept = terms.sum(axis=0) - np.column_stack(held)
        means = ratio(kept[:, 1:], kept[:, :1])
    else:
        pool = np.arange(splits.pool)
        calibrating = (np.setdiff1d(pool, splits.tested_by(s), assume_unique=True) for s in range(len(splits)))
        means = np.array([np.average(y[rows], axis=0, weights=task.weights(rows)) for rows in calibrating])
    return np.asarray(means[splits.subset_of_test] - y[splits.tests])
