"""Agreement with numbers from other programs. Each case names its origin in `source`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import foldwise
from tests.core.agreement import assert_close, assert_same_reg, spread
from tests.reference_data import DATA, computed_cases, dataset, each, published_cases, read_json, worked_cases


def run(case, **options):
    x, y, _, _ = dataset(case["dataset"])
    options = case.get("options", {"preprocessing": case.get("preprocessing")}) | options
    y = None if case["method"] == "pca" else y
    return foldwise.crossval(x, y, case["method"], case["cvi"], case["ncomp"], **options)


@each(computed_cases())
def test_r_and_scikit_learn(case):
    result = run(case, jackknife="jackknife" in case)
    sd = spread(dataset(case["dataset"]).y)
    for field in ("cvpred", "rmsecv", "rmsec"):
        assert_close(getattr(result, field), case[field], sd, field)
    assert_allclose(result.cumpress, case["cumpress"], rtol=1e-6, strict=True)
    if "jackknife" in case:
        # R's layout is subsets × components × y × variables.
        assert_same_reg(result.reg, np.concatenate(np.transpose(case["jackknife"], (1, 2, 3, 0))))


@each(published_cases())
def test_printed_tables(case):
    result = run(case)
    digits, kind = case["printed"].split()[:2]
    layout = f".{digits}{'f' if kind == 'decimals' else 'g'}"
    for field in {"rmsecv", "rmsec"} & case.keys():
        printed = np.array(case[field], float)
        shown = ~np.isnan(printed)
        assert [float(format(value, layout)) for value in getattr(result, field)[shown]] == printed[shown].tolist()


@each(worked_cases())
def test_worked_examples(case):
    result = run(case)
    for field in {"rmsecv", "rmsec", "misclassed"} & case.keys():
        assert_allclose(getattr(result, field), case[field], rtol=1e-6, err_msg=field, strict=True)


@pytest.mark.parametrize("preprocessing", [1, 2])
def test_longley_coefficients_match_nist_to_ten_digits(preprocessing):
    x, y, _, _ = dataset("longley")
    raw = foldwise.crossval(x, y, "mlr", ["loo"], preprocessing=preprocessing).model.raw
    certified = read_json(DATA / "longley" / "certified.json")["coefficients"]
    assert_allclose([*raw.intercept, *raw.coefficients[0]], certified, rtol=1e-10)
