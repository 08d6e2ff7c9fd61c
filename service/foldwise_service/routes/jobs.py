"""/v1/jobs"""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from foldwise.jobs.records import Record
from foldwise.jobs.storage import uncache
from foldwise.packed import CHUNK_BYTES, MEDIA_TYPE, PackedResult
from foldwise.spec.base import Schema
from foldwise.spec.decisions import Table
from foldwise.spec.errors import InputError, quote
from foldwise.spec.jobs import Job, JobPage, Status
from foldwise.spec.result import Cube, ResultDocument
from foldwise.spec.submission import EXAMPLES, Submission
from foldwise_service.body import receive_body
from foldwise_service.context import CurrentCaller, JobId
from foldwise_service.decoding import JSON
from foldwise_service.errors import ApiError
from foldwise_service.openapi import problems, request_body
from foldwise_service.paging import PageQuery
from foldwise_service.submission import accept
from foldwise_service.waiting import MAX_WAIT_SECONDS, seconds_to_wait

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])

_Prefer = Header(description=f"`wait=SECONDS` holds the answer until the job ends, for at most {MAX_WAIT_SECONDS} s.")
_IdempotencyKey = Header(
    alias="Idempotency-Key",
    min_length=1,
    max_length=255,
    description="Your name for this submission. Sending the same body under it again gives the same job.",
)


class JobsQuery(PageQuery):
    status: Status | None = None
    """Only jobs with this status."""


class ResultQuery(Schema):
    fields: list[str] = []  # noqa: RUF012 (Pydantic copies it)
    """Only these fields, separated by commas, such as `rmsecv,press`."""


async def _awaited(job_id: JobId, caller: CurrentCaller, prefer: Annotated[str | None, _Prefer] = None) -> Record:
    return await caller.service.waiters.wait(job_id, caller.owner, seconds_to_wait(prefer))


AwaitedRecord = Annotated[Record, Depends(_awaited)]


@router.post(
    "",
    status_code=202,
    response_description="The job, which is now certain to reach a final status. `Location` is its path.",
    responses=problems(404, 413, 415, 429, 507),
    openapi_extra=request_body(Submission, EXAMPLES, npz=True),
)
async def submit_job(
    request: Request,
    response: Response,
    caller: CurrentCaller,
    idempotency_key: Annotated[str | None, _IdempotencyKey] = None,
) -> Job:
    """Queue a cross-validation. Whatever the submission alone shows to be wrong is a 422, and makes no job."""
    async with receive_body(request, caller.service.storage) as body:
        job = await run_in_threadpool(accept, body, caller, idempotency_key, request.scope["request_id"])
    response.headers["Location"] = job.links.self
    return job


@router.get("")
def list_jobs(query: Annotated[JobsQuery, Query()], caller: CurrentCaller) -> JobPage:
    """Your jobs, newest first."""
    jobs, next_cursor = caller.service.records.page(caller.owner, query.status, query.limit, query.cursor)
    return JobPage(jobs=jobs, next_cursor=next_cursor)


@router.get("/{job_id}", responses=problems(404))
async def get_job(record: AwaitedRecord) -> Job:
    """A job's status and progress."""
    return record.job


@router.get(
    "/{job_id}/result",
    response_model=ResultDocument | list[Table | Cube | None],
    response_description="The result, or the chosen `fields` of it; an array for `structureoutput: no`.",
    responses=problems(404, 409),
)
def get_result(
    request: Request, record: AwaitedRecord, query: Annotated[ResultQuery, Query()], caller: CurrentCaller
) -> Response:
    """The result of a job that has succeeded. Until then, a 409 gives the reason."""
    names = [name.strip() for part in query.fields for name in part.split(",") if name.strip()]
    with ExitStack() as stack:
        file = stack.enter_context(caller.open_result(record))
        result = PackedResult(file)
        if unknown := [name for name in names if name not in result.fields]:
            message = f"fields holds {quote(unknown[0])}, and the result has only {', '.join(result.fields)}."
            raise InputError("unknown_field", message, field="fields")
        if not names:
            stack.callback(uncache, file)
        is_packed = not names and MEDIA_TYPE in request.headers.get("accept", "").replace(",", " ").split()
        chunks = result.packed() if is_packed else result.json(names or None)
        headers = {"Content-Type": MEDIA_TYPE if is_packed else JSON, "Vary": "Accept"}
        if result.size(names) <= 4 * CHUNK_BYTES:
            return Response(b"".join(chunks), headers=headers)
        still_open = stack.pop_all()

    def stream() -> Iterator[bytes]:
        with still_open:
            yield from chunks

    return StreamingResponse(stream(), headers=headers)


@router.post("/{job_id}/cancel", responses=problems(404, 409))
def cancel_job(job_id: JobId, caller: CurrentCaller) -> Job:
    """Stop a job that is queued or running. One that has succeeded or failed stays so, and the answer is a 409."""
    caller.record(job_id)
    job = caller.service.records.cancel(job_id)
    if job.status != "cancelled":
        raise ApiError(409, "job_finished", f"The job has already {job.status}. DELETE removes it.")
    return job


@router.delete("/{job_id}", status_code=204, response_class=Response, responses=problems(404))
def delete_job(job_id: JobId, caller: CurrentCaller) -> None:
    """Remove a job and its files, stopping it first if need be."""
    caller.record(job_id)
    caller.service.records.delete(job_id)
