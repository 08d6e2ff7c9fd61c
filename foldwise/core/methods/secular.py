"""Leading eigenpairs of diag(values) - z z', for many z at once.

They solve f(x) = 1 - Σ z² / (values - x) = 0, which falls from +∞ to -∞ between neighbouring values, and the
eigenvector is z / (values - x). Each root is found as an offset from its nearer pole, which keeps its relative
accuracy, by the fixed-weight iteration of Bunch, Nielsen and Sorensen, Numerische Mathematik 31 (1978) 31.
"""

import numpy as np

from foldwise.core.arrays import EPS, Floats

_MOST_STEPS = 40
_SETTLED = 1e-12


def downdated_eigenpairs(values: Floats, z: Floats, count: int) -> tuple[Floats, Floats]:
    """F × count eigenvalues and F × count × r unit vectors. NaN where values tie or a root stalls."""
    # An exact zero would put a root on its pole; this changes the matrix by less than its rounding.
    least = EPS * np.sqrt(values)
    z = np.where(np.abs(z) < least, least, z)
    weights = z**2
    poles = np.append(values, -values[-1])
    k = np.arange(count)
    middle = (poles[k] + poles[k + 1]) / 2
    at_middle = 1 / (values - middle[:, None])
    lower = (weights @ at_middle.T > 1) & (k + 1 < len(values))
    origin = k + lower
    span = poles[k + 1 - lower] - poles[origin]
    own = np.take_along_axis(weights, origin, axis=1)

    distances = values - poles[: count + 1, None]
    np.fill_diagonal(distances, np.inf)
    from_origin = distances[origin]
    offset = span / 2
    rest = 1 - weights @ at_middle.T - own / offset
    slope = np.maximum(weights @ (at_middle**2).T - own / offset**2, 0)
    inverse = np.empty_like(from_origin)
    for _ in range(_MOST_STEPS):
        previous, offset = offset, _model_root(offset, span, own, rest, slope)
        np.reciprocal(np.subtract(from_origin, offset[:, :, None], out=inverse), out=inverse)
        moving = np.abs(offset - previous) > np.sqrt(_SETTLED) * np.abs(offset)
        if not moving.any():
            break
        rest = 1 - np.matvec(inverse, weights)
        slope = np.matvec(np.square(inverse, out=inverse), weights)
    else:
        offset[moving] = np.nan
        np.reciprocal(np.subtract(from_origin, offset[:, :, None], out=inverse), out=inverse)

    np.put_along_axis(inverse, origin[:, :, None], -1 / offset[:, :, None], axis=2)
    vectors = np.multiply(inverse, z[:, None], out=inverse)
    vectors /= np.sqrt(np.vecdot(vectors, vectors))[:, :, None]
    return poles[origin] + offset, vectors


def _model_root(offset: Floats, span: Floats, own: Floats, rest: Floats, slope: Floats) -> Floats:
    """The root of c - s / (span - x) + own / x, where c and s match f's other terms and their slope at `offset`."""
    s = slope * (span - offset) ** 2
    c = (rest + slope * (span - offset)) * span
    b = c - s - own
    root = np.sqrt(b**2 + 4 * c * own)
    return span * np.where(b <= 0, 2 * own / (root - b), (b + root) / (2 * c))
