"""Least squares for every subset from one factorisation of the pool.

In whitened coordinates the pool's X'X is the identity, and a subset's is I - U' lost(U), U being its test rows.
"""

import numpy as np

from foldwise.core.arrays import EPS, Floats, probe, ratio
from foldwise.core.engine.batch import Batch, combine, times
from foldwise.core.engine.operators import GramBatch
from foldwise.core.methods.components import Components


def mlr(batch: Batch, ncomp: int) -> Components:
    assert isinstance(batch, GramBatch)
    x = batch.frame.x
    whitener = x.whitener(batch.exact)
    rank, width = whitener.matrix.shape
    start, gradient = _from_pool_solution(batch, whitener.matrix)
    cross = times(gradient, whitener.matrix.T)
    held = times(batch.held, whitener.matrix.T) if batch.dropped.any() else None
    interpolates = rank == x.pool - x.centred

    if held is None:
        coefficients, growth = start + times(cross, whitener.matrix), np.ones(batch.size)
    elif interpolates:
        lost_directions = times(held, whitener.matrix) * (batch.dropped > 0)[:, :, None]
        coefficients, growth = _without(start + times(cross, whitener.matrix), lost_directions, batch.dropped == 0)
    else:
        solution, growth = _downdated_solve(batch, held, cross)
        coefficients = start + times(solution, whitener.matrix)

    condition = np.sqrt(whitener.condition) if batch.exact else whitener.condition
    # Where many solutions fit, the shortest does depend on the scales.
    rescaled = batch.x.gain is not None and (interpolates or rank < np.count_nonzero(x.squares))
    noise = EPS * ratio(x.size, np.sqrt(x.squares / x.pool)).max() * np.sqrt(whitener.condition)
    doubtful = batch.x.swamped | batch.y.swamped | rescaled | (noise > 1e-3 and not batch.exact)
    error = np.where(doubtful, np.inf, EPS * condition * growth)
    # A unique solution does not depend on the columns' scales, so each subset's own can be applied last.
    if batch.x.gain is not None:
        coefficients *= ratio(1, batch.x.gain)[:, None]
    if batch.y.gain is not None:
        coefficients *= batch.y.gain[:, :, None]
    return unsized(coefficients, error, deficient=rank < width or (interpolates and held is not None))


def _from_pool_solution(batch: Batch, whitener: Floats) -> tuple[Floats, Floats]:
    """The pool's coefficients b, and each subset's (y - X b)'X. Solving for a correction keeps the digits of b."""
    x, y = batch.frame.x, batch.frame.y

    def solve_pool() -> tuple[Floats, Floats, Floats]:
        start = (y.z.T * y.row_weights) @ x.z @ whitener.T @ whitener
        residuals = (y.z - x.z @ start.T) * x.row_weights[:, None]
        return start, residuals, residuals.T @ x.z

    start, residuals, pool = batch.frame.once(("least squares", batch.exact), solve_pool)
    gradient = pool - combine((residuals[batch.tests.rows] * batch.tests.valid[:, :, None]).mT, batch.held)
    if x.centred or y.centred:
        offset = batch.y.mean - x.centred * batch.x.mean @ start.T
        gradient -= (batch.total_weight * offset)[:, :, None] * batch.x.mean[:, None]
    return start, gradient


def _downdated_solve(batch: GramBatch, held: Floats, cross: Floats) -> tuple[Floats, Floats]:
    """Solve in the space of the variables or, by Woodbury's identity, in that of the test rows: the smaller."""
    tests, rank = held.shape[1:]
    lost = batch.lost(held.mT)
    if tests > rank:
        return guarded_solve(np.eye(rank) - lost @ held, cross)
    steps, growth = guarded_solve(np.eye(tests) - held @ lost, combine(cross, lost) if rank == 1 else cross @ lost)
    return cross + combine(steps, held), growth


def _without(coefficients: Floats, directions: Floats, absent: Floats) -> tuple[Floats, Floats]:
    """When the pool is fitted exactly, each test row takes one direction with it: project those out."""
    directions = directions * ratio(1, np.sqrt(np.vecdot(directions, directions)))[:, :, None]
    overlaps = directions @ directions.mT + absent[:, None] * np.eye(absent.shape[1])
    steps, growth = guarded_solve(overlaps, coefficients @ directions.mT)
    return coefficients - combine(steps, directions), growth


def guarded_solve(matrices: Floats, right: Floats) -> tuple[Floats, Floats]:
    """Rows x with x @ matrices = right, and how much each matrix, of size about 1, magnifies errors."""
    size = matrices.shape[1]
    sounding = np.broadcast_to(probe(2, size), (len(right), 2, size))
    try:
        solved = np.linalg.solve(matrices.mT + EPS * np.eye(size), np.concatenate([right, sounding], axis=1).mT).mT
    except np.linalg.LinAlgError:
        return right, np.full(len(right), np.inf)
    return solved[:, :-2], np.abs(solved[:, -2:]).max(axis=(1, 2)) / np.abs(sounding[0]).max()


def unsized(coefficients: Floats, error: Floats, deficient: bool) -> Components:
    """A method with one model: its scores are its predictions."""
    subsets, responses, _ = coefficients.shape
    identity = np.broadcast_to(np.eye(responses), (subsets, responses, responses))
    return Components(coefficients, identity, None, error, deficient)
