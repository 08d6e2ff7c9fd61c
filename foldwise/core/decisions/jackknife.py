"""Tests of the coefficients from their spread over the subsets, as `jack.test` in R's pls."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtr

from foldwise.core.arrays import AnyArray, Floats, Ints, slices
from foldwise.core.decisions.statistics import quotient
from foldwise.core.part import Part


def jackknife(parts: Sequence[Part]) -> dict[str, AnyArray] | None:
    tests = [test for part in parts if (test := _test(part))]
    if len(tests) < len(parts):
        return None
    *tables, df = zip(*tests, strict=True)
    se, t, p = (np.hstack(table).reshape(-1, parts[0].task.x.shape[1]) for table in tables)
    return {"se": se, "t": t, "p": p, "df": np.repeat(df, parts[0].task.y.shape[1])}


def _test(part: Part) -> tuple[Floats, Floats, Floats, int] | None:
    """se, t and p, each A × Ny × N, and the degrees of freedom."""
    task, validation, splits = part.task, part.validation, part.task.splits
    if validation.reg is None:
        return None
    # Under per_response, a subset may hold no row for which this y is known.
    leaves_out = splits.calibration_sizes < splits.pool
    iterations = [np.flatnonzero(leaves_out & (splits.iteration == number)) for number in np.unique(splits.iteration)]
    if (df := min(map(len, iterations)) - 1) < 1:
        return None
    variance = sum((len(subsets) - 1) * _variance(validation.reg, subsets) for subsets in iterations)
    terms = validation.y_loadings[:, :, None] * validation.rotations[:, None]
    whole = terms.cumsum(axis=0) if task.sized else terms.sum(axis=0, keepdims=True)
    se, whole = (task.chain.widen(kept, task.x.shape[1]) for kept in (np.sqrt(variance / len(iterations)), whole))
    t = quotient(whole, se)
    return se, t, 2 * stdtr(df, -np.abs(t)), df


def _variance(reg: Floats, subsets: Ints) -> Floats:
    """A few sizes at a time, since `reg` may be most of the job's memory."""
    return np.concatenate([reg[subsets, sizes].var(axis=0) for sizes in slices(reg.shape[1], reg[:, 0].size)])
