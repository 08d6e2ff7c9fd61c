"""Outside numbers, and the manual's PLS_Toolbox calls, through a running service."""

import json
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

from foldwise.spec.result import LIST_OUTPUT
from tests.core.agreement import assert_close, spread
from tests.reference_data import EXAMPLES, ROOT, computed_cases, dataset, each, read_json, reference_path
from tests.refit import refit

CASES = computed_cases()
PAGE = (ROOT / "docs" / "pls-toolbox.md").read_text(encoding="utf-8")
CALLS = re.findall(r"^\| `(.+?)` \| `(\{.+\})` \|", PAGE, re.MULTILINE)


def submission(case):
    x, y, _, _ = dataset(case["dataset"])
    settings = {field: case[field] for field in ("method", "cvi", "ncomp")}
    return {"x": x.tolist(), "y": y.tolist(), **settings, "options": {"preprocessing": case["preprocessing"]}}


@each({name: case for name, case in CASES.items() if case["dataset"] in ("tecator", "longley")})
def test_r_results(api, case):
    result = api.run(submission(case))
    for field in ("cvpred", "rmsecv", "rmsec"):
        assert_close(np.array(result[field]), case[field], spread(dataset(case["dataset"]).y), field)


def test_pls_toolbox_figures(api):
    result = api.run(submission(read_json(reference_path("published", "people_plstoolbox.json"))))
    assert np.round(result["rmsecv"], 4).tolist() == [[1.1044, 0.8673, 0.8627, 0.8186]]


def test_example_submission_is_tecators_fat(api):
    result = api.run(read_json(EXAMPLES / "tecator.json"))
    x, y, _, _ = dataset("tecator")
    expected = refit(x, y[:, 1], "sim", np.arange(len(x)) % 10 + 1, 15)
    assert_allclose(result["press"], expected.press, rtol=1e-6)
    assert_allclose(result["reg"], expected.reg, rtol=0, atol=1e-6 * np.abs(expected.reg).max())


def test_model_from_one_job_can_be_given_to_the_next(api):
    body = submission(CASES["tecator_kernelpls_con4_msc"])
    first = api.run(body | {"cvi": ["vet", 3]})
    second = api.run({"x": body["x"], "y": body["y"], "cvi": body["cvi"], "model": first["model"]})
    assert second["model"] | {"detail": None} == first["model"] | {"detail": None}
    assert_allclose(second["model"]["detail"]["rmsecv"], CASES["tecator_kernelpls_con4_msc"]["rmsecv"], rtol=1e-6)


def test_every_request_on_the_page_is_found():
    assert len(CALLS) == PAGE.count('| `{"') > 20


@pytest.mark.parametrize(("call", "text"), CALLS, ids=[call for call, _ in CALLS])
def test_pls_toolbox_call(api, call, text):
    request = json.loads(text)
    method, options = request.get("method", "sim"), request.get("options", {})
    x, y, _, _ = dataset("tecator")
    x, y = x[:40, ::3], (y[:40, 1] > 15) + 1 if "discrim" in options else y[:40, 1]
    body = {"x": x.tolist(), **({} if method == "pca" else {"y": y.tolist()}), **request}

    result = api.run(body | {"options": options | {"structureoutput": "yes"}})
    expected = refit(x, y, method, result["cvi"], result["ncomp"], **options)
    assert_allclose(result["rmsecv"], expected.rmsecv, rtol=1e-6)
    if call.startswith("[press"):
        assert api.run(body) == [result[field] for field in LIST_OUTPUT]
