"""Inputs that have broken other tools. Unless a test says otherwise: 12 × 4, leave-one-out, 4 components."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import hadamard

from foldwise.spec.errors import InputError
from foldwise.spec.options import LINEAR, PLS
from tests.core.agreement import (
    METHODS,
    REGRESSIONS,
    assert_close,
    assert_matches_refit,
    assert_same_reg,
    crossval,
    spread,
    warnings_of,
)
from tests.core.samples import base_data, spectra

LOO = ["loo"]
SIZED = ("sim", "nip", "pcr", "correlationpcr", "lwr")
ROWS = [f"row-{letter}" for letter in "abcdefghijkl"]


def methods(*names):
    return pytest.mark.parametrize("method", names)


def size(method):
    return 3 if method == "pca" else 4


@methods(*METHODS)
@pytest.mark.parametrize("scaling", ["autoscale", "pareto"])
@pytest.mark.parametrize(("usual", "odd"), [(0, 1), (0.1, 0.2), (1e7 + 0.1, 1e7 + 0.2)])
def test_column_that_is_constant_but_for_one_row_drops_out_of_that_subset(method, scaling, usual, odd):
    x, y = base_data()
    wider = np.column_stack([x, np.where(np.arange(12) == 5, odd, usual)])
    options = {"preprocessing": {"x": [scaling]}, "samples": ROWS}
    result = assert_matches_refit(wider, y, method, LOO, size(method), variables=[*"abcd", "spike"], **options)
    assert_allclose(result.press[5], crossval(x, y, method, LOO, size(method), **options).press[5], rtol=1e-6)
    assert any("spike" in message and "subset 6" in message for message in warnings_of(result).values())


@methods(*METHODS)
@pytest.mark.parametrize("preprocessing", [0, 1, 2])
def test_zero_column_changes_nothing(method, preprocessing):
    x, y = base_data()
    plain, padded = (
        crossval(data, y, method, LOO, size(method), preprocessing=preprocessing)
        for data in (x, np.column_stack([x, np.zeros(12)]))
    )
    assert_allclose(padded.press, plain.press, rtol=1e-6)
    if method in LINEAR:
        assert_same_reg(padded.reg, np.insert(plain.reg, 4, 0, axis=1))


@methods(*METHODS)
@pytest.mark.parametrize("preprocessing", [0, 1, 2])
@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e-12, 1), (1, 1e-18), (1e-12, 1e-18), (1e15, 1e-18), (1e-12, 1e18)])
def test_units_do_not_matter(method, preprocessing, x_unit, y_unit):
    x, y = base_data()
    plain = crossval(x, y, method, LOO, size(method), preprocessing=preprocessing)
    scaled = crossval(x * x_unit, y * y_unit, method, LOO, size(method), preprocessing=preprocessing)
    unit = y_unit if method != "pca" else 1 if preprocessing == 2 else x_unit
    assert_allclose(scaled.rmsecv / unit, plain.rmsecv, rtol=1e-8)
    assert warnings_of(scaled).keys() == warnings_of(plain).keys()


@methods(*METHODS)
@pytest.mark.parametrize("preprocessing", [1, 2])
def test_large_offset_does_not_matter(method, preprocessing):
    x, y = base_data()
    shifted, plain = (
        crossval(data, y, method, LOO, size(method), preprocessing=preprocessing) for data in (x + 1e7, x + 1e7 - 1e7)
    )
    assert_allclose(shifted.rmsecv, plain.rmsecv, rtol=1e-6)


@methods(*SIZED, "pca")
@pytest.mark.parametrize("preprocessing", [0, 1, 2])
def test_repeated_columns_exhaust_the_rank(method, preprocessing):
    x, y = base_data()
    x = x[:, [0, 1, 0, 1]]
    result = assert_matches_refit(x, y, method, LOO, size(method), preprocessing=preprocessing)
    assert_allclose(result.press[:, 2:], np.tile(result.press[:, 1:2], size(method) - 2), rtol=1e-9, atol=1e-20)
    assert "rank_exhausted" in warnings_of(result)


def test_repeated_columns_give_mlr_its_minimum_norm_solution():
    x, y = base_data()
    result = assert_matches_refit(x[:, [0, 1, 0, 1]], y, "mlr", LOO)
    assert_same_reg(result.reg, np.tile(crossval(x[:, :2], y, "mlr", LOO).reg / 2, (1, 2, 1)))
    assert any("minimum" in message and "norm" in message for message in warnings_of(result).values())


@methods(*PLS)
@pytest.mark.parametrize("preprocessing", [0, 1, 2])
def test_last_model_stands_once_y_is_explained(method, preprocessing):
    x = np.tile(hadamard(8)[:, 1:5], (3, 1)).astype(float)  # each block of 8 rows is orthogonal
    result = assert_matches_refit(x, x[:, 0], method, ["con", 3], 4, preprocessing=preprocessing)
    assert_close(result.cvpred, np.tile(x[:, :1, None], 4), 1, "cvpred")
    assert "rank_exhausted" in warnings_of(result)


@methods(*REGRESSIONS)
def test_orthogonal_x_with_y_one_of_its_columns(method):
    x = hadamard(16)[:, 1:5] * [4.0, 3, 2, 1]
    result = crossval(x, x[:, 0], method, LOO, 4)
    assert np.isfinite(result.cvpred).all()
    if method != "cls":
        assert_close(result.cvpred[:, 0, -1], x[:, 0], 4, "cvpred")


@methods(*REGRESSIONS)
@pytest.mark.parametrize("preprocessing", [1, 2])
@pytest.mark.parametrize("constant", [0, 0.1, 1e9 + 0.1])
def test_constant_response_is_predicted_and_leaves_the_other_alone(method, preprocessing, constant):
    x, y = base_data()
    both = crossval(x, np.column_stack([np.full(12, constant), y]), method, LOO, 4, preprocessing=preprocessing)
    assert_allclose(both.cvpred[:, 0], constant, rtol=1e-14, atol=0)
    assert_close(both.cvpred[:, 1:], crossval(x, y, method, LOO, 4, preprocessing=preprocessing).cvpred, y.std(), "y")


@methods(*REGRESSIONS)
def test_constant_y_alone_is_predicted(method):
    x, _ = base_data()
    assert_allclose(crossval(x, np.full(12, 0.1), method, LOO, 4).cvpred, 0.1, rtol=1e-14)


@methods(*SIZED, "pca")
@pytest.mark.parametrize(("preprocessing", "limit"), [(0, 6), (1, 5), (2, 5)])
def test_too_many_components_are_refused_with_the_limit(method, preprocessing, limit):
    x, y = spectra(8, 20)
    with pytest.raises(InputError, match=str(limit)) as refusal:
        crossval(x, y, method, ["vet", 4], 7, preprocessing=preprocessing)
    assert (refusal.value.field, refusal.value.limit) == ("ncomp", limit)
    assert crossval(x, y, method, ["vet", 4], preprocessing=preprocessing).ncomp == limit


@methods(*METHODS)
def test_more_subsets_than_rows_are_refused_but_the_default_adapts(method):
    x, y = spectra(8, 5)
    with pytest.raises(InputError) as refusal:
        crossval(x, y, method, ["vet", 10], 2)
    assert refusal.value.limit == 8
    assert crossval(x, y, method, None, 2).cvi.tolist() == [list(range(1, 9))]


@methods(*REGRESSIONS)
@pytest.mark.parametrize("responses", [1, 3])
@pytest.mark.parametrize(("cvi", "subsets"), [(["vet", 4], 4), ([-1] * 11 + [-2], 1)])
def test_no_axis_collapses(method, responses, cvi, subsets):
    x, y = spectra(12, 5, responses)
    result = crossval(x, y, method, cvi, 1)
    assert result.press.shape == (responses * subsets, 1)
    assert result.cumpress.shape == result.rmsecv.shape == result.rmsec.shape == (responses, 1)
    assert result.cvpred.shape == (12, responses, 1)
    assert result.cvi.shape == (1, 12)
    if method in LINEAR:
        assert result.reg.shape == (responses, 5, subsets)


@methods(*PLS)
@pytest.mark.parametrize("gap", [1e-3, 1e-7])
def test_nearly_equal_singular_values_of_the_covariance(method, gap):
    rng = np.random.default_rng(1)
    x = rng.standard_normal((12, 4))
    left, right = np.linalg.qr(rng.standard_normal((4, 2)))[0], np.linalg.qr(rng.standard_normal((2, 2)))[0]
    y = np.linalg.pinv(x.T) @ (left * [1, 1 - gap]) @ right  # so X'Y has the singular values 1 and 1 - gap
    x, y = np.vstack([x, rng.standard_normal((3, 4))]), np.vstack([y, np.zeros((3, 2))])
    assert_matches_refit(x, y, method, [-1] * 12 + [-2] * 3, 4, preprocessing=0)


@methods(*LINEAR)
@pytest.mark.parametrize("preprocessing", [0, 1, 2])
@pytest.mark.parametrize("cvi", [LOO, ["vet", 4]], ids=str)
def test_huge_row_does_not_reach_its_own_subset(method, preprocessing, cvi):
    x, y = base_data()
    before = crossval(x, y, method, cvi, 4, preprocessing=preprocessing)
    x[2] *= 10_000
    after = assert_matches_refit(x, y, method, cvi, 4, preprocessing=preprocessing)
    assert_same_reg(after.reg[..., 2], before.reg[..., 2])


@methods("lwr", "pca")
@pytest.mark.parametrize("preprocessing", [0, 1, 2])
def test_huge_row_with_methods_that_have_no_reg(method, preprocessing):
    x, y = base_data()
    x[2] *= 10_000
    assert_matches_refit(x, y, method, LOO, size(method), preprocessing=preprocessing, rtol=1e-6)


@methods(*REGRESSIONS)
def test_class_with_one_member_is_named_with_its_subset(method):
    x, _ = base_data()
    try:
        messages = warnings_of(crossval(x[:9], list("AAAABBBBC"), method, LOO, 2)).values()
    except InputError as refusal:
        messages = [refusal.message]
    assert any("C" in message and "subset 9" in message for message in messages)


@methods("sim", "nip", "pcr", "correlationpcr", "mlr", "lwr")
def test_replicate_scans_flatter_unless_they_are_grouped(method):
    rng = np.random.default_rng(0)
    sample = np.repeat(np.arange(20), 3)
    x, y = rng.standard_normal((20, 100))[sample], rng.standard_normal(20)[sample]
    grouped = crossval(x, y, method, ["vet", 10], 17, groups=sample)
    naive = crossval(x, y, method, ["vet", 10], 19)
    assert 1 - grouped.rmsecv[0, -1] ** 2 / y.var() < 0.2
    assert naive.rmsecv[0, -1] < grouped.rmsecv[0, -1] / 2
    assert any("groups" in message for message in warnings_of(naive).values())
    assert not any("groups" in message for message in warnings_of(grouped).values())


@methods(*METHODS)
@pytest.mark.parametrize("step", ["snv", "msc", "emsc"])
@pytest.mark.parametrize("level", [0, 0.1])
def test_flat_spectrum_is_refused_by_name(method, step, level):
    x, y = spectra(12, 20)
    x[7] = level
    with pytest.raises(InputError, match=ROWS[7]) as refusal:
        crossval(x, y, method, LOO, 2, preprocessing={"x": [step]}, samples=ROWS)
    assert refusal.value.row == 7


@methods(*METHODS)
@pytest.mark.parametrize("step", ["log10", "absorbance"])
@pytest.mark.parametrize("value", [0, -1])
def test_logarithm_of_no_positive_number_is_refused_by_name(method, step, value):
    x, y = spectra(12, 4)
    x[7, 2] = value
    with pytest.raises(InputError, match=f"{ROWS[7]}.*1104|1104.*{ROWS[7]}") as refusal:
        crossval(x, y, method, LOO, 2, preprocessing={"x": [step]}, samples=ROWS, variables=[1100, 1102, 1104, 1106])
    assert (refusal.value.row, refusal.value.column) == (7, 2)


@methods(*METHODS)
def test_msc_after_a_derivative_learns_from_the_derivative(method):
    x, y = spectra(12, 40)
    assert_matches_refit(x, y, method, LOO, 3, preprocessing={"x": ["derivative", "msc"]})


@pytest.mark.parametrize("cvi", [LOO, ["vet", 5]], ids=str)
@pytest.mark.parametrize("pcacvi", [LOO, ["vet", 5]], ids=str)
def test_pca_finds_the_true_rank(cvi, pcacvi):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((30, 2)) @ rng.standard_normal((2, 10)) + 0.1 * rng.standard_normal((30, 10))
    assert crossval(x, None, "pca", cvi, 6, pcacvi=pcacvi).cumpress.argmin() + 1 == 2


@methods("sim", "pca")
@pytest.mark.parametrize(
    "cell", [None, float("nan"), float("inf"), True, "2", [2.0], 10**400], ids=lambda v: str(v)[:5]
)
def test_cell_that_is_no_finite_number_is_refused_with_its_place(method, cell):
    x, y = base_data()
    rows = x.tolist()
    rows[3][2] = cell
    with pytest.raises(InputError) as refusal:
        crossval(rows, y, method)
    assert (refusal.value.field, refusal.value.row, refusal.value.column) == ("x", 3, 2)


@pytest.mark.parametrize("length", [0, 3, 5])
def test_ragged_row_is_refused_with_its_place(length):
    x, y = base_data()
    rows = x.tolist()
    rows[3] = [1.0] * length
    with pytest.raises(InputError) as refusal:
        crossval(rows, y, "pls")
    assert (refusal.value.field, refusal.value.row) == ("x", 3)


@methods(*REGRESSIONS)
def test_constant_x_predicts_the_calibration_mean(method):
    _, y = base_data()
    result = crossval(np.full((12, 4), 0.1), y, method, LOO, 2)
    assert_close(result.cvpred[:, 0, -1], (y.sum() - y) / 11, spread(y)[0], "cvpred")
