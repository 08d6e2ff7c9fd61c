"""Products of stacked vectors, each by the BLAS call that is quickest for its shape."""

import numpy as np

from foldwise.core.arrays import Floats

_FEW = 4
"""Up to this many vectors, a matrix product spends longer packing its operands than multiplying them."""
_SOME, _LEAST_ROWS, _PANEL_CELLS = 20, 16, 2**17
"""Up to some vectors, it pays to cut the matrix into panels that fit the second cache."""
_UNPACKED_TERMS, _UNPACKED_CELLS = 10**6, 1200
"""OpenBLAS on AVX-512 does not pack at all for a product of this many terms, with this many results."""


def times(vectors: Floats, matrix: Floats) -> Floats:
    """All subsets' vectors times one matrix."""
    flat = vectors.reshape(-1, vectors.shape[-1])
    count = len(flat)
    if count < _FEW:
        flat = flat[:, None]
    elif count % _FEW == _FEW - 1:
        # BLAS kernels work on four rows at a time, and three left over cost more than four.
        flat = np.concatenate([flat, flat[:1]])
    return (flat @ matrix)[:count].reshape(*vectors.shape[:-1], -1)


def _panels(matrix: Floats, vectors: int) -> list[slice]:
    """Runs of rows that some vectors should meet one at a time; none if they are better off with the whole."""
    cells = min(_PANEL_CELLS, _UNPACKED_TERMS // vectors)
    height = min(cells // matrix.shape[1], _UNPACKED_CELLS // vectors) // 8 * 8
    suits = _FEW <= vectors <= _SOME and _LEAST_ROWS <= height < len(matrix)
    return [slice(start, start + height) for start in range(0, len(matrix), height)] if suits else []


def project(vectors: Floats, rows: Floats) -> Floats:
    """All subsets' vectors against the rows of one matrix."""
    flat = vectors.reshape(-1, vectors.shape[-1])
    if not (panels := _panels(rows, len(flat))):
        return times(vectors, rows.T)
    scores = np.empty((len(flat), len(rows)))
    for run in panels:
        np.matmul(flat, rows[run].T, out=scores[:, run])
    return scores.reshape(*vectors.shape[:-1], -1)


def there_and_back(vectors: Floats, rows: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The scores t = X v, and X'(w t), for F × rows weights. A panel of X is used twice while it is in the cache."""
    flat = vectors.reshape(-1, vectors.shape[-1])
    if not (panels := _panels(rows, len(flat))):
        scores = times(vectors, rows.T)
        return scores, times(scores * weights[:, None], rows)
    scores, back = np.empty((len(flat), len(rows))), np.zeros(flat.shape)
    weights = weights if len(weights) == len(flat) else weights.repeat(vectors.shape[1], axis=0)
    for run in panels:
        back += (np.matmul(flat, rows[run].T, out=scores[:, run]) * weights[:, run]) @ rows[run]
    return scores.reshape(*vectors.shape[:2], -1), back.reshape(vectors.shape)


def dots(vectors: Floats, rows: Floats) -> Floats:
    """F × k × m: each subset's k vectors against its m rows."""
    if rows.shape[1] <= _FEW:
        return np.asarray(np.vecdot(vectors[:, :, None], rows[:, None]))
    return np.matvec(rows[:, None], vectors) if vectors.shape[1] <= _FEW else vectors @ rows.mT


def combine(weights: Floats, rows: Floats) -> Floats:
    """F × k × dimension: k weighted sums of each subset's rows."""
    if rows.shape[1] == 1:
        return weights * rows
    return (weights[:, :, None] @ rows[:, None])[:, :, 0] if 1 < weights.shape[1] <= _FEW else weights @ rows


def outside(vectors: Floats, basis: Floats) -> Floats:
    """What is left of the vectors once their parts along an orthonormal basis are taken off."""
    inside = combine(dots(vectors, basis), basis)
    return np.subtract(vectors, inside, out=inside)
