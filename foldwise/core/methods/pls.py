"""Partial least squares for many calibration sets in lockstep, from X'Y and products with X'X alone.

SIMPLS: de Jong, Chemometrics and Intelligent Laboratory Systems 18 (1993) 251.
NIPALS, by the kernel algorithm of Dayal and MacGregor, Journal of Chemometrics 11 (1997) 73.
Letters: s is what is left of Y'X, r the rotation that gives the scores t = X r, p = X't, and q = Y't / t't.
"""

from typing import Protocol

import numpy as np

from foldwise.core.arrays import EPS, Bools, Floats, ratio
from foldwise.core.engine.batch import combine
from foldwise.core.methods.components import Components

_NOTHING_LEFT = 16 * EPS
"""A covariance this small, relative to the lengths of its two columns, is rounding error."""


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
    """Both keep r perpendicular to the earlier p. SIMPLS projects it orthogonally, NIPALS along the earlier r."""
    cross = batch.cross()
    subsets, responses, dimension = cross.shape
    # With one y the two give the same model, and the oblique projection is half the work.
    orthogonal = orthogonal and responses > 1
    s = cross.copy() if orthogonal else cross
    rotations, basis = np.zeros((subsets, ncomp, dimension)), np.empty((subsets, ncomp, dimension))
    y_loadings, squares = np.zeros((subsets, ncomp, responses)), np.zeros((subsets, ncomp))
    inverse = np.zeros((subsets, 1, ncomp))
    x_sizes, y_sizes = batch.sizes()
    spent = np.zeros(subsets, bool)
    floor = _NOTHING_LEFT**2 * y_sizes * x_sizes.sum(axis=1, keepdims=True)

    for a in range(min(ncomp, dimension)):
        strongest, left = _dominant(s)
        if (left <= floor).any():
            spent |= _nothing_left(s, x_sizes, y_sizes)
            if spent.all():
                break
            strongest[spent] = 0
        r = rotations[:, a : a + 1]
        overlap = strongest @ basis[:, :a].mT
        back = combine(overlap, basis[:, :a]) if orthogonal else combine(overlap * inverse[:, :, :a], rotations[:, :a])
        np.subtract(strongest, back, out=r)
        p = batch.product(r)
        squares[:, a] = np.vecdot(r, p)[:, 0]
        inverse[:, 0, a] = ratio(1, squares[:, a])
        y_loadings[:, a] = np.vecdot(cross, r) * inverse[:, :, a]
        if orthogonal:
            v = basis[:, a : a + 1] = _orthonormal_to(p, basis[:, :a])
            s -= (s @ v.mT) * v
        else:
            basis[:, a : a + 1] = p
            s -= y_loadings[:, a, :, None] * p

    lengths = np.vecdot(rotations, rotations)
    strength = np.where(lengths == 0, np.inf, squares / lengths).min(axis=1)
    return Components(rotations, y_loadings, squares, batch.error(strength, batch.squared))


def _dominant(s: Floats) -> tuple[Floats, Floats]:
    """The leading right singular vector of each s, at any length, and the squared length of each row of s."""
    if s.shape[1] == 1:
        return s, np.vecdot(s, s)
    if s.shape[1] > s.shape[2]:
        return np.linalg.eigh(np.nan_to_num(s.mT @ s)).eigenvectors[:, None, :, -1], np.vecdot(s, s)
    square = s @ s.mT
    mixture = np.linalg.eigh(np.nan_to_num(square)).eigenvectors[:, None, :, -1]
    return mixture @ s, np.diagonal(square, axis1=1, axis2=2)


def _nothing_left(s: Floats, x_sizes: Floats, y_sizes: Floats) -> Bools:
    """Judged coordinate by coordinate, so that a variable in small units is not taken for rounding error."""
    relative = np.vecdot(s**2, ratio(1, x_sizes)[:, None]) / s.shape[2]
    return np.asarray((relative <= _NOTHING_LEFT**2 * y_sizes).all(axis=1))


def _orthonormal_to(p: Floats, basis: Floats) -> Floats:
    # Twice: one pass leaves too much behind when p lies close to the basis.
    for _ in range(2):
        p -= combine(p @ basis.mT, basis)
    return p * ratio(1, np.sqrt(np.vecdot(p, p)))[:, :, None]
