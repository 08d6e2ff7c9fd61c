"""What SIMPLS and NIPALS do differently: how each keeps r perpendicular to the earlier p, and takes a component off s.

The letters are those of pls.py. `careful` is for the routes that are trusted beyond the squared condition number.
`deflate` is given 1 / t't, and `left`, the squared length of each row of s.
"""

import numpy as np

from foldwise.core.arrays import EPS, Floats, ratio
from foldwise.core.engine.products import combine, dots, outside

_DRIFT, _STALE = 1e-13, 1e-12
"""The basis, and s to it, need be orthogonal only to these degrees: a Gram matrix changes the model by more."""


def _components_like(s: Floats, ncomp: int) -> Floats:
    """F × A × dimension, empty. Each component's vectors lie together, so that an elementwise step is one long loop."""
    return np.empty((ncomp, len(s), s.shape[2])).swapaxes(0, 1)


class Simpls:
    """s is kept perpendicular to an orthonormal basis of the p, so r is w itself."""

    def __init__(self, s: Floats, ncomp: int, careful: bool) -> None:
        self.s, self.careful = s, careful
        self.rotations, self._basis = _components_like(s, ncomp), _components_like(s, ncomp)
        self._drift, self._stale = EPS, np.zeros(len(s))

    def rotate(self, a: int, w: Floats) -> Floats:
        self.rotations[:, a : a + 1] = w
        return self.rotations[:, a : a + 1]

    def deflate(self, a: int, p: Floats, q: Floats, inverse: Floats, left: Floats) -> None:
        v = self._basis[:, a : a + 1] = self._orthonormal(p, self._basis[:, :a])
        along = np.vecdot(self.s, v)
        _subtract(self.s, along, v)
        # Each deflation leaves a trace of the basis in s, which matters only once s has shrunk.
        self._stale += self._drift * np.sqrt(left.sum(axis=1))
        if self.careful or (self._stale**2 > _STALE**2 * (left - along**2).sum(axis=1)).any():
            self.s[:] = outside(self.s, self._basis[:, : a + 1])
            self._stale[:] = 0

    def _orthonormal(self, p: Floats, basis: Floats) -> Floats:
        """One pass multiplies the basis's loss of orthogonality by how much of p it removes. Two restore it."""
        v = outside(p, basis)
        kept = np.vecdot(v, v)
        drift = self._drift * np.sqrt(np.fmax.reduce(np.vecdot(p, p) / kept, axis=None))
        if self.careful or not drift < _DRIFT:
            return _unit(outside(v, basis))
        self._drift = drift
        return _unit(v, kept)


class Nipals:
    """r is w less its parts along the earlier r.

    Rounding puts some of the largest component back into every p, by eps × the squared condition number. To be careful,
    it is cleared out of p, and out of s by keeping the w orthonormal.
    """

    def __init__(self, s: Floats, ncomp: int, careful: bool) -> None:
        self.s, self.careful = s, careful
        self.rotations, self._loadings = _components_like(s, ncomp), _components_like(s, ncomp)
        self._weights = _components_like(s, ncomp * careful)

    def rotate(self, a: int, w: Floats) -> Floats:
        rotations, loadings, weights = self.rotations[:, :a], self._loadings[:, :a], self._weights[:, :a]
        if self.careful:
            w = self._weights[:, a : a + 1] = _unit(outside(outside(w, weights), weights))
            w = w - combine(dots(w, loadings), rotations)  # The second pass takes off what this one's rounding leaves.
        return np.subtract(w, combine(dots(w, loadings), rotations), out=self.rotations[:, a : a + 1])

    def deflate(self, a: int, p: Floats, q: Floats, inverse: Floats, left: Floats) -> None:
        if self.careful:
            p -= combine(dots(p, self.rotations[:, :a]), self._loadings[:, :a])
        np.multiply(p, inverse[:, :, None], out=self._loadings[:, a : a + 1])
        _subtract(self.s, q, p)
        if self.careful:
            self.s[:] = outside(self.s, self._weights[:, : a + 1])


def _subtract(s: Floats, amounts: Floats, vectors: Floats) -> None:
    """`vectors` may be overwritten."""
    s -= np.multiply(amounts[:, :, None], vectors, out=vectors if s.shape[1] == 1 else np.empty_like(s))


def _unit(vectors: Floats, squares: Floats | None = None) -> Floats:
    vectors *= ratio(1, np.sqrt(np.vecdot(vectors, vectors) if squares is None else squares))[:, :, None]
    return vectors
