"""`foldwise worker` runs this: a Celery prefork worker, and the keeper beside it."""

import warnings

import structlog
from celery import signals
from celery.exceptions import SecurityWarning

from foldwise.jobs.logs import configure_logging
from foldwise.jobs.queues import queue_name
from foldwise.jobs.warmup import warm_up
from foldwise_worker.app import celery, settings
from foldwise_worker.keeper import Keeper


def main() -> None:
    configure_logging(settings)
    warnings.simplefilter("ignore", SecurityWarning)  # Its advice for root names an option that we do not have.
    warm_up(settings.threads)
    structlog.get_logger().info("worker_connecting")
    keeper = Keeper(settings, celery)
    # Any receiver of this signal keeps Celery from setting up logging itself.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    signals.worker_ready.connect(lambda **_: keeper.start(), weak=False)
    signals.worker_shutting_down.connect(lambda **_: keeper.begin_shutdown(), weak=False)
    celery.worker_main(
        [
            "--quiet",
            "worker",
            "--pool=prefork",
            f"--concurrency={settings.workers + 1}",  # One is the spare for short jobs.
            f"--queues={','.join(map(queue_name, settings.queues))}",
            "--without-gossip",
            "--without-mingle",
            "--without-heartbeat",
        ]
    )


if __name__ == "__main__":
    main()
