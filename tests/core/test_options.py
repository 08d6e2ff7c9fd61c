"""Defaults, output switches, and what is refused."""

import hashlib

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import foldwise
from foldwise.spec.errors import InputError
from tests.core.agreement import METHODS, REGRESSIONS, assert_matches_refit, crossval, warnings_of
from tests.core.samples import spectra

X, Y = spectra(30, 24, 2)
NOT_PLS = ("pcr", "correlationpcr", "mlr", "cls", "lwr", "pca")


def refusal_of(*arguments, **options):
    with pytest.raises(InputError) as refusal:
        foldwise.crossval(*arguments, **options)
    return refusal.value


def test_defaults():
    result = foldwise.crossval(X, Y)
    assert (result.method, result.ncomp, result.reg, result.misclassed) == ("sim", 20, None, None)
    assert_allclose(result.press, crossval(X, Y, "SIM", ["vet", 10], 20, preprocessing=1).press)


@pytest.mark.parametrize("option", ["threshold", "prior", "weights"])
def test_empty_list_means_the_default(option):
    assert_array_equal(crossval(X, Y, "pcr", **{option: []}).press, crossval(X, Y, "pcr").press)


@pytest.mark.parametrize("method", ["mlr", "cls"])
def test_methods_with_one_model_ignore_ncomp(method):
    assert crossval(X, Y, method, None, 500).rmsecv.shape == (2, 1)


@pytest.mark.parametrize("y", [None, []])
def test_pca_has_no_predictions(y):
    result = foldwise.crossval(X, y, "PCA", ["vet", 3], 4)
    assert (result.cvpred, result.reg, result.misclassed, result.press.shape) == (None, None, None, (3, 4))


@pytest.mark.parametrize(("pcacvi", "limit"), [(["loo"], 6), (["con", 2], 3), (["vet", 3], 4), (["rnd", 4], 5)])
def test_pca_keeps_enough_variables_to_predict_a_group(pcacvi, limit):
    assert refusal_of(X[:, :7], None, "pca", None, limit + 1, pcacvi=pcacvi).limit == limit
    assert crossval(X[:, :7], None, "pca", pcacvi=pcacvi).ncomp == limit


@pytest.mark.parametrize("method", METHODS)
def test_outputs_can_be_switched_off(method):
    full = crossval(X, Y, method, None, 2)
    bare = crossval(X, Y, method, None, 2, rmsec="no", display="off", plots="none", jackknife="no")
    assert bare.rmsec is bare.summary is bare.reg is None
    assert "RMSECV" in full.summary
    assert_allclose(bare.press, full.press, rtol=1e-9)


def test_list_output():
    labels = Y[:, 0] > np.median(Y[:, 0])
    result = crossval(X, labels, "pls", None, 3)
    listed = crossval(X, labels, "pls", None, 3, jackknife=False, structureoutput="no")
    for value, field in zip(listed, ["press", "cumpress", "rmsecv", "rmsec", "cvpred", "misclassed"], strict=True):
        assert_allclose(value, getattr(result, field), strict=True)


def test_provenance_repeats_the_run():
    result = crossval(X, Y, "nip", ["rnd", 3, 2], 4, preprocessing={"x": ["derivative"]}, seed=5, weights="hist")
    again = foldwise.crossval(X, Y, result.method, result.provenance.cvi, result.ncomp, **result.provenance.options)
    assert_array_equal(again.press, result.press)
    assert len(result.provenance.data_sha256) == len(hashlib.sha256().hexdigest())
    for x, y in [(np.nextafter(X, 9), Y), (X, Y[:, ::-1])]:
        assert crossval(x, y, "nip").provenance.data_sha256 != result.provenance.data_sha256


@pytest.mark.parametrize("method", METHODS)
def test_progress_rises_and_can_stop_the_run(method):
    seen = []
    crossval(X, Y, method, ["loo"], 2, progress=seen.append)
    assert seen == sorted(seen)
    assert 0 <= seen[0] <= seen[-1] <= 1
    with pytest.raises(ZeroDivisionError):
        crossval(X, Y, method, ["loo"], 2, progress=lambda _: 1 // 0)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (0, [[], []]),
        (1, {}),
        (1, [["mean center"], ["Center"]]),
        (2, ["autoscale", "autoscale"]),
        ({"x": ["snv"]}, [["snv", "center"], ["center"]]),
        ({"x": ["smooth"]}, {"x": [{"name": "savgol", "width": 15, "order": 2, "deriv": 0}]}),
        ({"x": ["derivative"]}, {"x": [{"name": "savgol", "deriv": 1}]}),
    ],
    ids=str,
)
def test_ways_to_write_preprocessing(written, meant):
    assert_array_equal(*(crossval(X, Y, "pls", None, 3, preprocessing=way).press for way in (written, meant)))


@pytest.mark.parametrize(
    ("preprocessing", "warned"),
    [
        ({"x": []}, True),
        ({"y": []}, True),
        ({"x": ["snv"], "center": False}, True),
        (0, False),
        ({"x": ["snv"]}, False),
    ],
    ids=str,
)
def test_centring_only_one_block_gets_a_warning(preprocessing, warned):
    messages = warnings_of(crossval(X, Y, "pls", None, 3, preprocessing=preprocessing)).values()
    assert any("centred" in message for message in messages) == warned


@pytest.mark.parametrize("axis", [np.arange(1100, 1148, 2), np.arange(1146, 1098, -2)], ids=["rising", "falling"])
def test_select_works_on_the_variable_axis(axis):
    select = {"x": [{"name": "select", "ranges": [[1104, 1111], [1140, 1200]]}]}
    result = assert_matches_refit(X, Y, "sim", None, 3, preprocessing=select, variables=axis)
    assert sorted(axis[result.reg.any(axis=(0, 2))]) == [1104, 1106, 1108, 1110, 1140, 1142, 1144, 1146]
    assert refusal_of(X, Y, "sim", None, 9, preprocessing=select, variables=axis).limit == 8


@pytest.mark.parametrize(
    ("method", "option", "value"),
    [
        *((method, "weights", value) for method in NOT_PLS for value in ("hist", [1] * 30)),
        *((method, "jackknife", True) for method in ("lwr", "pca")),
        *((method, "pcacvi", ["con", 3]) for method in REGRESSIONS),
        *((method, "fastpca", "off") for method in REGRESSIONS),
        *((method, "lwr", {"minimumpts": 5}) for method in METHODS if method != "lwr"),
        *((method, option, 0.4) for method in ("sim", "pca") for option in ("threshold", "prior")),
        ("pca", "discrim", True),
        ("pca", "permutations", 9),
        ("pca", "per_response", True),
        ("pca", "preprocessing", {"y": ["autoscale"]}),
        ("pca", "pcacvi", ["rnd", 3, 2]),
        ("pca", "pcacvi", ["con", 25]),
        ("lwr", "lwr", {"alpha": 0.5}),
        ("sim", "weights", [1] * 29),
        ("sim", "weights", [0] * 30),
        ("sim", "weights", [-1] + [1] * 29),
        ("sim", "weights", "even"),
        ("sim", "preprocessing", 3),
        ("sim", "preprocessing", ["snv", "autoscale"]),
        ("sim", "preprocessing", {"x": ["osc"]}),
        ("sim", "preprocessing", {"y": ["snv"]}),
        ("sim", "preprocessing", {"x": [{"name": "savgol", "width": 25}]}),
        ("sim", "preprocessing", {"x": [{"name": "savgol", "width": 6}]}),
        ("sim", "preprocessing", {"x": [{"name": "select", "ranges": [[100, 200]]}]}),
        ("sim", "jacknife", True),
        ("sim", "seed", -1),
        ("sim", "samples", ["a", "b"]),
        ("sim", "variables", ["a", "b"]),
        ("sim", "responses", ["a"]),
    ],
    ids=lambda value: str(value)[:40],
)
def test_option_that_cannot_apply_is_refused_by_name(method, option, value):
    assert option in refusal_of(X, None if method == "pca" else Y, method, **{option: value}).field


@pytest.mark.parametrize(
    ("x", "y", "method", "field"),
    [
        (X, None, "pls", "y"),
        (X, Y, "pca", "y"),
        (X, Y[:29], "pls", "y"),
        (X, Y[:, :, None], "pls", "y"),
        (X, [1.5] * 29 + ["a"], "pls", "y"),
        (X, [np.inf] + [1.5] * 29, "pls", "y"),
        (X * 1j, Y, "pls", "x"),
        (X[:, :0], Y, "pls", "x"),
        ([], [], "pca", "x"),
        (X, Y, "svm", "method"),
    ],
    ids=range(10),
)
def test_unusable_data_is_refused_by_name(x, y, method, field):
    assert refusal_of(x, y, method).field == field


def test_missing_y_points_to_per_response():
    y = Y.tolist()
    y[4][1] = None
    refusal = refusal_of(X, y)
    assert (refusal.field, refusal.row, refusal.column) == ("y", 4, 1)
    assert "per_response" in refusal.message


def test_an_unknown_step_is_answered_with_the_known_ones():
    with pytest.raises(InputError, match=r"'deriv' is not a step; give one of absorbance, .*derivative"):
        foldwise.crossval(*spectra(12, 20), preprocessing={"x": ["snv", "deriv"]})
