"""The model on all calibration rows, written out in the variables."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import EPS, Floats, ratio
from foldwise.core.chains import Chain, Rows, submitted_rows
from foldwise.core.engine.frame import build_block
from foldwise.core.task import Task
from foldwise.core.validation import Validation


@dataclass(frozen=True)
class Calibration:
    """Rotations have unit length, and the scores of different components are uncorrelated."""

    chain: Chain
    """With what it learned."""
    x: Floats
    """The pool's rows, preprocessed."""
    rotations: Floats
    loadings: Floats
    y_loadings: Floats
    scores: Floats
    """Pool × K."""
    coefficients: Floats
    """Ny × kept variables at the largest size, in preprocessed units."""


def calibrate(task: Task, validation: Validation) -> Calibration:
    pool = task.splits.pool
    weights = task.weights(slice(pool))
    chain, rows = task.chain.learn(submitted_rows(task.x, task.splits.used[:pool]), pool, weights)
    coefficients = validation.y_loadings.T @ validation.rotations
    if task.sized:
        rotations, y_loadings = validation.rotations, validation.y_loadings
    else:
        rotations = _single_model_axes(task, rows, coefficients)
        y_loadings = rotations @ coefficients.T
    # The sign of a component is arbitrary; fixing it makes the document the same on every route.
    largest = np.take_along_axis(rotations, np.abs(rotations).argmax(axis=1, keepdims=True), axis=1)
    lengths = np.linalg.norm(rotations, axis=1, keepdims=True) * np.sign(largest)
    rotations = rotations * ratio(1, lengths)
    scores = rows.values @ rotations.T
    loadings = rotations
    if task.method in ("sim", "nip"):
        weighted = scores if weights is None else scores * weights[:, None]
        loadings = weighted.T @ rows.values * ratio(1, np.vecdot(weighted.T, scores.T))[:, None]
    return Calibration(chain, rows.values, rotations, loadings, y_loadings * lengths, scores, coefficients)


def _single_model_axes(task: Task, rows: Rows, coefficients: Floats) -> Floats:
    """The principal axes of the space that the model looks at: all of x for MLR, the pure spectra for CLS."""
    if task.method == "mlr":
        return build_block(rows, len(rows.values), None).axes(exact=True).matrix
    _, singular, spectra = np.linalg.svd(coefficients, full_matrices=False)
    spectra = spectra[singular >= EPS * max(rows.values.shape) * singular[0]]
    return np.asarray(np.linalg.svd(rows.values @ spectra.T, full_matrices=False).Vh @ spectra)
