"""Normal data with a few real factors."""

import numpy as np


def factors(rows=40, width=12, responses=1, seed=0, rank=3):
    """The first rows of a longer draw are not those of a shorter one: draw once, and split."""
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=(rows, rank))
    x = 20 + scores @ rng.normal(size=(rank, width)) + 0.3 * rng.normal(size=(rows, width))
    return x, 5 + scores @ rng.normal(size=(rank, responses)) + 0.2 * rng.normal(size=(rows, responses))


def codes(result):
    return [notice.code for notice in result.warnings]
