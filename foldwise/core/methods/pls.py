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
_DRIFT = 1e-13
"""A basis that is orthogonal to this degree changes the model by far less than a Gram matrix does."""
_MANY, _SMALL, _ROUNDS, _RANK_ONE = 32, 6, 5, 1e-8


class Operator(Protocol):
    @property
    def squared(self) -> bool: ...
    def cross(self) -> Floats: ...
    def product(self, vectors: Floats) -> Floats: ...
    def sizes(self) -> tuple[Floats, Floats]: ...
    def error(self, strength: Floats, squared: bool) -> Floats: ...


def simpls(batch: Operator, ncomp: int) -> Components:
    return _fit(batch, ncomp, orthogonal=True)


def nipals(batch: Operator, ncomp: int) -> Components:
    return _fit(batch, ncomp, orthogonal=False)


def _fit(batch: Operator, ncomp: int, orthogonal: bool) -> Components:
    """Both keep r perpendicular to the earlier p. SIMPLS projects it orthogonally, NIPALS along the earlier r.

    Rounding puts some of the largest component back into every p, by eps × the squared condition number. Where the
    route is trusted beyond that, NIPALS has to clear it out of s, by keeping the weights w orthonormal.
    """
    s = batch.cross()
    subsets, responses, dimension = s.shape
    if responses == 1:
        # The two give the same model then, so take the cheaper one that is accurate enough.
        orthogonal = not batch.squared
    rotations, basis = np.empty((2, subsets, ncomp, dimension))
    weights = None if orthogonal or batch.squared else np.empty_like(basis)
    y_loadings, squares = np.zeros((subsets, ncomp, responses)), np.zeros((subsets, ncomp))
    lengths, inverse = np.zeros((subsets, ncomp)), np.zeros((subsets, 1, ncomp))
    x_sizes, y_sizes = batch.sizes()
    spent, drift = np.zeros(subsets, bool), EPS
    floor = _NOTHING_LEFT**2 * y_sizes * x_sizes.sum(axis=1, keepdims=True)

    for a in range(ncomp):
        w, left = _dominant(s)
        if a == dimension or (left <= floor).any():
            spent |= _nothing_left(s, x_sizes, y_sizes)
            if a == dimension or spent.all():
                rotations[:, a:] = 0
                break
            w[spent] = 0
        if weights is not None:
            w = weights[:, a : a + 1] = _unit(outside(outside(w, weights[:, :a]), weights[:, :a]))
        overlap = dots(w, basis[:, :a])
        back = combine(overlap, basis[:, :a]) if orthogonal else combine(overlap * inverse[:, :, :a], rotations[:, :a])
        r = np.subtract(w, back, out=rotations[:, a : a + 1])
        if weights is not None:  # A second pass takes off what the first one's rounding left.
            r -= combine(dots(r, basis[:, :a]) * inverse[:, :, :a], rotations[:, :a])
        p = batch.product(r)
        lengths[:, a : a + 1], squares[:, a : a + 1] = np.vecdot(r, r), np.vecdot(r, p)
        inverse[:, 0, a] = ratio(1, squares[:, a])
        y_loadings[:, a] = np.vecdot(s, r) * inverse[:, :, a]
        if orthogonal:
            v, drift = _next_basis_vector(p, basis[:, :a], drift, _DRIFT if batch.squared else 0)
            basis[:, a : a + 1] = v
            s -= dots(s, v) * v
        else:
            basis[:, a : a + 1] = p
            s -= np.multiply(y_loadings[:, a, :, None], p, out=p if responses == 1 else None)
            if weights is not None:
                s[:] = outside(s, weights[:, : a + 1])

    strength = np.where(lengths == 0, np.inf, squares / lengths).min(axis=1)
    return Components(rotations, y_loadings, squares, batch.error(strength, batch.squared))


def _next_basis_vector(p: Floats, basis: Floats, drift: float, allowed: float) -> tuple[Floats, float]:
    """One pass multiplies the basis's loss of orthogonality, `drift`, by how much of p it removes. Two restore it."""
    v = outside(p, basis)
    grown = drift * np.sqrt(np.fmax.reduce(np.vecdot(p, p) / np.vecdot(v, v), axis=None))
    return (_unit(v), grown) if grown < allowed else (_unit(outside(v, basis)), drift)


def _unit(vectors: Floats) -> Floats:
    vectors *= ratio(1, np.sqrt(np.vecdot(vectors, vectors)))[:, :, None]
    return vectors


def _dominant(s: Floats) -> tuple[Floats, Floats]:
    """The leading right singular vector of each s, at any length, and the squared length of each row of s."""
    if s.shape[1] == 1:
        return s, np.vecdot(s, s)
    if s.shape[1] > s.shape[2]:
        return _leading_vector(dots(s.mT, s.mT))[:, None], np.vecdot(s, s)
    square = dots(s, s)
    return _leading_vector(square)[:, None] @ s, np.diagonal(square, axis1=1, axis2=2)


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
