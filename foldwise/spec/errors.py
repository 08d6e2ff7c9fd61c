"""The errors of bad input and of a later stored format, and the notices that a result carries."""

import reprlib
from typing import Any, TypeVar

from pydantic import ValidationError

from foldwise.spec.base import Schema

Parsed = TypeVar("Parsed", bound=Schema)


class InputError(ValueError):
    """Input that cannot be used. `row` and `column` count from 0, as indices into the submitted arrays do."""

    def __init__(
        self,
        code: str,
        message: str,
        *,
        field: str | None = None,
        row: int | None = None,
        column: int | None = None,
        limit: float | None = None,
    ) -> None:
        super().__init__(message)
        self.code, self.message, self.field = code, message, field
        self.row, self.column, self.limit = row, column, limit

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.code, self.message), self.__dict__


class FormatError(Exception):
    """Something was stored by a version of foldwise that this one does not understand."""

    def __init__(self, found: object, newest: int) -> None:
        super().__init__(f"This was stored in format {found}, and this foldwise reads up to {newest}: upgrade it.")


class Notice(Schema):
    """Something to know before trusting the numbers."""

    code: str
    """A stable name, such as `rank_exhausted`."""
    message: str
    """What happened, where, and what to do about it."""


def quote(value: Any) -> str:
    """A value for a message: short, and never a whole matrix."""
    if isinstance(value, list | tuple):
        return f"a list of {len(value)}"
    return "an object" if isinstance(value, dict) else "null" if value is None else reprlib.repr(value)


def parse(schema: type[Parsed], fields: Any) -> Parsed:
    """Validate decoded JSON, or raise `InputError`."""
    try:
        return schema.model_validate(fields)
    except ValidationError as error:
        raise from_validation(error) from None


def from_validation(error: ValidationError) -> InputError:
    """Pydantic's first complaint as an `InputError`."""
    first = error.errors(include_url=False)[0]
    # Union branches appear in the path under a tag or a type name, which the caller never wrote.
    path = [part for part in first["loc"] if not str(part).startswith(("<", "function-", "constrained-"))]
    if path and path[-1] in ("str", "int", "float") and first["type"] != "extra_forbidden":
        path.pop()
    field = "".join(f"[{part}]" if isinstance(part, int) else f".{part[:60]}" for part in path).lstrip(".")
    if first["type"] == "extra_forbidden":
        return InputError("unknown_field", f"{field} is not a known field: check its spelling.", field=field)
    if first["type"] == "missing":
        return InputError("missing_field", f"{field} is required.", field=field)
    context = first.get("ctx", {})
    limit = next((context[key] for key in ("le", "lt", "ge", "gt", "max_length", "min_length") if key in context), None)
    reason = first["msg"].removeprefix("Value error, ")[:400]
    subject = f"{field or 'The request'} is {quote(first['input'])}"
    return InputError("invalid_value", f"{subject}: {reason[0].lower()}{reason[1:]}.", field=field or None, limit=limit)
