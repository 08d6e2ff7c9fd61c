"""The life of a job, through HTTP."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from foldwise.spec.result import LIST_OUTPUT, ResultDocument
from foldwise.spec.submission import EXAMPLES
from tests.servers import eventually
from tests.service.jobs import JSON, NPZ, assert_right, await_running, in_process, npz, refusal, slow_job, small_job


def test_a_job_goes_from_submission_to_result(api):
    body = small_job(metadata={"batch": "B-0017", "lot": 10**30, "note": "µ=\u0000"})
    response = api.post("/v1/jobs", json=body)
    job = response.json()
    assert (response.status_code, response.headers["location"]) == (202, f"/v1/jobs/{job['id']}")
    assert (job["status"], job["progress"], job["attempts"], job["error"]) == ("queued", 0, 0, None)
    done = api.job(job, wait=60)
    assert (done["status"], done["progress"], done["attempts"]) == ("succeeded", 1, 1)
    assert done["metadata"] == body["metadata"]
    assert done["created_at"] <= done["started_at"] <= done["finished_at"]
    result = api.result(job)
    ResultDocument.model_validate(result)
    assert_right(result, body)
    assert (result["plot"], result["warnings"]) == (job["links"]["plot"], done["warnings"])


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_examples_in_the_docs_run(api, name):
    assert np.isfinite(api.run(EXAMPLES[name])["rmsecv"]).all()


@pytest.mark.parametrize("order", ["C", "F"])
def test_npz_gives_the_same_result_as_json(api, order):
    body = small_job(y=["a", "b"] * 10)
    content = npz({"ncomp": 3}, x=np.array(body["x"], order=order), y=np.array(body["y"]))
    binary, text = api.result(api.post("/v1/jobs", content=content, headers=NPZ).json()), api.run(body)
    assert binary["provenance"]["data_sha256"] == text["provenance"]["data_sha256"]
    assert binary["classes"] == ["a", "b"]


def test_a_body_and_a_result_too_large_for_memory_buffers(api):
    body = small_job(rows=1200, columns=400, ncomp=20, cvi=["vet", 60], options={"jackknife": True})
    result = api.run(body)
    np.testing.assert_allclose(result["reg"], in_process(body).reg, rtol=1e-9)


def test_fields_selects(api):
    job = api.submit(small_job())
    whole = api.result(job)
    assert api.result(job, fields="rmsecv, press,rmsecv") == {name: whole[name] for name in ("rmsecv", "press")}
    assert refusal(api.get(job["links"]["result"], params={"fields": "rmsep"}), 422)["field"] == "fields"


def test_structureoutput_off_gives_an_array_and_keeps_the_other_fields(api):
    whole, job = api.run(small_job()), api.submit(small_job(options={"structureoutput": "no", "plots": "none"}))
    assert api.result(job) == [whole[name] for name in LIST_OUTPUT]
    assert api.result(job, fields="cvi,plot") == {"cvi": whole["cvi"], "plot": None}


def test_warnings_show_at_submission(api):
    job = api.submit(small_job(cvi=["vet", 4, 3]))
    assert job["warnings"]
    assert all(warning in api.result(job)["warnings"] for warning in job["warnings"])


def test_progress_rises_and_cancel_wakes_a_waiter(api):
    job = api.submit(slow_job(30))
    first = eventually(lambda: api.job(job)["progress"])
    assert first < eventually(lambda: (now := api.job(job)["progress"]) > first and now) < 1
    refusal(api.get(job["links"]["result"], headers={"Prefer": "wait=0.1"}), 409, "job_not_finished")
    with ThreadPoolExecutor() as pool:
        waiter = pool.submit(api.job, job, wait=100)
        time.sleep(0.2)
        assert not waiter.done()
        assert api.post(job["links"]["cancel"]).json()["status"] == "cancelled"
        assert waiter.result(timeout=10)["status"] == "cancelled"
    assert api.post(job["links"]["cancel"]).status_code == 200
    refusal(api.get(job["links"]["result"]), 409, "job_cancelled")


def test_a_final_status_never_changes(api):
    job = api.job(api.submit(small_job()), wait=60)
    refusal(api.post(job["links"]["cancel"]), 409, "job_finished")
    assert api.job(job) == job


def test_delete_removes_a_job_and_its_files(server, api):
    done, running = api.job(api.submit(small_job()), wait=60), await_running(api, api.submit(slow_job(30)))
    for job in (done, running):
        assert any(name.startswith(job["id"]) for name in server.files())
        assert api.delete(job["links"]["self"]).status_code == 204
        assert not any(name.startswith(job["id"]) for name in server.files())
        for response in (
            api.get(job["links"]["self"]),
            api.get(job["links"]["result"]),
            api.delete(job["links"]["self"]),
        ):
            refusal(response, 404, "not_found")


def test_the_list_is_paged_newest_first_and_filtered(api):
    jobs = [api.job(api.submit(small_job()), wait=60) for _ in range(4)]
    first = api.get("/v1/jobs", params={"limit": 2}).json()
    cancelled = api.post(api.submit(slow_job(30))["links"]["cancel"]).json()
    second = api.get("/v1/jobs", params={"limit": 2, "cursor": first["next_cursor"]}).json()
    assert first["jobs"] + second["jobs"] == jobs[::-1]
    assert api.get("/v1/jobs", params={"status": "cancelled"}).json()["jobs"][0] == cancelled
    assert api.get("/v1/jobs", params={"status": "succeeded"}).json()["jobs"][0] == jobs[-1]
    assert api.get("/v1/jobs", params={"limit": 1000}).json()["next_cursor"] is None
    for params in ({"state": "queued"}, {"status": "done"}, {"cursor": "x"}, {"limit": 0}):
        assert refusal(api.get("/v1/jobs", params=params), 422)["field"] in params


def test_an_idempotency_key_makes_one_job_even_in_a_race(server, api):
    body, key = small_job(rows=400, columns=50), {"Idempotency-Key": "batch 17"}
    with ThreadPoolExecutor(8) as pool:
        jobs = list(pool.map(lambda _: api.submit(body, **key), range(8)))
    (job_id,) = {job["id"] for job in jobs}
    assert_right(api.result(jobs[0]), body)
    assert api.submit(body, **key)["status"] == "succeeded"
    listed = {job["id"] for job in api.get("/v1/jobs", params={"limit": 1000}).json()["jobs"]}
    assert job_id in listed
    assert {path.name.split(".")[0] for path in server.data_dir.glob("files/job/*.input")} <= listed
    refusal(api.post("/v1/jobs", json=small_job(), headers=key), 422, "idempotency_key_reused")


def test_a_refused_submission_does_not_use_up_its_key(api):
    key = {"Idempotency-Key": "batch 18"}
    refusal(api.post("/v1/jobs", content="{}", headers=key | JSON), 422, "missing_field")
    assert api.submit(small_job(), **key)["status"] == "queued"


def test_metrics_count_outcomes_waits_and_runs(api):
    def samples():
        families = text_string_to_metric_families(api.get("/metrics").text)
        return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}

    before = samples()
    api.run(small_job())
    after = samples()
    assert after["foldwise_jobs_total", "succeeded"] > before["foldwise_jobs_total", "succeeded"]
    for name in ("wait_seconds_count", "run_seconds_count", "run_seconds_sum"):
        assert after[f"foldwise_job_{name}", "short"] > before[f"foldwise_job_{name}", "short"]
    assert (after["foldwise_queue_depth", "short"], after["foldwise_workers",]) == (0, 1)


def test_logs_tie_a_job_to_its_request(server, api):
    job = api.job(api.submit(small_job(), **{"X-Request-Id": "lims-42"}), wait=60)

    def events():
        lines = [json.loads(line) for line in server.output().splitlines() if "lims-42" in line]
        return {line["event"] for line in lines if line.get("job_id") == job["id"]}

    assert eventually(lambda: events() == {"job_accepted", "job_started", "job_succeeded"})
