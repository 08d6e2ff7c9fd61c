"""Job records in Redis: the truth about every job. transitions.lua makes each change."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import orjson
from pydantic_core import from_json

from foldwise.jobs.storage import FILE_FIELD, FORMAT, NotFoundError, Storage, file_names, record_key
from foldwise.spec.errors import Notice
from foldwise.spec.jobs import Job, JobError, Status, links_of
from foldwise.spec.settings import Queue

JOB = "job"
INPUT_FILE = "input"
MAX_ATTEMPTS = 3
BUCKETS = tuple(0.001 * 5**power for power in range(10))
_SCRIPT = files(__package__).joinpath("transitions.lua").read_text()


@dataclass(frozen=True)
class Record:
    """A job as callers see it, and what only the service and the worker need."""

    job: Job
    request_id: str
    fingerprint: str | None
    webhook: str | None
    result_file: str | None


def parse_record(fields: Mapping[str, Any]) -> Record:
    delivery = {"status": fields.get("webhook_status", "pending"), "attempts": fields.get("webhook_attempts", 0)}
    job = Job.model_validate(
        {name: fields.get(name) for name in Job.model_fields}
        | {name: from_json(fields.get(name, "null")) for name in ("error", "warnings", "metadata")}
        | {"webhook": delivery if "webhook" in fields else None, "links": links_of(fields["id"])}
    )
    result_file = next((name for name in file_names(fields) if name != INPUT_FILE), None)
    return Record(job, fields["request_id"], fields.get("fingerprint"), fields.get("webhook"), result_file)


def encode_notices(notices: Iterable[Notice | Mapping[str, str]]) -> str:
    return orjson.dumps([dict(notice) for notice in notices]).decode()


class Records:
    """Every method blocks, and raises a `RedisError` while Redis is away."""

    def __init__(self, storage: Storage) -> None:
        self.storage, self.redis, self.settings = storage, storage.redis, storage.settings
        self.ended_channel = storage.channel("ended")
        self.workers_channel = storage.channel("workers")
        self._script = self.redis.register_script(_SCRIPT)

    def _change(self, action: str, **arguments: Any) -> Any:
        return orjson.loads(self._script(args=[action, orjson.dumps({"channel": self.ended_channel, **arguments})]))

    def _changed(self, action: str, **arguments: Any) -> Record | None:
        fields = self._change(action, **arguments)
        return parse_record(fields) if fields else None

    # For the service.

    def create(self, **fields: str | None) -> Record | None:
        """The new record, or the earlier one with the same `idempotency`, or None if the owner's queue is full."""
        given = {name: value for name, value in fields.items() if value is not None}
        stored = {**given, "format": FORMAT, FILE_FIELD + INPUT_FILE: 1}
        return self._changed("create", fields=stored, max_queued=self.settings.max_queued_jobs)

    def get(self, job_id: str, owner: str) -> Record:
        return parse_record(self.storage.record(JOB, job_id, owner))

    def replay(self, idempotency: str) -> Record | None:
        job_id = self.redis.get(f"foldwise:idempotency:{idempotency}")
        fields = job_id and self.redis.hgetall(record_key(JOB, job_id))
        return parse_record(fields) if fields else None

    def has_room(self, owner: str) -> bool:
        return bool(self.redis.zcard(f"foldwise:jobs:{owner}:queued") < self.settings.max_queued_jobs)

    def page(self, owner: str, status: Status | None, limit: int, cursor: str | None) -> tuple[list[Job], str | None]:
        index = f"foldwise:jobs:{owner}" + (f":{status}" if status else "")
        records, next_cursor = self.storage.page(JOB, index, limit, cursor)
        return [parse_record(fields).job for fields in records if status in (None, fields["status"])], next_cursor

    def cancel(self, job_id: str) -> Job:
        """The job afterwards. One that had already ended is unchanged."""
        record = self._changed("cancel", id=job_id)
        if record is None:
            raise NotFoundError(JOB)
        return record.job

    def delete(self, job_id: str) -> None:
        self.storage.remove(JOB, job_id, file_names(self._change("delete", id=job_id) or ()))

    def waiting(self, queue: Queue) -> int:
        return int(self.redis.zcard(f"foldwise:waiting:{queue}"))

    def running(self) -> int:
        return int(self.redis.zcard("foldwise:leases"))

    def workers(self) -> int:
        """A worker stays subscribed to a channel for as long as it takes jobs."""
        return int(self.redis.pubsub_numsub(self.workers_channel)[0][1])

    def counters(self) -> dict[str, float]:
        return {name: float(value) for name, value in self.redis.hgetall("foldwise:metrics").items()}

    # For the worker. A token names one attempt, and only the token that holds a job can change it.

    def claim(self, queue: Queue, token: str) -> Record | None:
        """Start an attempt at the queue's oldest job, if it has one."""
        lease, timeout = self.settings.lease_seconds, self.settings.job_timeout_seconds
        return self._changed("claim", queue=queue, token=token, lease=lease, timeout=timeout)

    def report(self, token: str, fraction: float) -> bool:
        """False if the token no longer holds its job."""
        return bool(self._change("progress", token=token, fraction=f"{fraction:.4f}"))

    def renew(self, leases: Mapping[str, float]) -> set[str]:
        """Let each token's lease end so many seconds from now. Returns the tokens whose jobs were taken away."""
        return set(self._change("renew", leases=leases))

    def succeed(self, token: str, result_file: str, warnings: str) -> bool:
        fields = {FILE_FIELD + result_file: 1, "warnings": warnings, "progress": 1}
        return bool(self._change("finish", token=token, status="succeeded", fields=fields))

    def fail(self, token: str, error: JobError) -> bool:
        return bool(self._change("finish", token=token, status="failed", fields={"error": error.model_dump_json()}))

    def release(self, token: str) -> None:
        self._change("release", token=token)

    def sweep(self) -> dict[str, Status]:
        """Queue again, or fail, the jobs whose lease or deadline has passed. Returns their new statuses."""
        lost = JobError(
            code="worker_lost",
            message=f"The process that ran this job died on each of {MAX_ATTEMPTS} attempts, most likely for lack of "
            "memory. Submit a smaller job, or give the worker more memory.",
            limit=MAX_ATTEMPTS,
        )
        timeout = self.settings.job_timeout_seconds
        late = JobError(
            code="deadline_exceeded",
            message=f"The job ran for longer than the limit of {timeout:g} s. Ask for fewer subsets, iterations or "
            "components, or raise FOLDWISE_JOB_TIMEOUT_SECONDS.",
            limit=timeout,
        )
        errors = {"lost": lost.model_dump_json(), "late": late.model_dump_json()}
        return dict(self._change("sweep", max_attempts=MAX_ATTEMPTS, **errors))

    def finished_before(self, moment: float) -> list[str]:
        return list(self.redis.zrangebyscore("foldwise:finished", "-inf", moment))

    def take_webhook(self, hold_seconds: float) -> Record | None:
        return self._changed("take_webhook", hold=hold_seconds)

    def settle_webhook(self, job_id: str, status: str, attempts: int, delay: float = 0) -> None:
        self._change("settle_webhook", id=job_id, status=status, attempts=attempts, delay=delay)
