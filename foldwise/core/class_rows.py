"""The rows on which each subset's class thresholds are judged."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import helmert

from foldwise.core.arrays import Floats, Ints, slices
from foldwise.core.engine.axes import condense
from foldwise.core.engine.lockstep import Fitted


@dataclass(frozen=True)
class StandIns:
    """A few weighted rows in the place of each class. Any linear model has the class's mean and variance on them."""

    rows: Floats
    y: Floats
    weights: Floats


def calibration_scores(fitted: Fitted, tested: Floats) -> Iterator[tuple[slice, Floats, Floats, Floats]]:
    """A few subsets at a time: the scores of rows that amount to their calibration rows, their y, and their counts.

    For many subsets of tall data, those are the stand-ins of the pool, and the test rows with a count of -1.
    """
    task, batch, pool, few = fitted.task, fitted.batch, fitted.batch.frame.x.pool, None
    if batch.size > 1 and batch.row_scales is None and len(task.splits) * task.ncomp > 4 * batch.dimension:
        few = batch.once("stand-ins", lambda: stand_ins(batch.coordinates[:pool], fitted.y[:pool]))
    count = len(few.y) + tested.shape[2] if few else len(fitted.y)
    for run in slices(batch.size, 2 * task.ncomp * count):
        scores = batch.scores(fitted.found.rotations[run], run, few.rows if few else None)
        if few:
            rows, valid = batch.tests.rows[run], batch.tests.valid[run]
            scores = np.concatenate([scores, tested[run]], axis=2)
            y = np.concatenate([np.tile(few.y, (len(rows), 1, 1)), fitted.y[rows]], axis=1)
            counts = np.hstack([np.tile(few.weights, (len(rows), 1)), -1.0 * (valid & (rows < pool))])
        else:
            y, counts = np.broadcast_to(fitted.y, (len(scores), *fitted.y.shape)), batch.calibrates[run].astype(float)
        for part in slices(len(scores), 4 * task.ncomp * y[0].size):
            yield slice(run.start + part.start, run.start + part.stop), scores[part], y[part].mT, counts[part]


def stand_ins(rows: Floats, y: Floats) -> StandIns | None:
    """For each set of rows with the same y. None unless that would halve the rows."""
    labels, group, counts = np.unique(y, axis=0, return_inverse=True, return_counts=True)
    if 2 * np.minimum(counts, 1.5 * rows.shape[1] + 1).sum() > len(rows):
        return None
    points = [_like(rows, members) for members in np.split(np.argsort(group, kind="stable"), counts.cumsum()[:-1])]
    sizes = np.array([len(each) for each in points])
    return StandIns(np.vstack(points), labels.repeat(sizes, axis=0), (counts / sizes).repeat(sizes))


def _like(rows: Floats, members: Ints) -> Floats:
    """Helmert's contrasts turn the k rows of a factor of the scatter into k + 1 rows about zero."""
    mean = np.bincount(members, minlength=len(rows)) @ rows / len(members)
    factor = condense(lambda run: rows[members[run]] - mean, len(members), rows.shape[1])
    if len(factor) == len(members):
        return rows[members]
    return np.asarray(mean + helmert(len(factor) + 1).T @ factor * np.sqrt((len(factor) + 1) / len(members)))
