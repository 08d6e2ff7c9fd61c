"""Unusual rows and important variables, in the model on all calibration rows at one size."""

from typing import Any

import numpy as np

from foldwise.core.arrays import ROUNDING, Floats, column_squares, ratio
from foldwise.core.decisions.distances import NO_FREEDOM, Distances, beta_limits
from foldwise.core.decisions.statistics import quotient
from foldwise.core.methods.lwr import Points, predict_locally, unit_scores
from foldwise.core.part import Part
from foldwise.spec.options import LINEAR, PLS

_EXACT_FIT = 1e-9
"""Residuals below this share of the spread of y are rounding error."""


def diagnostics(distances: Distances, size: int) -> dict[str, Any]:
    part = distances.part
    task, calibration = part.task, part.calibration
    kept = slice(size if task.sized else None)
    t2, q, leverage = (values[:, size - 1] for values in (distances.t2, distances.q, distances.leverage))
    limits = {"t2": distances.t2_limits(size), "q": distances.q_limits(size)}
    tested = {"t2": t2, "q": q}
    fitted = studentised = None
    if task.y.size:
        fitted = _fitted(part, size, kept)
        free = distances.rows - distances.centred - int(distances.components[size - 1])
        studentised = _studentised(fitted, task.y[: len(fitted)], distances.weights, leverage, free)
        limits["studentised"] = np.sqrt(free * beta_limits(1, free - 1))
        tested["studentised"] = np.fmax.reduce(np.abs(studentised), axis=1)
    scores = np.full((len(t2), 2), np.nan)
    scores[:, : calibration.scores.shape[1]] = calibration.scores[:, :2]
    by_row = {"t2": t2, "q": q, "leverage": leverage, "studentised": studentised, "fitted": fitted, "scores": scores}
    coefficients, width = calibration.y_loadings[kept].T @ calibration.rotations[kept], task.x.shape[1]
    return {
        "ncomp": size,
        **{name: None if values is None else _in_submitted_rows(part, values) for name, values in by_row.items()},
        "limits": {"studentised": None, **limits, "leverage": distances.as_leverage(limits["t2"])},
        "flagged": _flagged(part, {name: values > limits[name][-1] for name, values in tested.items()}),
        "vip": task.chain.widen(_vip(distances, size), width) if task.method in PLS else None,
        "coefficients": task.chain.widen(coefficients, width) if task.method in LINEAR else None,
    }


def _in_submitted_rows(part: Part, values: Floats) -> Floats:
    spread = np.full((len(part.task.x), *values.shape[1:]), np.nan)
    spread[part.task.splits.used[: len(values)]] = values
    return spread


def _fitted(part: Part, size: int, kept: slice) -> Floats:
    task, calibration, (scale, mean) = part.task, part.calibration, part.validation.y_units
    scores = calibration.scores[:, kept]
    if task.method != "lwr":
        return scores @ calibration.y_loadings[kept] * scale + mean
    points = Points(unit_scores(scores, scores), None if task.options.lwr.algorithm == "globalpcr" else calibration.x)
    y = (task.y[: len(scores)] - mean) * ratio(1, scale)
    return predict_locally(points, y, points, range(size, size + 1), task.options.lwr)[:, :, 0] * scale + mean


def _studentised(fitted: Floats, y: Floats, weights: Floats, leverage: Floats, free: int) -> Floats:
    """e / (s √(1 - h)); NaN where the model leaves the residual no freedom, or leaves no residual."""
    residuals = (fitted - y) * np.sqrt(weights)[:, None]
    deviation = np.sqrt(quotient(column_squares(residuals), free))
    real = deviation > _EXACT_FIT * np.ptp(y, axis=0) + ROUNDING * np.abs(y[0])
    room = np.where(leverage < 1 - NO_FREEDOM, 1 - leverage, 0)
    return quotient(residuals, deviation * real * np.sqrt(room)[:, None])


def _flagged(part: Part, beyond: dict[str, Any]) -> list[dict[str, Any]]:
    table, samples = np.column_stack(list(beyond.values())), part.task.chain.samples
    found = np.flatnonzero(table.any(axis=1))
    return [
        {
            "row": row,
            "sample": samples[row] if samples else None,
            "reasons": [reason for reason, passed in zip(beyond, passes, strict=True) if passed],
        }
        for row, passes in zip(part.task.splits.used[found].tolist(), table[found].tolist(), strict=True)
    ]


def _vip(distances: Distances, size: int) -> Floats:
    """Wold's weights are the rotations made orthonormal. Each counts by the sum of squares of y that it explains."""
    calibration = distances.part.calibration
    weights = np.linalg.qr(calibration.rotations[:size].T).Q
    explained = distances.variances[:size] * column_squares(calibration.y_loadings[:size].T)
    return np.sqrt(quotient(len(weights) * weights**2 @ explained, explained.sum()))
