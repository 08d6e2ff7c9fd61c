"""Products of stacked vectors, each by the BLAS call that is quickest for its shape."""

import numpy as np

from foldwise.core.arrays import Floats

_FEW = 4
"""Up to this many vectors, a matrix product spends longer packing its operands than multiplying them."""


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
