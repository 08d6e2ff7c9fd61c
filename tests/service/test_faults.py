"""Separate APIs and workers on one Redis, and what happens when one of them dies."""

import json
import os
import resource
import sys
import time

import psutil
import pytest

from tests.servers import Cluster, eventually, is_running
from tests.service.jobs import assert_right, await_running, refusal, slow_job, small_job

LEASE = 2


@pytest.fixture(scope="module")
def shared():
    with Cluster(lease_seconds=LEASE, shutdown_seconds=0.3, stray_seconds=1) as cluster:
        cluster.worker, cluster.server = cluster.add_worker(), cluster.add_api()
        yield cluster


@pytest.fixture
def cluster(shared):
    eventually(shared.server.api.is_ready)
    return shared


@pytest.fixture
def api(cluster):
    return cluster.server.api


def runner(worker, job, attempt=1):
    """The pool process that runs this attempt."""

    def pids():
        lines = [json.loads(line) for line in worker.output().splitlines() if job["id"] in line]
        return [line["pid"] for line in lines if line["event"] == "job_started" and line["attempt"] == attempt]

    return psutil.Process(eventually(pids)[-1])


def assert_finishes(api, job, body, attempts):
    assert_right(api.result(job), body)
    assert api.job(job)["attempts"] == attempts


def test_a_job_survives_its_process_and_then_its_worker(cluster, api):
    job = api.submit(body := slow_job(1))
    runner(cluster.worker, job).kill()
    orphan = runner(cluster.worker, job, attempt=2)
    cluster.worker.kill()
    eventually(lambda: not is_running(orphan))
    cluster.worker.start()
    assert_finishes(api, job, body, attempts=3)


def test_a_job_that_keeps_killing_its_process_fails(cluster, api):
    job = api.submit(slow_job(30))
    for attempt in (1, 2, 3):
        runner(cluster.worker, job, attempt).kill()
    done = api.job(job, wait=30)
    assert (done["status"], done["attempts"], done["error"]["code"]) == ("failed", 3, "worker_lost")
    assert "memory" in refusal(api.get(job["links"]["result"]), 409, "job_failed")["detail"]


def test_a_silent_job_keeps_its_lease_and_cancel_still_stops_it(cluster, api):
    job = api.submit(slow_job(30))
    process = runner(cluster.worker, job)
    process.suspend()  # To the worker, this looks like one long LAPACK call.
    time.sleep(LEASE + 1)
    assert [api.job(job)[name] for name in ("status", "attempts")] == ["running", 1]
    api.post(job["links"]["cancel"])
    eventually(lambda: not is_running(process))
    assert_right(api.run(small_job()), small_job())


def test_a_short_job_passes_a_backlog_of_long_ones(api):
    backlog = [api.submit(slow_job(60, seed)) for seed in range(3)]
    await_running(api, backlog[0])
    assert api.job(api.submit(small_job()), wait=30)["status"] == "succeeded"
    assert [api.job(job)["status"] for job in backlog] == ["running", "queued", "queued"]
    for job in reversed(backlog):
        api.post(job["links"]["cancel"])


def test_while_redis_is_down_nothing_is_accepted_and_nothing_is_lost(cluster, api):
    running, queued = api.submit(body := slow_job(1)), api.submit(body)
    await_running(api, running)
    cluster.redis_server.kill()
    inputs = {name for name in cluster.server.files() if name.endswith(".input")}
    for response in (api.post("/v1/jobs", json=small_job()), api.get(running["links"]["self"]), api.get("/readyz")):
        refusal(response, 503, "unavailable")
        assert response.headers["retry-after"]
    assert api.get("/healthz").is_success
    assert {name for name in cluster.server.files() if name.endswith(".input")} == inputs
    time.sleep(LEASE + 0.5)
    cluster.redis_server.start()
    eventually(api.is_ready)
    assert_finishes(api, running, body, attempts=1)
    assert_finishes(api, queued, body, attempts=1)


def test_sigterm_hands_a_job_back_and_a_lost_message_is_replaced(cluster, api):
    job = api.submit(body := slow_job(2))
    await_running(api, job)
    cluster.worker.stop()
    assert cluster.worker.popen.returncode == 0
    assert [api.job(job)[name] for name in ("status", "attempts")] == ["queued", 0]
    refusal(api.get("/readyz"), 503, "no_worker")
    cluster.redis.delete("foldwise.short", "foldwise.long")
    cluster.worker.start()
    assert_finishes(api, job, body, attempts=1)


def test_a_worker_that_wakes_after_losing_its_lease_adds_no_second_result(cluster, api):
    job = api.submit(body := slow_job(1))
    frozen = [psutil.Process(cluster.worker.popen.pid), runner(cluster.worker, job)]
    try:
        for process in frozen:
            process.suspend()
        other_worker, other_api = cluster.add_worker(), cluster.add_api()
        assert_finishes(other_api.api, job, body, attempts=2)
        done = api.job(job)
    finally:
        for process in frozen:
            process.resume()
    eventually(
        lambda: any("attempt_stopped" in line and job["id"] in line for line in cluster.worker.output().splitlines())
    )
    assert api.job(job) == done
    assert sum(name.startswith(job["id"]) and name.endswith(".result") for name in cluster.server.files()) == 1
    other_worker.kill()
    other_api.kill()


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_write_that_fails_is_a_507_or_a_failed_job_and_leaves_no_part(cluster, api):
    def cap_files(processes, size):
        for process in processes:
            process.rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    server, pool, before = [psutil.Process(cluster.server.popen.pid)], cluster.worker.children(), cluster.server.files()
    body = small_job(rows=300, columns=300, ncomp=30, options={"jackknife": True})
    cap_files(server + pool, 500_000)
    refusal(api.post("/v1/jobs", json=body), 507, "disk_full")
    cap_files(server, resource.RLIM_INFINITY)
    job = api.job(api.submit(body), wait=30)
    cap_files(pool, resource.RLIM_INFINITY)
    assert job["error"]["code"] == "disk_full"
    assert cluster.server.files() - before == {f"{job['id']}.input"}


def test_stray_files_are_collected_and_no_others(cluster, api):
    job, folder = api.job(api.submit(small_job()), wait=30), cluster.server.data_dir / "files" / "job"
    strays, restored = [folder / "nobody.input", folder / f"{job['id']}.other.result"], folder / "old.input"
    for path in (restored, *strays):
        path.touch()
    os.utime(restored, (0, 0))
    eventually(lambda: not any(path.exists() for path in strays))
    assert restored.exists()
    assert_right(api.result(job), small_job())


def test_deadline_retention_and_disk_reserve():
    with Cluster(job_timeout_seconds=0.5, retention_days=2 / 86400) as cluster:
        cluster.add_worker()
        server, full = cluster.add_api(), cluster.add_api(min_free_bytes=2**60)
        job = server.api.job(server.api.submit(slow_job(60)), wait=30)
        assert (job["status"], job["error"]["code"], job["error"]["limit"]) == ("failed", "deadline_exceeded", 0.5)
        refusal(full.api.post("/v1/jobs", json=small_job()), 507, "disk_full")
        refusal(full.api.get("/readyz"), 503, "disk_full")
        eventually(lambda: not server.files())
        assert server.api.get("/v1/jobs").json()["jobs"] == []
