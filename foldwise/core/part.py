"""One task's share of the result: the outputs of `crossval` for its y columns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.calibration import Calibration, calibrate
from foldwise.core.discriminant import error_rates
from foldwise.core.task import Task
from foldwise.core.validation import Validation


@dataclass(frozen=True)
class Part:
    task: Task
    validation: Validation

    @property
    def _values_per_row(self) -> int:
        return len(self.task.chain.columns) if self.task.method == "pca" else 1

    @cached_property
    def cumpress(self) -> Floats:
        return np.asarray(self.validation.press.sum(axis=0))

    @cached_property
    def rmsecv(self) -> Floats:
        return np.sqrt(self.cumpress / (len(self.task.splits.tests) * self._values_per_row))

    @property
    def rmsec(self) -> Floats | None:
        squares = self.validation.calibration_squares
        return None if squares is None else np.sqrt(squares / (self.task.splits.pool * self._values_per_row))

    def row_means(self, values: Floats) -> Floats:
        """T × ... values, one for each test prediction, as their mean for each of the M rows; NaN if never tested."""
        splits = self.task.splits
        rows, flat = splits.used[splits.tests], values.reshape(len(values), -1)
        counts = np.bincount(rows, minlength=len(self.task.x))
        means = np.full((len(counts), flat.shape[1]), np.nan)
        if counts.max() == 1:
            means[rows] = flat
        else:
            tested = counts > 0
            sums = np.add.reduceat(flat[np.argsort(rows, kind="stable")], (np.cumsum(counts) - counts)[tested])
            means[tested] = sums / counts[tested, None]
        return means.reshape(len(counts), *values.shape[1:])

    @property
    def cvpred(self) -> Floats | None:
        return self.row_means(self.validation.predictions) if self.task.y.size else None

    @cached_property
    def misclassed(self) -> Floats | None:
        splits = self.task.splits
        if not self.task.discriminant:
            return None
        thresholds = self.validation.thresholds[splits.subset_of_test]
        return error_rates(self.validation.predictions, thresholds, self.task.y[splits.tests])

    @property
    def reg(self) -> Floats | None:
        """A × Ny × N × S."""
        reg = self.validation.reg
        return None if reg is None else self.task.chain.widen(reg, self.task.x.shape[1]).transpose(1, 2, 3, 0)

    @cached_property
    def calibration(self) -> Calibration:
        return calibrate(self.task, self.validation)
