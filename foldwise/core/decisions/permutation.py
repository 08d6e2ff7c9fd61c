"""The job run again and again with y shuffled, to see how well chance alone would do."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.decisions.selection import Choice
from foldwise.core.decisions.together import most_together, rmsecv_of_each
from foldwise.core.engine.lockstep import SharedX
from foldwise.core.problem import Problem
from foldwise.core.splits import Splits, build_splits
from foldwise.core.task import Task
from foldwise.core.validation import Progress
from foldwise.spec.decisions import Shuffle


@dataclass(frozen=True)
class Reruns:
    shuffled: Shuffle
    rmsecv: Floats
    """B × Ny × A."""


@dataclass(frozen=True)
class Shuffler:
    """Units, which are rows or whole groups, swap their y with others of the same stratum."""

    kind: Shuffle
    unit_of_row: Ints
    first_rows: Ints
    """A row of each unit."""
    strata: Ints

    def donors(self, rng: np.random.Generator) -> Ints:
        """For each row, the row whose y it takes."""
        donors = np.empty_like(self.first_rows)
        donors[np.argsort(self.strata, kind="stable")] = np.lexsort((rng.random(len(donors)), self.strata))
        return np.asarray(self.first_rows[donors][self.unit_of_row])


def plan_shuffle(task: Task, groups: Ints) -> Shuffler:
    """Rows that are always tested may come from another population, so they swap only among themselves."""
    _, first, group = np.unique(groups[task.splits.used], return_index=True, return_inverse=True)
    rows = np.arange(len(group))
    always_tested = (rows >= task.splits.pool).astype(np.intp)
    if (task.y == task.y[first[group]]).all():
        return Shuffler("rows" if len(first) == len(rows) else "between_groups", group, first, always_tested[first])
    return Shuffler("within_groups", rows, rows, 2 * group + always_tested)


def rerun(problem: Problem, task: Task, shared: SharedX | None, progress: Progress) -> Reruns:
    """`progress` is told how many reruns are done."""
    shuffler, runs = plan_shuffle(task, problem.groups), task.options.permutations
    rng = np.random.default_rng([task.options.seed, 1])
    options = task.options.model_copy(update={"jackknife": False, "threshold": None})
    errors_only = replace(task, options=options, discriminant=False)
    stratified = bool(problem.scheme and problem.scheme.stratify)
    step, found = 1 if stratified else most_together(task), []

    def report(first: int, count: int, share: float) -> None:
        progress(first + count * share)

    for first in range(0, runs, step):
        donors = [shuffler.donors(rng) for _ in range(min(step, runs - first))]
        splits = _moved_splits(problem, task, donors[0]) if stratified else task.splits
        versions, advance = [task.y[each] for each in donors], partial(report, first, len(donors))
        found.append(rmsecv_of_each(replace(errors_only, splits=splits), versions, shared, advance))
    return Reruns(shuffler.kind, np.concatenate(found))


def _moved_splits(problem: Problem, task: Task, donors: Ints) -> Splits:
    """Subsets that are balanced in y have lower errors, so the real y would win unfairly unless they move with it."""
    used, codes = task.splits.used, problem.codes.copy()
    codes[:, used] = codes[:, used[donors]]
    return build_splits(codes, np.isin(np.arange(len(task.x)), used))


def permutation_test(choices: Sequence[Choice], reruns: Sequence[Reruns]) -> dict[str, Any]:
    p, at_suggested, runs = [], [], len(reruns[0].rmsecv)
    for choice, chance in zip(choices, reruns, strict=True):
        as_good = chance.rmsecv <= choice.curve.part.rmsecv + choice.curve.tie
        p.append((1 + as_good.sum(axis=0)) / (runs + 1))
        at_suggested.append(chance.rmsecv[:, :, choice.suggested - 1].T)
    kinds = {chance.shuffled for chance in reruns}
    shuffled = kinds.pop() if len(kinds) == 1 else "mixed"
    return {"runs": runs, "shuffled": shuffled, "p": np.vstack(p), "rmsecv": np.vstack(at_suggested)}
