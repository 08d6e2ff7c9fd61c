"""The gate that every request passes: its id, the guard against browsers, errors as problems, and the log line."""

import re
import time

import structlog
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from foldwise.jobs.storage import new_id
from foldwise.spec.settings import Settings
from foldwise_service.body import media_type
from foldwise_service.errors import ApiError, as_api_error

REHEARSAL = ("rehearsal", 0)
"""The client address of the calls that the API makes to itself at start-up."""

_REQUEST_ID = re.compile(r"[A-Za-z0-9._-]{1,64}")
_OUR_ID = re.compile(r"[0-9a-f]{32}")
_LOOPBACK_HOST = re.compile(r"(localhost|127(\.[0-9]{1,3}){3}|\[::1\])(:[0-9]+)?")
# A page on any site can make a browser POST these without asking the server first.
_FORM_TYPES = ("application/x-www-form-urlencoded", "multipart/form-data", "text/plain")
_QUIET_ROUTES = ("/healthz", "/readyz", "/metrics")
log = structlog.get_logger()


class Gate:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self.app, self.settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        headers, began, status, code = Headers(scope=scope), time.monotonic(), None, None
        given = headers.get("x-request-id", "")
        request_id = scope["request_id"] = given if _REQUEST_ID.fullmatch(given) else new_id()

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).update({"x-request-id": request_id, "x-content-type-options": "nosniff"})
            await send(message)

        with structlog.contextvars.bound_contextvars(request_id=request_id):
            try:
                if not self.settings.api_keys:
                    _refuse_other_sites(scope["method"], headers)
                await self.app(scope, receive, send_marked)
            except Exception as error:
                refusal = as_api_error(error)
                if refusal is None:
                    log.exception("request_failed")
                    refusal = ApiError(500, "internal_error", f"foldwise failed. Its log has request {request_id}.")
                code = refusal.problem.code
                if status is None:
                    await refusal.response()(scope, receive, send_marked)
            _log_request(scope, status=status, code=code, seconds=round(time.monotonic() - began, 4))


def _refuse_other_sites(method: str, headers: Headers) -> None:
    """With no keys, only this machine's programs may call, and not a web page that the user has open."""
    host = headers.get("host", "").lower()
    if not _LOOPBACK_HOST.fullmatch(host):
        message = "Without keys, this service answers only to localhost. Set FOLDWISE_API_KEYS to use another name."
        raise ApiError(403, "forbidden_host", message)
    if headers.get("origin", f"http://{host}").lower() != f"http://{host}":
        raise ApiError(403, "forbidden_origin", "Without keys, this service refuses requests from other sites' pages.")
    if method == "POST" and media_type(headers) in _FORM_TYPES:
        raise ApiError(
            415,
            "unsupported_media_type",
            f"A body of type {media_type(headers)} is refused. Send the header `Content-Type: application/json` with "
            "JSON, or `Content-Type: application/octet-stream` with a file.",
        )


def _log_request(scope: Scope, **outcome: object) -> None:
    """The route's pattern and our own ids only: a path or a query can hold a caller's text."""
    route = getattr(scope.get("route"), "path", None)
    ids = {name: value for name, value in scope.get("path_params", {}).items() if _OUR_ID.fullmatch(str(value))}
    write = log.debug if route in _QUIET_ROUTES or scope.get("client") == REHEARSAL else log.info
    write("request", method=scope["method"], route=route, **outcome, **ids)
