"""The FastAPI application."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version

import httpx
from fastapi import FastAPI
from fastapi.concurrency import run_in_threadpool
from fastapi_offline import FastAPIOffline
from kombu.exceptions import OperationalError

from foldwise.jobs.queues import announce, make_celery
from foldwise.jobs.records import Records
from foldwise.jobs.storage import Storage
from foldwise.spec.settings import Settings
from foldwise_service.context import Service
from foldwise_service.errors import add_error_handlers
from foldwise_service.middleware import REHEARSAL, Gate
from foldwise_service.openapi import DESCRIPTION, complete_openapi
from foldwise_service.routes import datasets, health, jobs, models, reports
from foldwise_service.waiting import Waiters

ROUTERS = [
    jobs.router,
    reports.router,
    datasets.router,
    models.router,
    health.router,
]


def create_app(settings: Settings, is_stopping: Callable[[], bool] = lambda: False) -> FastAPI:
    records = Records(Storage(settings))
    service = Service(settings, records.storage, records, make_celery(settings), Waiters(records, is_stopping))

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        listener = asyncio.create_task(service.waiters.listen())
        await _rehearse(app, service)
        yield
        listener.cancel()

    app = FastAPIOffline(
        title="foldwise",
        version=version("foldwise"),
        description=DESCRIPTION,
        redoc_url=None,
        lifespan=lifespan,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = service
    app.add_middleware(Gate, settings=settings)
    add_error_handlers(app)
    for router in ROUTERS:
        app.include_router(router)
    complete_openapi(app)
    return app


async def _rehearse(app: FastAPI, service: Service) -> None:
    """Routes and connections are set up on first use. Spare the first job that wait, with calls that make no job."""
    key = next((key.get_secret_value() for key in service.settings.api_keys), "")
    headers, transport = {b"Authorization": f"Bearer {key}".encode()}, httpx.ASGITransport(app, client=REHEARSAL)
    async with httpx.AsyncClient(transport=transport, base_url="http://localhost", headers=headers) as client:
        await client.post("/v1/jobs", json={"x": [[0]]})
        await client.get("/v1/jobs/none/result")
    with suppress(OperationalError):
        await run_in_threadpool(announce, service.celery, "short")
