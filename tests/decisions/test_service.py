"""Kept models: by HTTP, client and command line."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import foldwise
from tests.cli.test_commands import FAT, TECATOR, command, document
from tests.decisions.samples import factors
from tests.reference_data import EXAMPLES
from tests.servers import Api, serving
from tests.service.jobs import refusal, small_job

JOB = small_job(variables=[850, 852, 854, 856, 858, 860], metadata={"batch": "B-17"})


def keep(api, body=JOB, **fields):
    job = api.job(api.submit(body), wait=60)
    return api.post("/v1/models", json={"job": job["id"], **fields})


@pytest.fixture(scope="module")
def path(api):
    return keep(api).headers["Location"]


def test_a_model_outlives_its_job_until_it_is_deleted(api):
    response, local = keep(api), foldwise.crossval(JOB["x"], JOB["y"], ncomp=3)
    kept, path = response.json(), response.headers["Location"]
    assert (response.status_code, kept["ncomp"], kept["metadata"]) == (201, local.selection.suggested, JOB["metadata"])
    api.delete(f"/v1/jobs/{kept['job']}").raise_for_status()
    assert api.get(path).json() == kept
    assert api.get("/v1/models").json()["models"][0] | {"model": kept["model"]} == kept
    found = api.post(f"{path}/predict", json={"x": JOB["x"]}).json()
    assert_allclose(found["y"], foldwise.predict(local, JOB["x"]).y)
    assert api.delete(path).status_code == 204
    refusal(api.post(f"{path}/predict", json={"x": JOB["x"]}), 404)


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ({"x": [[1, 2, 3]]}, "variables_mismatch"),
        ({"x": JOB["x"], "variables": JOB["variables"][::-1]}, "variables_mismatch"),
        ({"x": JOB["x"], "samples": ["one"]}, "length_mismatch"),
        ({"x": [[1, 2, 3, 4, 5, None]]}, "missing_value"),
        ({"x": JOB["x"], "y": JOB["y"]}, "unknown_field"),
        ({"x": []}, "invalid_shape"),
        ({}, "missing_field"),
    ],
)
def test_bad_rows_are_refused(api, path, body, code):
    refusal(api.post(f"{path}/predict", json=body), 422, code)


def test_only_a_size_that_was_validated_can_be_kept(api):
    assert refusal(keep(api, ncomp=4), 422, "ncomp_too_large")["limit"] == 3
    refusal(api.post("/v1/models", json={"job": "none"}), 404)


def test_a_model_belongs_to_its_key():
    with serving(api_keys="ours,theirs", workers=1) as server, Api(server.url, "ours") as ours:
        path = keep(ours).headers["Location"]
        ours.post(f"{path}/predict", json={"x": JOB["x"][0]}).raise_for_status()
        with Api(server.url, "theirs") as theirs:
            for method, route in (("GET", path), ("DELETE", path), ("POST", f"{path}/predict")):
                refusal(theirs.request(method, route, json={"x": JOB["x"]}), 404)


@pytest.mark.parametrize("options", [{"method": "lwr"}, {"method": "pca"}, {"per_response": True}, {"discrim": True}])
def test_the_client_predicts_as_the_library_does(server, options):
    x, y = factors(responses=2)
    y = None if "pca" in options.values() else y > 5 if "discrim" in options else y
    with foldwise.Client(server.url) as client:
        kept = client.keep_model(client.submit(x, y, ncomp=4, **options), 2)
        remote, local = client.predict(kept, x), foldwise.predict(foldwise.crossval(x, y, ncomp=4, **options), x, 2)
        assert next(client.models()).id == client.model(kept.id).id
    for found in (remote, foldwise.predict(kept, x)):
        for name, value in local.items():
            if isinstance(value, np.ndarray):
                assert_allclose(found[name], value)
            else:
                assert (found[name] is None) == (value is None)


def test_the_command_line_predicts_a_file_here_and_on_a_server(server, tmp_path):
    url, meat, saved = ("--url", server.url), EXAMPLES / "tecator.csv", tmp_path / "saved.json"
    model_id = command(
        "models", "keep", command(*FAT, *url, "--no-wait").stdout.strip(), "--ncomp", 3, *url
    ).stdout.strip()
    expected = foldwise.predict(foldwise.crossval(TECATOR.x, TECATOR.y[:, 1], ncomp=4), TECATOR.x, 3)
    assert_allclose(document("predict", model_id, meat, *url)["y"], expected.y)
    for source in (FAT, ("models", "show", model_id, *url)):
        saved.write_text(json.dumps(document(*source)))
        assert_allclose(document("predict", saved, meat, "--ncomp", 3)["y"], expected.y)
    table = command("predict", saved, meat)
    assert table.stdout == command("predict", model_id, meat, *url).stdout
    assert table.stdout.split()[:5] == ["sample", "fat", "T2", "Q", "outside"]
    assert f"{expected.outside.sum()} of 215 rows" in table.stderr

    header, first, *_ = meat.read_text().splitlines()
    (tmp_path / "one.csv").write_text(f"{header}\n{first}\n")
    assert_allclose(document("predict", saved, tmp_path / "one.csv")["y"], expected.y[:1])
    (tmp_path / "shifted.csv").write_text(f"{header.replace(',850,', ',849,')}\n{first}\n")
    assert "849" in command("predict", model_id, tmp_path / "shifted.csv", *url, exit_code=2).stderr
    assert model_id in command("models", *url).stdout
    command("models", "delete", model_id, *url)
    command("models", "show", model_id, *url, exit_code=1)


def test_named_predictors_are_found_wherever_a_file_has_them(tmp_path):
    x, y = factors(width=3)
    table = pd.DataFrame(np.hstack([x, y]), columns=["pH", "Brix", "Colour", "Yield"])
    table.to_csv(tmp_path / "old.csv", index=False)
    table.iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False)
    result = document("run", tmp_path / "old.csv", "--y", "Yield")
    (tmp_path / "result.json").write_text(json.dumps(result))
    assert_allclose(
        document("predict", tmp_path / "result.json", tmp_path / "new.csv")["y"], result["diagnostics"]["fitted"]
    )
