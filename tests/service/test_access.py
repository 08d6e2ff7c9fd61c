"""Who may call, and how much they may ask for."""

import json

import numpy as np
import pytest

from tests.servers import Api, Cluster, eventually
from tests.service.jobs import JSON, NPZ, npz, refusal, small_job

KEYS = ("key-of-alice", "key-of-bob", "key-of-carol")
LIMITS = {
    "max_body_bytes": 3_000_000,
    "max_request_bytes": 100_000,
    "max_cells": 100_000,
    "max_subsets": 500,
    "max_memory_bytes": 400_000_000,
    "max_result_bytes": 5_000_000,
    "max_queued_jobs": 3,
}


@pytest.fixture(scope="module")
def keyed():
    """An API with keys and low limits. It has no worker, so its jobs stay queued."""
    with Cluster(api_keys=", ".join(KEYS), log_level="debug", **LIMITS) as cluster:
        server = cluster.add_api()
        server.alice, server.bob, server.carol = (cluster.enter_context(Api(server.url, key)) for key in KEYS)
        yield server


@pytest.mark.parametrize("host", ["example.com", "localhost.example.com", "127.0.0.1.example.com:8000", "0.0.0.0"])
def test_without_keys_another_host_name_is_refused(api, host):
    refusal(api.get("/v1/jobs", headers={"Host": host}), 403, "forbidden_host")


def test_without_keys_only_our_own_pages_may_call(server, api):
    for origin in ("https://example.com", "null", "http://127.0.0.1:1"):
        refusal(api.post("/v1/jobs", json=small_job(), headers={"Origin": origin}), 403, "forbidden_origin")
    assert api.submit(small_job(), Origin=server.url)
    assert api.get("/v1/jobs", headers={"Host": "localhost:8000"}).is_success


@pytest.mark.parametrize(
    "kind", ["text/plain;charset=UTF-8", "application/x-www-form-urlencoded", "multipart/form-data", ""]
)
def test_a_body_that_a_form_could_send_is_refused(api, kind):
    response = api.post("/v1/jobs", content=json.dumps(small_job()), headers={"Content-Type": kind} if kind else {})
    assert "Content-Type: application/json" in refusal(response, 415)["detail"]


def test_unknown_paths_and_methods_are_problems_too(api):
    refusal(api.get("/v2/jobs"), 404, "not_found")
    refusal(api.put("/v1/jobs"), 405, "method_not_allowed")


def test_with_keys_all_but_health_and_docs_need_one(keyed):
    for path, operations in keyed.api.get("/openapi.json").json()["paths"].items():
        for method in operations if path not in ("/healthz", "/readyz") else ():
            for headers in ({}, {"Authorization": "Bearer key-of"}, {"Authorization": b"Bearer \xe9"}):
                refusal(keyed.api.request(method, path, headers=headers), 401, "unauthorized")
    assert keyed.api.get("/healthz", headers={"Host": "foldwise.example.com"}).is_success
    refusal(keyed.api.get("/readyz"), 503, "no_worker")


def test_a_key_sees_only_its_own_jobs(keyed):
    job = keyed.alice.submit(small_job(), **{"Idempotency-Key": "1"})
    assert keyed.bob.get("/v1/jobs").json()["jobs"] == []
    for name, path in job["links"].items():
        refusal(keyed.bob.request("POST" if name == "cancel" else "GET", path), 404)
    refusal(keyed.bob.delete(job["links"]["self"]), 404)
    assert keyed.bob.submit(small_job(1), **{"Idempotency-Key": "1"})["id"] != job["id"]
    assert keyed.alice.get("/v1/jobs").json()["jobs"] == [job]


def test_keys_and_data_stay_out_of_the_log(keyed):
    body = small_job(metadata={"patient": "confidential"}, responses=["confidential"])
    keyed.alice.post("/v1/jobs", json=body | {"confidential": 1})
    keyed.alice.get("/v1/jobs/confidential", params={"key": KEYS[0]})
    job = keyed.alice.submit(body)
    eventually(lambda: job["id"] in keyed.output())
    assert not any(secret in keyed.output() for secret in (*KEYS, "confidential", str(body["x"][0][0])))


def test_a_full_queue_is_a_429_for_that_key_alone(keyed):
    jobs = [keyed.carol.submit(small_job(), **{"Idempotency-Key": str(number)}) for number in range(3)]
    response = keyed.carol.post("/v1/jobs", json=small_job())
    assert refusal(response, 429, "queue_full")["limit"] == 3
    assert response.headers["retry-after"]
    assert keyed.carol.submit(small_job(), **{"Idempotency-Key": "0"}) == jobs[0]
    assert keyed.bob.submit(small_job())
    keyed.carol.post(jobs[0]["links"]["cancel"])
    assert keyed.carol.submit(small_job())


def test_a_body_past_the_limit_is_a_413_whether_or_not_it_declares_its_length(keyed):
    for content in (b" " * 3_000_001, iter([b" " * 100_000] * 31)):
        problem = refusal(keyed.alice.post("/v1/jobs", content=content, headers=JSON), 413, "body_too_large")
        assert problem["limit"] == LIMITS["max_body_bytes"]


@pytest.mark.parametrize(
    ("limit", "fields"),
    [
        (LIMITS["max_cells"], {"x": [[1] * 400] * 251}),
        (LIMITS["max_request_bytes"], {"samples": ["a" * 6000] * 20}),
        (LIMITS["max_subsets"], {"cvi": ["rnd", 10, 10**12]}),
        (LIMITS["max_memory_bytes"], small_job(0, 5000, 20, ncomp=20, cvi=["rnd", 2, 60])),
        (LIMITS["max_result_bytes"], small_job(0, 200, 400, ncomp=20, cvi=["loo"], options={"jackknife": True})),
        (64_000, {"metadata": {"note": "a" * 65_000}}),
        (32, {"metadata": json.loads('{"a":' * 33 + "1" + "}" * 33)}),
    ],
)
def test_each_limit_is_named(keyed, limit, fields):
    assert refusal(keyed.alice.post("/v1/jobs", json=small_job() | fields), 422, "limit_exceeded")["limit"] == limit


def test_the_cell_limit_holds_for_npz(keyed):
    response = keyed.alice.post("/v1/jobs", content=npz(x=np.ones((400, 251), np.uint8)), headers=NPZ)
    assert refusal(response, 422, "limit_exceeded")["limit"] == LIMITS["max_cells"]


def test_no_webhook_is_allowed_by_default(api):
    refusal(api.post("/v1/jobs", json=small_job(webhook=str(api.base_url))), 422, "webhook_not_allowed")
