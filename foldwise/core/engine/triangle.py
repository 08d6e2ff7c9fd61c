"""A lower triangular L with L L' = Z Z', and its products.

SciPy has routines for the products, but in a BLAS of its own. Taking turns with NumPy's, their threads made a job eight
times as slow.
"""

import numpy as np
from scipy.linalg import cholesky

from foldwise.core.arrays import EPS, Floats
from foldwise.core.engine.axes import LEAN_FROM

_LIFT = EPS / 6
"""Of the trace. About as large as the rounding of ZZ'; more would bias the models."""
_BAND = 96


def triangular_rows(z: Floats) -> Floats:
    """The Cholesky factor of ZZ', lifted by the size of its rounding so that it has one. NaN if that is not enough."""
    kernel = z @ z.T
    kernel.flat[:: len(z) + 1] += _LIFT * kernel.trace()
    try:
        lower = np.linalg.cholesky(kernel.T) if len(z) < LEAN_FROM else cholesky(kernel.T, overwrite_a=True).T
    except np.linalg.LinAlgError:
        return np.full_like(kernel, np.nan)
    return np.asarray(lower, float)


def _bands(size: int) -> list[slice]:
    return [slice(start, start + _BAND) for start in range(0, size, _BAND)]


def there_and_back(vectors: Floats, rows: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The scores t = L v, and L'(w t), without the zeros of L."""
    flat, bands = vectors.reshape(-1, len(rows)), _bands(len(rows))
    scores, back = np.empty(flat.shape), np.empty(flat.shape)
    for band in bands:
        np.matmul(flat[:, : band.stop], rows[band, : band.stop].T, out=scores[:, band])
    weighted = (scores.reshape(vectors.shape) * weights[:, None]).reshape(flat.shape)
    for band in bands:
        np.matmul(weighted[:, band.start :], rows[band.start :, band], out=back[:, band])
    return scores.reshape(vectors.shape), back.reshape(vectors.shape)


def mixtures_of_rows(vectors: Floats, rows: Floats) -> Floats:
    """m with m L = v, for each row v of a matrix."""
    mixtures = np.empty(vectors.shape)
    for band in reversed(_bands(len(rows))):
        left = vectors[:, band] - mixtures[:, band.stop :] @ rows[band.stop :, band]
        mixtures[:, band] = np.linalg.solve(rows[band, band].T, left.T).T
    return mixtures
