"""Dealing rows, groups or variables into subsets."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.spec.errors import InputError
from foldwise.spec.splits import DEFAULT_SPLITS, Scheme


def group_numbers(groups: Sequence[Any] | None, rows: int) -> Ints:
    """Each row's group, numbered in order of first appearance. Without groups, each row is its own."""
    if groups is None:
        return np.arange(rows)
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in groups])


def count_splits(scheme: Scheme, units: int, field: str, unit: str) -> int:
    """The number of subsets in each iteration, checked against the units that there are to deal out."""
    blinds = -(-units // scheme.thickness)
    splits = units if scheme.method == "loo" else scheme.splits or min(DEFAULT_SPLITS, blinds)
    if not 2 <= splits <= blinds:
        supply = f"{units} {unit}" + (f" in blinds of {scheme.thickness}" if scheme.thickness > 1 else "")
        remedy = f"ask for at most {blinds}" if blinds > 1 else f"at least 2 are needed, so give more {unit}"
        message = f"{field} asks for {max(splits, 2)} subsets, but {supply} make only {blinds}; {remedy}."
        raise InputError("too_many_splits", message, field=field, limit=blinds)
    return splits


def deal(scheme: Scheme, splits: int, units: int, seed: int, strata: Floats | None = None) -> Ints:
    """Iterations × units: subset numbers from 1."""
    places = np.arange(units)
    if scheme.method == "con":
        sizes = units // splits + (np.arange(splits) < units % splits)
        first = np.repeat(np.arange(splits), sizes)
    else:
        first = places // scheme.thickness % splits
    if scheme.method != "rnd" and scheme.iterations == 1:
        return first[None] + 1
    rng = np.random.default_rng(seed)
    if scheme.method == "rnd":
        return np.array([_shuffled(first, splits, rng, strata) for _ in range(scheme.iterations)]) + 1
    offsets = np.append(0, rng.integers(1, units, scheme.iterations - 1))
    codes: Ints = first[(places - offsets[:, None]) % units] + 1
    return codes


def _shuffled(cycle: Ints, splits: int, rng: np.random.Generator, strata: Floats | None) -> Ints:
    """Deal `cycle` (0, 1, ... splits - 1, 0, 1, ...) to the units in random order, or stratum by stratum."""
    order = rng.permutation(len(cycle))
    if strata is not None:
        order = order[np.argsort(strata[order], kind="stable")]
        cycle = rng.permutation(splits)[cycle]
    codes = np.empty_like(cycle)
    codes[order] = cycle
    return codes


def stratify(y: Floats, classes: bool, groups: Ints, splits: int) -> Floats:
    """Each group's stratum: its class, or which run of `splits` neighbours in the first y it belongs to."""
    if classes:
        first_rows = np.unique(groups, return_index=True)[1]
        return np.unique(np.nan_to_num(y[first_rows], nan=-1), axis=0, return_inverse=True)[1].astype(float)
    means = np.bincount(groups, y[:, 0]) / np.bincount(groups)
    return (np.argsort(np.argsort(means, kind="stable")) // splits).astype(float)
