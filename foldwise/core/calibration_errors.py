"""The squared errors of the model on all rows, over those rows, for each size."""

import numpy as np

from foldwise.core.arrays import Floats, slices
from foldwise.core.engine.batch import Batch
from foldwise.core.engine.lockstep import Fitted

_LEAST_ERROR, _MOST_OF_WHAT_IS_LEFT = 1e-13, 1e-6


def left_over(fitted: Fitted, index: int) -> Floats | None:
    """Ny × A: y's squares less what the components explain, which spares a pass over x; None if it loses digits."""
    batch, found = fitted.batch, fitted.found
    if found.squares is None or fitted.task.options.weights or not (batch.frame.x.centred and batch.frame.y.centred):
        return None
    total = batch.y_squares[index]
    left = total - np.cumsum(found.y_loadings[index] ** 2 * found.squares[index, :, None], axis=0)
    sound = left[-1] > total * (max(found.error[index], _LEAST_ERROR) / _MOST_OF_WHAT_IS_LEFT)
    return (left * batch.y_units[0][index] ** 2).T if sound.all() else None


def unexplained(batch: Batch, index: int, loadings: Floats) -> Floats:
    """For PCA. The last residual is formed and dropped components added: total less explained loses digits."""
    last, explained = 0.0, np.zeros(len(loadings))
    for run in slices(batch.frame.x.pool, batch.dimension):
        residual = batch.preprocessed(index, np.arange(run.start, run.stop))
        scores = loadings @ residual.T
        residual -= scores.T @ loadings
        last += np.vdot(residual, residual)
        explained += np.vecdot(scores, scores)
    return np.cumsum(np.append(last, explained[:0:-1]))[None, ::-1]
