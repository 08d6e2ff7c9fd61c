"""The portable model document of a finished job."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats, ratio
from foldwise.core.decisions.distances import Distances
from foldwise.core.part import Part
from foldwise.core.problem import Problem
from foldwise.spec.model import MODEL_FORMAT
from foldwise.spec.options import LINEAR
from foldwise.spec.steps import resolve_chains


def model_document(
    problem: Problem, calibrations: Sequence[Distances], exclusive: bool, detail: dict[str, Floats | None]
) -> dict[str, Any]:
    parts = [distances.part for distances in calibrations]
    request, task = problem.request, parts[0].task
    if request.model:
        return {**request.model.model_dump(mode="json"), "detail": detail}
    x_steps, y_steps = (
        [step.model_dump(mode="json") for step in steps] for steps in resolve_chains(task.options.preprocessing)
    )
    linear, width = task.method in LINEAR, problem.x.shape[1]
    coefficients = [task.chain.widen(part.calibration.coefficients, width) for part in parts]
    return {
        "format": MODEL_FORMAT,
        "method": task.method,
        "ncomp": task.ncomp,
        "n_variables": width,
        "variables": request.variables,
        "responses": problem.responses.names,
        "classes": problem.responses.classes,
        "exclusive": exclusive,
        "preprocessing": {"x": x_steps, "y": y_steps if task.y.size else [], "center": False},
        "lwr": task.options.lwr.model_dump() if task.method == "lwr" else None,
        "coefficients": np.concatenate(coefficients) if linear else None,
        "raw": _raw_equation(parts, width) if linear and task.chain.is_linear else None,
        "fits": [_fit(distances) for distances in calibrations],
        "detail": detail,
    }


def _raw_equation(parts: Sequence[Part], width: int) -> dict[str, Floats]:
    coefficients, intercepts = [], []
    for part in parts:
        scale, mean = part.validation.y_units
        slopes, intercept = part.calibration.chain.in_raw_units(part.calibration.coefficients * scale[:, None], width)
        coefficients.append(slopes)
        intercepts.append(intercept + mean)
    return {"coefficients": np.concatenate(coefficients), "intercept": np.concatenate(intercepts)}


def _fit(distances: Distances) -> dict[str, Any]:
    part = distances.part
    task, calibration, (y_scale, y_mean) = part.task, part.calibration, part.validation.y_units
    pool, neighbours = task.splits.pool, None
    if task.method == "lwr":
        x = calibration.scores if task.options.lwr.algorithm == "globalpcr" else calibration.x
        neighbours = {"x": x, "y": (task.y[:pool] - y_mean) * ratio(1, y_scale)}
    return {
        "rows": pool,
        "x_steps": [{"mean": stage.mean, "gain": stage.gain} for stage in calibration.chain.stages],
        "y_mean": y_mean,
        "y_scale": y_scale,
        "rotations": calibration.rotations,
        "loadings": calibration.loadings,
        "y_loadings": np.zeros((task.ncomp, len(y_mean))) if neighbours else calibration.y_loadings,
        "score_variances": distances.variances,
        "limits": distances.new_row_limits(),
        "thresholds": part.validation.thresholds[-1] if task.discriminant else None,
        "neighbours": neighbours,
    }
