"""Partial least squares for many calibration sets in lockstep, from X'Y and products with X'X alone.

SIMPLS: de Jong, Chemometrics and Intelligent Laboratory Systems 18 (1993) 251.
NIPALS, by the kernel algorithm of Dayal and MacGregor, Journal of Chemometrics 11 (1997) 73.
Letters: s is what is left of Y'X, w its dominant direction, r the rotation that gives the scores t = X r, p = X't,
and q = Y't / t't.
"""

from typing import Protocol

import numpy as np

from foldwise.core.arrays import EPS, Bools, Floats, ratio
from foldwise.core.engine.products import dots
from foldwise.core.methods.components import Components
from foldwise.core.methods.deflation import Nipals, Simpls

_NOTHING_LEFT = 16 * EPS
"""A covariance this small, relative to the lengths of its two columns, is rounding error."""
_MANY, _SMALL, _ROUNDS, _RANK_ONE = 32, 6, 5, 1e-8


class Operator(Protocol):
    @property
    def squared(self) -> bool: ...
    def cross(self) -> Floats: ...
    def step(self, vectors: Floats) -> tuple[Floats, Floats | None]: ...
    def sizes(self) -> tuple[Floats, Floats]: ...
    def exposed_y(self) -> tuple[Floats, float] | None: ...
    def error(self, strength: Floats, squared: bool) -> Floats: ...


def simpls(batch: Operator, ncomp: int) -> Components:
    return _fit(batch, ncomp, Simpls)


def nipals(batch: Operator, ncomp: int) -> Components:
    return _fit(batch, ncomp, Nipals)


def _fit(batch: Operator, ncomp: int, algorithm: type[Simpls | Nipals]) -> Components:
    s = np.ascontiguousarray(batch.cross().swapaxes(0, 1)).swapaxes(0, 1)
    subsets, responses, dimension = s.shape
    if responses == 1:
        # The two give the same model then, so take the cheaper one that is accurate enough.
        algorithm = Nipals if batch.squared else Simpls
    deflation = algorithm(s, ncomp, careful=not batch.squared)
    y_loadings, (squares, lengths) = np.zeros((subsets, ncomp, responses)), np.zeros((2, subsets, ncomp))
    x_sizes, y_sizes = batch.sizes()
    floor = _NOTHING_LEFT**2 * y_sizes * x_sizes.sum(axis=1, keepdims=True)
    spent, held_scores = np.zeros(subsets, bool), []

    for a in range(ncomp):
        w, left = _dominant(s)
        if a == dimension or (left <= floor).any():
            spent |= _nothing_left(s, x_sizes, y_sizes)
            if a == dimension or spent.all():
                deflation.rotations[:, a:] = 0
                break
            w[spent] = 0
        r = deflation.rotate(a, w)
        p, held = batch.step(r)
        if held is not None:
            held_scores.append(held)
        lengths[:, a : a + 1], squares[:, a : a + 1] = np.vecdot(r, r), np.vecdot(r, p)
        inverse = ratio(1, squares[:, a : a + 1])
        y_loadings[:, a] = np.vecdot(s, r) * inverse
        deflation.deflate(a, p, y_loadings[:, a], inverse, left)

    strength = np.where(lengths == 0, np.inf, squares / lengths)
    if exposed := batch.exposed_y():
        strength /= _leak(y_loadings, squares, *exposed)
    if not batch.squared:
        # What was too faint to tell from rounding may still be real, and is that many times the rounding.
        strength[spent] /= (_NOTHING_LEFT / EPS) ** 2 * dimension
    error = batch.error(strength.min(axis=1), batch.squared)
    held = np.concatenate(held_scores, axis=1) if len(held_scores) == ncomp else None
    return Components(deflation.rotations, y_loadings, squares, error, held_scores=held)


def _leak(y_loadings: Floats, squares: Floats, y_squares: Floats, excess: float) -> Floats:
    """F × A: how many times more a component suffers from the rounding of XX' than from that of X'X.

    That rounding lets some of the y that x cannot explain, such as the disagreement of replicates, pass for covariance.
    """
    explained = y_loadings**2 * squares[:, :, None]
    left = np.maximum(y_squares[:, None] - explained.cumsum(axis=1), 0)
    share = (left * ratio(excess**2, y_squares)[:, None]).max(axis=2)
    return np.asarray(np.sqrt(share * ratio(left.sum(axis=2), explained.sum(axis=2))).clip(min=1))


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
