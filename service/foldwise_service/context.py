"""What a route asks for: the caller, and the caller's job or result."""

import hashlib
import hmac
from collections.abc import Iterator
from dataclasses import dataclass
from io import BufferedReader, FileIO
from typing import Annotated

from celery import Celery
from fastapi import Depends, Path, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from foldwise.jobs.items import Items
from foldwise.jobs.records import JOB, Record, Records
from foldwise.jobs.storage import NotFoundError, Storage
from foldwise.packed import CHUNK_BYTES, PackedResult
from foldwise.spec.jobs import Job
from foldwise.spec.settings import Settings
from foldwise_service.errors import ApiError
from foldwise_service.waiting import Waiters

_bearer = HTTPBearer(auto_error=False, description="One of FOLDWISE_API_KEYS. Not needed when none is set.")


@dataclass(frozen=True)
class Service:
    """One for each API process."""

    settings: Settings
    storage: Storage
    records: Records
    celery: Celery
    waiters: Waiters


@dataclass(frozen=True)
class Finished:
    """A job that has succeeded, and its open result."""

    job: Job
    result: PackedResult


@dataclass(frozen=True)
class Caller:
    """The service as one key sees it. Its methods block."""

    service: Service
    owner: str

    def items(self, kind: str) -> Items:
        return Items(self.service.storage, kind, self.owner)

    def record(self, job_id: str) -> Record:
        return self.service.records.get(job_id, self.owner)

    def open_result(self, record: Record) -> BufferedReader:
        """The result's file, for `PackedResult`; or a 409 that says why there is none."""
        job = record.job
        if job.error:
            where = job.error.model_dump(exclude={"code", "message"})
            raise ApiError(409, "job_failed", f"The job failed ({job.error.code}): {job.error.message}", **where)
        if job.status == "cancelled":
            raise ApiError(409, "job_cancelled", "The job was cancelled, so it has no result.")
        if record.result_file is None:
            message = f"The job is {job.status}. Ask again later, or send `Prefer: wait=60` to wait for it."
            raise ApiError(409, "job_not_finished", message, headers={"Retry-After": "1"})
        try:
            return BufferedReader(FileIO(self.service.storage.path(JOB, job.id, record.result_file)), CHUNK_BYTES)
        except FileNotFoundError:
            raise NotFoundError("result") from None


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _caller(request: Request, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]) -> Caller:
    service = service_of(request)
    keys = service.settings.api_keys
    if not keys:
        return Caller(service, "local")
    given = bearer.credentials.encode("latin-1") if bearer else b""
    if not any(hmac.compare_digest(given, key.get_secret_value().encode()) for key in keys):
        message = "Send one of this service's keys as `Authorization: Bearer KEY`."
        raise ApiError(401, "unauthorized", message, headers={"WWW-Authenticate": "Bearer"})
    return Caller(service, hashlib.sha256(given).hexdigest())


CurrentCaller = Annotated[Caller, Depends(_caller)]
JobId = Annotated[str, Path(description="The job's `id`.")]


def _finished(job_id: JobId, caller: CurrentCaller) -> Iterator[Finished]:
    record = caller.record(job_id)
    with caller.open_result(record) as file:
        yield Finished(record.job, PackedResult(file))


FinishedJob = Annotated[Finished, Depends(_finished)]
"""For a route with `{job_id}` in its path: 404 if the job is not the caller's, 409 if it has no result."""
