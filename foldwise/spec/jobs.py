"""What the service says about a job, and about a request that it refuses."""

from datetime import datetime
from typing import Literal, get_args

from pydantic import JsonValue

from foldwise.spec.base import Schema
from foldwise.spec.errors import Notice

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
TableName = Literal["errors", "press", "predictions", "coefficients"]
FINAL: tuple[Status, ...] = ("succeeded", "failed", "cancelled")


class Fault(Schema):
    """What went wrong, and where."""

    code: str
    """A stable name, such as `limit_exceeded`."""
    field: str | None = None
    """The field at fault."""
    row: int | None = None
    """Its row, counted from 0."""
    column: int | None = None
    """Its column, counted from 0."""
    limit: int | float | None = None
    """The limit that was passed."""


class JobError(Fault):
    """Why a job failed."""

    message: str
    """What happened, and what to do about it."""


class ProblemDocument(Fault):
    """The body of every error response: `application/problem+json`."""

    type: str
    """Always `about:blank`: `code` tells the kinds apart."""
    title: str
    """The name of the HTTP status."""
    status: int
    """The HTTP status."""
    detail: str
    """What is wrong, and what to do about it."""


class Links(Schema):
    """Paths on this service."""

    self: str
    """The job."""
    result: str
    """Its result, once it has succeeded."""
    cancel: str
    """POST here to stop it."""
    plot: str
    """The plot of its errors, once it has succeeded."""
    report: str
    """Its report, once it has succeeded."""
    errors_csv: str
    """A flat table of its errors by size."""
    press_csv: str
    """A flat table of each subset's squared errors."""
    predictions_csv: str
    """A flat table of its cross-validated predictions. Not for `pca`."""
    coefficients_csv: str
    """A flat table of its coefficients. Not for `pca` and `lwr`."""


class Delivery(Schema):
    """The state of a job's webhook."""

    status: Literal["pending", "delivered", "failed"]
    """`failed` means that every try was used."""
    attempts: int
    """Tries so far."""


class Job(Schema):
    """One cross-validation, from its submission to its end."""

    id: str
    """Names the job in paths."""
    status: Status
    """`succeeded`, `failed` and `cancelled` are final, and never change."""
    progress: float
    """The share of the work that is done, from 0 to 1."""
    created_at: datetime
    """When it was accepted."""
    started_at: datetime | None
    """When its latest attempt began."""
    finished_at: datetime | None
    """When it reached its final status."""
    attempts: int
    """Times that it was started. It starts again if its worker dies."""
    error: JobError | None
    """Why it failed."""
    warnings: list[Notice]
    """What the submission showed; once it has succeeded, all of the result's warnings."""
    metadata: dict[str, JsonValue] | None
    """The submission's `metadata`."""
    webhook: Delivery | None
    """Null unless the submission gave a `webhook`."""
    links: Links
    """Where to go from here."""


class JobPage(Schema):
    """Jobs, newest first."""

    jobs: list[Job]
    """This page."""
    next_cursor: str | None
    """Pass it as `cursor` for the next page; null on the last."""


def links_of(job_id: str) -> Links:
    path = f"/v1/jobs/{job_id}"
    parts = {name: f"{path}/{name}" for name in ("result", "cancel", "plot", "report")}
    return Links(self=path, **parts, **{f"{name}_csv": f"{path}/tables/{name}.csv" for name in get_args(TableName)})
