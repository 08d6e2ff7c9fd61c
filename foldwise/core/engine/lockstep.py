"""Fit every subset by the quickest route whose answer can be trusted.

Subsets first share the data on the cheapest route. Those whose error estimate is too large move to a careful route,
and those that fail there too are preprocessed and fitted from their own calibration rows.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from foldwise.core import routes
from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.chains import Rows, submitted_rows
from foldwise.core.engine.batch import Batch, Tests
from foldwise.core.engine.frame import Block, Frame, build_block
from foldwise.core.methods.components import Components
from foldwise.core.methods.registry import METHODS
from foldwise.core.steps import without_baseline
from foldwise.core.task import Task

_BUFFER = 128
"""NumPy copies rows shorter than its buffer before it broadcasts over them, which halves its speed."""


@dataclass(frozen=True)
class Fitted:
    """A batch of subsets and their models."""

    task: Task
    subsets: Ints
    """The number of subsets stands for the model on all rows."""
    batch: Batch
    y: Floats
    """In its own units, in the order of the batch's rows."""
    final: bool
    """No route could do better."""

    @cached_property
    def found(self) -> Components:
        return METHODS[self.task.method].fit(self.batch, self.task.ncomp)


Recorder = Callable[[Fitted], Bools]
"""Keeps the models that are accurate enough, and says which those were."""


@dataclass(frozen=True)
class SharedX:
    """All that is worked out from x alone. It serves every y, such as the shuffled ones of a permutation test."""

    block: Block
    scatter: Floats | None


def can_share(task: Task) -> bool:
    _, middle, power = task.chain.split()
    return not middle.stages or (middle.names == ["msc"] and power is not None)


def shape_of(task: Task) -> routes.Shape:
    splits, (_, middle, power) = task.splits, task.chain.split()
    return routes.Shape(
        work=METHODS[task.method].work,
        rows=splits.pool,
        width=len(task.chain.columns),
        responses=max(1, task.y.shape[1]),
        ncomp=task.ncomp,
        subsets=len(splits) + 1,
        held=float(splits.pool - splits.calibration_sizes.mean()),
        scaled=bool(power),
        rows_differ=bool(middle.stages) or task.options.weights == "hist",
        repeats=1 + task.options.permutations,
        outside=len(splits.used) - splits.pool,
    )


def share_x(task: Task) -> SharedX | None:
    """None if the chain leaves the subsets nothing to share."""
    if not can_share(task):
        return None
    (_, middle, power), rows, pool = task.chain.split(), _after_head(task), task.splits.pool
    if not middle.stages:
        return SharedX(build_block(rows, pool, _pool_weights(task), power, shared=True), None)
    scatter = without_baseline(rows.values, 0)
    corrected = middle.learn(rows, pool, None)[1]
    level = corrected.values.mean(axis=1, keepdims=True)
    np.subtract(corrected.values, level, out=corrected.values)
    block = build_block(corrected, pool, _pool_weights(task))
    return SharedX(replace(block, centred=True, power=power or 0, size=block.size + abs(level[0])), scatter)


def _after_head(task: Task) -> Rows:
    """The used rows, after the steps that learn nothing."""
    return task.chain.split()[0].apply(submitted_rows(task.x, task.splits.used))


def _pool_weights(task: Task) -> Floats | None:
    return None if task.options.weights == "hist" else task.weights(slice(task.splits.pool))


def fit_subsets(task: Task, shared: SharedX | None, subsets: Ints, record: Recorder) -> None:
    shape, everyone, ill_conditioned = shape_of(task), len(subsets), False
    if shared:
        y = build_block(Rows(task.y, task.splits.used), task.splits.pool, shared.block.weights, task.y_power, True)
        frame = Frame(shared.block, y, shared.scatter, task.weights if task.options.weights == "hist" else None)
        for careful in (False, True):
            if len(subsets) and (name := routes.choose(replace(shape, subsets=len(subsets)), careful)):
                subsets = _fit_together(task, frame, name, shape, subsets, record)
                ill_conditioned |= 2 * len(subsets) > everyone
    if len(subsets):
        # Where most subsets were refused, a quick route would only fail again.
        ladder = routes.ladder(shape, careful=ill_conditioned)
        rows = replace(_after_head(task), disposable=False)
        for subset in subsets:
            _fit_alone(task, rows, int(subset), ladder, record)


def _fit_together(task: Task, frame: Frame, name: str, shape: routes.Shape, subsets: Ints, record: Recorder) -> Ints:
    """Returns the subsets that need a more careful route."""
    splits = task.splits
    sizes, calibrating = np.append(splits.sizes, 0), np.append(splits.calibration_sizes, splits.pool)
    subsets = subsets[np.argsort(-sizes[subsets], kind="stable")]
    accepted = np.zeros(len(subsets), bool)
    for run in _chunks(sizes[subsets], lambda tests: routes.chunk_size(name, shape, tests)):
        chunk = subsets[run]
        places = np.arange(max(1, sizes[chunk[0]]))
        valid = places < sizes[chunk, None]
        rows = np.append(splits.tests, 0)[np.where(valid, splits.bounds[chunk, None] + places, -1)]
        accepted[run] = _attempt(task, frame, name, Tests(rows, valid, calibrating[chunk]), chunk, task.y, record)
        if run.stop > 8 and accepted[: run.stop].mean() < 0.25:
            break
    return subsets[~accepted]


def _chunks(sizes: Ints, most: Callable[[int], int]) -> Iterator[slice]:
    """Even runs of subsets, largest first, cut short where padding would be most of the work."""
    start = 0
    while start < len(sizes):
        left, widest = len(sizes) - start, max(1, int(sizes[start]))
        count = -(-left // -(-left // most(widest)))
        filled = np.cumsum(np.maximum(sizes[start : start + count], 1)) * 3 >= widest * np.arange(1, count + 1)
        yield slice(start, start := start + int(filled.sum()))


def _fit_alone(task: Task, rows: Rows, subset: int, ladder: list[str], record: Recorder) -> None:
    splits = task.splits
    tested = splits.tested_by(subset) if subset < len(splits) else np.empty(0, np.intp)
    calibrating = np.setdiff1d(np.arange(splits.pool), tested, assume_unique=True)
    order, pool, weights = np.append(calibrating, tested), len(calibrating), task.weights(calibrating)
    _, middle, power = task.chain.split()
    x = build_block(middle.learn(rows.take(order), pool, weights)[1], pool, weights, power)
    y = task.y[order]
    frame = Frame(x, build_block(Rows(y, order), pool, weights, task.y_power))
    valid = np.arange(max(1, len(tested)))[None] < len(tested)
    tests = Tests(np.where(valid, pool + np.arange(valid.size), 0), valid, np.array([pool]))
    for name in ladder:
        if _attempt(task, frame, name, tests, np.array([subset]), y, record, final=name == ladder[-1])[0]:
            return


def _attempt(
    task: Task, frame: Frame, name: str, tests: Tests, subsets: Ints, y: Floats, record: Recorder, final: bool = False
) -> Bools:
    route = routes.ROUTES[name]
    # A route may break down on some subsets. Their error estimates are then NaN, and they are not accepted.
    with np.errstate(all="ignore"):
        np.setbufsize(_BUFFER)  # Leaving errstate restores it.
        batch = route.operator(frame, tests, route.exact)
        return record(Fitted(task, subsets, batch, y, final))
