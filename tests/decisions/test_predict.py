"""Models in process."""

import copy
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from foldwise import InputError, crossval, model_at_size, predict
from tests.decisions.samples import factors
from tests.reference_data import dataset
from tests.refit import refit

SELECT = {"name": "select", "ranges": [[1, 9]]}
SMOOTH = {"name": "savgol", "width": 5}
METHODS = [
    *((method, {}) for method in ("sim", "nip", "pcr", "correlationpcr", "mlr", "cls")),
    ("sim", {"weights": "hist"}),
    *(("lwr", {"lwr": {"algorithm": name, "ptsperterm": 8}}) for name in ("globalpcr", "pcr", "pls")),
]


@pytest.mark.parametrize(("method", "options"), METHODS)
@pytest.mark.parametrize(
    "steps", [0, 2, {"x": [SMOOTH, SELECT, "pareto"]}, {"x": ["log10", "msc"], "y": ["autoscale"]}]
)
def test_a_saved_model_predicts_as_a_refit_does(method, options, steps):
    (x, y), cvi = factors(rows=50, responses=2), [-1] * 40 + [-2] * 10
    result = crossval(x[:40], y[:40], method, ncomp=4, preprocessing=steps, **options)
    size = min(3, result.ncomp)
    model = json.loads(json.dumps(model_at_size(result, size)))
    found = predict(model, x)
    assert_allclose(found.y[40:], refit(x, y, method, cvi, 4, preprocessing=steps, **options).cvpred[40:, :, size - 1])
    assert_allclose(np.sqrt(np.mean((found.y - y)[:40] ** 2, axis=0)), result.rmsec[:, size - 1])
    alone = predict(model, x[45])
    for name in ("y", "t2", "q"):
        assert_allclose(alone[name][0], found[name][45], rtol=1e-10, atol=1e-20)
    assert (model["raw"] is None) == (method == "lwr" or "msc" in str(steps))
    if model["raw"]:
        assert_allclose(x @ np.transpose(model["raw"]["coefficients"]) + model["raw"]["intercept"], found.y)


@pytest.mark.parametrize("method", ["pls", "pcr", "cls", "lwr", "pca"])
def test_a_result_predicts_its_own_diagnostics(method):
    x, y = dataset("tecator")[:2]
    result = crossval(x, None if method == "pca" else y, method, ncomp=8)
    found = predict(result, x)
    assert found.ncomp == result.selection.suggested
    assert_allclose(found.t2, result.diagnostics.t2)
    assert_allclose(found.q, result.diagnostics.q, rtol=1e-6)
    if method == "pca":
        assert_allclose(found.scores[:, :2], result.diagnostics.scores)
    else:
        assert_allclose(found.y, result.diagnostics.fitted)


def test_mlr_keeps_a_column_on_a_tiny_scale():
    x, y = factors(width=4)
    assert_allclose(*(predict(crossval(each, y, "mlr"), each).y for each in (x, x * [1, 1e-9, 1e6, 1])))


def test_rows_outside_the_calibration_are_flagged():
    x, y = factors()
    middle, spike = x.mean(axis=0), np.eye(12)[5]
    found = predict(crossval(x, y), [middle, middle + 20 * (x[0] - middle), middle + 5 * spike, middle * 1e30], 3)
    assert_array_equal(found.outside, [False, True, True, True])


def test_classes_come_from_the_models_thresholds():
    x, y = factors(rows=60)
    labels = np.where(y[:, 0] > 5, "high", "low")
    assert np.mean(predict(crossval(x, labels), x).classes == labels) > 0.9
    single = predict(crossval(x, y > 5, threshold=0.8), x)
    assert_array_equal(single.classes, single.y[:, 0] > 0.8)
    assert_array_equal(single.in_class, single.y > 0.8)


def test_under_per_response_each_column_keeps_its_own_size():
    x, y = factors(responses=2, rank=6)
    y[:, 0], y[::3, 1] = x.sum(axis=1) + y[:, 0], np.nan
    result = crossval(x, y, per_response=True)
    found, sizes = predict(model_at_size(result), x), result.selection.per_response
    assert sizes[0] != sizes[1]
    assert_allclose(np.sqrt(np.nanmean((found.y - y) ** 2, axis=0)), result.rmsec[[0, 1], sizes - 1])
    assert_array_equal(found.outside, found.per_response[0].outside | found.per_response[1].outside)


def test_a_kept_model_can_be_validated_again_and_keeps_its_size():
    x, y = factors(rank=6)
    again = crossval(x, y, model_at_size(crossval(x, y), 1), ncomp=6)
    assert again.selection.suggested > predict(again, x).ncomp == 1


FRAME = pd.DataFrame(factors()[0], columns=range(850, 874, 2))


@pytest.mark.parametrize(
    ("x", "ncomp", "code"),
    [
        (FRAME.iloc[:, ::-1], None, "variables_mismatch"),
        (FRAME.iloc[0].rename(lambda name: name + 1), None, "variables_mismatch"),
        (FRAME.to_numpy()[:, 1:], None, "variables_mismatch"),
        (FRAME.where(FRAME > 18), None, "missing_value"),
        (np.ones(12), None, "unusable_row"),
        ([1] * 11 + ["2"], None, "invalid_cell"),
        (FRAME, 4, "ncomp_too_large"),
        (FRAME, 0, "invalid_value"),
        (FRAME, [1, 2], "length_mismatch"),
    ],
)
def test_what_does_not_fit_the_model_is_refused(x, ncomp, code):
    with pytest.raises(InputError) as refusal:
        predict(crossval(FRAME, factors()[1], ncomp=3, preprocessing={"x": ["snv"]}), x, ncomp)
    assert refusal.value.code == code


def places(value, path=()):
    """The path to every value in a document, but only to the first of a list's numbers or rows."""
    if isinstance(value, dict):
        children = value.items()
    elif isinstance(value, list):
        children = enumerate(value if value and isinstance(value[0], dict) else value[:1])
    else:
        children = []
    for key, child in children:
        yield (*path, key)
        yield from places(child, (*path, key))


@pytest.mark.parametrize("options", [{}, {"method": "mlr"}, {"method": "lwr", "lwr": {"algorithm": "pls"}}])
def test_a_damaged_model_is_refused_or_still_works(options):
    x, y = factors(rows=14)
    steps = {"x": [SELECT, "msc", "autoscale"]}
    model, refused = model_at_size(crossval(x, y > 5, ncomp=2, preprocessing=steps, **options), 1), 0
    for *path, last in places(model):
        for damage in (None, [], [1.0], 0, 1e300, "cut"):
            holder = damaged = copy.deepcopy(model)
            for key in path:
                holder = holder[key]
            holder.pop(last) if damage == "cut" else holder.__setitem__(last, damage)
            try:
                assert predict(damaged, x[:2]).y.shape == (2, 1)
            except InputError:
                refused += 1
    assert refused > 200


def test_crossval_refuses_a_model_whose_learned_values_do_not_fit():
    x, y = factors()
    model = crossval(x, y).model
    model.fits[0].x_steps[0].mean.pop()
    with pytest.raises(InputError, match=r"x_steps\[0\].mean is a list of 11, and must be a list of 12"):
        crossval(x, y, model)
