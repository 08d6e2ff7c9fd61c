"""Pay for imports and first calls before any job does."""

import gc

import numpy as np
from threadpoolctl import threadpool_limits

from foldwise.core.problem import prepare
from foldwise.core.run import run
from foldwise.spec.request import Request


def warm_up(threads: int) -> None:
    x = np.random.default_rng(0).normal(size=(30, 8))
    run(prepare(x, x.sum(axis=1), Request())).document()
    threadpool_limits(threads)
    # What is loaded by now lives for ever. Frozen, it costs the collector no time, and forks can share it.
    gc.freeze()
