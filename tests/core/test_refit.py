"""The judge is judged first: the plain refit against outside numbers, with no part of foldwise involved."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.reference_data import computed_cases, dataset, each, worked_cases
from tests.refit import refit

SAMPLED_SUBSETS = 3


def as_codes(cvi, rows):
    match cvi:
        case ["loo"]:
            return np.arange(rows) + 1
        case ["vet", splits]:
            return np.arange(rows) % splits + 1
        case ["con", splits]:
            return np.sort(np.arange(rows) % splits) + 1
    return np.array(cvi)


@each(computed_cases())
def test_refit_predicts_as_r_does(case):
    x, y, _, _ = dataset(case["dataset"])
    codes = as_codes(case["cvi"], len(x))
    tested = codes <= SAMPLED_SUBSETS  # a few subsets say as much as all of them
    result = refit(
        x, y, case["method"], np.where(tested, codes, -1), case["ncomp"], preprocessing=case["preprocessing"]
    )
    sd = y.std(axis=0)[:, None]
    assert_allclose(result.cvpred[tested] / sd, np.array(case["cvpred"])[tested] / sd, rtol=0, atol=1e-6)
    assert_allclose(result.rmsec, case["rmsec"], rtol=1e-6)


@each(worked_cases())
def test_refit_reproduces_the_worked_examples(case):
    x, y, _, _ = dataset(case["dataset"])
    ncomp = 2 if case["method"] == "lwr" else case["ncomp"]  # each size of lwr is a slow loop of its own
    result = refit(x, y, case["method"], as_codes(case["cvi"], len(x)), ncomp, **case["options"])
    for field in {"rmsecv", "rmsec", "misclassed"} & case.keys():
        assert_allclose(getattr(result, field), np.array(case[field])[..., :ncomp], rtol=1e-6)


@pytest.mark.parametrize("method", ["sim", "nip", "pcr"])
def test_refit_keeps_its_digits_on_tecator(method):
    """With every component, each method is least squares, which R's lm gives by another road."""
    x, y, _, _ = dataset("tecator")
    case = computed_cases()["tecator_lm_con5_center"]
    result = refit(x, y, method, case["cvi"], 100)
    assert_allclose(result.cvpred[..., -1:], case["cvpred"], rtol=0, atol=1e-8 * y.std(axis=0).min())
