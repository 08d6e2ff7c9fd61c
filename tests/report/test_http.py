"""The plot, the report and the tables from a real server."""

import numpy as np
import pytest

from foldwise.core.result import Result
from foldwise.report.plot import plot_svg
from foldwise.tables.flat import table_csv
from tests.report.cases import X, Y
from tests.report.test_flat import TABLES
from tests.report.test_page import Page
from tests.service.jobs import refusal


def finished(api, **body):
    job = api.job(api.submit(body), wait=60)
    assert job["status"] == "succeeded"
    return job


@pytest.fixture(scope="module")
def job(api):
    """With `structureoutput` off, which must not matter to them."""
    options = {"jackknife": True, "structureoutput": "no"}
    return finished(api, x=X.tolist(), y=Y[:, 0].tolist(), ncomp=3, options=options, metadata={"batch": "<b>17</b>"})


def test_the_plot_is_that_of_the_result(api, job):
    fields = api.result(job, fields="method,rmsecv,rmsec,selection")
    response = api.get(job["links"]["plot"])
    assert response.headers["content-type"] == "image/svg+xml"
    assert response.text == plot_svg(Result.from_document(fields))


def test_the_report_names_its_job(api, job):
    response = api.get(job["links"]["report"])
    page = Page(response.text)
    assert response.headers["content-type"] == "text/html; charset=utf-8"
    assert page.after("Job") + page.after("Metadata") == [job["id"], '{"batch": "<b>17</b>"}']


@pytest.mark.parametrize("link", ["plot", "report", "errors_csv"])
def test_a_browser_may_run_and_load_nothing(api, job, link):
    policy = api.get(job["links"][link]).headers["content-security-policy"]
    assert policy.startswith("default-src 'none';")
    assert "script-src" not in policy


def test_tables_that_span_several_chunks_of_the_file_are_those_of_the_result(api):
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((4000, 10)), rng.standard_normal((4000, 2))
    job = finished(api, x=x.tolist(), y=y.tolist(), cvi=[1, 2, 3, -1] * 1000)
    result = Result.from_document(api.result(job))
    for name in TABLES:
        response = api.get(job["links"][f"{name}_csv"])
        assert response.headers["content-type"] == "text/csv; charset=utf-8"
        assert response.headers["content-disposition"] == f'attachment; filename="{job["id"]}-{name}.csv"'
        assert response.text == "".join(table_csv(result, name))


def test_a_table_that_the_job_lacks_is_a_clear_refusal(api):
    job = finished(api, x=X.tolist(), method="pca", ncomp=2)
    refusal(api.get(job["links"]["predictions_csv"]), 422, "table_not_applicable")
    unknown = api.get(job["links"]["self"] + "/tables/scores.csv")
    assert unknown.status_code == 422
    assert all(name in unknown.json()["detail"] for name in TABLES)
