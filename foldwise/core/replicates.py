"""Finding rows that are copies or repeat scans of one sample."""

import numpy as np

from foldwise.core.arrays import Floats, Ints, probe

_SAMPLED_COLUMNS = 24
_CLOSE = 0.15
"""Repeat scans lie within this share of the distance between unrelated rows."""


def replicate_pairs(x: Floats, rows: Ints, y: Floats | None) -> Ints:
    """Pairs × 2 positions in `rows`: exact copies and, given a measured y, close rows that share their y.

    Sorting on a few columns brings such rows together, so that only neighbours need to be compared.
    """
    sample = x[:, :: -(-x.shape[1] // _SAMPLED_COLUMNS)].take(rows, axis=0)
    key = np.einsum("ij,j->i", sample, probe(sample.shape[1]))
    pairs = _neighbours(np.argsort(key))
    pairs = pairs[key[pairs[:, 0]] == key[pairs[:, 1]]]
    copies: Ints = pairs[[np.array_equal(x[rows[a]], x[rows[b]]) for a, b in pairs]]
    if y is None:
        return copies
    order = np.argsort(y[:, 0], kind="stable")
    pairs = _neighbours(order)
    same = (y[pairs[:, 0]] == y[pairs[:, 1]]).all(axis=1)
    # Rows that share a y by chance, or because y has few levels, are either few or not close.
    if not len(rows) / 5 <= same.sum() <= len(rows) - 5:
        return copies
    distances = np.linalg.norm(sample[pairs[:, 0]] - sample[pairs[:, 1]], axis=1)
    close = same & (distances <= _CLOSE * np.median(distances[~same]))
    return np.vstack([copies, pairs[close]]) if 2 * close.sum() > same.sum() else copies


def _neighbours(order: Ints) -> Ints:
    return np.column_stack([order[:-1], order[1:]])
