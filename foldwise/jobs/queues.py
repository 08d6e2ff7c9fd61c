"""The Celery side of the queues. A message says only that its queue holds a job: the worker claims the oldest.

Messages are therefore interchangeable. A doubled one finds nothing to claim, and a lost one shows as a queue with fewer
messages than jobs.
"""

import ssl
from typing import Any
from urllib.parse import parse_qs, urlsplit

from celery import Celery

from foldwise.jobs.storage import redis_url
from foldwise.spec.settings import Queue, Settings

TASK = "foldwise.run_next"


def queue_name(queue: Queue) -> str:
    """Celery's name for the queue, which is also the key of its list in Redis."""
    return f"foldwise.{queue}"


def make_celery(settings: Settings, **transport_options: Any) -> Celery:
    url = redis_url(settings)
    parts = urlsplit(url)
    if parts.scheme == "unix":
        url = f"redis+socket://{parts.netloc}{parts.path}?virtual_host={parse_qs(parts.query).get('db', ['0'])[0]}"
    celery = Celery("foldwise", broker=url)
    celery.conf.update(
        accept_content=["json"],
        task_ignore_result=True,
        task_publish_retry=False,
        broker_connection_max_retries=None,
        # Left alone, Celery does not check the server's certificate.
        broker_use_ssl={"ssl_cert_reqs": ssl.CERT_REQUIRED} if parts.scheme == "rediss" else False,
        # Leases do the work of acknowledgements, whose emulation on Redis starts a long job twice.
        broker_transport_options={
            "ack_emulation": False,
            "priority_steps": [0],
            "socket_timeout": 5,
            "socket_connect_timeout": 2,
            **transport_options,
        },
    )
    return celery


def announce(celery: Celery, queue: Queue) -> None:
    celery.send_task(TASK, (queue,), queue=queue_name(queue))
