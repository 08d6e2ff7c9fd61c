"""Classes as y."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from foldwise.core import class_rows
from foldwise.spec.errors import InputError
from tests.core.agreement import REGRESSIONS, assert_matches_refit, crossval
from tests.core.samples import spectra
from tests.refit import refit


def overlapping_classes(rows=36, columns=8):
    x, y = spectra(rows, columns, seed=3)
    blurred = y[:, 0] + np.random.default_rng(0).normal(0, 0.1, rows)
    return x, np.array(["oil", "fat", "wax"])[np.digitize(blurred, np.quantile(blurred, [0.3, 0.7]))]


@pytest.mark.parametrize("method", REGRESSIONS)
@pytest.mark.parametrize(
    ("cvi", "options"),
    [
        (["loo"], {}),
        (["vet", 4], {"preprocessing": 2, "prior": [0.1, 0.5, 0.8]}),
        (["rnd", 3, 2], {"preprocessing": 0, "prior": 0.3}),
        (["con", 3], {"preprocessing": {"x": ["msc"]}, "threshold": 0.4}),
        ([1, 2, 3, -1, 0, -2, 3, 2, 1] * 4, {"threshold": [0.2, 0.5, 0.6]}),
        ([1, 2, 3, -1, 0, -2, 3, 2, 1] * 4, {"prior": [0.01, 0.5, 0.99]}),
    ],
    ids=str,
)
def test_agrees_with_refit(method, cvi, options):
    x, labels = overlapping_classes()
    result = assert_matches_refit(x, labels, method, cvi, 2 if method == "lwr" else 4, **options)
    assert result.classes == ["fat", "oil", "wax"]
    assert_allclose(result.classerrcv, result.misclassed.mean(axis=1), strict=True)


@pytest.mark.parametrize("weights", ["hist", [1, 4, 0.5] * 12], ids=["hist", "vector"])
@pytest.mark.parametrize("columns", [8, 60])
def test_weighted_classes_agree_with_refit(weights, columns):
    assert_matches_refit(*overlapping_classes(columns=columns), "sim", ["loo"], 4, weights=weights)


def test_every_way_to_give_classes_means_the_same():
    x, labels = overlapping_classes()
    marks = labels[:, None] == np.unique(labels)
    named = crossval(x, labels.tolist(), "pls", ["vet", 4], 3)
    # 10 sorts after 2 as a number, though not as text.
    for y, options in [(marks, {}), (marks * 1, {"discrim": "yes"}), (marks @ [-1, 2, 10], {"discrim": True})]:
        result = crossval(x, y, "pls", ["vet", 4], 3, **options)
        assert_array_equal(result.misclassed, named.misclassed)
        assert_allclose(result.cvpred, named.cvpred)


def test_one_column_of_booleans_stays_one_column():
    x, labels = overlapping_classes()
    assert assert_matches_refit(x, labels == "wax", "sim", ["vet", 4], 3).misclassed.shape == (1, 2, 3)


def test_zeros_and_ones_are_numbers_unless_discrim_is_on():
    x, labels = overlapping_classes()
    result = crossval(x, (labels == "wax") * 1, "pls", ["vet", 4], 3)
    assert result.misclassed is result.classerrcv is result.classes is None


@pytest.mark.parametrize(("threshold", "rates"), [(-100, [1, 0]), (100, [0, 1])])
def test_false_positives_come_before_false_negatives(threshold, rates):
    x, labels = overlapping_classes()
    assert crossval(x, labels, "pls", ["vet", 4], 1, threshold=threshold).misclassed[..., 0].tolist() == [rates] * 3


@pytest.mark.parametrize("method", REGRESSIONS)
def test_perfectly_separated_classes_have_no_errors(method):
    member = np.arange(12) % 2 == 0
    x = np.column_stack([member, ~member]) * 3.0
    assert not crossval(x, member, method, ["loo"], 1).misclassed.any()


@pytest.mark.parametrize(
    "options",
    [{"prior": [0.5, 0.5]}, {"prior": 1}, {"prior": 0}, {"threshold": [0.5, 0.5]}, {"threshold": 0.5, "prior": 0.3}],
    ids=str,
)
def test_bad_threshold_or_prior_is_refused(options):
    with pytest.raises(InputError, match=r"prior|threshold"):
        crossval(*overlapping_classes(), "pls", **options)


@pytest.mark.parametrize("y", [["a"] * 36, [True] * 36, [[1, 2], [2, 3]] * 18], ids=["one name", "all true", "labels"])
def test_y_that_marks_no_two_classes_is_refused(y):
    with pytest.raises(InputError) as refusal:
        crossval(overlapping_classes()[0], y, "pls", discrim=True)
    assert refusal.value.field == "y"


@pytest.mark.parametrize(("method", "ncomp"), [("mlr", 1), ("sim", 23), ("pcr", 23)])
def test_exact_fit_has_its_threshold_midway(method, ncomp):
    """The spreads of the two classes' predictions are then rounding error, whose ratio must not place the threshold."""
    x, labels = overlapping_classes(columns=60)
    automatic, midway = (crossval(x, labels, method, ["vet", 3], ncomp, threshold=given) for given in (None, 0.5))
    assert_array_equal(automatic.misclassed[..., -1], midway.misclassed[..., -1])


@pytest.fixture
def made(monkeypatch):
    """The stand-ins that the engine has made."""
    found, stand_ins = [], class_rows.stand_ins
    monkeypatch.setattr(class_rows, "stand_ins", lambda *given: found.append(stand_ins(*given)) or found[-1])
    return found


@pytest.mark.parametrize("method", ["sim", "pcr", "mlr", "cls"])
@pytest.mark.parametrize("preprocessing", [0, 1, 2])
@pytest.mark.parametrize("cvi", [["loo"], ["rnd", 5, 4], [*range(1, 28), -1, 0, -2] * 3], ids=["loo", "rnd", "codes"])
def test_thresholds_of_tall_data_come_from_stand_ins(method, cvi, preprocessing, made):
    x, labels = overlapping_classes(90, 4)
    labels[[5, 40, 41, 77]] = "few"
    weights = {"weights": [1, 4, 0] * 30} if (method, preprocessing) == ("sim", 2) else {}
    ncomp = None if method in ("mlr", "cls") else 3
    assert_matches_refit(x, labels, method, cvi, ncomp, preprocessing=preprocessing, **weights)
    assert made[0] is not None


def test_a_wild_test_row_does_not_swamp_the_stand_ins_of_a_tight_class(made):
    rng, classes = np.random.default_rng(10), np.arange(200) % 3
    x = rng.standard_normal((3, 5))[classes] + 1e-3 * rng.standard_normal((200, 5)) + 100
    x[5] *= 1000
    labels, weights = np.array(["a", "b", "c"])[classes], 1.0 * (np.arange(200) != 5)
    result = crossval(x, labels, "sim", ["rnd", 5, 10], 5, weights=weights, preprocessing=0)
    expected = refit(x, labels, "sim", result.cvi, 5, weights=weights, preprocessing=0)
    assert_allclose(result.misclassed, expected.misclassed, rtol=0, atol=1e-12)
    assert made[0] is not None


def test_a_class_that_a_subset_takes_from_its_stand_ins_is_never_predicted(made):
    x, labels = overlapping_classes(90, 3)
    cvi = np.where(labels == "oil", 1, np.arange(90) + 2)
    assert_array_equal(crossval(x, labels, "sim", cvi, 3).misclassed[1, 1], 1)
    assert made[0] is not None
