"""/healthz, /readyz and /metrics"""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from foldwise.jobs.records import BUCKETS, Records
from foldwise.spec.base import Schema
from foldwise.spec.jobs import FINAL
from foldwise.spec.settings import QUEUES
from foldwise_service.context import CurrentCaller, service_of
from foldwise_service.errors import RETRY_SOON, ApiError
from foldwise_service.openapi import problems

router = APIRouter(tags=["operation"])


class Health(Schema):
    """A check that passed."""

    status: Literal["ok"]
    """Anything else is an error response."""


@router.get("/healthz")
async def check_alive() -> Health:
    """This API process is alive. Needs no key."""
    return Health(status="ok")


@router.get("/readyz", responses=problems(503))
def check_ready(request: Request) -> Health:
    """A job would run: Redis answers, a worker is connected, and the disk has room. Needs no key."""
    service = service_of(request)
    if not service.records.workers():
        raise ApiError(503, "no_worker", "No worker is connected. Jobs are accepted, and wait.", headers=RETRY_SOON)
    if not os.access(service.storage.root, os.W_OK):
        raise ApiError(503, "unavailable", "The data directory cannot be written to.", headers=RETRY_SOON)
    try:
        service.storage.require_room()
    except OSError:
        raise ApiError(503, "disk_full", "The data directory has no room.", headers=RETRY_SOON) from None
    return Health(status="ok")


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(caller: CurrentCaller) -> PlainTextResponse:
    """Prometheus metrics. They come from Redis, so every API process gives those of the whole service."""
    registry = CollectorRegistry()
    registry.register(_JobMetrics(caller.service.records))
    return PlainTextResponse(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@dataclass(frozen=True)
class _JobMetrics(Collector):
    records: Records

    def collect(self) -> Iterator[Metric]:
        counters = self.records.counters()
        depth = GaugeMetricFamily("foldwise_queue_depth", "Jobs that are queued.", labels=["queue"])
        for queue in QUEUES:
            depth.add_metric([queue], self.records.waiting(queue))
        outcomes = CounterMetricFamily("foldwise_jobs", "Jobs that have ended.", labels=["outcome"])
        for status in FINAL:
            outcomes.add_metric([status], counters.get(f"outcome:{status}", 0))
        yield from (depth, outcomes)
        yield GaugeMetricFamily("foldwise_jobs_running", "Jobs that are running.", self.records.running())
        yield GaugeMetricFamily("foldwise_workers", "Workers that are connected.", self.records.workers())
        yield CounterMetricFamily("foldwise_job_retries", "Attempts whose worker died.", counters.get("retries", 0))
        yield _histogram("wait", "Seconds from submission to the first start.", counters)
        yield _histogram("run", "Seconds that the last attempt ran.", counters)


def _histogram(name: str, description: str, counters: dict[str, float]) -> Metric:
    histogram = HistogramMetricFamily(f"foldwise_job_{name}_seconds", description, labels=["queue"])
    bounds = [*(f"{bound:g}" for bound in BUCKETS), "+Inf"]
    for queue in QUEUES:
        counts = accumulate(counters.get(f"{name}:{queue}:{bucket}", 0) for bucket in range(len(bounds)))
        histogram.add_metric([queue], list(zip(bounds, counts, strict=True)), counters.get(f"{name}:{queue}:sum", 0))
    return histogram
