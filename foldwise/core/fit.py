"""One calibration as arrays: what a model document holds of it, and what it makes of new rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats, ratio
from foldwise.core.chains import Chain
from foldwise.core.decisions.distances import Distances
from foldwise.core.methods.lwr import Points, predict_locally, unit_scores
from foldwise.spec.options import LINEAR, Lwr

_ARRAYS = ("y_mean", "y_scale", "rotations", "loadings", "y_loadings", "score_variances", "thresholds")


@dataclass(frozen=True)
class Fit:
    """The fields are those of `foldwise.spec.model.Fit`, but for the last three."""

    rows: int
    y_mean: Floats
    y_scale: Floats
    rotations: Floats
    loadings: Floats
    y_loadings: Floats
    score_variances: Floats
    thresholds: Floats | None
    limits: dict[str, Floats]
    neighbours: dict[str, Floats] | None
    chain: Chain
    """With what it learned."""
    coefficients: Floats | None
    """Responses × kept variables."""
    lwr: Lwr | None

    @classmethod
    def from_calibration(cls, distances: Distances) -> "Fit":
        part = distances.part
        task, calibration, (y_scale, y_mean) = part.task, part.calibration, part.validation.y_units
        lwr, neighbours = task.options.lwr if task.method == "lwr" else None, None
        if lwr:
            x = calibration.scores if lwr.algorithm == "globalpcr" else calibration.x
            neighbours = {"x": x, "y": (task.y[: len(x)] - y_mean) * ratio(1, y_scale)}
        return cls(
            rows=task.splits.pool,
            y_mean=y_mean,
            y_scale=y_scale,
            rotations=calibration.rotations,
            loadings=calibration.loadings,
            y_loadings=np.zeros((task.ncomp, len(y_mean))) if lwr else calibration.y_loadings,
            score_variances=distances.variances,
            thresholds=part.validation.thresholds[-1] if task.discriminant else None,
            limits=distances.new_row_limits(),
            neighbours=neighbours,
            chain=calibration.chain,
            coefficients=calibration.coefficients if task.method in LINEAR else None,
            lwr=lwr,
        )

    @classmethod
    def from_document(cls, fit: Mapping[str, Any], chain: Chain, coefficients: Floats | None, lwr: Lwr | None) -> "Fit":
        """`chain` has learned nothing yet."""
        stages = zip(chain.stages, fit["x_steps"], strict=True)
        return cls(
            rows=fit["rows"],
            **_as_arrays({name: fit.get(name) for name in _ARRAYS}),
            limits=_as_arrays(fit["limits"]),
            neighbours=_as_arrays(fit["neighbours"]) if lwr else None,
            chain=replace(chain, stages=tuple(replace(stage, **_as_arrays(learned)) for stage, learned in stages)),
            coefficients=coefficients,
            lwr=lwr,
        )

    def document(self) -> dict[str, Any]:
        x_steps = [{"mean": stage.mean, "gain": stage.gain} for stage in self.chain.stages]
        return {"x_steps": x_steps, **{key: getattr(self, key) for key in ("rows", *_ARRAYS, "limits", "neighbours")}}

    @property
    def size(self) -> int:
        return len(self.limits["t2"])

    def at_size(self, size: int) -> "Fit":
        if size == self.size:
            return self
        neighbours = self.neighbours
        if neighbours and self._neighbours_are_scores:
            neighbours = {**neighbours, "x": neighbours["x"][:, :size]}
        return replace(
            self,
            rotations=self.rotations[:size],
            loadings=self.loadings[:size],
            y_loadings=self.y_loadings[:size],
            score_variances=self.score_variances[:size],
            thresholds=None if self.thresholds is None else self.thresholds[:, :size],
            limits={name: limits[:size] for name, limits in self.limits.items()},
            neighbours=neighbours,
            coefficients=None if self.coefficients is None else self.y_loadings[:size].T @ self.rotations[:size],
        )

    def predict(self, x: Floats) -> Floats:
        """Rows × responses in y's own units, from preprocessed rows."""
        if self.coefficients is not None:
            return x @ self.coefficients.T * self.y_scale + self.y_mean
        if not (self.neighbours and self.lwr):
            return np.empty((len(x), 0))
        new = Points(unit_scores(x @ self.rotations.T, self._known_scores), None if self._neighbours_are_scores else x)
        # A local model may break down by a quick route, and is then fitted again by a careful one.
        with np.errstate(all="ignore"):
            found = predict_locally(self._known, self.neighbours["y"], new, range(self.size, self.size + 1), self.lwr)
        return found[:, :, 0] * self.y_scale + self.y_mean

    @property
    def _neighbours_are_scores(self) -> bool:
        return self.lwr is not None and self.lwr.algorithm == "globalpcr"

    @cached_property
    def _known_scores(self) -> Floats:
        assert self.neighbours
        return self.neighbours["x"] if self._neighbours_are_scores else self.neighbours["x"] @ self.rotations.T

    @cached_property
    def _known(self) -> Points:
        assert self.neighbours
        x = None if self._neighbours_are_scores else self.neighbours["x"]
        return Points(unit_scores(self._known_scores, self._known_scores), x)


def _as_arrays(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: None if value is None else np.asarray(value, float) for name, value in fields.items()}
