"""foldwise beside the fastest peer, in process, with a check that the answers agree."""

from dataclasses import dataclass
from time import perf_counter

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.data import spectra
from benchmarks.peers import peers_for

AGREEMENT = 1e-6
TRIAL_SECONDS, TIMING_SECONDS = 0.1, 0.6


class EnoughError(Exception):
    """A peer has done enough subsets to tell how long they would all take."""


@dataclass(frozen=True)
class Row:
    title: str
    goal: float
    ours: float
    all_cores: float
    peer: str
    theirs: float
    scaled: bool
    disagreement: float

    @property
    def ratio(self):
        return self.theirs / self.ours


def best_of(action, seconds=TIMING_SECONDS):
    """The shortest of at least two runs, and of as many more as fit in the time."""
    times = []
    while len(times) < 2 or sum(times) < seconds:
        began = perf_counter()
        action()
        times.append(perf_counter() - began)
    return min(times)


def factorisation_seconds(rows, variables):
    """The yardstick for MLR and CLS, whose peers have closed forms too."""
    x, _ = spectra(rows, variables)
    with threadpool_limits(1):
        return best_of(lambda: np.linalg.qr(x))


def time_peer(peer, job, tests, budget):
    """Its time for all the subsets, scaled up if the budget ran out first, and its answers so far."""
    answers, stamps = [], []

    def emit(answer):
        answers.append(answer)
        stamps.append(perf_counter())
        if 3 <= len(stamps) < len(tests) / 2 and stamps[-1] - stamps[0] > budget:
            raise EnoughError

    began = perf_counter()
    try:
        peer(job, tests, emit)
    except EnoughError:
        return stamps[-1] - began + (len(tests) - len(stamps)) * np.median(np.diff(stamps)), answers
    return perf_counter() - began, answers


def disagreement(job, result, tests, answers):
    """The largest difference: of predictions in sd(y) or, with iterations and for PCA, of PRESS, relatively."""
    if job.method == "pca":
        return np.abs(np.array(answers) / result.press[: len(answers)] - 1).max()
    pairs = zip(tests, answers, strict=False)
    if len(result.cvi) > 1:
        press = np.array([((found - job.targets[rows]) ** 2).sum(axis=1)[:, 0] for rows, found in pairs])
        iterations = result.subsets.iteration - 1
        codes = result.cvi[iterations, [rows[0] for rows in tests]]
        return np.abs(press / result.press[iterations * codes.max() + codes - 1][: len(answers)] - 1).max()
    return max(
        (abs(found - result.cvpred[rows].transpose(2, 0, 1)) / job.targets.std(0)).max() for rows, found in pairs
    )


def ikpls_order(result):
    """Each subset's test rows, in order of first appearance, which is how ikpls takes them."""
    tests = []
    for vector in result.cvi:
        tests += sorted((np.flatnonzero(vector == code) for code in np.unique(vector)), key=lambda rows: rows[0])
    return tests


def measure(job):
    all_cores = best_of(job.run, TIMING_SECONDS / 3)
    with threadpool_limits(1):
        result, peers = job.run(), peers_for(job)
        tests = ikpls_order(result)
        trials = {name: time_peer(peer, job, tests, TRIAL_SECONDS) for name, peer in peers.items()}
        quickest = min(seconds for seconds, _ in trials.values())
        close = [name for name in peers if trials[name][0] < 1.3 * quickest]
        # Rounds alternate, so that a change in the machine's speed falls on both sides.
        ours, timings = np.inf, []
        for _ in range(3):
            ours = min(ours, best_of(job.run, TIMING_SECONDS / 3))
            timings += [(*time_peer(peers[name], job, tests, TIMING_SECONDS), name) for name in close]
    theirs, answers, peer = min(timings, key=lambda timing: timing[0])
    several = job.method in ("pls", "nip") and job.targets.shape[1] > 1
    judge = peer if not several else "NumPy SIMPLS" if job.method == "pls" else "ikpls 1"
    worst = disagreement(job, result, tests, answers if judge == peer else trials[judge][1])
    return Row(job.name, job.goal, ours, all_cores, peer, theirs, len(answers) < len(tests), worst)
