"""Several versions of y in one cross-validation, so that they share every pass over x."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise.core.arrays import WORKING_CELLS, Bools, Floats
from foldwise.core.engine.batch import Batch
from foldwise.core.engine.lockstep import Fitted, SharedX, fit_subsets
from foldwise.core.methods.components import TOLERANCE
from foldwise.core.methods.pls import nipals, simpls
from foldwise.core.task import Task
from foldwise.core.validation import Progress, guarded_error, validate
from foldwise.spec.options import PLS

_MOST = 64


def most_together(task: Task) -> int:
    """How many versions to take at once: 1 where they would affect each other's models, or fill the memory."""
    lwr = task.options.lwr
    separable = task.method in (*PLS, "pcr", "mlr") or (task.method == "lwr" and lwr.algorithm != "pls")
    if not separable or lwr.alpha or task.options.weights == "hist":
        return 1
    splits, responses = task.splits, task.y.shape[1]
    vectors = 2 * task.ncomp + responses if task.method in PLS else responses
    cells = len(splits) * (vectors * len(task.chain.columns) + responses * splits.pool)
    return int(np.clip(4 * WORKING_CELLS // (cells + len(splits.tests) * task.ncomp * responses), 1, _MOST))


def rmsecv_of_each(task: Task, versions: list[Floats], shared: SharedX | None, progress: Progress) -> Floats:
    """Versions × Ny × A."""
    joint = replace(task, y=np.hstack(versions))
    if task.method in PLS and len(versions) > 1:
        press = _pls_press(joint, len(versions), shared, progress)
    else:
        press = validate(joint, shared, progress, with_model=False).press
    return np.asarray(np.sqrt(press.sum(axis=0) / len(task.splits.tests))).reshape(len(versions), -1, task.ncomp)


@dataclass(frozen=True)
class _Apart:
    """A batch of F subsets and `count` versions of y, as F·count problems for the PLS recurrence."""

    batch: Batch
    count: int

    @property
    def squared(self) -> bool:
        return self.batch.squared

    def cross(self) -> Floats:
        return self.batch.cross().reshape(self.batch.size * self.count, -1, self.batch.dimension)

    def step(self, vectors: Floats) -> tuple[Floats, None]:
        return self.batch.product(vectors.reshape(self.batch.size, self.count, -1)).reshape(vectors.shape), None

    def sizes(self) -> tuple[Floats, Floats]:
        x_sizes, y_sizes = self.batch.sizes()
        return x_sizes.repeat(self.count, axis=0), y_sizes.reshape(self.batch.size * self.count, -1)

    def exposed_y(self) -> tuple[Floats, float] | None:
        exposed = self.batch.exposed_y()
        return exposed and (exposed[0].reshape(self.batch.size * self.count, -1), exposed[1])

    def error(self, strength: Floats, squared: bool) -> Floats:
        return self.batch.error(strength.reshape(-1, self.count).min(axis=1), squared).repeat(self.count)


def _pls_press(task: Task, count: int, shared: SharedX | None, progress: Progress) -> Floats:
    """S × all columns × A. PLS would make one model of them all, so it is shown each version by itself."""
    press, done = np.empty((len(task.splits), task.y.shape[1], task.ncomp)), np.zeros(len(task.splits), bool)

    def record(fitted: Fitted) -> Bools:
        batch, tests = fitted.batch, fitted.batch.tests
        found = (simpls if task.method == "sim" else nipals)(_Apart(batch, count), task.ncomp)
        scores = batch.test_scores(found.rotations.reshape(batch.size, -1, batch.dimension))
        scores = scores.reshape(batch.size * count, task.ncomp, -1)
        terms = (found.y_loadings.mT[..., None] * scores[:, None]).reshape(batch.size, *press.shape[1:], -1)
        scale, mean = batch.y_units
        errors = (
            terms.cumsum(axis=2) * scale[:, :, None, None] + (mean[:, :, None] - fitted.y[tests.rows].mT)[:, :, None]
        )
        press[fitted.subsets] = np.vecdot(errors**2, tests.valid[:, None, None])
        accepted = (guarded_error(found, scores) < TOLERANCE).reshape(-1, count).all(axis=1) | fitted.final
        done[fitted.subsets] = accepted
        progress(float(done.mean()))
        return np.asarray(accepted)

    fit_subsets(task, shared, np.arange(len(task.splits)), record)
    return press
