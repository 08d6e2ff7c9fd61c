"""Every refusal, in one shape: RFC 9457 problem details with a stable `code`."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from redis import RedisError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from foldwise.jobs.storage import NotFoundError, is_disk_full
from foldwise.spec.errors import FormatError, InputError, quote
from foldwise.spec.jobs import Fault, ProblemDocument

PROBLEM_JSON = "application/problem+json"
RETRY_SOON = {"Retry-After": "2"}


class ApiError(Exception):
    """A refusal with a status of its own. An `InputError` is always a 422."""

    def __init__(
        self, status: int, code: str, message: str, *, headers: Mapping[str, str] | None = None, **where: Any
    ) -> None:
        super().__init__(message)
        # A message may quote the caller, whose text need not be valid Unicode.
        detail = message.encode(errors="backslashreplace").decode()
        title = HTTPStatus(status).phrase
        self.problem = ProblemDocument(
            type="about:blank", title=title, status=status, code=code, detail=detail, **where
        )
        self.headers = headers

    def response(self) -> Response:
        return Response(
            self.problem.model_dump_json(exclude_none=True), self.problem.status, self.headers, PROBLEM_JSON
        )


def as_api_error(error: Exception) -> ApiError | None:
    """None for an error that nobody foresaw."""
    match error:
        case ApiError():
            return error
        case InputError():
            return ApiError(422, message=error.message, **{name: getattr(error, name) for name in Fault.model_fields})
        case RequestValidationError():
            return _bad_parameter(error.errors()[0])
        case NotFoundError():
            return ApiError(404, "not_found", str(error))
        case HTTPException():
            code = HTTPStatus(error.status_code).name.lower()
            message = f"{error.detail}. /docs lists the paths and their methods."
            return ApiError(error.status_code, code, message, headers=error.headers)
        case ClientDisconnect():
            return ApiError(400, "incomplete_body", "The connection closed before the body had arrived.")
        case FormatError():
            return ApiError(409, "unsupported_format", str(error))
        case RedisError():
            return ApiError(
                503, "unavailable", "The job store cannot be reached. Try again shortly.", headers=RETRY_SOON
            )
        case MemoryError():
            return ApiError(
                503, "out_of_memory", "The service is short of memory. Try again later.", headers=RETRY_SOON
            )
    if is_disk_full(error):
        return ApiError(507, "disk_full", "The service's disk is full. Delete old jobs, or ask its operator for room.")
    return None


def _bad_parameter(complaint: Mapping[str, Any]) -> ApiError:
    field = ".".join(str(part)[:60] for part in complaint["loc"][1:]) or complaint["loc"][0]
    if complaint["type"] == "extra_forbidden":
        return ApiError(422, "unknown_field", f"{field} is not a known parameter: check its spelling.", field=field)
    if complaint["type"] == "missing":
        return ApiError(422, "missing_field", f"{field} is required.", field=field)
    return ApiError(422, "invalid_value", f"{field} is {quote(complaint['input'])}: {complaint['msg']}.", field=field)


def add_error_handlers(app: FastAPI) -> None:
    """FastAPI answers these two itself. Let them reach the gate, like every other error."""

    async def pass_on(_: Request, error: Exception) -> Response:
        raise error

    app.add_exception_handler(HTTPException, pass_on)
    app.add_exception_handler(RequestValidationError, pass_on)
