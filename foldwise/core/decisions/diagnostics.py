"""Unusual rows and important variables, in the model on all calibration rows at one size."""

from typing import Any

import numpy as np

from foldwise.core.arrays import ROUNDING, Floats, column_squares
from foldwise.core.decisions.distances import NO_FREEDOM, Distances, beta_limits
from foldwise.core.decisions.statistics import quotient
from foldwise.core.fit import Fit
from foldwise.core.part import Part
from foldwise.spec.options import PLS

_EXACT_FIT = 1e-9
"""Residuals below this share of the spread of y are rounding error."""


def diagnostics(distances: Distances, fit: Fit) -> dict[str, Any]:
    part, size = distances.part, fit.size
    task, calibration = part.task, part.calibration
    t2, q, leverage = distances.at_size(size)
    limits = {"t2": distances.t2_limits(size), "q": distances.q_limits(q)}
    tested = {"t2": t2, "q": q}
    fitted = studentised = None
    if task.y.size:
        fitted = fit.predict(calibration.x)
        free = distances.rows - distances.centred - int(distances.components[size - 1])
        studentised = _studentised(fitted, task.y[: len(fitted)], distances.weights, leverage, free)
        limits["studentised"] = np.sqrt(free * beta_limits(1, free - 1))
        tested["studentised"] = np.fmax.reduce(np.abs(studentised), axis=1)
    scores = np.full((len(t2), 2), np.nan)
    scores[:, : calibration.scores.shape[1]] = calibration.scores[:, :2]
    by_row = {"t2": t2, "q": q, "leverage": leverage, "studentised": studentised, "fitted": fitted, "scores": scores}
    width = task.x.shape[1]
    return {
        "ncomp": size,
        **{name: None if values is None else _in_submitted_rows(part, values) for name, values in by_row.items()},
        "limits": {"studentised": None, **limits, "leverage": distances.as_leverage(limits["t2"])},
        "flagged": _flagged(part, {name: values > limits[name][-1] for name, values in tested.items()}),
        "vip": task.chain.widen(_vip(fit), width) if task.method in PLS else None,
        "coefficients": None if fit.coefficients is None else task.chain.widen(fit.coefficients, width),
    }


def _in_submitted_rows(part: Part, values: Floats) -> Floats:
    spread = np.full((len(part.task.x), *values.shape[1:]), np.nan)
    spread[part.task.splits.used[: len(values)]] = values
    return spread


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


def _vip(fit: Fit) -> Floats:
    """Wold's weights are the rotations made orthonormal. Each counts by the sum of squares of y that it explains."""
    weights = np.linalg.qr(fit.rotations.T).Q
    explained = fit.score_variances * column_squares(fit.y_loadings.T)
    return np.sqrt(quotient(len(weights) * weights**2 @ explained, explained.sum()))
