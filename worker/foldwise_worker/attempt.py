"""One attempt at one job, in a pool process: claim it, run it, write the result, commit."""

import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

import structlog
from redis import RedisError

from foldwise.core.problem import prepare
from foldwise.core.result import fields_of
from foldwise.core.run import run
from foldwise.jobs.inputs import read_input
from foldwise.jobs.records import INPUT_FILE, JOB, Records, encode_notices
from foldwise.jobs.storage import is_disk_full
from foldwise.packed import write_result
from foldwise.spec.errors import FormatError, InputError
from foldwise.spec.jobs import Fault, Job, JobError
from foldwise.spec.settings import Queue

REPORT_SECONDS = 0.2
_BYTES_WORTH_A_THREAD = 2**20
_BESIDE = ThreadPoolExecutor(1)
log = structlog.get_logger()
T = TypeVar("T")


class RevokedError(Exception):
    """The job was cancelled, deleted, or given to another attempt."""


def run_next(records: Records, queue: Queue, token: str) -> None:
    record = _patiently(lambda: records.claim(queue, token))
    if record is None:
        return
    job, began = record.job, time.monotonic()
    with structlog.contextvars.bound_contextvars(job_id=job.id, request_id=record.request_id, attempt=job.attempts):
        log.info("job_started", queue=queue, pid=os.getpid())
        try:
            _compute(records, job, token)
            log.info("job_succeeded", seconds=round(time.monotonic() - began, 4))
        except RevokedError:
            log.info("attempt_stopped")
        except Exception as cause:
            error = _describe(cause)
            if _patiently(lambda: records.fail(token, error)):
                log.warning("job_failed", code=error.code, exc_info=error.code == "internal_error")
            else:
                log.info("attempt_stopped")


def _compute(records: Records, job: Job, token: str) -> None:
    storage = records.storage
    given = read_input(storage.path(JOB, job.id, INPUT_FILE))
    # The limits were applied at submission, and an accepted job is not refused afterwards.
    problem = prepare(given.x, given.y, given.request)
    if given.x.nbytes > _BYTES_WORTH_A_THREAD:
        _BESIDE.submit(lambda: (problem.data_sha256, problem.warnings))  # Cached by the time that they are asked for.
    document = fields_of(run(problem, _reporter(records, token), reading=given.reading))
    options = given.request.options
    document["plot"] = job.links.plot if options.plots else None
    # Each attempt has a file of its own, so one that has lost its lease cannot touch the result.
    name = f"{token}.result"
    with storage.writing(JOB, job.id, name) as file:
        write_result(file, document, options.structureoutput)
    if not _patiently(lambda: records.succeed(token, name, encode_notices(document["warnings"]))):
        storage.remove(JOB, job.id, [name])
        raise RevokedError


def _reporter(records: Records, token: str) -> Callable[[float], None]:
    due = time.monotonic() + REPORT_SECONDS

    def report(fraction: float) -> None:
        nonlocal due
        if time.monotonic() < due:
            return
        with suppress(RedisError):
            if not records.report(token, min(max(fraction, 0), 0.99)):
                raise RevokedError
        due = time.monotonic() + REPORT_SECONDS

    return report


def _patiently(action: Callable[[], T]) -> T:
    """Outlast an outage of Redis, so that finished work is not thrown away."""
    while True:
        with suppress(RedisError):
            return action()
        time.sleep(0.25)


def _describe(cause: Exception) -> JobError:
    if isinstance(cause, InputError):
        return JobError(message=cause.message, **{name: getattr(cause, name) for name in Fault.model_fields})
    if isinstance(cause, FormatError):
        return JobError(code="unsupported_format", message=str(cause))
    if isinstance(cause, MemoryError):
        message = "The worker ran out of memory. Submit a smaller job, or give the worker more memory."
        return JobError(code="out_of_memory", message=message)
    if is_disk_full(cause):
        return JobError(code="disk_full", message="The result did not fit on the disk. Free space, and submit again.")
    if isinstance(cause, FileNotFoundError):
        message = "The worker cannot find the job's input. Every API and worker must share one data directory."
        return JobError(code="input_missing", message=message)
    message = f"foldwise met an unexpected {type(cause).__name__}. The worker's log has the place, under this job's id."
    return JobError(code="internal_error", message=message)
