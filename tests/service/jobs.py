"""Submissions for the service's tests, and their right answers."""

import io
import json
import time
from functools import cache

import numpy as np
from threadpoolctl import threadpool_limits

import foldwise
from tests.servers import eventually

JSON = {"Content-Type": "application/json"}
NPZ = {"Content-Type": "application/x-npz"}


def small_job(seed=0, rows=20, columns=6, **fields):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns))
    y = x @ np.arange(columns) + rng.normal(size=rows)
    return {"x": x.tolist(), "y": y.tolist(), "ncomp": 3, **fields}


def _refitting_job(seed, iterations):
    # A row-wise step after a step that learns has to be refitted for every subset.
    options = {"preprocessing": {"x": ["autoscale", "snv"]}}
    return small_job(seed, 300, 150, ncomp=10, cvi=["rnd", 10, iterations], options=options)


@cache
def _seconds_an_iteration():
    with threadpool_limits(1):
        in_process(_refitting_job(0, 1))
        began = time.process_time()
        in_process(_refitting_job(0, 10))
        return (time.process_time() - began) / 10


def slow_job(seconds, seed=0):
    """A job that keeps one core busy for about so long, on any machine."""
    return _refitting_job(seed, max(1, round(seconds / _seconds_an_iteration())))


def in_process(body):
    return foldwise.crossval(body["x"], body["y"], "pls", body.get("cvi"), body["ncomp"], **body.get("options", {}))


def assert_right(result, body):
    np.testing.assert_allclose(result["press"], in_process(body).press, rtol=1e-9)


def await_running(api, job, attempt=1):
    def running():
        now = api.job(job)
        assert now["status"] in ("queued", "running"), now
        return now if now["status"] == "running" and now["attempts"] == attempt else None

    return eventually(running)


def npz(request=None, save=np.savez, **arrays):
    file = io.BytesIO()
    save(file, request=np.frombuffer(json.dumps(request or {}).encode(), np.uint8), **arrays)
    return file.getvalue()


def refusal(response, status, code=None):
    """The problem document, once its form has been checked."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    problem = response.json()
    assert problem["status"] == status
    assert code in (None, problem["code"]), problem
    assert 0 < len(problem["detail"]) < 700
    return problem
