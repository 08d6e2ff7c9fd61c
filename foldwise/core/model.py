"""A portable model, to and from its document."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.chains import plan_chain
from foldwise.core.fit import Fit
from foldwise.core.problem import Problem
from foldwise.spec.errors import InputError, quote
from foldwise.spec.model import MODEL_FORMAT
from foldwise.spec.options import LINEAR, Lwr
from foldwise.spec.steps import Chains, resolve_chains

_WORKED_OUT = ("ncomp", "coefficients", "raw", "fits")


@dataclass(frozen=True)
class Model:
    header: Mapping[str, Any]
    """The fields of the document that do not follow from the fits."""
    fits: Sequence[Fit]

    @classmethod
    def from_job(cls, problem: Problem, fits: Sequence[Fit], exclusive: bool, detail: Mapping[str, Any]) -> "Model":
        task, lwr = problem.tasks[0], fits[0].lwr
        x_steps, y_steps = (
            [step.model_dump(mode="json") for step in steps] for steps in resolve_chains(task.options.preprocessing)
        )
        header = {
            "format": MODEL_FORMAT,
            "method": task.method,
            "n_variables": problem.x.shape[1],
            "variables": problem.request.variables,
            "responses": problem.responses.names,
            "classes": problem.responses.classes,
            "exclusive": exclusive,
            "preprocessing": {"x": x_steps, "y": y_steps if task.y.size else [], "center": False},
            "lwr": lwr.model_dump() if lwr else None,
            "detail": detail,
        }
        return cls(header, fits)

    @classmethod
    def from_document(cls, document: Mapping[str, Any]) -> "Model":
        """The document must be sound: one that foldwise wrote, or that has passed `check_model`."""
        steps = Chains.model_validate(document["preprocessing"]).x or []
        chain = plan_chain(steps, document["n_variables"], None, document["variables"])
        lwr, fits = Lwr.model_validate(document["lwr"]) if document["lwr"] else None, document["fits"]
        shares: Sequence[Floats | None] = [None] * len(fits)
        if document["method"] in LINEAR:
            shares = np.split(np.asarray(document["coefficients"], float)[:, chain.columns], len(fits))
        header = {name: value for name, value in document.items() if name not in _WORKED_OUT}
        return cls(header, [Fit.from_document(fit, chain, own, lwr) for fit, own in zip(fits, shares, strict=True)])

    def document(self) -> dict[str, Any]:
        fits = [fit.document() for fit in self.fits]
        return {**self.header, "ncomp": self.ncomp, "coefficients": self.coefficients, "raw": self.raw, "fits": fits}

    @property
    def ncomp(self) -> int:
        return max(fit.size for fit in self.fits)

    @property
    def coefficients(self) -> Floats | None:
        """Responses × variables, in preprocessed units."""
        each = [fit.coefficients for fit in self.fits if fit.coefficients is not None]
        return self.fits[0].chain.widen(np.concatenate(each), self.header["n_variables"]) if each else None

    @property
    def raw(self) -> dict[str, Floats] | None:
        """The equation in measured units, if every step is linear."""
        slopes, intercepts = [], []
        for fit in self.fits:
            if fit.coefficients is None or not fit.chain.is_linear:
                return None
            slope, offset = fit.chain.in_raw_units(fit.coefficients * fit.y_scale[:, None], self.header["n_variables"])
            slopes.append(slope)
            intercepts.append(offset + fit.y_mean)
        return {"coefficients": np.concatenate(slopes), "intercept": np.concatenate(intercepts)}

    def at_size(self, ncomp: int | Sequence[int]) -> "Model":
        """One size for all, or one for each fit."""
        sizes = [ncomp] * len(self.fits) if isinstance(ncomp, int) else ncomp
        if len(sizes) != len(self.fits):
            message = f"ncomp is {quote(ncomp)}; give one number or, after per_response, one for each y column."
            raise InputError("length_mismatch", message, field="ncomp", limit=len(self.fits))
        for fit, size in zip(self.fits, sizes, strict=True):
            if size > fit.size:
                message = f"ncomp is {size}, but the model's largest size is {fit.size}; ask for at most that."
                raise InputError("ncomp_too_large", message, field="ncomp", limit=fit.size)
        return replace(self, fits=[fit.at_size(size) for fit, size in zip(self.fits, sizes, strict=True)])
