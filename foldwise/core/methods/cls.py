"""Classical least squares: pure spectra K = pinv(Y) X, and predictions x pinv(K)."""

from dataclasses import replace

import numpy as np

from foldwise.core.arrays import EPS, Floats, column_squares, ratio
from foldwise.core.engine.batch import Batch
from foldwise.core.engine.frame import Frame
from foldwise.core.engine.operators import GramBatch
from foldwise.core.methods.components import Components
from foldwise.core.methods.mlr import guarded_solve, unsized


def cls(batch: Batch, ncomp: int) -> Components:
    """With Y = U C for a basis U of the pool's Y, concentrations that sum to a constant need no special case."""
    y = batch.frame.y
    whitener = y.whitener(exact=True).matrix
    gain = np.ones((batch.size, y.z.shape[1])) if batch.y.gain is None else batch.y.gain
    on_basis, noise, growth = _regress_on_basis(batch, whitener)
    # Rank is judged before C comes in, which would mix the condition of Y with that of the spectra.
    real = np.linalg.svd(on_basis, compute_uv=False) > noise[:, None]

    # K = pinv(C) on_basis = Q inv(R') on_basis, for C' = Q R in the subset's units, and Q drops out of pinv(K).
    q, r = np.linalg.qr(np.nan_to_num(np.linalg.pinv(whitener) * gain[:, :, None]))
    left, singular, right = np.linalg.svd(np.linalg.pinv(r.mT) @ on_basis, full_matrices=False)
    coefficients = q @ (left * ratio(1, singular * real)[:, None]) @ right

    error = np.where(real.all(axis=1) & ~batch.y.swamped, EPS * growth * singular[:, 0] / singular[:, -1], np.inf)
    return unsized(coefficients, error, deficient=real.shape[1] < y.z.shape[1] or not real.all())


def _regress_on_basis(batch: Batch, whitener: Floats) -> tuple[Floats, Floats, Floats]:
    """Each subset's pinv(U) X, the size of its rounding, and how much the subset's U'U magnifies errors."""

    def on_basis() -> Frame:
        basis = batch.frame.y.z @ whitener.T
        squares = column_squares(basis[: batch.frame.y.pool])
        return Frame(batch.frame.x, replace(batch.frame.y, z=basis, power=0, squares=squares))

    own = GramBatch(batch.once("basis", on_basis), batch.tests, batch.exact)
    basis = own.frame.y
    held = basis.z[own.tests.rows]
    gram = basis.gram() - held.mT @ (held * own.dropped[:, :, None])
    if basis.centred:
        gram -= (own.total_weight * own.y.mean)[:, :, None] * own.y.mean[:, None]
    inverse, growth = guarded_solve(gram, np.broadcast_to(np.eye(len(whitener)), gram.shape))
    noise = EPS * max(basis.pool, own.dimension) * np.sqrt(own.sizes()[0].sum(axis=1))
    return np.nan_to_num(inverse @ own.cross(), posinf=0, neginf=0), noise, np.where(own.x.swamped, np.inf, growth)
