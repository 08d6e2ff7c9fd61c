"""The warnings of a job: those that the submission shows, and those that the run does."""

from collections.abc import Iterator, Sequence

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.names import listed, named
from foldwise.core.replicates import replicate_pairs
from foldwise.core.responses import Responses
from foldwise.core.task import Task
from foldwise.core.validation import Validation
from foldwise.spec.errors import Notice, quote
from foldwise.spec.headings import names_the_rows
from foldwise.spec.request import Request

_ROWS_JUDGED = 8


def submission_warnings(
    request: Request, tasks: Sequence[Task], responses: Responses, codes: Ints, groups: Ints
) -> Iterator[Notice]:
    first = tasks[0]
    x_centred = first.chain.split()[2] is not None
    if first.method != "pca" and x_centred != (first.y_power is not None):
        centred, other = "xy" if x_centred else "yx"
        message = (
            f"{centred} is centred and {other} is not, so the model has no proper intercept; centre both or neither."
        )
        yield Notice(code="one_block_centred", message=message)
    if len(codes) > 1 and (distinct := len({_partition(vector) for vector in codes})) < len(codes):
        message = f"The {len(codes)} iterations make only {distinct} different partitions; rnd gives fresh ones."
        yield Notice(code="repeated_partition", message=message)
    yield from _ids_in_x(request, first)
    yield from _leaks(request, first, codes, groups)
    for task in tasks if responses.classes else ():
        yield from _absent_classes(task, (responses.classes or [])[task.columns])


def _ids_in_x(request: Request, task: Task) -> Iterator[Notice]:
    """It is easy to leave the ids among a DataFrame's columns."""
    if names := request.variables:
        first_rows = task.x[task.splits.used[:_ROWS_JUDGED]][:, task.chain.columns]
        whole = task.chain.columns[(first_rows == first_rows.round()).all(axis=0)]
        if ids := [column for column in whole.tolist() if names_the_rows(str(names[column]))]:
            where = listed(ids, lambda column: named("column", column, names))
            yield Notice(code="possible_labels", message=f"Named like an id, but used as a predictor: {where} of x.")


def _partition(vector: Ints) -> bytes:
    _, first, inverse = np.unique(vector, return_index=True, return_inverse=True)
    return first[inverse].tobytes()


def _leaks(request: Request, task: Task, codes: Ints, groups: Ints) -> Iterator[Notice]:
    used = task.splits.used
    if request.groups:
        _, first, inverse = np.unique(groups[used], return_index=True, return_inverse=True)
        pairs = np.column_stack([used[first[inverse]], used])
        code, finding, remedy = "groups_straddle_subsets", "are in one group", "give them the same number in cvi"
    else:
        measured = task.y if task.y.size and not task.discriminant else None
        pairs = used[replicate_pairs(task.x, used, measured)]
        code, finding, remedy = "replicates_straddle_subsets", "look like copies", "give them one label in groups"
    pairs = np.sort(pairs[(codes[:, pairs[:, 0]] != codes[:, pairs[:, 1]]).any(axis=0)])
    if len(pairs):
        one, other = (named("row", int(row), request.samples) for row in pairs[pairs[:, 0].argmin()])
        more = f" (as do {len(np.unique(pairs)) - 2} more rows)" if len(np.unique(pairs)) > 2 else ""
        message = f"In x, {one} and {other} {finding} but fall in different subsets{more}, which flatters the errors"
        yield Notice(code=code, message=f"{message}; {remedy}.")


def _absent_classes(task: Task, classes: Sequence[object]) -> Iterator[Notice]:
    splits = task.splits
    for members, label in zip(task.y.T, classes, strict=True):
        left = members.sum() - np.bincount(splits.subset_of_test, members[splits.tests], len(splits))
        for lacking, side in ((left == 0, "in"), (left == splits.calibration_sizes, "outside")):
            if lacking.any():
                where = listed(np.flatnonzero(lacking), splits.name)
                message = (
                    f"No calibration row is {side} class {quote(label)} in {where}"
                    ", so it cannot be learned there; add samples, or use rnd with stratify."
                )
                yield Notice(code="class_absent", message=message)


def run_warnings(task: Task, validation: Validation, subject: str) -> Iterator[Notice]:
    """`subject` names the y column, where each has a task of its own."""
    name = task.splits.name
    if (short := np.flatnonzero(validation.components < task.ncomp)).size:
        where = listed(short, lambda subset: f"{name(subset)} (at size {validation.components[subset]})")
        reason = "the rank ran out, or all that x can explain of y was explained"
        message = f"{subject}Larger sizes repeat the last real model in {where}: {reason}."
        yield Notice(code="rank_exhausted", message=message)
    if validation.deficient.any():
        where = listed(np.flatnonzero(validation.deficient), name)
        message = f"{subject}Least squares has no unique solution in {where}; the one of minimum norm is used."
        yield Notice(code="rank_deficient", message=message)
    yield from _constant_columns(task, validation, subject)
    yield from _mixed_test_rows(task, validation, subject)


def _constant_columns(task: Task, validation: Validation, subject: str) -> Iterator[Notice]:
    def column(kept: int) -> str:
        return named("column", int(task.chain.columns[kept]), task.chain.variables)

    everywhere = validation.constant.get(len(task.splits), np.zeros(0, np.intp))
    places = [f"{listed(everywhere, column)} in every subset"] if everywhere.size else []
    local = {subset: np.setdiff1d(columns, everywhere) for subset, columns in validation.constant.items()
             if len(columns) > len(everywhere)}  # fmt: skip
    if local:
        places.append(listed(sorted(local), lambda s: f"{listed(local[s], column)} in {task.splits.name(s)}"))
    if places:
        message = f"{subject}Constant in the calibration rows, and so scaled to zero: {'; '.join(places)}."
        yield Notice(code="constant_column", message=message)


def _mixed_test_rows(task: Task, validation: Validation, subject: str) -> Iterator[Notice]:
    always = task.splits.tests >= task.splits.pool
    if always.all() or not always.any():
        return
    message = (
        f"{subject}Rows coded -2 count once in every subset: {always.sum()} of the {len(always)} test predictions "
        "behind rmsecv."
    )
    if task.y.size:
        squares = ((validation.predictions - task.y[task.splits.tests, :, None]) ** 2).mean(axis=1)
        best = int(squares.mean(axis=0).argmin())
        fixed, rotating = (_root_mean(squares[rows, best]) for rows in (always, ~always))
        message += f" At size {best + 1} their error is {fixed:.4g}, and that of the numbered subsets {rotating:.4g}."
    yield Notice(code="mixed_test_rows", message=message)


def _root_mean(squares: Floats) -> float:
    return float(np.sqrt(squares.mean()))
