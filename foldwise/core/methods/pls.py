"""Partial least squares for many calibration sets in lockstep, from X'Y and products with X'X alone.

SIMPLS: de Jong, Chemometrics and Intelligent Laboratory Systems 18 (1993) 251.
NIPALS, by the kernel algorithm of Dayal and MacGregor, Journal of Chemometrics 11 (1997) 73.
Letters: s is what is left of Y'X, r the rotation that gives the scores t = X r, p = X't, and q = Y't / t't.
"""

from typing import Protocol

import numpy as np

from foldwise.core.arrays import EPS, Bools, Floats, ratio
from foldwise.core.engine.products import combine, dots, outside
from foldwise.core.methods.components import Components

_NOTHING_LEFT = 16 * EPS
"""A covariance this small, relative to the lengths of its two columns, is rounding error."""
_DRIFT, _STALE = 1e-13, 1e-12
"""The basis, and s to it, need be orthogonal only to these degrees: a Gram matrix changes the model by more."""
_MANY, _SMALL, _ROUNDS, _RANK_ONE = 32, 6, 5, 1e-8


class Operator(Protocol):
    @property
    def squared(self) -> bool: ...
    def cross(self) -> Floats: ...
    def step(self, vectors: Floats) -> tuple[Floats, Floats | None]: ...
    def sizes(self) -> tuple[Floats, Floats]: ...
    def exposed_y(self) -> Floats | None: ...
    def error(self, strength: Floats, squared: bool) -> Floats: ...


def simpls(batch: Operator, ncomp: int) -> Components:
    return _fit(batch, ncomp, orthogonal=True)


def nipals(batch: Operator, ncomp: int) -> Components:
    return _fit(batch, ncomp, orthogonal=False)


def _fit(batch: Operator, ncomp: int, orthogonal: bool) -> Components:
    """Both keep r perpendicular to the earlier p. SIMPLS projects s orthogonally, NIPALS w along the earlier r.

    Rounding puts some of the largest component back into every p, by eps × the squared condition number. Where the
    route is trusted beyond that, NIPALS has to clear it out of p, and out of s by keeping the weights w orthonormal.
    """
    s = batch.cross()
    subsets, responses, dimension = s.shape
    if responses == 1:
        # The two give the same model then, so take the cheaper one that is accurate enough.
        orthogonal = not batch.squared
    # Each component's vectors lie together in memory, which makes one long loop of every elementwise step.
    rotations, basis = np.empty((2, ncomp, subsets, dimension)).swapaxes(1, 2)
    s = np.ascontiguousarray(s.swapaxes(0, 1)).swapaxes(0, 1)
    weights = None if orthogonal or batch.squared else np.empty_like(basis)
    y_loadings, squares = np.zeros((subsets, ncomp, responses)), np.zeros((subsets, ncomp))
    inverse, lengths = np.zeros((subsets, 1, ncomp)), np.zeros((subsets, ncomp))
    x_sizes, y_sizes = batch.sizes()
    spent, drift, stale = np.zeros(subsets, bool), EPS, np.zeros(subsets)
    held_scores: list[Floats] = []
    floor = _NOTHING_LEFT**2 * y_sizes * x_sizes.sum(axis=1, keepdims=True)

    for a in range(ncomp):
        square = dots(s, s) if responses <= dimension else None
        left = np.vecdot(s, s) if square is None else square.diagonal(axis1=1, axis2=2)
        if orthogonal:
            # Each deflation leaves a trace of the basis in s, which matters only once s has shrunk.
            size = np.sqrt(left.sum(axis=1))
            if (stale > _STALE * batch.squared * size).any():
                s -= combine(dots(s, basis[:, :a]), basis[:, :a])
                stale[:] = 0
        w, r = _dominant(s, square), rotations[:, a : a + 1]
        if a == dimension or (left <= floor).any():
            spent |= _nothing_left(s, x_sizes, y_sizes)
            if a == dimension or spent.all():
                rotations[:, a:] = 0
                break
            w[spent] = 0
        if weights is not None:
            w = weights[:, a : a + 1] = _unit(outside(outside(w, weights[:, :a]), weights[:, :a]))
        if orthogonal:
            r[:] = w
        else:
            np.subtract(w, combine(dots(w, basis[:, :a]) * inverse[:, :, :a], rotations[:, :a]), out=r)
        if weights is not None:  # A second pass takes off what the first one's rounding left.
            r -= combine(dots(r, basis[:, :a]) * inverse[:, :, :a], rotations[:, :a])
        p, held = batch.step(r)
        held_scores += [] if held is None else [held]
        if weights is not None:
            p -= combine(dots(p, rotations[:, :a]) * inverse[:, :, :a], basis[:, :a])
        lengths[:, a : a + 1], squares[:, a : a + 1] = np.vecdot(r, r), np.vecdot(r, p)
        inverse[:, 0, a] = ratio(1, squares[:, a])
        y_loadings[:, a] = np.vecdot(s, r) * inverse[:, :, a]
        if orthogonal:
            v, drift = _next_basis_vector(p, basis[:, :a], drift, _DRIFT * batch.squared)
            basis[:, a : a + 1] = v
            _deflate(s, np.vecdot(s, v), v)
            stale += drift * size
        else:
            basis[:, a : a + 1] = p
            _deflate(s, y_loadings[:, a], p)
            if weights is not None:
                s[:] = outside(s, weights[:, : a + 1])

    strength = np.where(lengths == 0, np.inf, squares / lengths)
    if (exposed := batch.exposed_y()) is not None:
        strength /= _leak(y_loadings, squares, exposed)
    if not batch.squared:
        # What was too faint to tell from rounding may still be real, and is that many times the rounding.
        strength[spent] /= (_NOTHING_LEFT / EPS) ** 2 * dimension
    held = np.concatenate(held_scores, axis=1) if len(held_scores) == ncomp else None
    error = batch.error(strength.min(axis=1), batch.squared)
    return Components(rotations, y_loadings, squares, error, held_scores=held)


def _deflate(s: Floats, amounts: Floats, vectors: Floats) -> None:
    s -= np.multiply(amounts[:, :, None], vectors, out=vectors if s.shape[1] == 1 else np.empty_like(s))


def _leak(y_loadings: Floats, squares: Floats, y_squares: Floats) -> Floats:
    """F × A: how many times more a component suffers from the rounding of XX' than from that of X'X.

    That rounding lets some of the y that x cannot explain, such as the disagreement of replicates, pass for covariance.
    """
    explained = y_loadings**2 * squares[:, :, None]
    left = np.maximum(y_squares[:, None] - explained.cumsum(axis=1), 0)
    share = (left * ratio(1, y_squares)[:, None]).max(axis=2)
    return np.asarray(np.sqrt(share * ratio(left.sum(axis=2), explained.sum(axis=2))).clip(min=1))


def _next_basis_vector(p: Floats, basis: Floats, drift: float, allowed: float) -> tuple[Floats, float]:
    """One pass multiplies the basis's loss of orthogonality, `drift`, by how much of p it removes. Two restore it."""
    v = outside(p, basis)
    kept = np.vecdot(v, v)
    grown = drift * np.sqrt(np.fmax.reduce(np.vecdot(p, p) / kept, axis=None))
    if not grown < allowed:
        return _unit(outside(v, basis)), drift
    v *= ratio(1, np.sqrt(kept))[:, :, None]
    return v, grown


def _unit(vectors: Floats) -> Floats:
    vectors *= ratio(1, np.sqrt(np.vecdot(vectors, vectors)))[:, :, None]
    return vectors


def _dominant(s: Floats, square: Floats | None) -> Floats:
    """The leading right singular vector of each s, at any length. `square` is s s', unless s's is the smaller."""
    if square is None:
        return _leading_vector(dots(s.mT, s.mT))[:, None]
    return s if s.shape[1] == 1 else _leading_vector(square)[:, None] @ s


def _leading_vector(squares: Floats) -> Floats:
    """Many small matrices are squared together until one eigenvalue is all that is left; LAPACK takes any others."""
    count, size, _ = squares.shape
    vectors, pending = np.empty((count, size)), np.ones(count, bool)
    if count >= _MANY and size <= _SMALL:
        power = np.ascontiguousarray(squares.T)
        for round_number in range(_ROUNDS):
            power /= np.einsum("iif->f", power)
            power = np.einsum("ijf,jkf->ikf", power, power)
            # With unit trace, the trace of the square falls short of 1 by about twice the other eigenvalues.
            pending = ~(np.einsum("iif->f", power) > 1 - _RANK_ONE)
            if round_number and pending.sum() <= count // _MANY:
                break
            for _ in range(2):
                power = np.einsum("ijf,jkf->ikf", power, power)
        vectors = power[:, np.einsum("iif->if", power).argmax(axis=0), np.arange(count)].T
    if pending.any():
        finite = np.where(np.isfinite(squares[pending]), squares[pending], 0)
        vectors[pending] = np.linalg.eigh(finite).eigenvectors[:, :, -1]
    return np.ascontiguousarray(vectors)


def _nothing_left(s: Floats, x_sizes: Floats, y_sizes: Floats) -> Bools:
    """Judged coordinate by coordinate, so that a variable in small units is not taken for rounding error."""
    relative = np.vecdot(s**2, ratio(1, x_sizes)[:, None]) / s.shape[2]
    return np.asarray((relative <= _NOTHING_LEFT**2 * y_sizes).all(axis=1))
