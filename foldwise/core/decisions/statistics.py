"""Figures of merit, pooled over every test prediction."""

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.decisions.curve import Curve
from foldwise.core.scaling import centre


def statistics(curve: Curve) -> dict[str, Floats]:
    """Ny × A arrays, and the Ny of `baseline`. A figure that divides by a spread of zero is NaN."""
    count, shape = len(curve.y), curve.part.rmsecv.shape
    y, _, y_squares = centre(curve.y, count, None)
    predictions, _, squares = centre(curve.part.validation.predictions.reshape(count, -1), count, None)
    products = np.einsum("tja,tj->ja", predictions.reshape(count, *shape), y)
    y_squares, error_squares = y_squares[:, None], count * curve.error_variance[:, 1:]
    slope, msecv = quotient(products, squares.reshape(shape)), curve.part.rmsecv**2
    return {
        "q2": 1 - quotient(msecv * count, y_squares),
        "r2cv": np.minimum(slope * quotient(products, y_squares), 1),
        "bias": curve.bias[:, 1:],
        "sep": np.sqrt(quotient(error_squares, count - 1)),
        "rpd": np.sqrt(quotient(y_squares, error_squares * (y_squares > 0))),
        "slope": slope,
        "msecv": msecv,
        "baseline": curve.baseline,
    }


def quotient(top: Floats, bottom: Floats | float) -> Floats:
    """top / bottom, and NaN where bottom is not above 0."""
    return np.asarray(top / np.where(np.greater(bottom, 0), bottom, np.nan))
