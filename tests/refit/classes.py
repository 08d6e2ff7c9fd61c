"""Discriminant mode: class columns, thresholds and error rates."""

import numpy as np

NO_SPREAD = 1e-6  # of the gap between the classes: predictions this close together have no density


def class_columns(y):
    """Columns of 0 and 1 as they are; one column of other labels as a column for each class, sorted."""
    if y.dtype.kind != "U" and np.isin(y, (0, 1)).all():
        return y.astype(float)
    return (y == np.unique(y)).astype(float)


def automatic_threshold(predictions, member, prior):
    """Where prior × the members' normal density rises through (1 - prior) × that of the others."""
    inside, outside = predictions[member], predictions[~member]
    midpoint = (inside.mean() + outside.mean()) / 2
    if min(len(inside), len(outside)) < 2 or _is_exact(inside, outside):
        return midpoint
    log_odds = _log_density(inside - midpoint, prior) - _log_density(outside - midpoint, 1 - prior)
    a, b, c = log_odds
    discriminant = b * b - 4 * a * c
    if discriminant <= 0 or (a == 0 and b <= 0):
        return midpoint
    # The root at which the slope is +sqrt(discriminant), in whichever form does not cancel.
    slope = np.sqrt(discriminant)
    return midpoint + (-2 * c / (b + slope) if b > 0 else (slope - b) / (2 * a))


def _is_exact(inside, outside):
    return min(inside.std(ddof=1), outside.std(ddof=1)) <= NO_SPREAD * abs(inside.mean() - outside.mean())


def _log_density(values, share):
    """The coefficients of t², t and 1 in log(share × normal density), but for a common constant."""
    mean, variance = values.mean(), values.var(ddof=1)
    return np.array([-0.5, mean, -0.5 * mean**2]) / variance + [0, 0, np.log(share) - np.log(variance) / 2]


def thresholds(fitted, y, threshold, prior):
    """Classes × sizes, from the calibration predictions (rows × classes × sizes) and their class columns."""
    _, classes, sizes = fitted.shape
    if threshold is not None:
        return np.broadcast_to(np.reshape(threshold, (-1, 1)), (classes, sizes))
    prior = np.broadcast_to(0.5 if prior is None else prior, classes)
    return np.array(
        [[automatic_threshold(fitted[:, j, a], y[:, j] == 1, prior[j]) for a in range(sizes)] for j in range(classes)]
    )


def error_rates(assigned, y):
    """Classes × (false positive, false negative) × sizes, from every test prediction's verdict and true class."""
    return np.array(
        [[assigned[y[:, j] == 0, j].mean(axis=0), (~assigned[y[:, j] == 1, j]).mean(axis=0)] for j in range(y.shape[1])]
    )
