"""Data on which a shortcut would take rounding for signal, or signal for rounding. The plain refit is the judge."""

import numpy as np
import pytest

from foldwise.core import routes
from foldwise.core.engine import axes
from tests.core.agreement import REGRESSIONS, assert_close, assert_matches_refit, crossval, spread
from tests.core.samples import spectra


@pytest.mark.parametrize("cvi", [["loo"], ["vet", 2], ["vet", 8]])
@pytest.mark.parametrize("preprocessing", [{"x": ["center"], "y": []}, {"x": [], "y": ["center"]}], ids=["x", "y"])
@pytest.mark.parametrize("shape", [(16, 3), (10, 30)])
@pytest.mark.parametrize("method", REGRESSIONS)
def test_only_one_block_centred(method, shape, preprocessing, cvi):
    assert_matches_refit(*spectra(*shape, 2), method, cvi, 2, preprocessing=preprocessing)


@pytest.mark.parametrize("method", ["sim", "pcr", "mlr", "cls"])
def test_autoscaled_y_in_tiny_units_when_a_subset_is_fitted_alone(method):
    x, y = spectra(12, 5)
    x[:, 0] = np.arange(12) == 3
    assert_matches_refit(x, y * 1e-30, method, ["loo"], 2, preprocessing=2)


@pytest.mark.parametrize("method", ["sim", "nip"])
def test_large_means_left_in_both_blocks(method):
    x, y = spectra(40, 5, 2)
    assert_matches_refit(x + 1e6, y + 1e6, method, ["vet", 3], 4, preprocessing=0, check_reg=False)


@pytest.mark.parametrize("method", ["mlr", "cls"])
def test_wild_cell_in_a_test_row_of_wide_data(method):
    x, y = spectra(6, 150)
    x[2, 7] = 1e5
    assert_matches_refit(x, y, method, ["loo"], preprocessing=0, rtol=1e-6)


def test_a_wild_row_that_holds_nearly_all_the_variation_is_predicted_from_the_others():
    x, y = spectra(40, 150, seed=50149)
    x[3] *= 1000
    assert_matches_refit(x, y, "sim", ["loo"], 15, check_reg=False)


def test_cls_with_nearly_dependent_concentrations():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((10, 1))
    assert_matches_refit(x, x * [1, 2, 3] + 1e-6 * rng.standard_normal((10, 3)), "cls", ["loo"])


@pytest.mark.parametrize("algorithm", ["globalpcr", "pcr", "pls"])
def test_lwr_neighbourhoods_that_hold_only_copies(algorithm):
    x, y = spectra(25, 30)
    lwr = {"algorithm": algorithm, "minimumpts": 2, "ptsperterm": 0}
    assert_matches_refit(x[np.arange(25) // 3], y, "lwr", ["loo"], 1, lwr=lwr)


def test_pca_at_full_rank_leaves_no_residual():
    x, _ = spectra(2, 30)
    result = crossval(x[[0, 1, 0, 1, 1, 0]], None, "pca", ["loo"], 2, preprocessing=0)
    assert result.rmsec[0, 1] < 1e-13


@pytest.mark.parametrize("preprocessing", [0, 1, 2, {"x": ["msc"]}, {"x": ["snv", "pareto", "detrend"]}], ids=str)
def test_the_callers_arrays_are_neither_changed_nor_kept(preprocessing):
    x, y = spectra(14, 20)
    expected = crossval(x.copy(), y.copy(), "sim", ["loo"], 3, preprocessing=preprocessing).model
    result = crossval(x, y, "sim", ["loo"], 3, preprocessing=preprocessing)
    assert np.array_equal(x, spectra(14, 20)[0])
    x[:], y[:] = 1, 1
    assert result.model == expected


@pytest.mark.parametrize("shape", [(30, 60), (60, 30)])
def test_the_eigensolver_for_large_data(shape, monkeypatch):
    monkeypatch.setattr(axes, "LEAN_FROM", 1)
    assert_matches_refit(*spectra(*shape, 2), "pcr", ["loo"], 5)


def test_iteration_does_not_miss_a_repeated_eigenvalue(monkeypatch):
    """Orthogonal columns, the three largest of one length: PCR at size 3 must span them all."""
    monkeypatch.setattr(routes, "choose", lambda shape, careful: None if careful else "gram")
    rng = np.random.default_rng(0)
    x = np.vstack([np.linalg.qr(rng.standard_normal((200, 160))).Q, rng.standard_normal((10, 160)) / 14])
    x *= np.r_[9, 9, 9, np.linspace(5, 1, 157)]
    y = x[:, :3] @ [1, 2, 3]
    result = crossval(x, y, "pcr", [-1] * 200 + [-2] * 10, 4, preprocessing=0)
    assert result.rmsecv[0, 2:].max() < 1e-9 * y.std()


def test_nipals_on_x_that_is_nearly_all_offset():
    x, y = spectra(120, 150, 2)
    options = {"preprocessing": {"x": [], "y": ["autoscale"]}, "check_reg": False}
    assert_matches_refit(x + 1e4, y, "nip", ["vet", 2], 10, **options)


def test_late_components_beside_a_huge_first_one():
    x, y = spectra(120, 60)
    x[:, :2] += 1e7
    options = {"preprocessing": {"x": ["snv"], "y": [], "center": False}, "check_reg": False}
    assert_matches_refit(x, y + 2e5, "sim", ["vet", 2], 16, **options)


@pytest.mark.parametrize("seed", range(3))
def test_many_more_components_than_the_rank(seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(-5, 6, (220, 2)) @ rng.integers(-5, 6, (2, 200)) * 1.0
    assert_matches_refit(x, rng.standard_normal(220), "pcr", ["vet", 3], 20)


@pytest.mark.parametrize(("rows", "columns", "sizes"), [(30, 3000, range(9, 14)), (60, 400, range(13, 19))])
@pytest.mark.parametrize("method", ["sim", "nip"])
def test_copies_of_wide_rows_that_disagree_in_y(method, rows, columns, sizes):
    """PLS soon has fitted all that x can explain. The rest of y must not get in through the rounding of XX'."""
    rng = np.random.default_rng(0)
    x, y = np.tile(rng.standard_normal((rows // 2, columns)), (2, 1)), rng.standard_normal(rows)
    for ncomp in sizes:
        assert_matches_refit(x, y, method, ["vet", 10], ncomp, check_reg=False)


@pytest.mark.parametrize("method", ["sim", "pcr", "mlr"])
@pytest.mark.parametrize(("step", "offset"), [("snv", 0), ("snv", 30), ("msc", 30), ("emsc", 0)])
def test_the_direction_that_a_scatter_correction_removes_stays_empty(method, step, offset):
    x, y = spectra(40, 5, 2, seed=4214)
    ncomp = None if method == "mlr" else 5
    assert_matches_refit(x + offset, y, method, ["loo"], ncomp, preprocessing={"x": [step]}, check_reg=False)


@pytest.mark.parametrize(
    "steps", [["snv"], ["emsc"], ["log10", "emsc"], ["emsc", "snv"], ["snv", "detrend", "autoscale"]], ids=str
)
def test_mlr_does_not_fit_the_rounding_of_a_baseline_that_was_taken_off(steps):
    x, y = spectra(70, 16)
    last_digit = np.spacing(3000) * (x > x.mean())
    results = [crossval(x + 3000 + nudge, y, "mlr", preprocessing={"x": steps}) for nudge in (0, last_digit)]
    assert_close(results[0].cvpred, results[1].cvpred, spread(y), "cvpred")


@pytest.mark.parametrize("offset", [1e4, 1e6])
@pytest.mark.parametrize("method", ["sim", "nip", "pcr"])
def test_centred_y_beside_a_huge_offset_in_x(method, offset):
    x, y = spectra(40, 30, 3)
    assert_matches_refit(
        x + offset, y, method, ["vet", 4], 8, preprocessing={"x": [], "y": ["center"]}, check_reg=False
    )


@pytest.mark.parametrize("preprocessing", [0, 1])
def test_components_as_faint_as_the_rounding_of_the_first_covariance(preprocessing):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((40, 40)) * 0.3 ** np.arange(40) @ rng.standard_normal((40, 150))
    y = x[:, 0] + 3e-6 * rng.standard_normal(40)
    assert_matches_refit(x, y, "sim", ["vet", 3], 18, preprocessing=preprocessing, check_reg=False)
