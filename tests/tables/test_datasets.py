"""/v1/datasets, and submissions that refer to one."""

import numpy as np
import pytest

import foldwise
from foldwise_service.body import IN_MEMORY_BYTES
from tests.reference_data import EXAMPLES, dataset
from tests.servers import Api, serving
from tests.tables.reading import xlsx

TECATOR = dataset("tecator")
CSV = (EXAMPLES / "tecator.csv").read_bytes()


def upload(api, content, filename="data.csv", **params):
    headers = {"Content-Type": "application/octet-stream"}
    return api.post("/v1/datasets", params={"filename": filename, **params}, content=content, headers=headers)


def test_upload_once_run_many_and_delete_without_harm(api):
    reply = upload(api, CSV, "tecator.csv")
    uploaded, path = reply.json(), reply.headers["Location"]
    (table,) = uploaded["tables"]
    assert reply.status_code == 201
    assert (table["rows"], table["x"], table["samples"]) == (
        215,
        {"count": 100, "first": "850", "last": "1048"},
        "sample",
    )
    assert api.get(path).json() == uploaded
    assert uploaded in api.get("/v1/datasets").json()["datasets"]

    x = {"dataset": uploaded["id"], "columns": [[850, 948]]}
    bodies = [{"x": x, "y": {**x, "columns": [name]}, "ncomp": 5} for name in TECATOR.responses]
    jobs = [api.submit(body) for body in bodies]
    assert api.delete(path).status_code == 204
    for column, job in enumerate(jobs):
        result = api.result(job)
        expected = foldwise.crossval(TECATOR.x[:, :50], TECATOR.y[:, column], ncomp=5).rmsecv
        np.testing.assert_allclose(result["rmsecv"], expected)
        assert result["responses"] == result["reading"]["y"]["names"] == [TECATOR.responses[column]]
    assert api.get(path).status_code == api.post("/v1/jobs", json=bodies[0]).status_code == 404


def test_sheets_groups_and_the_readers_warnings(api):
    spectra = [[f"{row // 2:03}", *values] for row, values in enumerate(TECATOR.x[:12, :3].tolist())]
    lab = [[f"{sample:03}", sample + 0.5] for sample in reversed(range(7))]
    content = xlsx(Spectra=[["id", 850, 852, 854], *spectra], Lab=[["id", "fat"], *lab])
    source = {"dataset": upload(api, content, "book.xlsx").json()["id"]}
    job = api.submit(
        {"x": {**source, "table": "Spectra"}, "y": {**source, "table": "Lab"}, "groups": "id", "cvi": "loo"}
    )
    result = api.result(job)
    assert result["y"][:3] == [[0.5], [0.5], [1.5]]
    assert (result["samples"][:3], result["cvi"][0][:3]) == (["000", "000", "001"], [1, 1, 2])
    assert job["warnings"][0]["code"] == result["warnings"][0]["code"] == "samples_left_out"


def test_an_ambiguous_file_is_refused_until_the_parameter_settles_it(api, server):
    content, before = b"a;b\n1.250;3\n950;4\n", {name for name in server.files() if name.endswith(".tables")}
    refused = upload(api, content)
    assert (refused.status_code, refused.json()["field"]) == (422, "decimal")
    assert {name for name in server.files() if name.endswith(".tables")} == before
    assert upload(api, content, decimal=",").json()["tables"][0]["read_as"]["decimal"] == ","
    assert upload(api, content, encoding="base64").json()["field"] == "encoding"


@pytest.mark.parametrize(
    ("y", "code", "field"),
    [
        ({"columns": ["sugar"]}, "unknown_column", "y"),
        ({"colums": ["fat"]}, "unknown_field", "y.colums"),
        ({"table": "Lab"}, "unknown_table", "y.table"),
        ({}, "ambiguous_column", "y"),
    ],
)
def test_a_bad_reference_is_a_422(api, y, code, field):
    source = {"dataset": upload(api, CSV).json()["id"]}
    problem = api.post("/v1/jobs", json={"x": source, "y": source | y}).json()
    assert (problem["status"], problem["code"], problem["field"]) == (422, code, field)


def test_a_dataset_is_its_keys_alone():
    keys = ["first-key-0123456789", "second-key-0123456789"]
    with serving(api_keys=",".join(keys), workers=1) as server, Api(server.url, keys[1]) as other:
        owner = foldwise.Client(server.url, keys[0])
        uploaded = owner.upload(EXAMPLES / "tecator.csv")
        path, body = f"/v1/datasets/{uploaded.id}", {"x": {"dataset": uploaded.id}, "method": "pca"}
        answers = [other.get(path), other.delete(path), other.post("/v1/jobs", json=body)]
        assert [answer.status_code for answer in answers] == [404] * 3
        assert (other.get("/v1/datasets").json()["datasets"], list(owner.datasets())) == ([], [uploaded])


def test_an_upload_that_is_too_large_for_memory_keeps_every_row(api):
    header, *rows = CSV.splitlines()
    content = b"\n".join([header, *rows * 60])
    assert len(content) > IN_MEMORY_BYTES
    x = {"dataset": upload(api, content).json()["id"]}
    result = api.run({"x": x, "y": {**x, "columns": "fat"}, "ncomp": 2})
    expected = foldwise.crossval(np.tile(TECATOR.x, (60, 1)), np.tile(TECATOR.y[:, 1], 60), ncomp=2)
    assert result["provenance"]["data_sha256"] == expected.provenance.data_sha256
