"""Classical least squares: pure spectra K = pinv(Y) X, and predictions x pinv(K)."""

import numpy as np

from foldwise.core.arrays import EPS, ratio
from foldwise.core.engine.batch import Batch
from foldwise.core.methods.components import Components
from foldwise.core.methods.mlr import guarded_solve, unsized


def cls(batch: Batch, ncomp: int) -> Components:
    """Works on a basis of the pool's Y, so that concentrations that sum to a constant need no special case."""
    y = batch.frame.y
    whitener = y.whitener(exact=True)
    rank, responses = whitener.matrix.shape
    gain = np.ones((batch.size, responses)) if batch.y.gain is None else batch.y.gain

    # With Y = U C for orthonormal U on the pool, first regress X on U.
    held = y.z[batch.tests.rows] @ whitener.matrix.T
    gram = np.eye(rank) - held.mT @ (held * batch.dropped[:, :, None])
    if y.centred:
        mean = batch.y.mean @ whitener.matrix.T
        gram -= (batch.total_weight * mean)[:, :, None] * mean[:, None]
    inverse, growth = guarded_solve(gram, np.broadcast_to(np.eye(rank), gram.shape))
    on_basis = inverse @ (whitener.matrix * ratio(1, gain)[:, None]) @ batch.cross()

    # Then K = pinv(C) on_basis = Q inv(R') on_basis, for C' = Q R in the subset's units, and Q drops out of pinv(K).
    q, r = np.linalg.qr(np.nan_to_num(np.linalg.pinv(whitener.matrix) * gain[:, :, None]))
    spectra = np.nan_to_num(np.linalg.pinv(r.mT) @ on_basis)
    left, singular, right = np.linalg.svd(spectra, full_matrices=False)
    real = singular > EPS * max(y.pool, batch.dimension, 8 * np.sqrt(whitener.condition)) * singular[:, :1]
    coefficients = q @ (left * ratio(1, singular * real)[:, None]) @ right

    condition = ratio(singular[:, 0], singular[:, -1]) * np.sqrt(whitener.condition)
    doubtful = batch.x.swamped | batch.y.swamped | ~real.all(axis=1)
    error = np.where(doubtful, np.inf, EPS * condition * growth)
    return unsized(coefficients, error, deficient=min(rank, batch.dimension) < responses or not real.all())
