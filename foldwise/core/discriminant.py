"""Class thresholds and error rates."""

import numpy as np

from foldwise.core.arrays import Floats

_NO_SPREAD = 1e-6
"""A class whose predictions spread over less than this share of the gap is fitted exactly, and has no density."""


def automatic_thresholds(fitted: Floats, members: Floats, others: Floats, prior: Floats) -> Floats:
    """F × Ny × A, from F × A × Ny × rows predictions and F × Ny × rows indicators of who calibrates on each side.

    The threshold is where prior × the members' normal density rises through (1 - prior) × that of the others.
    """
    (mean_in, variance_in), (mean_out, variance_out) = _moments(fitted, members), _moments(fitted, others)
    # With u = prediction - mean_out, twice the log of that ratio is a u² + 2 b u + c.
    gap = mean_in - mean_out
    a, b = 1 / variance_out - 1 / variance_in, gap / variance_in
    c = 2 * np.log(prior / (1 - prior)) + np.log(variance_out / variance_in) - gap * b
    root = np.sqrt(b**2 - a * c)
    rising = np.where(b > 0, -c / (b + root), (root - b) / a)
    exists = np.isfinite(rising) & (np.minimum(variance_in, variance_out) > (_NO_SPREAD * gap) ** 2)
    thresholds = mean_out + np.where(exists, rising, gap / 2)
    # A class that the calibration lacks is never predicted, and one that is all of it, always.
    some_members, some_others = members.any(axis=2, keepdims=True), others.any(axis=2, keepdims=True)
    return np.where(some_members, np.where(some_others, thresholds.mT, -np.inf), np.inf)


def _moments(fitted: Floats, indicator: Floats) -> tuple[Floats, Floats]:
    count = indicator.sum(axis=2)[:, None]
    mean = np.vecdot(fitted, indicator[:, None]) / count
    deviations = fitted - mean[..., None]
    return mean, np.vecdot(np.square(deviations, out=deviations), indicator[:, None]) / (count - 1)


def error_rates(predictions: Floats, thresholds: Floats, truth: Floats) -> Floats:
    """Ny × 2 × A false-positive and false-negative rates, from T × Ny × A predictions; NaN with nobody to err on."""
    called, member = predictions > thresholds, truth[:, :, None] == 1
    with np.errstate(invalid="ignore"):
        rates = (called & ~member).sum(0) / (~member).sum(0), (~called & member).sum(0) / member.sum(0)
    return np.stack(rates, axis=1)
