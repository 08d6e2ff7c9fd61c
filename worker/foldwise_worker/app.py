"""The worker's Celery app: its one task, and which queues it listens to at each moment."""

from contextlib import suppress
from functools import cache
from typing import Any

from celery import signals
from celery.worker import state
from celery.worker.consumer import Consumer
from kombu import Connection
from kombu.utils.scheduling import round_robin_cycle
from redis import RedisError
from threadpoolctl import threadpool_limits

from foldwise.jobs.queues import TASK, make_celery, queue_name
from foldwise.jobs.records import Records
from foldwise.jobs.storage import Storage
from foldwise.spec.settings import Queue, Settings
from foldwise_worker.attempt import run_next

settings = Settings()


class QueuesWithRoom(round_robin_cycle):  # type: ignore[type-arg]  # Generic only in its stub.
    """Take from each queue in turn while a slot is free. When long jobs hold every slot, take one short job more."""

    def consume(self, n: int) -> Any:
        busy = [request.args[0] for request in {*state.reserved_requests, *state.active_requests}]
        if len(busy) < settings.workers:
            return super().consume(n)
        return [name for name in super().consume(n) if name == queue_name("short") and "short" not in busy]


class PromptConsumer(Consumer):
    """Try Redis every second. Celery's own pauses grow to half a minute, and no setting shortens them."""

    def ensure_connected(self, conn: Connection) -> Any:
        conn.ensure_connection(interval_start=1, interval_step=0, callback=state.maybe_shutdown)
        return super().ensure_connected(conn)


# The choice of queues is looked at again after `polling_interval`.
celery = make_celery(settings, queue_order_strategy=f"{__name__}:QueuesWithRoom", polling_interval=0.1)
celery.conf.update(
    worker_consumer=f"{__name__}:PromptConsumer",
    worker_disable_prefetch=True,
    worker_enable_prefetch_count_reduction=False,
    worker_enable_remote_control=False,
    worker_cancel_long_running_tasks_on_connection_loss=True,  # Touches no task of ours; unset, Celery warns.
    worker_redirect_stdouts=False,
    worker_lost_wait=0.5,
    worker_proc_alive_timeout=60,
    broker_channel_error_retry=True,
)


@cache
def _records() -> Records:
    """Called only in pool processes, so that each has connections of its own."""
    return Records(Storage(settings))


@signals.worker_process_init.connect
def _prepare_process(**_: Any) -> None:
    threadpool_limits(settings.threads)
    with suppress(RedisError):
        _records().redis.ping()


@celery.task(name=TASK, bind=True)
def _run_next(task: Any, queue: Queue) -> None:
    run_next(_records(), queue, token=task.request.id)
