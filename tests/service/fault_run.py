"""Submit jobs while parts of the service are killed at random, then check that none was lost or doubled.

python -m tests.service.fault_run [--jobs 300] [--kills 20] [--seed 0]
"""

import argparse
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil

from tests.servers import Api, eventually, serving
from tests.service.jobs import assert_right, slow_job, small_job

VICTIMS = ("pool process", "worker", "API", "Redis", "all parts", "supervisor")
_COMMANDS = {"worker": "foldwise_worker", "API": "foldwise_service", "Redis": "-server"}


def persist(api, method, path, **arguments):
    """Ask as a careful client does: again, after a 503 or a broken connection."""

    def answer():
        with suppress(httpx.TransportError):
            response = api.request(method, path, **arguments)
            return response.status_code != 503 and response.raise_for_status()

    return eventually(answer, 120).json()


def kill(server, victim):
    if victim == "supervisor":
        server.kill()
        server.start()
    elif victim == "pool process":
        pool = server.part("foldwise_worker").children()
        max(pool, key=lambda process: process.status() == psutil.STATUS_RUNNING).kill()
    else:
        for process in server.children() if victim == "all parts" else [server.part(_COMMANDS[victim])]:
            process.kill()


def fault_run(jobs, kills, seed, **settings):
    """Each kill falls amid a batch of jobs. Returns what was counted; any broken promise is an AssertionError."""
    rng = random.Random(seed)
    bodies = [slow_job(rng.uniform(0.1, 0.6), n) if rng.random() < 0.4 else small_job(n) for n in range(jobs)]
    victims = [victim for _ in range(kills) for victim in rng.sample(VICTIMS, len(VICTIMS))][:kills]
    accepted, slowest = {}, 0

    with serving(**settings) as server, Api(server.url) as api, ThreadPoolExecutor(3) as pool:

        def submit(number):
            headers = {"Idempotency-Key": f"job {number}"}
            accepted[number] = persist(api, "POST", "/v1/jobs", json=bodies[number], headers=headers)

        def ended(number):
            job = persist(api, "GET", accepted[number]["links"]["self"], headers={"Prefer": "wait=5"})
            return job["finished_at"] and job

        finals = {}
        for turn, victim in enumerate(victims):
            batch = range(turn, jobs, kills)
            submitted = pool.map(submit, batch)
            time.sleep(rng.uniform(0.02, 0.5))
            kill(server, victim)
            killed_at = time.monotonic()
            list(submitted)
            finals |= {number: eventually(lambda number=number: ended(number), 120) for number in batch}
            eventually(api.is_ready)
            slowest = max(slowest, time.monotonic() - killed_at)

        listed = persist(api, "GET", "/v1/jobs", params={"limit": 1000})
        while listed["next_cursor"]:
            page = persist(api, "GET", "/v1/jobs", params={"limit": 1000, "cursor": listed["next_cursor"]})
            listed = page | {"jobs": listed["jobs"] + page["jobs"]}
        assert len(listed["jobs"]) == jobs
        assert {job["id"]: job for job in listed["jobs"]} == {job["id"]: job for job in finals.values()}
        for number, job in finals.items():
            assert_right(persist(api, "GET", job["links"]["result"]), bodies[number])
        assert f'foldwise_jobs_total{{outcome="succeeded"}} {jobs}.0' in api.get("/metrics").text
        return {
            "kills": dict(Counter(victims)),
            "jobs by attempts": dict(Counter(job["attempts"] for job in finals.values())),
            "most seconds from a kill to the end of its batch": round(slowest, 1),
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"jobs": 300, "kills": 20, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    print("None lost, none doubled:", fault_run(**vars(parser.parse_args())))
