"""Figures of merit, the choice of size, and the jackknife."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from foldwise import crossval
from foldwise.core.decisions.selection import _van_der_voet
from tests.decisions.samples import codes, factors
from tests.reference_data import dataset, read_json, reference_path
from tests.refit import refit
from tests.refit.loop import subsets


def test_gasoline_agrees_with_r():
    r, gasoline = read_json(reference_path("results", "gasoline_decisions.json")), dataset("gasoline")
    result = crossval(gasoline.x, gasoline.y, r["method"], r["cvi"], r["ncomp"], jackknife=True)
    assert_allclose(result.statistics.q2[0], r["q2"], rtol=1e-9)
    assert_allclose(result.statistics.baseline, r["baseline"], rtol=1e-12)
    assert result.selection.one_sigma[0] == result.selection.suggested == r["one_sigma"]
    assert result.selection.randomization[0] in r["randomization_seen_in_20_runs"]
    for name, values in r["jackknife_at_4"].items():
        assert_allclose(result.jackknife[name][3], values, rtol=1e-6)


@pytest.mark.parametrize("cvi", [["rnd", 4, 3], [1, 2, 3, -1, -2, 0, 1, 2] * 5, [-1, -2] * 20])
def test_statistics_pool_every_test_prediction(cvi):
    x, y = factors(responses=2)
    result = crossval(x, y, "pls", cvi, 3)
    used, truth, predicted, means = result.cvi[0] != 0, [], [], []
    for calibration, test in subsets(result.cvi[:, used]):
        predicted.append(refit(x[used], y[used], "sim", np.where(test, -2, -1), 3).cvpred[test])
        truth.append(y[used][test])
        means.append(np.tile(y[used][calibration].mean(axis=0), (test.sum(), 1)))
    truth, predicted = np.concatenate(truth), np.concatenate(predicted)
    assert_allclose(result.statistics.baseline, np.sqrt(((np.concatenate(means) - truth) ** 2).mean(axis=0)))
    for column, size in np.ndindex(2, 3):
        known, found = truth[:, column], predicted[:, column, size]
        errors = found - known
        expected = {
            "q2": 1 - np.mean(errors**2) / known.var(),
            "r2cv": np.corrcoef(known, found)[0, 1] ** 2,
            "bias": errors.mean(),
            "sep": errors.std(ddof=1),
            "rpd": known.std(ddof=1) / errors.std(ddof=1),
            "slope": np.polyfit(found, known, 1)[0],
            "msecv": np.mean(errors**2),
        }
        assert {name: result.statistics[name][column, size] for name in expected} == pytest.approx(expected)


def test_the_baseline_takes_the_weighted_mean():
    (x, y), weights = factors(rows=6), [3, 1, 2, 1, 1, 1]
    baseline = crossval(x, y, cvi=[-1, -1, -1, -2, -2, -2], weights=weights).statistics.baseline
    assert_allclose(baseline, np.sqrt(np.mean((y[3:, 0] - np.average(y[:3, 0], weights=weights[:3])) ** 2)))


def test_a_constant_y_has_no_figures_that_divide_by_its_spread():
    x, y = factors()
    result = crossval(x, np.column_stack([np.full(40, 0.1), y]), ncomp=5)
    assert all(np.isnan(result.statistics[name][0]).all() for name in ("q2", "r2cv", "rpd", "slope"))
    assert result.selection.minimum[0] == 0
    assert result.selection.suggested == crossval(x, y, ncomp=5).selection.suggested


@pytest.mark.parametrize("seed", range(8))
def test_repeating_a_partition_adds_no_evidence(seed):
    x, y = factors(seed=seed, rank=6)
    once = crossval(x, y, cvi=["vet", 5], ncomp=10)
    assert_array_equal(
        *(list(r.selection.values())[:3] for r in (once, crossval(x, y, cvi=[once.cvi[0]] * 9, ncomp=10)))
    )


@pytest.mark.parametrize("rows", [30, 1500])
def test_the_randomization_test_has_its_level(rows):
    """Size 0 is worse than size 1 by a chosen number of standard deviations; 1% lies at 2.33."""
    noise = np.random.default_rng(0).normal(size=rows)
    noise = (noise - noise.mean()) / noise.std()
    for z, size in {0.5: 0, 1.8: 0, 3.0: 1, 5.0: 1}.items():
        excess = noise + z / np.sqrt(rows - z**2)
        assert _van_der_voet(np.column_stack([10 + excess, np.full(rows, 10.0)]), seed=0) == size


@pytest.mark.parametrize(("x_factor", "y_factor", "y_offset"), [(1e-12, 1e-18, 0), (1e12, 1e30, 0), (1, 1, 1e6)])
def test_decisions_do_not_depend_on_units(x_factor, y_factor, y_offset):
    x, y = factors(rank=6)
    plain, other = crossval(x, y), crossval(x * x_factor, y * y_factor + y_offset)
    assert str(other.selection) == str(plain.selection)
    assert other.diagnostics.flagged == plain.diagnostics.flagged
    assert_allclose(other.statistics.r2cv, plain.statistics.r2cv, rtol=1e-6)
    assert_allclose(other.diagnostics.studentised, plain.diagnostics.studentised, atol=1e-6)


def test_sizes_past_the_rank_are_never_chosen():
    x, y = factors(width=2)
    result = crossval(np.hstack([x, x]), x @ [1, 2] + 0.01 * y[:, 0], ncomp=4)
    assert result.selection.minimum[0] == result.selection.suggested == 2
    assert "minimum_at_ncomp" not in codes(result)


def test_a_minimum_at_either_end_is_a_warning():
    x, y = factors(rank=6)
    assert codes(crossval(x, y, ncomp=2)) == ["minimum_at_ncomp"]
    assert codes(crossval(x, y, "mlr")) == []
    noise = crossval(x, np.random.default_rng(1).normal(size=40))
    assert (codes(noise), noise.selection.minimum[0], noise.selection.suggested) == (["minimum_at_zero"], 0, 1)


def test_the_summary_marks_the_rank_that_pca_finds():
    result = crossval(factors(rank=2)[0], method="pca", ncomp=6)
    assert (result.selection.suggested, result.selection.one_sigma, result.statistics) == (2, None, None)
    assert [line.split()[0] for line in result.summary.splitlines() if "suggested" in line] == ["2"]


@pytest.mark.parametrize("method", ["sim", "pcr", "mlr"])
def test_the_jackknife_averages_its_variance_over_iterations(method):
    x, y = factors(responses=2)
    result = crossval(x, y, method, ["rnd", 5, 2], 3, jackknife=True)
    reg = refit(x, y, method, result.cvi, 3).reg.reshape(-1, 12, 2, 5)
    se = np.sqrt((4 / 5 * ((reg - reg.mean(axis=3, keepdims=True)) ** 2).sum(axis=3)).mean(axis=2))
    assert_allclose(result.jackknife.se, se)
    assert_allclose(result.jackknife.t[-2:], result.model.coefficients / se[-2:])
    assert_array_equal(result.jackknife.df, [4, 4])


def test_the_jackknife_needs_two_subsets_and_a_coefficient_that_varies():
    x, y = factors()
    assert crossval(x, y, cvi=[-1, -2] * 20, jackknife=True).jackknife is None
    tests = crossval(x, y, jackknife=True, preprocessing={"x": [{"name": "select", "ranges": [[1, 11]]}]}).jackknife
    assert_array_equal(np.isnan(tests.p).all(axis=0), np.arange(12) == 0)


def test_classes_are_chosen_and_counted_by_their_errors():
    x, y = factors(rows=60)
    labels = np.array(["low", "mid", "high"])[np.digitize(y[:, 0], np.quantile(y, [0.3, 0.7]))]
    result = crossval(x, labels, cvi=[1, 2, 3, 4, -1] * 12, ncomp=6, threshold=0.5)
    size, tested = result.selection.suggested, result.cvi[0] > 0
    assert size == 1 + result.classerrcv.mean(axis=0).round(12).argmin()
    found = np.array(result.classes)[result.cvpred[:, :, size - 1].argmax(axis=1)]
    assert result.cvclass == np.where(tested, found, None).tolist()
    counts = [[np.sum(tested & (labels == a) & (found == b)) for b in result.classes] for a in result.classes]
    assert_array_equal(result.confusion, counts)
    assert result.statistics.accuracy[size - 1] == pytest.approx((found == labels)[tested].mean())


def test_one_column_of_booleans_is_two_classes():
    x, y = factors()
    result = crossval(x, y > 5, cvi=["rnd", 4, 3])
    rates = result.confusion / result.confusion.sum(axis=1, keepdims=True)
    assert_allclose([rates[0, 1], rates[1, 0]], result.misclassed[0, :, result.selection.suggested - 1])
    assert (result.confusion.sum(), set(result.cvclass)) == (120, {0, 1})


def test_classes_that_overlap_give_no_single_class():
    x, y = factors(responses=2)
    result = crossval(x, y > 5, threshold=0.5)
    assert result.cvclass is result.confusion is None
    assert_allclose(result.statistics.accuracy, ((result.cvpred > 0.5) == (y > 5)[:, :, None]).all(axis=1).mean(axis=0))


@pytest.mark.parametrize("method", ["pls", "pcr", "mlr", "cls", "lwr"])
def test_per_response_equals_separate_jobs(method):
    x, y = factors(responses=3, rank=5)
    y[np.random.default_rng(0).random(y.shape) < 0.3] = np.nan
    y[::5, 2] = np.nan  # All of one subset.
    options = {"ncomp": 6, "permutations": 3, "jackknife": method != "lwr"}
    joint = crossval(x, y, method, ["vet", 5], per_response=True, **options)
    assert joint.diagnostics is None
    for j in range(3):
        alone = crossval(x, y[:, j], method, np.where(np.isnan(y[:, j]), 0, joint.cvi[0]), **options)
        assert_allclose(joint.cvpred[:, j], alone.cvpred[:, 0])
        assert_allclose(joint.rmsec[j], alone.rmsec[0])
        assert joint.selection.per_response[j] == alone.selection.suggested
        for field, names in {
            "statistics": ["q2", "sep", "baseline"],
            "selection": ["minimum", "one_sigma", "randomization"],
            "permutation": ["p", "rmsecv"],
            "jackknife": ["se", "p", "df"] if options["jackknife"] else [],
        }.items():
            for name in names:
                assert_allclose(getattr(joint, field)[name][j::3], getattr(alone, field)[name])
        for name in ("t2", "q", "studentised"):
            assert_allclose(joint.diagnostics_per_response[j][name], alone.diagnostics[name])
