"""The rows on which each subset's class thresholds are judged."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import helmert

from foldwise.core.arrays import Floats, Ints, slices
from foldwise.core.discriminant import automatic_thresholds
from foldwise.core.engine.axes import condense
from foldwise.core.engine.lockstep import Fitted

Predict = Callable[[Ints, Floats], Floats]


@dataclass(frozen=True)
class StandIns:
    """A few weighted rows in the place of each class. Any linear model has the class's mean and variance on them."""

    rows: Floats
    y: Floats
    weights: Floats


def class_thresholds(fitted: Fitted, tested: Floats, predict: Predict, prior: Floats) -> Floats:
    """F × Ny × A, from the test rows' scores and a function that turns some subsets' scores into predictions.

    For many subsets of tall data, the calibration rows are the pool's stand-ins, and the test rows counted -1 times.
    A subset that loses too many digits that way is judged on its real rows, like those of other data.
    """
    task, batch, rotations, pool = fitted.task, fitted.batch, fitted.found.rotations, fitted.batch.frame.x.pool
    thresholds, sound = np.empty((batch.size, fitted.y.shape[1], task.ncomp)), np.zeros(batch.size, bool)

    def judge(which: Ints, scores: Floats, y: Floats, counts: Floats) -> None:
        for part in slices(len(which), 4 * task.ncomp * y[0].size):
            own, predictions = which[part], predict(which[part], scores[part])
            thresholds[own], sound[own] = automatic_thresholds(predictions, y[part].mT, counts[part], prior)

    many = batch.size > 1 and len(task.splits) * task.ncomp > 4 * batch.dimension and batch.row_scales is None
    if few := many and batch.once("stand-ins", lambda: stand_ins(batch.coordinates[:pool], fitted.y[:pool])):
        for run in slices(batch.size, 2 * task.ncomp * (len(few.y) + tested.shape[2])):
            which, rows = np.arange(run.start, run.stop), batch.tests.rows[run]
            scores = np.concatenate([batch.scores(rotations[run], run, few.rows), tested[run]], axis=2)
            y = np.concatenate([np.tile(few.y, (len(rows), 1, 1)), fitted.y[rows]], axis=1)
            taken = batch.tests.valid[run] & (rows < pool)
            judge(which, scores, y, np.hstack([np.tile(few.weights, (len(rows), 1)), -1.0 * taken]))
    pending = np.flatnonzero(~sound)
    for run in slices(len(pending), 2 * task.ncomp * len(fitted.y)):
        which = pending[run]
        y = np.broadcast_to(fitted.y, (len(which), *fitted.y.shape))
        judge(which, batch.scores(rotations[which], which), y, batch.calibrates[which].astype(float))
    return thresholds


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
