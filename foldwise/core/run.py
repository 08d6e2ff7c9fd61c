"""Running a job in this process."""

from functools import cache, partial
from time import perf_counter
from typing import Any

import numpy as np

from foldwise.core.arguments import from_arguments
from foldwise.core.decisions.permutation import Reruns, rerun
from foldwise.core.engine.lockstep import share_x
from foldwise.core.outputs import Outputs
from foldwise.core.part import Part
from foldwise.core.problem import Problem, prepare
from foldwise.core.result import Result
from foldwise.core.task import Task
from foldwise.core.validation import Progress, validate


def crossval(
    x: Any,
    y: Any = None,
    method: Any = None,
    cvi: Any = None,
    ncomp: int | None = None,
    *,
    progress: Progress | None = None,
    **options: Any,
) -> Any:
    """Cross-validate `method` on x (rows × variables) and y, for every size up to `ncomp`.

    `method` is a name, `pls` by default, or the `model` of an earlier result. `cvi` is a scheme such as
    `["vet", 10]` or a subset number for each row. The keywords are the fields of `Options`, and `groups`, `samples`,
    `variables` and `responses`. Returns a `Result`, or a tuple with `structureoutput="no"`. Raises `InputError`.
    """
    matrix, responses, request = from_arguments(x, y, method, cvi, ncomp, options)
    if not isinstance(x, list | tuple) and np.may_share_memory(matrix, x):
        # Some fields are worked out when first read, by which time the caller may have changed the array.
        matrix = matrix.copy()
    return run(prepare(matrix, responses, request), progress).as_requested(request.options.structureoutput)


def run(problem: Problem, progress: Progress | None = None, reading: dict[str, Any] | None = None) -> Result:
    """`progress` is told the share that is done. An exception that it raises stops the run."""
    start = perf_counter()
    _keep_working_memory()

    def report(tasks_done: int, share: float) -> None:
        if progress:
            progress((tasks_done + share) / len(problem.tasks))

    done = [_run_task(problem, task, partial(report, index)) for index, task in enumerate(problem.tasks)]
    parts, reruns = tuple(part for part, _ in done), tuple(found for _, found in done if found)
    return Result(partial(getattr, Outputs(problem, parts, reruns, perf_counter() - start, reading)))


@cache
def _keep_working_memory() -> None:
    """Once glibc has freed a block this large, it stops handing each batch's arrays back to the system.

    Faulting them in again took up to a quarter of a job's time. See M_MMAP_THRESHOLD in mallopt(3).
    """
    np.empty(31 * 2**20, np.uint8)


def _run_task(problem: Problem, task: Task, progress: Progress) -> tuple[Part, Reruns | None]:
    shared, runs = share_x(task), 1 + task.options.permutations
    part = Part(task, validate(task, shared, lambda share: progress(share / runs)))
    return part, rerun(problem, task, shared, lambda done: progress((1 + done) / runs)) if runs > 1 else None
