"""/v1/jobs/{job_id}/plot, /report and /tables: made on request from the stored result."""

from collections.abc import Callable
from typing import Annotated, Any

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Path, Response
from fastapi.responses import StreamingResponse

from foldwise.core.result import Result
from foldwise.spec.jobs import TableName
from foldwise.tables.flat import table_csv
from foldwise_service.context import Finished, FinishedJob
from foldwise_service.openapi import problems

router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["reports"], responses=problems(404, 409))

SVG, HTML, CSV = "image/svg+xml", "text/html", "text/csv"
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
}
# Requests queue here, and so hold neither the threads that other routes need nor a result in memory.
_drawers = CapacityLimiter(2)


def _described(media_type: str, description: str) -> dict[str, Any]:
    content = {media_type: {"schema": {"type": "string"}}}
    return {"response_class": Response, "responses": {200: {"description": description, "content": content}}}


@router.get("/plot", **_described(SVG, "An SVG picture."))
async def get_plot(finished: FinishedJob) -> Response:
    """RMSECV and RMSEC against size, with a panel for each y column and the suggested size marked."""
    return await _drawn(_plot, finished, SVG)


@router.get("/report", **_described(HTML, "One page, which loads nothing and runs no script."))
async def get_report(finished: FinishedJob) -> Response:
    """A printable report: the suggested size, its errors and warnings, the plots, and how to repeat the run."""
    return await _drawn(_report, finished, HTML)


@router.get("/tables/{name}.csv", **_described(CSV, "UTF-8 text with a line of headings; undefined numbers are blank."))
def get_table(name: Annotated[TableName, Path(description="Which table.")], finished: FinishedJob) -> Response:
    """One labelled observation a row. A table that the method lacks, such as `predictions` for `pca`, is a 422."""
    headers = _HEADERS | {"Content-Disposition": f'attachment; filename="{finished.job.id}-{name}.csv"'}
    return StreamingResponse(table_csv(_result(finished), name), media_type=CSV, headers=headers)


async def _drawn(draw: Callable[[Finished], str], finished: Finished, media_type: str) -> Response:
    return Response(await to_thread.run_sync(draw, finished, limiter=_drawers), media_type=media_type, headers=_HEADERS)


def _plot(finished: Finished) -> str:
    from foldwise.report.plot import plot_svg  # Importing matplotlib would slow every start of the API.

    return plot_svg(_result(finished))


def _report(finished: Finished) -> str:
    from foldwise.report.page import report_html

    return report_html(_result(finished), finished.job)


def _result(finished: Finished) -> Result:
    """Each field is read from the file only if it is used."""
    return Result(finished.result.value)
