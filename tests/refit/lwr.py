"""Locally weighted regression, one row and one size at a time."""

import numpy as np

from tests.refit.linear import pcr, pinv, principal_axes, sim


def predict_lwr(x, y, rows, ncomp, minimumpts=20, ptsperterm=20, algorithm="globalpcr", alpha=0, iter=5):
    """Predictions for `rows` from the preprocessed calibration x and y: rows × Ny × sizes."""
    axes = principal_axes(x)[2]
    predictions = np.empty((len(rows), y.shape[1], ncomp))
    for a in range(1, ncomp + 1):
        size = min(a, axes.shape[1])  # out of rank, the last real model stands
        rotation = axes[:, :size] / (x @ axes[:, :size]).std(axis=0, ddof=1)
        points = min(len(x), max(minimumpts, size * ptsperterm))
        scores = _project(x, rotation)
        for i, (row, score) in enumerate(zip(rows, _project(rows, rotation), strict=True)):
            known, new = (scores, score) if algorithm == "globalpcr" else (x, row)
            distance = dx = np.linalg.norm(scores - score, axis=1)
            for _ in range(iter if alpha else 1):
                predictions[i, :, a - 1] = _local_prediction(known, y, new, distance, points, size, algorithm)
                dy = np.abs(y[:, 0] - predictions[i, 0, a - 1])
                distance = (1 - alpha) * _share_of_largest(dx) + alpha * _share_of_largest(dy)
    return predictions


def _project(rows, rotation):
    # Row by row, so that equal rows get exactly equal scores and tie.
    return np.array([row @ rotation for row in rows])


def _share_of_largest(distance):
    return distance / distance.max() if distance.max() else np.ones_like(distance)


def _local_prediction(x, y, row, distance, points, size, algorithm):
    nearest = np.argsort(distance, kind="stable")[:points]
    weights = (1 - _share_of_largest(distance[nearest]) ** 3) ** 3
    if not weights.any():
        weights = np.ones(points)
    # Measured from the nearest row, copies of it are exactly zero rather than rounding.
    x, row, y = x[nearest] - x[nearest[0]], row - x[nearest[0]], y[nearest]
    x_mean, y_mean = np.average(x, axis=0, weights=weights), np.average(y, axis=0, weights=weights)
    x, y = (x - x_mean) * np.sqrt(weights)[:, None], (y - y_mean) * np.sqrt(weights)[:, None]
    coefficients = pinv(x) @ y if algorithm == "globalpcr" else {"pcr": pcr, "pls": sim}[algorithm](x, y, size)[-1]
    return y_mean + (row - x_mean) @ coefficients
