"""The permutation test."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from foldwise import crossval
from foldwise.core.decisions.permutation import plan_shuffle
from foldwise.core.problem import prepare
from foldwise.spec.request import Request
from tests.decisions.samples import factors
from tests.refit import refit

GROUPS = np.repeat(np.arange(12), [1, 2, 3, 4] * 3)


def rows(rng):
    return rng.normal(size=(30, 5)), rng.normal(size=30), {}


def replicates(rng):
    x = rng.normal(size=(12, 5))[GROUPS] + 0.01 * rng.normal(size=(30, 5))
    return x, rng.normal(size=12)[GROUPS], {"groups": GROUPS}


def lots(rng):
    """x and y both shift from lot to lot, and have nothing else in common."""
    shift = 3 * rng.normal(size=12)[GROUPS]
    return rng.normal(size=(30, 5)) + shift[:, None], rng.normal(size=30) + shift, {"groups": GROUPS}


def stratified(rng):
    return rng.normal(size=(30, 1)), rng.normal(size=30), {"cvi": {"method": "rnd", "splits": 3, "stratify": True}}


@pytest.mark.parametrize(
    ("noise", "shuffled"),
    [(rows, "rows"), (replicates, "between_groups"), (lots, "within_groups"), (stratified, "rows")],
)
def test_p_is_uniform_on_noise(noise, shuffled):
    p = []
    for seed in range(120):
        x, y, options = noise(np.random.default_rng(seed))
        test = crossval(x, y, **{"cvi": ["vet", 3], **options}, ncomp=1, permutations=19, seed=seed).permutation
        p.append(test.p[0, 0])
    assert test.shuffled == shuffled
    # Each is within three standard errors.
    assert 0 < np.mean(np.less_equal(p, 0.05)) < 0.11
    assert np.mean(p) == pytest.approx(0.525, abs=0.08)


@pytest.mark.parametrize("method", ["pls", "pcr", "mlr", "cls", "lwr"])
def test_a_real_relation_beats_every_shuffle_and_the_job_is_otherwise_the_same(method):
    x, y = factors(responses=3)
    steps = []
    result = crossval(x, y, method, ncomp=3, permutations=9, progress=steps.append)
    assert_array_equal(result.permutation.p[:, -1], 0.1)
    assert_allclose(result.cvpred, crossval(x, y, method, ncomp=3).cvpred)
    assert steps == sorted(steps)
    assert any(0 < step < 1 for step in steps)
    assert steps[-1] == 1


@pytest.mark.parametrize("hard", [False, True])
@pytest.mark.parametrize(
    ("method", "options"),
    [
        *((method, {"preprocessing": 2}) for method in ("sim", "nip", "pcr", "correlationpcr", "mlr", "cls", "lwr")),
        *(("nip", {"preprocessing": steps}) for steps in (0, 1, {"x": ["msc"]}, {"x": ["autoscale", "snv"]})),
        *(("sim", {"weights": weights}) for weights in ("hist", [1, 2, 3, 0] * 10)),
        ("lwr", {"lwr": {"algorithm": "pls"}}),
    ],
)
def test_a_rerun_is_a_plain_job_on_shuffled_y(method, options, hard):
    (x, y), cvi = factors(responses=2), [1, 2, 0, 3, -2, -1, 1, 2] * 5
    x[0] *= 1e4 if hard else 1  # Its subset has to leave the quick route.
    result = crossval(x, y, method, cvi, 3, permutations=4, **options)
    (task,) = prepare(x, y, Request(cvi=cvi)).tasks
    shuffler, rng, used = plan_shuffle(task, np.arange(40)), np.random.default_rng([0, 1]), task.splits.used
    for found in result.permutation.rmsecv.T:
        shuffled = y.copy()
        shuffled[used] = y[used[shuffler.donors(rng)]]
        assert set(shuffled[4::8, 0]) == set(y[4::8, 0])
        assert_allclose(
            found, refit(x, shuffled, method, cvi, 3, **options).rmsecv[:, result.selection.suggested - 1], 1e-6
        )


def test_a_shuffle_that_changes_nothing_is_a_tie():
    """With two groups, swapping their classes only mirrors the model."""
    x, _ = factors()
    lot = np.arange(40) // 20
    result = crossval(x, lot == 1, cvi=[1, 2] * 20, groups=lot, permutations=10, threshold=0.5)
    assert_array_equal(result.permutation.p, 1)
