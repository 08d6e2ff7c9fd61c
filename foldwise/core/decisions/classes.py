"""Putting each row in one class: that whose prediction is furthest above its threshold."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.part import Part

_NEVER = 1e6
"""Stands for the infinite threshold of a class that a subset lacks, so that margins can be averaged."""


def are_exclusive(y: Floats) -> bool:
    """Whether the columns of 0 and 1 put every row in exactly one class. A single column does: in, or out."""
    known = ~np.isnan(y).all(axis=1)
    return y.shape[1] == 1 or bool((y[known].sum(axis=1) == 1).all())


def assign(margins: Floats) -> Ints:
    """Positions in `class_labels`, from rows × Ny × ... predictions less their thresholds."""
    return np.asarray(margins.argmax(axis=1) if margins.shape[1] > 1 else margins[:, 0] > 0, np.intp)


def class_labels(classes: Sequence[Any]) -> Sequence[Any]:
    return classes if len(classes) > 1 else (0, 1)


@dataclass(frozen=True)
class Classification:
    """The test predictions of a job whose y columns are all known for the same rows."""

    parts: Sequence[Part]
    sizes: Sequence[int]
    """The suggested size of each part."""
    exclusive: bool

    @cached_property
    def _truth(self) -> Floats:
        return np.hstack([part.task.y[part.task.splits.tests] for part in self.parts])

    @cached_property
    def _margins(self) -> Floats:
        """T × Ny × A."""
        subsets = self.parts[0].task.splits.subset_of_test
        found = [part.validation for part in self.parts]
        return np.hstack([each.predictions - each.thresholds.clip(-_NEVER, _NEVER)[subsets] for each in found])

    @cached_property
    def _suggested_margins(self) -> Floats:
        columns = np.arange(self._truth.shape[1])
        return np.asarray(self._margins[:, columns, np.array(self.sizes) - 1])

    @property
    def accuracy(self) -> Floats:
        """Where classes overlap, a row is right when every one of its memberships is."""
        if self.exclusive:
            return np.asarray((assign(self._margins) == assign(self._truth)[:, None]).mean(axis=0))
        return np.asarray(((self._margins > 0) == self._truth[:, :, None]).all(axis=1).mean(axis=0))

    def row_classes(self, classes: Sequence[Any]) -> list[Any] | None:
        if not self.exclusive:
            return None
        margins, labels = self.parts[0].row_means(self._suggested_margins), class_labels(classes)
        untested = np.isnan(margins[:, 0]).tolist()
        return [None if skip else labels[found] for found, skip in zip(assign(margins).tolist(), untested, strict=True)]

    @property
    def confusion(self) -> Ints | None:
        if not self.exclusive:
            return None
        count = max(2, self._truth.shape[1])
        cells = assign(self._truth) * count + assign(self._suggested_margins)
        return np.bincount(cells, minlength=count**2).reshape(count, count)
