"""What it means for two cross-validations to agree."""

import numpy as np
from numpy.testing import assert_allclose

import foldwise
from foldwise.spec.options import LINEAR
from tests.refit import refit

BOUND = 1e-6  # of sd(y): what the manual promises of every prediction
METHODS = ("sim", "nip", "pcr", "correlationpcr", "mlr", "cls", "lwr", "pca")
REGRESSIONS = METHODS[:-1]
TWIN_OPTIONS = ("preprocessing", "variables", "weights", "discrim", "threshold", "prior", "pcacvi", "lwr")


def crossval(x, y, method, cvi=None, ncomp=None, **options):
    """`foldwise.crossval` for a test that runs over methods: `pca` is given no y, and linear methods return `reg`."""
    if method in LINEAR:
        options = {"jackknife": True} | options
    return foldwise.crossval(x, None if method == "pca" else y, method, cvi, ncomp, **options)


def warnings_of(result):
    return {warning.code: warning.message for warning in result.warnings}


def assert_close(actual, expected, scale, name, rtol=0):
    """Within `BOUND` × scale, in the same shape, and undefined in the same places."""
    assert_allclose(actual / scale, np.asarray(expected) / scale, rtol=rtol, atol=BOUND, err_msg=name, strict=True)


def spread(y):
    """sd(y) as a column. For a constant y, its size."""
    y = np.asarray(y, float).reshape(len(y), -1)
    return np.where(np.nanstd(y, axis=0) > 0, np.nanstd(y, axis=0), np.nanmax(np.abs(y), axis=0))[:, None]


def assert_agree(result, expected, scale, rtol=0):
    """Every output of crossval. `scale` is sd(y) as a column; `rtol` allows for predictions far outside y's range."""
    assert_close(result.rmsecv, expected.rmsecv, scale, "rmsecv", rtol)
    assert_close(result.rmsec, expected.rmsec, scale, "rmsec", rtol)
    # The root of a sum of n squared errors moves by at most sqrt(n) times as much as each of them.
    root_n = np.sqrt(np.sum(result.cvi != 0))
    assert_close(np.sqrt(result.cumpress), np.sqrt(expected.cumpress), scale * root_n, "cumpress", rtol)
    by_subset = np.repeat(scale, len(expected.press) // len(scale), axis=0)
    assert_close(np.sqrt(result.press), np.sqrt(expected.press), by_subset * root_n, "press", rtol)
    for name in ("cvpred", "misclassed"):
        assert (getattr(result, name) is None) == (getattr(expected, name) is None), name
    if expected.cvpred is not None:
        assert_close(result.cvpred, expected.cvpred, scale, "cvpred", rtol)
    if expected.misclassed is not None:
        assert_close(result.misclassed, expected.misclassed, 1, "misclassed")


def assert_same_reg(actual, expected):
    """Each regression vector, relative to the largest coefficient at its size."""
    largest = np.abs(expected).max(axis=tuple(range(1, expected.ndim)), keepdims=True)
    assert_close(actual, expected, np.maximum(largest, 1e-6 * largest.max() or 1), "reg")


def assert_matches_refit(x, y, method, cvi=None, ncomp=None, *, rtol=0, check_reg=True, **options):
    """Run foldwise, refit the subsets that it used, and compare. Returns foldwise's result."""
    result = crossval(x, y, method, cvi, ncomp, **options)
    expected = refit(x, y, method, result.cvi, result.ncomp, **{k: options[k] for k in TWIN_OPTIONS if k in options})
    if method == "pca":
        scale = np.maximum(expected.rmsecv.min(), expected.rmsecv[:, :1] / 1000)
    else:
        scale = spread(y) if expected.misclassed is None else np.full((len(expected.rmsecv), 1), 0.5)
    assert_agree(result, expected, scale, rtol)
    if method in LINEAR and check_reg:
        assert_same_reg(result.reg, expected.reg)
    return result
