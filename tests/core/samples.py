"""Seeded data for tests."""

import zlib

import numpy as np


def base_data():
    """12 × 4 standard normal, with a y that is nearly linear in it."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((12, 4))
    return x, x @ [1, 2, 3, 4] + 0.1 * rng.standard_normal(12)


def spectra(rows, columns, responses=1, seed=0):
    """Positive, correlated, noisy rows with scatter, and the concentrations of their first constituents."""
    rng = np.random.default_rng(seed)
    axis = np.linspace(0, 1, columns)
    bands = np.exp(-(((axis - rng.random((6, 1))) / 0.15) ** 2))
    amounts = rng.uniform(0.2, 1, (rows, 6))
    x = (amounts @ bands + 1 + axis) * rng.uniform(0.8, 1.2, (rows, 1)) + 0.02 * rng.standard_normal((rows, columns))
    y = (amounts[:, :responses] + 0.02 * rng.standard_normal((rows, responses))) * [1, 3, 10][:responses] + 5
    return x, y


def seeded(*case):
    return np.random.default_rng(zlib.crc32(repr(case).encode()))


def splitting(scheme, rows, rng):
    """The arguments that split the rows in this way."""
    if scheme == "uneven":
        return {"cvi": rng.permutation(np.resize([3, 3, 7, -1, 9, 0, -2, -1, 3, 12, 7, 7, 3], rows))}
    if scheme == "test set":
        return {"cvi": rng.permutation(np.resize([-1, -1, -2], rows))}
    if scheme == "groups":
        return {"cvi": ["loo"], "groups": rng.permutation(np.arange(rows) // 2)}
    return {"cvi": {"loo": ["loo"], "vet": ["vet", 3], "con": ["con", 4, 2], "rnd": ["rnd", 3, 2]}[scheme]}
