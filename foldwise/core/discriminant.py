"""Class thresholds and error rates."""

import numpy as np

from foldwise.core.arrays import Bools, Floats, ratio

_LEAST_KEPT = 1e-4
_NO_SPREAD = 1e-6
"""A class whose predictions spread over less than this share of the gap is fitted exactly, and has no density."""


def automatic_thresholds(fitted: Floats, y: Floats, counts: Floats, prior: Floats) -> tuple[Floats, Bools]:
    """F × Ny × A, from F × A × Ny × rows predictions and F × Ny × rows classes. Each row calibrates `counts` times.

    The threshold is where prior × the members' normal density rises through (1 - prior) × that of the others.
    Also says for which subsets it is sound: a negative count may take off nearly all of a sum of squares.
    """
    members = np.multiply(y, counts[:, None], order="C")
    size_in, mean_in, variance_in, sound_in = _moments(fitted, members)
    size_out, mean_out, variance_out, sound_out = _moments(fitted, counts[:, None] - members)
    # With u = prediction - mean_out, twice the log of that ratio is a u² + 2 b u + c.
    gap = mean_in - mean_out
    a, b = 1 / variance_out - 1 / variance_in, gap / variance_in
    c = 2 * np.log(prior / (1 - prior)) + np.log(variance_out / variance_in) - gap * b
    root = np.sqrt(b**2 - a * c)
    rising = np.where(b > 0, -c / (b + root), (root - b) / a)
    exists = np.isfinite(rising) & (np.minimum(variance_in, variance_out) > (_NO_SPREAD * gap) ** 2)
    thresholds = mean_out + np.where(exists, rising, gap / 2)
    # A class that the calibration lacks is never predicted, and one that is all of it, always.
    return np.where(size_in > 0, np.where(size_out > 0, thresholds, -np.inf), np.inf).mT, sound_in & sound_out


def _moments(fitted: Floats, counts: Floats) -> tuple[Floats, Floats, Floats, Bools]:
    size = counts.sum(axis=2).round()[:, None]
    mean = np.vecdot(fitted, counts[:, None]) / size
    deviations = fitted - mean[..., None]
    squares = np.vecdot(np.square(deviations, out=deviations), counts[:, None])
    gross = np.vecdot(deviations, np.abs(counts)[:, None]) if (counts < 0).any() else squares
    return size, mean, squares * ratio(1, size - 1), np.asarray((squares >= _LEAST_KEPT * gross).all(axis=(1, 2)))


def error_rates(predictions: Floats, thresholds: Floats, truth: Floats) -> Floats:
    """Ny × 2 × A false-positive and false-negative rates, from T × Ny × A predictions; NaN with nobody to err on."""
    called, member = predictions > thresholds, truth[:, :, None] == 1
    with np.errstate(invalid="ignore"):
        rates = (called & ~member).sum(0) / (~member).sum(0), (~called & member).sum(0) / member.sum(0)
    return np.stack(rates, axis=1)
