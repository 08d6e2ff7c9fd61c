"""Least squares for every subset from one factorisation of the pool.

In whitened coordinates the pool's X'X is the identity, and a subset's is I - U' lost(U), U being its test rows.
"""

import numpy as np

from foldwise.core.arrays import EPS, Floats, probe, ratio
from foldwise.core.engine.batch import Batch
from foldwise.core.engine.operators import WhitenedBatch
from foldwise.core.engine.products import combine, dots, times
from foldwise.core.methods.components import Components


def mlr(batch: Batch, ncomp: int) -> Components:
    assert isinstance(batch, WhitenedBatch)
    x, whitener = batch.frame.x, batch.whitener
    rank, width = whitener.matrix.shape
    interpolates, downdated = rank == x.pool - x.centred, bool(batch.dropped.any())
    start, gradient = _from_pool_solution(batch)
    if not downdated:
        solution, growth = start + gradient, np.ones(batch.size)
    elif interpolates:
        solution, growth = _shortest(batch, start + gradient)
    else:
        solution, growth = _downdated_solve(batch, gradient)
        solution += start
    if batch.y.gain is not None:
        solution *= batch.y.gain[:, :, None]

    # A unique solution does not depend on the columns' scales, but the shortest of many does.
    rescaled = bool(x.power) and (interpolates or rank < np.count_nonzero(x.squares))
    # Only the exact route may decide whether a direction is signal or the rounding of the data themselves.
    noise = EPS * ratio(x.size, np.sqrt(x.squares / x.pool)).max() * np.sqrt(whitener.condition)
    doubtful = batch.y.swamped | rescaled | (noise > 1e-3 and not batch.exact)
    condition = np.sqrt(whitener.condition) if batch.exact else whitener.condition
    error = np.where(doubtful, np.inf, EPS * condition * growth)
    return unsized(solution, error, deficient=rank < width or (interpolates and downdated))


def _from_pool_solution(batch: WhitenedBatch) -> tuple[Floats, Floats]:
    """The pool's solution b, and each subset's (y - X b)'X. Solving for a correction keeps the digits of b."""
    x, y = batch.frame.x, batch.frame.y

    def solve_pool() -> tuple[Floats, Floats, Floats]:
        start = times(y.z.T * y.row_weights, batch.coordinates)
        residuals = y.z - times(start, batch.coordinates.T).T
        if x.centred:
            # A constant in y does not covary with centred x, and `lost` takes the pool's mean to be zero.
            residuals -= residuals[: x.pool].mean(axis=0)
        residuals *= x.row_weights[:, None]
        return start, residuals, times(residuals.T, batch.coordinates)

    start, residuals, pool = batch.once("least squares", solve_pool)
    held = residuals[batch.tests.rows].mT * batch.tests.valid[:, None]
    if x.centred:
        return start, pool - combine(batch.lost(held), batch.held)
    gradient = pool - combine(held, batch.held)
    if y.centred:
        gradient -= (batch.total_weight * batch.y.mean)[:, :, None] * batch.x.mean[:, None]
    return start, gradient


def _downdated_solve(batch: WhitenedBatch, gradient: Floats) -> tuple[Floats, Floats]:
    """Solve in the space of the variables or, by Woodbury's identity, in that of the test rows: the smaller."""
    tests, rank = batch.held.shape[1:]
    if tests > rank:
        return guarded_solve(batch.covariance(), gradient)
    system = np.eye(tests) - batch.lost(dots(batch.held, batch.held))
    steps, growth = guarded_solve(system, batch.lost(dots(gradient, batch.held)))
    gradient += combine(steps, batch.held)
    return gradient, growth


def _shortest(batch: WhitenedBatch, solution: Floats) -> tuple[Floats, Floats]:
    """When the pool is fitted exactly, each test row takes one direction with it, along which the solution is free."""
    whitener = batch.whitener.matrix
    metric = batch.once("metric", lambda: whitener @ whitener.T)
    images = times(batch.held, metric)
    unit = (batch.dropped > 0)[:, :, None] * ratio(1, np.sqrt(np.vecdot(images, batch.held)))[:, :, None]
    directions, images = batch.held * unit, images * unit
    overlaps = dots(directions, images) + (batch.dropped == 0)[:, None] * np.eye(directions.shape[1])
    steps, growth = guarded_solve(overlaps, dots(solution, images))
    # The metric squares the condition number, whichever way the whitener was found.
    growth *= np.sqrt(batch.whitener.condition) ** batch.exact
    return solution - combine(steps, directions), np.where(batch.in_variables.x.swamped, np.inf, growth)


def guarded_solve(matrices: Floats, right: Floats) -> tuple[Floats, Floats]:
    """Rows x with x @ matrices = right, and how much each matrix, of size about 1, magnifies errors."""
    size = matrices.shape[1]
    if size == 1:
        return right / matrices, 1 / np.abs(matrices[:, 0, 0])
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
