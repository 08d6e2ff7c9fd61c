"""`Prefer: wait`: hold a request until its job ends. One subscription to Redis wakes all of a process's waiters."""

import asyncio
import re
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import orjson
from fastapi.concurrency import run_in_threadpool
from redis import RedisError
from redis.asyncio import Redis

from foldwise.jobs.records import Record, Records, parse_record
from foldwise.jobs.storage import redis_url
from foldwise.spec.jobs import FINAL

MAX_WAIT_SECONDS = 600
# A notice is lost if the subscription drops, so a waiter also looks for itself now and then.
REREAD_SECONDS = 1
_WAIT = re.compile(r'(?:^|[,;])\s*wait\s*=\s*"?([0-9]+(?:\.[0-9]+)?)', re.IGNORECASE)


def seconds_to_wait(prefer: str | None) -> float:
    """RFC 7240 has a server ignore a preference that it does not understand."""
    found = _WAIT.search(prefer or "")
    return min(float(found[1]), MAX_WAIT_SECONDS) if found else 0


class Waiters:
    def __init__(self, records: Records, is_stopping: Callable[[], bool]) -> None:
        self._records, self._is_stopping = records, is_stopping
        self._waiting: dict[asyncio.Future[dict[str, Any]], str] = {}

    async def listen(self) -> None:
        url = redis_url(self._records.settings)
        while True:
            with suppress(RedisError, OSError):
                async with Redis.from_url(url, decode_responses=True) as redis, redis.pubsub() as notices:
                    await notices.subscribe(self._records.ended_channel)
                    while True:
                        if notice := await notices.get_message(ignore_subscribe_messages=True, timeout=60):
                            self._wake(orjson.loads(notice["data"]))
            await asyncio.sleep(0.25)

    def _wake(self, fields: dict[str, Any]) -> None:
        for ended, job_id in self._waiting.items():
            if job_id == fields["id"] and not ended.done():
                ended.set_result(fields)

    async def wait(self, job_id: str, owner: str, seconds: float) -> Record:
        """The record once the job has ended, or as it is when the time is up."""
        deadline, ended = time.monotonic() + seconds, asyncio.get_running_loop().create_future()
        self._waiting[ended] = job_id
        try:
            while True:
                record = await run_in_threadpool(self._records.get, job_id, owner)
                left = deadline - time.monotonic()
                if record.job.status in FINAL or left <= 0 or self._is_stopping():
                    return record
                await asyncio.wait([ended], timeout=min(left, REREAD_SECONDS))
                if ended.done():
                    return parse_record(ended.result())
        finally:
            del self._waiting[ended]
