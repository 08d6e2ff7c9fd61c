"""A decoded submission as a job's input. Here, and nowhere else, x and y become arrays."""

from typing import Any

from foldwise.core.matrices import as_x, as_y
from foldwise.jobs.documents import JobInput
from foldwise.spec.errors import InputError
from foldwise.spec.request import parse_request
from foldwise_service.context import Caller


def resolve_input(fields: dict[str, Any], caller: Caller) -> JobInput:
    """`fields` holds x and y as they were sent (an array, a list or an object), and the fields of a `Request`."""
    x, y = fields.pop("x", None), fields.pop("y", None)
    request = parse_request(fields)
    if x is None:
        raise InputError("missing_field", "x is required.", field="x")
    return JobInput(as_x(x), as_y(y), request)
