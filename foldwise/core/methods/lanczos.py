"""Leading eigenpairs of many symmetric matrices from products alone: block Lanczos, fully reorthogonalised."""

from collections.abc import Callable

import numpy as np

from foldwise.core.arrays import EPS, Bools, Floats, probe, ratio
from foldwise.core.engine.products import combine, dots, outside
from foldwise.core.methods.components import TOLERANCE

BLOCK = 2
"""One vector would see a repeated eigenvalue only once. Two see that it is repeated, which the guard then notices."""


def most_steps(count: int, dimension: int) -> int:
    return min(dimension - BLOCK, 100 + 8 * count) // BLOCK * BLOCK


def lanczos_eigenpairs(
    product: Callable[[Floats], Floats], subsets: int, dimension: int, count: int
) -> tuple[Floats, Floats]:
    """F × count eigenvalues and F × count × dimension vectors, of which the last only serves to measure a gap.

    The values are NaN for a matrix whose vectors did not converge.
    """
    most = most_steps(count, dimension)
    basis = np.empty((subsets, most + BLOCK, dimension))
    projected = np.zeros((subsets, most, most))
    basis[:, :BLOCK] = np.linalg.qr(probe(dimension, BLOCK)).Q.T
    next_check, scouting = count + 2 * BLOCK, True
    for steps in range(BLOCK, most + 1, BLOCK):
        new, recent = slice(steps - BLOCK, steps), slice(max(0, steps - 2 * BLOCK), steps)
        image = product(basis[:, new])
        projected[:, new, recent] = dots(image, basis[:, recent])
        image -= combine(projected[:, new, recent], basis[:, recent])
        basis[:, steps : steps + BLOCK] = _extend(image, basis[:, :steps])
        if steps < min(next_check, most):
            continue
        coupling = image @ basis[:, steps : steps + BLOCK].mT
        # Subsets converge together, so the first one tells when it is worth asking them all.
        if scouting and steps < most:
            scouting = not _ritz(projected[:1, :steps, :steps], coupling[:1], count)[2].all()
            next_check = steps + max(BLOCK, steps // 16)
            continue
        values, mixtures, converged = _ritz(projected[:, :steps, :steps], coupling, count)
        if converged.all() or steps == most:
            break
        next_check = steps + max(BLOCK, steps // 8)
    vectors = mixtures @ basis[:, :steps]
    orthonormal = np.abs(vectors @ vectors.mT - np.eye(count)).max(axis=(1, 2)) < TOLERANCE
    return np.where((converged & orthonormal)[:, None], values, np.nan), vectors


def _extend(block: Floats, basis: Floats) -> Floats:
    """Orthonormal vectors for the part of `block` outside the basis; repeated while little of a vector is left."""
    for _ in range(3):
        before = np.vecdot(block, block)
        block = outside(block, basis)
        after = np.empty_like(before)
        for index in range(BLOCK):
            vector = block[:, index]
            for earlier in block[:, :index].swapaxes(0, 1):
                vector -= np.vecdot(vector, earlier)[:, None] * earlier
            after[:, index] = np.vecdot(vector, vector)
            vector *= ratio(1, np.sqrt(after[:, index, None]))
        if not (after < 1e-3 * before).any():
            break
    return block


def _ritz(projected: Floats, coupling: Floats, count: int) -> tuple[Floats, Floats, Bools]:
    """A vector's residual, over the gap to its neighbours, bounds its angle to the true one."""
    values, columns = np.linalg.eigh(np.nan_to_num(projected))
    values, mixtures = values[:, : -count - 1 : -1], np.ascontiguousarray(columns.mT[:, : -count - 1 : -1])
    residuals = np.linalg.norm(mixtures[:, :-1, -BLOCK:] @ coupling, axis=2)
    below = -np.diff(values)
    gaps = np.minimum(below, np.append(below[:, :1], below[:, :-1], axis=1))
    return values, mixtures, (residuals <= np.maximum(TOLERANCE * gaps, EPS * values[:, :1])).all(axis=1)
