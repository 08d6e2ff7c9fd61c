"""Accept a job: check it, write its input, commit its record, and tell the queue. All of it blocks."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import structlog
from kombu.exceptions import OperationalError
from pydantic_core import to_json
from redis import RedisError

from foldwise.core.problem import prepare
from foldwise.jobs.inputs import write_input
from foldwise.jobs.queues import announce
from foldwise.jobs.records import INPUT_FILE, JOB, Record, encode_notices
from foldwise.jobs.storage import new_id
from foldwise.jobs.webhooks import allowed_url
from foldwise.spec.errors import InputError
from foldwise.spec.jobs import Job
from foldwise.spec.request import Request
from foldwise.spec.settings import Queue, Settings
from foldwise.tables.selection import notices_of
from foldwise_service.body import Body
from foldwise_service.context import Caller
from foldwise_service.decoding import decode_fields
from foldwise_service.errors import ApiError
from foldwise_service.inputs import resolve_input

log = structlog.get_logger()
_BESIDE_THE_DISK = ThreadPoolExecutor()


def accept(body: Body, caller: Caller, idempotency_key: str | None, request_id: str) -> Job:
    settings, storage, records = caller.service.settings, caller.service.storage, caller.service.records
    idempotency = None
    if idempotency_key is not None:
        idempotency = f"{caller.owner}:{hashlib.sha256(idempotency_key.encode()).hexdigest()}"
        if earlier := records.replay(idempotency):
            return _replayed(earlier, _digest(body))
    # Asked first, so that a full queue or an absent Redis costs no decoding and leaves no file.
    if not records.has_room(caller.owner):
        raise _queue_full(settings)

    fields = decode_fields(body, settings)
    webhook = fields.pop("webhook", None)
    url = None if webhook is None else allowed_url(webhook, settings)
    given = resolve_input(fields, caller)
    metadata = _encode_metadata(given.request, settings)
    problem = prepare(given.x, given.y, given.request, settings)
    queue: Queue = "short" if problem.cost.seconds <= settings.short_job_seconds else "long"

    job_id = new_id()
    storage.require_room(given.x.nbytes)

    def describe() -> tuple[str, str | None]:
        return encode_notices([*notices_of(given.reading), *problem.warnings]), _digest(body) if idempotency else None

    described = _BESIDE_THE_DISK.submit(describe)
    with storage.writing(JOB, job_id, INPUT_FILE) as file:
        write_input(file, given)
    warnings, fingerprint = described.result()
    # If Redis fails here, the record may or may not exist. So the file stays, for the collector of strays to judge.
    record = records.create(
        id=job_id,
        owner=caller.owner,
        queue=queue,
        request_id=request_id,
        warnings=warnings,
        metadata=metadata,
        webhook=url,
        idempotency=idempotency,
        fingerprint=fingerprint,
    )
    if record is None or record.job.id != job_id:
        storage.remove(JOB, job_id, [INPUT_FILE])
        if record is None:
            raise _queue_full(settings)
        return _replayed(record, fingerprint)
    with suppress(OperationalError, RedisError):  # The job is safe: a worker's sweep makes up for a lost message.
        announce(caller.service.celery, queue)
    log.info("job_accepted", job_id=job_id, queue=queue)
    return record.job


def _digest(body: Body) -> str:
    digest = hashlib.sha256()
    body.file.seek(0)
    while chunk := body.file.read(2**20):
        digest.update(chunk)
    return digest.hexdigest()


def _replayed(earlier: Record, fingerprint: str | None) -> Job:
    if earlier.fingerprint != fingerprint:
        message = "This Idempotency-Key was used with another body. Send the same bytes again, or use a new key."
        raise InputError("idempotency_key_reused", message, field="Idempotency-Key")
    return earlier.job


def _encode_metadata(request: Request, settings: Settings) -> str:
    encoded, limit = to_json(request.metadata), settings.max_metadata_bytes
    if len(encoded) > limit:
        message = f"metadata is {len(encoded):,} bytes, and the limit is {limit:,} (FOLDWISE_MAX_METADATA_BYTES)."
        raise InputError("limit_exceeded", message, field="metadata", limit=limit)
    return encoded.decode()


def _queue_full(settings: Settings) -> ApiError:
    limit = settings.max_queued_jobs
    message = f"You have {limit:,} jobs queued, which is the limit (FOLDWISE_MAX_QUEUED_JOBS). Wait, or cancel some."
    return ApiError(429, "queue_full", message, headers={"Retry-After": "5"}, limit=limit)
