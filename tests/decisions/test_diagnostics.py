"""Distances, their limits, flags and VIP."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from foldwise import crossval, predict
from tests.decisions.samples import factors


def nipals(x, y, size):
    """Textbook PLS1: weights, scores, y loadings, and what is left of x."""
    x, y, found = x - x.mean(axis=0), y - y.mean(), []
    for _ in range(size):
        w = x.T @ y / np.linalg.norm(x.T @ y)
        t = x @ w
        found.append((w, t, t @ y / (t @ t)))
        x = x - np.outer(t, t @ x / (t @ t))
    return *(np.array(part) for part in zip(*found, strict=True)), x


@pytest.mark.parametrize("method", ["sim", "nip"])
def test_pls_agrees_with_the_textbook_on_the_calibration_rows(method):
    x, y = factors(rows=48, rank=5)
    cvi = np.array([1, 2, 0, 3, -2, -1, 4, 5] * 6)
    found, own = crossval(x, y, method, cvi).diagnostics, (cvi != 0) & (cvi != -2)
    n, a = own.sum(), found.ncomp
    w, t, c, left = nipals(x[own], y[own, 0], a)
    leverage, fitted = 1 / n + np.diag(t.T @ np.linalg.pinv(t.T)), c @ t + y[own].mean()
    errors, explained = fitted - y[own, 0], c**2 * (t**2).sum(axis=1)
    assert a > 1
    assert_allclose(found.t2[own], (t.T**2 / t.var(axis=1, ddof=1)).sum(axis=1))
    assert_allclose(found.q[own], (left**2).sum(axis=1))
    assert_allclose(found.leverage[own], leverage)
    assert_allclose(found.fitted[own, 0], fitted)
    assert_allclose(found.studentised[own, 0], errors / np.sqrt(errors @ errors / (n - a - 1) * (1 - leverage)))
    assert_allclose(found.vip, np.sqrt(12 * explained @ w**2 / explained.sum()))
    assert_allclose(found.limits.t2, (n - 1) ** 2 / n * stats.beta.ppf([0.95, 0.99], a / 2, (n - a - 1) / 2))
    assert_array_equal(np.isnan(found.t2), ~own)


@pytest.mark.parametrize("method", ["pls", "pcr", "mlr", "cls", "lwr", "pca"])
def test_planted_outliers_are_flagged_by_name(method):
    x, y = factors(rows=60, width=20, responses=3)
    x[[7, 8], [3, 9]] += 4
    x[11], y[11] = x.mean(axis=0) + 12 * (x[11] - x.mean(axis=0)), y.mean(axis=0) + 12 * (y[11] - y.mean(axis=0))
    y[23, 0] += 6 * y.std()
    names = [f"S{row}" for row in range(60)]
    found = crossval(x, None if method == "pca" else y, method, ncomp=3, samples=names).diagnostics
    flagged = {each.sample: each.reasons for each in found.flagged}
    assert all(each.sample == names[each.row] for each in found.flagged)
    assert "t2" in flagged["S11"]
    assert all(("t2" if method == "mlr" else "q") in flagged[name] for name in ("S7", "S8"))
    assert method == "pca" or "studentised" in flagged["S23"]


@pytest.mark.parametrize(
    ("method", "rows", "width", "preprocessing"),
    [("pls", 100, 20, 1), ("pls", 50, 400, 2), ("pcr", 40, 400, 1), ("pca", 60, 60, 2)],
)
def test_the_limits_hold_their_level_on_normal_rows(method, rows, width, preprocessing):
    shares = []
    for seed in range(60):
        x, y = factors(rows + 100, width, 3, seed=seed)
        result = crossval(x[:rows], None if method == "pca" else y[:rows], method, ncomp=3, preprocessing=preprocessing)
        both = result.diagnostics, predict(result, x[rows:], 3)
        shares.append([np.mean(each[name] > each.limits[name][0]) for each in both for name in ("t2", "q")])
    assert_allclose(np.mean(shares, axis=0), 0.05, atol=0.025)


def test_wide_mlr_fits_its_own_rows_exactly_and_still_accepts_new_ones():
    x, y = factors(rows=230, width=100)
    result = crossval(x[:30], y[:30], "mlr")
    assert result.diagnostics.flagged == []
    assert np.isnan(result.diagnostics.studentised).all()
    assert predict(result, x[30:]).outside.mean() < 0.05


def test_rounding_error_is_no_reason_for_a_flag():
    x, _ = factors(width=4)
    result = crossval(x, x @ [1, 2, 3, 4], "mlr")
    assert {reason for each in result.diagnostics.flagged for reason in each.reasons} <= {"t2"}
    assert not predict(result, x).outside[result.diagnostics.t2 < 10].any()


def test_a_row_of_weight_zero_does_not_move_the_limits():
    x, y = factors()
    x[0] *= 50
    weighed, without = crossval(x, y, ncomp=1, weights=[0] + [1] * 39), crossval(x[1:], y[1:], ncomp=1)
    assert_allclose(weighed.diagnostics.t2[1:], without.diagnostics.t2)
    assert_allclose(weighed.model.fits[0].limits.q, without.model.fits[0].limits.q)
    assert weighed.diagnostics.flagged[0].row == 0
