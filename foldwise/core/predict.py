"""Choosing a model's size, and applying it to new rows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.core.arguments import new_rows
from foldwise.core.arrays import Floats, ratio, slices
from foldwise.core.chains import Rows
from foldwise.core.checks import check_length, check_values
from foldwise.core.decisions.classes import assign, class_labels
from foldwise.core.fit import Fit
from foldwise.core.from_model import check_model, check_variables
from foldwise.core.model import Model
from foldwise.core.result import Result, revive
from foldwise.spec.errors import InputError, parse
from foldwise.spec.model import ModelDocument
from foldwise.spec.prediction import KeptModel, Prediction, Sized
from foldwise.spec.request import Request, parse_request, plain


def predict(model: Any, x: Any, ncomp: Any = None, *, samples: Any = None, variables: Any = None) -> Any:
    """Apply a model to x: rows × variables, or one spectrum. Gives the fields of `Prediction` as attributes.

    `model` is a result, which is used at its suggested size; or a model document or kept model, used at its own.
    """
    return revive(apply_model(load_model(model, ncomp), *new_rows(x, samples, variables)), Prediction)


def model_at_size(model: Any, ncomp: Any = None) -> Any:
    """The document of the model that `predict` would apply, as JSON that can be saved."""
    return revive(load_model(model, ncomp).document(), ModelDocument)


def load_model(source: Any, ncomp: Any) -> Model:
    """From anything that a caller may hold, which may have been edited or cut short."""
    if isinstance(source, KeptModel):
        source = source.model
    if isinstance(source, Result):
        source = {"model": source.model, "selection": source.selection}
    holder = source if isinstance(source, Mapping) and "model" in source else {"model": source}
    document = parse_request({"model": plain(holder["model"])}).model
    if document is None:
        raise InputError("missing_field", "model is required: give a result, or its model.", field="model")
    check_model(document)
    return choose_size(Model.from_document(document.model_dump(mode="json")), ncomp, holder.get("selection"))


def choose_size(model: Model, ncomp: Any, selection: Any) -> Model:
    """At `ncomp` if that is given, else at the size that a result's `selection` suggests, else as it is."""
    if (given := parse(Sized, {"ncomp": plain(ncomp)}).ncomp) is not None:
        return model.at_size(given)
    if not isinstance(selection, Mapping):
        return model
    suggested = parse(Sized, {"ncomp": plain(selection.get("per_response")) or selection.get("suggested")}).ncomp
    # A model that was submitted for validation may be smaller than its job suggests, or be one fit for every y.
    sizes = suggested if isinstance(suggested, list) else [suggested or model.ncomp]
    sizes = sizes if len(sizes) == len(model.fits) else [max(sizes)] * len(model.fits)
    return model.at_size([min(size, fit.size) for size, fit in zip(sizes, model.fits, strict=True)])


def apply_model(model: Model, x: Floats, names: Request) -> dict[str, Any]:
    """The fields of `Prediction`, with arrays as leaves."""
    header = model.header
    check_length("variables", names.variables, x.shape[1], "columns in x")
    check_length("samples", names.samples, len(x), "rows in x")
    check_variables(header["n_variables"], header["variables"], x.shape[1], names.variables)
    check_values("x", x, np.ones(len(x), bool), names)
    found = [_apply_fit(fit, x, names) for fit in model.fits]
    y, distances = np.hstack([y for y, _, _ in found]), [distance for _, _, distance in found]
    several = len(found) > 1
    return {
        "ncomp": model.ncomp,
        "samples": names.samples,
        "responses": header["responses"],
        "y": y if y.size else None,
        **_classes(model, y),
        "scores": None if y.size else found[0][1],
        **(dict.fromkeys(distances[0]) if several else distances[0]),
        "outside": np.any([distance["outside"] for distance in distances], axis=0),
        "per_response": distances if several else None,
        "warnings": [],
    }


def _apply_fit(fit: Fit, x: Floats, names: Request) -> tuple[Floats, Floats, dict[str, Any]]:
    """Predictions, scores, and the fields of `RowDistances`."""
    chain = replace(fit.chain, samples=names.samples)
    y, scores, q = np.empty((len(x), len(fit.y_mean))), np.empty((len(x), len(fit.rotations))), np.empty(len(x))
    with np.errstate(all="ignore"):
        for run in slices(*x.shape):
            rows = chain.apply(Rows(x[run], np.arange(*run.indices(len(x))))).values
            scores[run] = rows @ fit.rotations.T
            residuals = rows - scores[run] @ fit.loadings
            q[run] = np.vecdot(residuals, residuals)
            try:
                y[run] = fit.predict(rows)
            except np.linalg.LinAlgError:
                message = "The local models overflow: x is on another scale than the model, or the model is damaged."
                raise InputError("model_mismatch", message, field="x") from None
        t2 = np.square(scores) @ ratio(1, fit.score_variances)
    limits = {name: values[-1] for name, values in fit.limits.items()}
    inside = (t2 <= limits["t2"][-1]) & (q <= limits["q"][-1])
    return y, scores, {"t2": t2, "q": q, "limits": limits, "outside": ~inside}


def _classes(model: Model, y: Floats) -> dict[str, Any]:
    thresholds = [fit.thresholds[:, -1] for fit in model.fits if fit.thresholds is not None]
    if not thresholds:
        return {"classes": None, "in_class": None}
    margins, labels = y - np.concatenate(thresholds), class_labels(model.header["classes"])
    classes = [labels[found] for found in assign(margins).tolist()] if model.header["exclusive"] else None
    return {"classes": classes, "in_class": margins > 0}
