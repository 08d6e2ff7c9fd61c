"""One cross-validation, checked and ready for the engine."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.chains import Chain
from foldwise.core.splits import Splits
from foldwise.spec.options import UNSIZED, MethodName, Options

_HISTOGRAM_BINS = 10


@dataclass(frozen=True)
class Task:
    """A job is one task, or one for each y column under `per_response`."""

    x: Floats
    """M × N, as submitted."""
    y: Floats
    """The rows `splits.used` × this task's columns; no columns for PCA."""
    columns: slice
    """Which of the job's y columns those are."""
    splits: Splits
    method: MethodName
    ncomp: int
    chain: Chain
    y_power: float | None
    """None leaves y alone, 0 centres it, 1 autoscales it."""
    discriminant: bool
    variable_groups: Ints
    """PCA only: for each kept variable, the group with which it is left out."""
    options: Options

    @property
    def sized(self) -> bool:
        """Whether each component adds a model, or there is only one."""
        return self.method not in UNSIZED

    def weights(self, calibrating: Ints | slice) -> Floats | None:
        """The weights of the given rows of `splits.used`, when those are the calibration rows."""
        given = self.options.weights
        if given is None:
            return None
        if isinstance(given, list):
            weights = np.array(given)[self.splits.used[calibrating]]
        else:
            weights = np.mean([_histogram_weights(column) for column in self.y[calibrating].T], axis=0)
        scaled: Floats = weights / weights.max()
        return scaled


def _histogram_weights(y: Floats) -> Floats:
    places = (y - y.min()) / (np.ptp(y) or 1) * _HISTOGRAM_BINS
    bins = np.minimum(places.astype(int), _HISTOGRAM_BINS - 1)
    return np.asarray(1 / np.bincount(bins)[bins])
