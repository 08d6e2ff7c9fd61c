"""A model in, a model out."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import foldwise
from foldwise.spec.errors import InputError
from foldwise.spec.options import LINEAR
from tests.core.agreement import METHODS, crossval
from tests.core.samples import spectra

X, Y = spectra(24, 20, 2)


def document(model):
    return json.loads(json.dumps(model))


def resubmit(model, cvi=None, ncomp=None, x=X, y=Y, **options):
    return foldwise.crossval(x, None if model.get("method") == "pca" else y, model, cvi, ncomp, **options)


@pytest.mark.parametrize("preprocessing", [0, 2, {"x": ["derivative", "msc"]}], ids=str)
@pytest.mark.parametrize("method", METHODS)
def test_model_supplies_the_recipe_and_comes_back_with_new_errors(method, preprocessing):
    options = {"preprocessing": preprocessing} | (
        {"lwr": {"minimumpts": 9, "ptsperterm": 0}} if method == "lwr" else {}
    )
    first = crossval(X, Y, method, ["vet", 4], 3, **options)
    model = document(first.model)
    assert_allclose(model["detail"]["rmsecv"], first.rmsecv)
    assert_allclose(model["detail"]["rmsec"], first.rmsec)

    for ncomp in (None, 5):
        result = resubmit(model, ["con", 3], ncomp)
        assert_allclose(result.press, crossval(X, Y, method, ["con", 3], ncomp or 3, **options).press, rtol=1e-9)
        returned = document(result.model)
        assert_allclose(returned["detail"]["rmsecv"], result.rmsecv)
        assert returned | {"detail": None} == model | {"detail": None}


def test_model_is_not_refitted_on_other_data():
    model = document(crossval(X, Y, "pls", None, 3).model)
    x, y = spectra(30, 20, 2, seed=1)
    assert document(resubmit(model, x=x, y=y).model)["fits"] == model["fits"]


def test_discriminant_model_stays_discriminant():
    labels = np.arange(24) % 3 + 1
    first = crossval(X, labels, "pls", ["con", 4], 3, discrim=True)
    assert_allclose(resubmit(document(first.model), ["con", 4], y=labels).misclassed, first.misclassed)


@pytest.mark.parametrize(
    "preprocessing",
    [
        0,
        1,
        2,
        {"x": ["derivative", "pareto", "detrend"]},
        {"x": ["autoscale", {"name": "select", "ranges": [[2, 12]]}]},
    ],
    ids=str,
)
@pytest.mark.parametrize("method", LINEAR)
def test_raw_equation_gives_the_error_of_calibration(method, preprocessing):
    result = crossval(X, Y, method, None, 3, preprocessing=preprocessing)
    errors = X @ np.transpose(result.model.raw.coefficients) + result.model.raw.intercept - Y
    assert_allclose(np.sqrt((errors**2).mean(axis=0)), result.rmsec[:, result.model.ncomp - 1], rtol=1e-7)


@pytest.mark.parametrize("step", ["snv", "msc", "emsc", "normalize", "log10", "absorbance"])
def test_nonlinear_chain_has_no_raw_equation(step):
    assert crossval(X, Y, "pls", None, 3, preprocessing={"x": [step]}).model.raw is None


DAMAGE = {
    "later format": lambda model: model.update(format=2),
    "no format": lambda model: model.pop("format"),
    "unknown field": lambda model: model.update(extra=1),
    "unknown method": lambda model: model.update(method="svm"),
    "another method": lambda model: model.update(method="lwr"),
    "another size": lambda model: model.update(ncomp=4),
    "no fit": lambda model: model.update(fits=[]),
    "short coefficients": lambda model: model["coefficients"][0].pop(),
    "text for a number": lambda model: model["fits"][0].update(y_mean=["1", "2"]),
    "not finite": lambda model: model["fits"][0].update(y_mean=[float("nan"), 1]),
    "ragged rotations": lambda model: model["fits"][0]["rotations"][1].pop(),
    "lost step": lambda model: model["fits"][0]["x_steps"].pop(),
    "short mean": lambda model: model["fits"][0]["x_steps"][0]["mean"].pop(),
    "lost gain": lambda model: model["fits"][0]["x_steps"][0].update(gain=None),
    "unknown step": lambda model: model["preprocessing"].update(x=["osc"]),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_model_is_refused(damage):
    model = document(crossval(X, Y, "pls", None, 3, preprocessing=2).model)
    DAMAGE[damage](model)
    with pytest.raises(InputError) as refusal:
        resubmit(model)
    assert refusal.value.field.startswith("model")


@pytest.mark.parametrize(
    "change",
    [{"x": X[:, 1:]}, {"y": Y[:, :1]}, {"ncomp": 2}, {"preprocessing": 2}, {"variables": list(range(1, 21))}],
    ids=lambda change: next(iter(change)),
)
def test_submission_that_contradicts_its_model_is_refused(change):
    model = document(crossval(X, Y, "pls", None, 3, variables=list(range(20))).model)
    with pytest.raises(InputError, match="model"):
        resubmit(model, **change)


def test_method_and_model_together_are_refused():
    with pytest.raises(InputError, match="model"):
        foldwise.crossval(X, Y, "pcr", model=crossval(X, Y, "pls", None, 3).model)
