"""What FastAPI cannot work out for the OpenAPI document: bodies that routes read themselves, and our errors."""

from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel

from foldwise.spec.jobs import ProblemDocument
from foldwise_service.decoding import JSON, NPZ
from foldwise_service.errors import PROBLEM_JSON

DESCRIPTION = """Exact, fast cross-validation for chemometrics.

Submit data with `POST /v1/jobs`, then fetch `GET /v1/jobs/{job_id}/result`. With `Prefer: wait=60`, the answer comes
the moment that the job ends. Rows and columns count from 0."""

_MEANINGS = {
    401: "The service has keys, and the request has none of them.",
    403: "The service has no keys, and the request came under another host name or from another site's page.",
    404: "There is no such thing, or it belongs to another key.",
    409: "The job's status does not allow this.",
    413: "The body is too large.",
    415: "The body's Content-Type is not one that this route takes.",
    422: "The input cannot be used: `field`, `row`, `column` and `limit` say where and why.",
    429: "This key has too many jobs queued. See `Retry-After`.",
    503: "The service cannot do this now. See `Retry-After`.",
    507: "The service's disk is full.",
}
_SCHEMAS = "#/components/schemas/"
# A model that is both sent and returned is read more freely than it is written, so the two forms need two names.
_INPUT = "-Input"
_NPZ_BODY = {
    "type": "string",
    "format": "binary",
    "description": "An uncompressed .npz of `x`, an optional `y`, and `request`: the other fields as UTF-8 JSON bytes.",
}


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """For a route's `responses`. Those that any route may give (401, 403, 415, 422, 503) are added without asking."""
    content = {PROBLEM_JSON: {"schema": {"$ref": _SCHEMAS + ProblemDocument.__name__}}}
    return {str(status): {"description": _MEANINGS[status], "content": content} for status in statuses}


def request_body(model: type[BaseModel], examples: Mapping[str, Any], *, npz: bool = False) -> dict[str, Any]:
    """For the `openapi_extra` of a route that decodes its own body. `examples` maps a summary to a body."""
    content = {
        JSON: {
            "schema": model.model_json_schema(ref_template=_SCHEMAS + "{model}" + _INPUT),
            "examples": {summary: {"summary": summary, "value": value} for summary, value in examples.items()},
        }
    }
    return {"requestBody": {"required": True, "content": content | ({NPZ: {"schema": _NPZ_BODY}} if npz else {})}}


def complete_openapi(app: FastAPI) -> None:
    document = app.openapi()
    schemas = document["components"]["schemas"]
    for path in document["paths"].values():
        for method, operation in path.items():
            _complete_operation(method, operation, schemas)
    for unused in ("HTTPValidationError", "ValidationError"):
        schemas.pop(unused, None)
    schemas[ProblemDocument.__name__] = ProblemDocument.model_json_schema()
    # `fields` may leave out any field of a result.
    del schemas["ResultDocument"]["required"]
    app.openapi = lambda: document  # type: ignore[method-assign]


def _complete_operation(method: str, operation: dict[str, Any], schemas: dict[str, Any]) -> None:
    statuses = [403]
    if "security" in operation:
        statuses += [401, 422, 503, *([415] if method == "post" else [])]
        operation["security"].append({})  # A service without keys needs none.
    operation["responses"] = dict(sorted((operation["responses"] | problems(*statuses)).items()))
    body = operation.get("requestBody", {}).get("content", {}).get(JSON, {}).get("schema", {})
    schemas.update({name + _INPUT: schema for name, schema in body.pop("$defs", {}).items()})
