"""What each preprocessing step does to a block of rows. A step is a function here and an entry in `ROW_WISE`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial.legendre import legder, legvander
from scipy.sparse import csr_array

from foldwise.core.arrays import ROUNDING, Bools, Floats
from foldwise.spec.steps import AnyStep, Detrend, Emsc, Normalize, Savgol


class UnusableRowError(Exception):
    """A step cannot be applied to a row of its block."""

    def __init__(self, reason: str, row: int, column: int | None = None) -> None:
        self.reason, self.row, self.column = reason, row, column


def _refuse(rows: Bools, reason: str) -> None:
    if rows.any():
        raise UnusableRowError(reason, *map(int, np.argwhere(rows)[0]))


def _lengths(x: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.vecdot(x, x))
    return lengths


def _polynomials(width: int, order: int) -> Floats:
    """Orthonormal columns that span the polynomials of the position, up to `order`."""
    return np.linalg.qr(legvander(np.linspace(-1, 1, width), order)).Q.astype(float)


def without_baseline(x: Floats, order: int) -> Floats:
    basis = _polynomials(x.shape[-1], order)
    baseline = np.dot(x @ basis, basis.T)  # matmul has no BLAS call for an outer product.
    return np.asarray(np.subtract(x, baseline, out=baseline))


def _varying_part(x: Floats, order: int, step: str, noise: float) -> Floats:
    # The second pass takes off the first one's rounding, which scaling would raise to a direction of its own.
    varying = without_baseline(without_baseline(x, order), order)
    _refuse(_lengths(varying) <= ROUNDING * noise * _lengths(x), f"is flat, so {step} cannot scale it")
    return varying


def _snv(x: Floats, step: AnyStep, noise: float) -> Floats:
    varying = _varying_part(x, 0, "snv", noise)
    varying *= np.sqrt(x.shape[1] - 1) / _lengths(varying)[:, None]
    return varying


def _savgol_matrix(variables: int, step: Savgol) -> csr_array:
    """Row j gives the derivative at j of the polynomial fitted to j's window, which stops at the edges."""
    half = step.width // 2
    places = np.linspace(-1, 1, step.width)
    derivatives = legder(np.eye(step.order + 1), step.deriv, scl=1 / max(half, 1))
    filters = legvander(places, step.order - step.deriv) @ derivatives @ np.linalg.pinv(legvander(places, step.order))
    starts = np.clip(np.arange(variables) - half, 0, variables - step.width)
    entries, columns = filters[np.arange(variables) - starts], starts[:, None] + np.arange(step.width)
    return csr_array((entries.ravel(), columns.ravel(), np.arange(variables + 1) * step.width), (variables, variables))


def _savgol(x: Floats, step: Savgol, noise: float) -> Floats:
    matrix = _savgol_matrix(x.shape[1], step)
    return _clear_rounding(np.ascontiguousarray((matrix @ x.T).T), x, np.abs(matrix.data).max())


def _detrend(x: Floats, step: Detrend, noise: float) -> Floats:
    return _clear_rounding(without_baseline(x, step.order), x, 1)


def _clear_rounding(filtered: Floats, x: Floats, gain: float) -> Floats:
    """Zero the rows of which only rounding error is left, so that a later step cannot scale it up into a spectrum."""
    filtered[_lengths(filtered) <= 8 * ROUNDING * gain * _lengths(x)] = 0
    return filtered


def _normalize(x: Floats, step: Normalize, noise: float) -> Floats:
    norms = np.linalg.norm(x, float(step.norm), axis=1)
    _refuse(norms == 0, "is all zeros, so normalize cannot scale it")
    scaled: Floats = x / norms[:, None]
    return scaled


def _log10(x: Floats, step: AnyStep, noise: float) -> Floats:
    _refuse(x <= 0, f"is not above 0 when it reaches {step.name}, so it has no logarithm")
    return np.log10(x) * (-1 if step.name == "absorbance" else 1)


ROW_WISE: dict[str, Callable[[Floats, Any, float], Floats]] = {
    "snv": _snv,
    "savgol": _savgol,
    "detrend": _detrend,
    "normalize": _normalize,
    "log10": _log10,
    "absorbance": _log10,
}
"""Steps that learn nothing. Each takes the rows, its parameters, and the rows' rounding error in units of eps."""
FILTERS: dict[str, Callable[[Floats, Any], Floats]] = {
    "savgol": lambda coefficients, step: coefficients @ _savgol_matrix(coefficients.shape[1], step),
    "detrend": lambda coefficients, step: without_baseline(coefficients, step.order),
}
"""Those that are linear, each with its transpose: coefficients for the step's output, as coefficients for its input."""
SCATTER = ("msc", "emsc")


def scatter_part(x: Floats, step: AnyStep, noise: float) -> Floats:
    """What is left of each row when the baseline of `msc` or `emsc` is taken off."""
    return _varying_part(x, step.order if isinstance(step, Emsc) else 0, step.name, noise)


def correct_scatter(x: Floats, step: AnyStep, reference: Floats, noise: float) -> Floats:
    """Fit each row as baseline + slope × reference, and give (row - baseline) / slope."""
    varying = scatter_part(x, step, noise)
    shape = without_baseline(reference, step.order if isinstance(step, Emsc) else 0)
    overlap = varying @ shape
    unrelated = np.abs(overlap) <= ROUNDING * _lengths(varying) * max(_lengths(reference), _lengths(varying).mean())
    _refuse(unrelated, f"has nothing in common with the mean spectrum, so {step.name} cannot scale it")
    varying *= (shape @ shape / overlap)[:, None]
    varying += reference - shape
    return varying
