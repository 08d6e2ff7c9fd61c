"""The threads of the worker's main process: leases, the sweep, webhooks and housekeeping.

They run here, and not in the pool, because a long LAPACK call holds its process's GIL for longer than a lease.
"""

import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import structlog
from celery import Celery
from celery.worker import state
from kombu.exceptions import OperationalError
from redis import RedisError, ResponseError

from foldwise.jobs.queues import announce, queue_name
from foldwise.jobs.records import Records
from foldwise.jobs.storage import Storage
from foldwise.spec.settings import Settings
from foldwise_worker.delivery import deliver_due

TICK_SECONDS = 0.25
KILL_AFTER_SECONDS = 1
SETTLE_SECONDS = 1
WEBHOOK_SENDERS = 4
log = structlog.get_logger()


class Keeper:
    def __init__(self, settings: Settings, celery: Celery) -> None:
        self.settings, self.celery = settings, celery
        self.records = Records(Storage(settings))
        self._presence = self.records.redis.pubsub()
        self._revoked_at: dict[str, float] = {}
        self._sweep_from = time.monotonic() + SETTLE_SECONDS
        self._shutdown_at: float | None = None

    def start(self) -> None:
        log.info("worker_ready", workers=self.settings.workers, queues=self.settings.queues)
        _repeat(self._tick, TICK_SECONDS)
        _repeat(self._collect_strays, min(self.settings.stray_seconds, 600))
        if days := self.settings.retention_days:
            _repeat(lambda: self._expire(days), 1)
        for _ in range(WEBHOOK_SENDERS if self.settings.webhook_hosts else 0):
            _repeat(lambda: deliver_due(self.records), 0.5)
        with suppress(RedisError):
            self._check_persistence()

    def begin_shutdown(self) -> None:
        """Running jobs get a short while to finish. Then they go back to the queue."""
        self._shutdown_at = self._shutdown_at or time.monotonic() + self.settings.shutdown_seconds

    def _tick(self) -> None:
        # The id of a Celery task is its attempt's token.
        attempts = {request.id: request.worker_pid for request in list(state.requests.values()) if request.worker_pid}
        try:
            self._renew(attempts)
            self._show_presence()
            if time.monotonic() > self._sweep_from:
                self._sweep()
        except RedisError:
            # Nobody can renew while Redis is away, so every worker gets time to do that before the next sweep.
            self._sweep_from = time.monotonic() + TICK_SECONDS + SETTLE_SECONDS
            raise
        finally:
            self._stop_unwanted(attempts)

    def _renew(self, attempts: dict[str, int]) -> None:
        leases = {token: self.settings.lease_seconds if _is_alive(pid) else 0 for token, pid in attempts.items()}
        revoked = self.records.renew(leases) if leases else set()
        self._revoked_at = {token: self._revoked_at.get(token, time.monotonic()) for token in revoked}

    def _show_presence(self) -> None:
        if self._shutdown_at:
            self._presence.close()
        elif not self._presence.subscribed:
            self._presence.subscribe(self.records.workers_channel)
        else:
            self._presence.get_message()  # Notices a lost connection, and subscribes again.

    def _sweep(self) -> None:
        for job_id, status in self.records.sweep().items():
            log.warning("job_requeued" if status == "queued" else "job_failed", job_id=job_id)
        for queue in self.settings.queues:
            messages = self.records.redis.llen(queue_name(queue))
            for _ in range(min(self.records.waiting(queue) - messages, 100)):
                announce(self.celery, queue)

    def _stop_unwanted(self, attempts: dict[str, int]) -> None:
        """A revoked attempt stops by itself at its next report of progress. Kill one that does not get there."""
        now = time.monotonic()
        closing = self._shutdown_at is not None and now > self._shutdown_at
        for token, pid in attempts.items():
            if closing:
                with suppress(RedisError):
                    self.records.release(token)
            overdue = now > self._revoked_at.get(token, now) + KILL_AFTER_SECONDS
            if (closing or overdue) and token in state.requests:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)

    def _expire(self, days: float) -> None:
        for job_id in self.records.finished_before(time.time() - days * 86400):
            self.records.delete(job_id)
            log.info("job_expired", job_id=job_id)

    def _collect_strays(self) -> None:
        if removed := self.records.storage.collect_strays():
            log.info("stray_files_removed", count=removed)

    def _check_persistence(self) -> None:
        with suppress(ResponseError):  # A hosted Redis may not allow CONFIG.
            config = self.records.redis.config_get("append*")
            if (config.get("appendonly"), config.get("appendfsync")) != ("yes", "always"):
                log.warning("redis_may_lose_jobs", remedy="start Redis with --appendonly yes --appendfsync always")


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def _repeat(action: Callable[[], None], seconds: float) -> None:
    def loop() -> None:
        while True:
            try:
                action()
                time.sleep(seconds)
            except (RedisError, OperationalError):
                time.sleep(TICK_SECONDS)  # Celery logs the outage.
            except Exception:
                log.exception("keeper_error")
                time.sleep(seconds)

    threading.Thread(target=loop, daemon=True).start()
