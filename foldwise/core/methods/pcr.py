"""Principal components of every subset, and regression on them."""

from dataclasses import replace

import numpy as np
from scipy.linalg import eigh

from foldwise.core.arrays import Floats, ratio
from foldwise.core.engine.batch import Batch
from foldwise.core.engine.operators import DiagonalBatch
from foldwise.core.methods.components import Components
from foldwise.core.methods.lanczos import lanczos_eigenpairs
from foldwise.core.methods.secular import downdated_eigenpairs

_FULL_SOLVER_UP_TO = 64


def suits_lanczos(dimension: int, ncomp: int) -> bool:
    return dimension > 100 + 8 * ncomp


def principal_components(batch: Batch, ncomp: int) -> Components:
    """One more eigenvalue than asked is found, since a vector is only as certain as its gap to the next is wide."""
    count = min(ncomp + 1, batch.dimension)
    by_formula = isinstance(batch, DiagonalBatch) and not batch.dropped[:, 1:].any()
    if isinstance(batch, DiagonalBatch) and by_formula:
        values, vectors = _downdated(batch, count)
    elif suits_lanczos(batch.dimension, ncomp):
        values, vectors = lanczos_eigenpairs(batch.product, batch.size, batch.dimension, count)
    else:
        values, vectors = leading_eigenpairs(batch.covariance(), count)

    found = min(ncomp, count)
    ladder = np.pad(np.maximum(values, 0), ((0, 0), (0, found + 1 - count)))
    if batch.exact:
        error = batch.error(np.diff(-np.sqrt(ladder)).min(axis=1) ** 2, squared=False)
        if not by_formula:
            error = np.maximum(error, _solver_error(batch, ladder, vectors[:, :found]))
    else:
        error = batch.error(np.diff(-ladder).min(axis=1), squared=True)
    error[~np.isfinite(vectors.sum(axis=(1, 2)))] = np.inf
    squares, rotations = values[:, :found], vectors[:, :found]
    if found < ncomp:
        squares = np.pad(squares, ((0, 0), (0, ncomp - found)))
        rotations = np.pad(rotations, ((0, 0), (0, ncomp - found), (0, 0)))
    return Components(rotations, np.zeros((batch.size, ncomp, 0)), squares, error)


def _solver_error(batch: Batch, ladder: Floats, vectors: Floats) -> Floats:
    """On exact axes an eigensolver usually keeps the digits of the small eigenvalues; the residuals tell if it did.

    A residual along a larger axis turns the vector by that axis's eigenvalue, and moves the scores by its root.
    """
    values = ladder[:, :-1, None]
    residuals = batch.product(vectors) - values * vectors
    relative = np.linalg.norm(residuals / np.sqrt(values * np.maximum(batch.pool_squares, values)), axis=2)
    below = 1 - ladder[:, 1:] / ladder[:, :-1]
    return np.asarray((relative / np.minimum(below, np.append(below[:, :1], below[:, :-1], axis=1))).max(axis=1))


def _downdated(batch: DiagonalBatch, count: int) -> tuple[Floats, Floats]:
    """On the pool's own axes, leaving out one row changes X'X by rank one, and leaving out none changes nothing."""
    weight = batch.lost(np.ones((batch.size, 1, batch.held.shape[1])))[:, 0, :1]
    whole = weight[:, 0] == 0
    if whole.all():
        values, vectors = np.empty((batch.size, count)), np.empty((batch.size, count, batch.dimension))
    else:
        values, vectors = downdated_eigenpairs(batch.axes.values, np.sqrt(weight) * batch.held[:, 0], count)
    values[whole], vectors[whole] = batch.axes.values[:count], np.eye(count, batch.dimension)
    return values, vectors


def leading_eigenpairs(squares: Floats, count: int) -> tuple[Floats, Floats]:
    """Of a stack of symmetric matrices: F × count values, largest first, and F × count × dimension vectors."""
    squares, dimension = np.nan_to_num(squares), squares.shape[1]
    partial = _leading_only(squares, count) if dimension > max(_FULL_SOLVER_UP_TO, 8 * count) else None
    values, columns = partial or np.linalg.eigh(squares)
    return values[:, : -count - 1 : -1], np.ascontiguousarray(columns.mT[:, : -count - 1 : -1])


def _leading_only(squares: Floats, count: int) -> tuple[Floats, Floats] | None:
    """None if the range cuts through a cluster of equal eigenvalues, where LAPACK fails or finds too few."""
    last = squares.shape[1] - 1
    try:
        values, columns = zip(
            *(eigh(square, subset_by_index=(last + 1 - count, last)) for square in squares), strict=True
        )
    except np.linalg.LinAlgError:
        return None
    return (np.array(values), np.array(columns)) if all(len(found) == count for found in values) else None


def pcr(batch: Batch, ncomp: int) -> Components:
    found = principal_components(batch, ncomp)
    assert found.squares is not None
    return replace(found, y_loadings=found.rotations @ batch.cross().mT * ratio(1, found.squares)[:, :, None])


def correlation_pcr(batch: Batch, ncomp: int) -> Components:
    """The same components, those that explain most of y first."""
    found = pcr(batch, ncomp)
    assert found.squares is not None
    explained = np.vecdot(found.y_loadings, found.y_loadings) * found.squares
    order = np.arange(batch.size)[:, None], np.argsort(-explained, axis=1, kind="stable")
    return Components(found.rotations[order], found.y_loadings[order], found.squares[order], found.error)
