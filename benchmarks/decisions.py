"""What the decisions cost: python -m benchmarks.decisions [permutations share predict]"""

import sys
from functools import partial
from types import SimpleNamespace

import numpy as np
import orjson

import foldwise
from benchmarks.data import shootout, spectra
from benchmarks.peers import ikpls_fast, ikpls_plain, refit
from benchmarks.service import ask, connect, encode, medians, print_table, run_job, seconds
from benchmarks.speed import best_of
from foldwise.core.engine.lockstep import share_x
from foldwise.core.outputs import Outputs
from foldwise.core.part import Part
from foldwise.core.problem import prepare
from foldwise.core.result import contiguous
from foldwise.core.validation import validate
from foldwise.spec.request import Request
from tests.servers import serving

RUNS, SUBSETS, NCOMP = 199, 10, 20
PEER_RUNS = 5
DECISIONS = ("statistics", "selection", "diagnostics")


def permutations():
    """ikpls does the same work for every shuffle, so a few are timed and scaled up."""
    x, y = shootout()
    rng, tests = np.random.default_rng(0), [np.arange(first, len(x), SUBSETS) for first in range(SUBSETS)]

    def loop(peer):
        for _ in range(PEER_RUNS):
            job = SimpleNamespace(
                x=x, targets=rng.permutation(y), ncomp=NCOMP, steps=(), autoscaled=False, weights=None
            )
            peer(job, tests, lambda found: None)

    peers = {f"fast cross-validation {number}": partial(ikpls_fast, number) for number in (1, 2)}
    peers |= {f"algorithm {number}": partial(refit, partial(ikpls_plain, number)) for number in (1, 2)}
    theirs, name = min((best_of(partial(loop, peer), 0) * (RUNS + 1) / PEER_RUNS, name) for name, peer in peers.items())
    ours = best_of(lambda: foldwise.crossval(x, y, "pls", ["vet", SUBSETS], NCOMP, permutations=RUNS).permutation, 3)
    measured = f"{theirs / ours:.1f}x ({ours:.2f} s; {name}, {theirs:.1f} s)"
    yield f"{RUNS} permutations, {x.shape[0]} × {x.shape[1]}, against ikpls", measured, "at least 5x"


def added_seconds(x, y):
    """Working out, writing and parsing the decisions and the model's limits, which the diagnostics bring about."""
    problem = prepare(x, y, Request())
    (task,) = problem.tasks
    part = Part(task, validate(task, share_x(task), lambda share: None))
    assert part.calibration  # The model needs it anyway.
    outputs = Outputs(problem, (part,), (), 0, None)

    def add():
        fields = contiguous({name: getattr(outputs, name) for name in DECISIONS})
        orjson.loads(orjson.dumps(fields, option=orjson.OPT_SERIALIZE_NUMPY))

    return seconds(add)


def whole_result(client, x, y):
    return client.document(client.submit(x, y))


def share():
    with serving() as server, connect(server) as connection, foldwise.Client(server.url) as client:
        for shape, repeats in (((60, 401), 100), ((655, 650), 15), ((5000, 200, 3), 7), ((50_000, 300), 3)):
            x, y = spectra(*shape)
            body = encode(x, y)
            text, binary = medians([partial(run_job, connection, body), partial(whole_result, client, x, y)], repeats)
            added = np.median([added_seconds(x, y) for _ in range(repeats)])
            shares = f"{added / (text - added):.0%} as JSON, {added / (binary - added):.0%} as npz"
            yield f"added to a default job, {shape[0]:,} × {shape[1]}", f"{added * 1e3:.1f} ms: {shares}", "at most 20%"


def predict():
    x, y = shootout()
    jobs = {
        "PLS": {},
        "PLS after a derivative and SNV": {"preprocessing": {"x": ["derivative", "snv"]}},
        "MLR": {"method": "mlr"},
        "LWR with local PLS": {"method": "lwr", "ncomp": 5, "lwr": {"algorithm": "pls"}, "rmsec": False},
    }
    body = orjson.dumps({"x": x[:1].tolist()})
    with serving() as server, connect(server) as connection, foldwise.Client(server.url) as client:
        for name, options in jobs.items():
            path = f"/v1/models/{client.keep_model(client.submit(x, y, **options)).id}/predict"
            (taken,) = medians([partial(ask, connection, "POST", path, body)], 200)
            yield f"one spectrum of {x.shape[1]} over HTTP, {name}", f"{taken * 1e3:.1f} ms", "under 10 ms"


if __name__ == "__main__":
    print_table((permutations, share, predict), sys.argv[1:])
