"""The service, timed through HTTP with a real worker: python -m benchmarks.service [small loo large scaling]"""

import statistics
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import urlsplit

import numpy as np
import orjson
from threadpoolctl import threadpool_limits

import foldwise
from benchmarks.data import shootout, spectra
from tests.servers import serving


def encode(x, y, **fields):
    return orjson.dumps({"x": x, "y": y, **fields}, option=orjson.OPT_SERIALIZE_NUMPY)


def connect(server):
    """The standard library's client: the lightest there is, since it shares the cores with the service."""
    return closing(HTTPConnection(urlsplit(server.url).netloc))


def ask(connection, method, path, body=None):
    connection.request(method, path, body, {"Content-Type": "application/json", "Prefer": "wait=600"})
    response = connection.getresponse()
    answer = response.read()
    assert response.status < 300, answer
    return orjson.loads(answer)


def run_job(connection, body):
    """From JSON in to the whole result, parsed."""
    return ask(connection, "GET", ask(connection, "POST", "/v1/jobs", body)["links"]["result"])


def seconds(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def medians(actions, repeats):
    """The actions take turns, so that a change in the machine's speed falls on them all."""
    rounds = [[seconds(action) for action in actions] for _ in range(repeats)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def run_together(server, body, clients, each):
    def client(_):
        with connect(server) as connection:
            for _ in range(each):
                run_job(connection, body)

    with ThreadPoolExecutor(clients) as pool:
        return seconds(lambda: list(pool.map(client, range(clients))))


def small():
    x, y = spectra(60, 401)
    body = encode(x, y, cvi=["vet", 10], ncomp=20)
    with serving() as server, connect(server) as connection:
        first = seconds(lambda: run_job(connection, body))
        local, remote = medians(
            [lambda: foldwise.crossval(x, y, "pls", ["vet", 10], 20), lambda: run_job(connection, body)], 200
        )
        rate = 8 * 50 / run_together(server, body, 8, 50)
    yield "60 × 401, 10 subsets, in process", f"{local * 1e3:.1f} ms", ""
    yield "the same through HTTP takes longer by", f"{(remote - local) * 1e3:.1f} ms", "at most 15 ms"
    yield "the first job after start-up", f"{first * 1e3:.1f} ms", f"no imports; later ones take {remote * 1e3:.1f} ms"
    yield "such jobs a second, from 8 clients", f"{rate:.0f}", "at least 100"


def loo():
    from benchmarks.peers import ikpls_fast  # Only this measure needs the bench group.

    x, y = shootout()
    body, tests = encode(x, y, cvi=["loo"], ncomp=20), np.arange(len(x))[:, None]
    job = SimpleNamespace(x=x, targets=y, ncomp=20, steps=(), autoscaled=False, weights=None)
    answers = {1: [], 2: []}
    with serving() as server, connect(server) as connection:
        ours = np.array(run_job(connection, body)["cvpred"])
        peers = [partial(ikpls_fast, algorithm, job, tests, found.append) for algorithm, found in answers.items()]
        fastest = min(peers, key=seconds)
        remote, peer = medians([lambda: run_job(connection, body), fastest], 5)
    for found in answers.values():
        np.testing.assert_allclose(ours[:, 0], np.array(found[: len(x)])[..., 0, 0], rtol=0, atol=1e-6 * y.std())
    yield f"shootout1 leave-one-out, {len(body) / 1e6:.1f} MB of JSON to JSON", f"{remote * 1e3:.0f} ms", ""
    yield f"against ikpls in process, {peer * 1e3:.0f} ms", f"{peer / remote:.1f}x", "at least 8x"


@contextmanager
def sampling(measure, pause):
    samples, done = [], threading.Event()

    def sample():
        while not done.wait(pause):
            samples.append(measure())

    with ThreadPoolExecutor(1) as pool:
        sampler = pool.submit(sample)
        try:
            yield samples
        finally:
            done.set()
        sampler.result()


def large():
    body = encode(*spectra(16_200, 1000))
    with serving() as server, connect(server) as connection, connect(server) as probe:
        api = server.part("foldwise_service")
        before = api.memory_info().rss
        with (
            sampling(lambda: seconds(lambda: ask(probe, "GET", "/healthz")), 0.01) as delays,
            sampling(lambda: api.memory_info().rss, 0.005) as sizes,
        ):
            taken = seconds(lambda: ask(connection, "POST", "/v1/jobs", body))
    yield f"accepting {len(body) / 1e6:.0f} MB of JSON", f"{taken:.1f} s", ""
    yield "the slowest /healthz meanwhile", f"{max(delays):.3f} s", "at most 0.5 s"
    yield "growth of the API's memory, in bodies", f"{(max(sizes) - before) / len(body):.2f}", "under 2"


def scaling():
    # A chain that is refitted for each subset: much arithmetic, and little to send.
    body = encode(*spectra(300, 200), cvi=["rnd", 10, 30], options={"preprocessing": {"x": ["autoscale", "snv"]}})
    with serving(workers=1) as one, serving(workers=2) as two:
        slow, fast = medians([lambda: run_together(one, body, 4, 1), lambda: run_together(two, body, 4, 1)], 3)
    yield f"two workers against one, jobs of {slow / 4:.1f} s", f"{slow / fast:.2f}x", "at least 1.7x"


def print_table(measures, names):
    """Run the measures that are named, or all, on one thread. Each yields rows of what, measured and target."""
    by_name = {measure.__name__: measure for measure in measures}
    print("| | measured | target |\n|---|---|---|")
    with threadpool_limits(1):
        for name in names or by_name:
            for row in by_name[name]():
                print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    print_table((small, loo, large, scaling), sys.argv[1:])
