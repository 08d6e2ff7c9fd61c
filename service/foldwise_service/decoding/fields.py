"""Strict JSON, for everything but a large x. Python's parser reads NaN too, so that the message can say where it is."""

import json
import math
from typing import Any

from foldwise.spec.errors import InputError, quote
from foldwise.spec.settings import Settings

Place = tuple[str | int, ...]


def parse_fields(text: bytes, settings: Settings) -> dict[str, Any]:
    try:
        fields = json.loads(text, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise too_deep(settings) from None
    except InputError:
        raise
    except json.JSONDecodeError as error:
        raise not_json(f"{error.msg.lower()}, near {error.doc[max(error.pos - 20, 0) : error.pos + 10]!r}") from None
    except ValueError:
        raise not_json("it is not UTF-8, or it holds a number of thousands of digits") from None
    if not isinstance(fields, dict):
        raise InputError("invalid_json", f"The body must be a JSON object, not {quote(fields)}.")
    check_values(fields, (), settings)
    return fields


def check_values(value: Any, place: Place, settings: Settings) -> None:
    """Refuse what Python's parser lets through, and JSON or its readers cannot hold."""
    if isinstance(value, dict | list):
        if len(place) >= settings.max_depth:
            raise too_deep(settings)
        if isinstance(value, dict) and not all(map(_is_unicode, value)):
            raise invalid_at(place, "has a name with half of a surrogate pair, which is not Unicode")
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if type(item) is not float or not math.isfinite(item):
                check_values(item, (*place, key), settings)
    elif isinstance(value, float) and not math.isfinite(value):
        raise invalid_at(place, f"is {json.dumps(value)}: give a finite number, or null for an unknown value")
    elif isinstance(value, int) and value.bit_length() > 1023:
        raise invalid_at(place, "is too large a number")
    elif isinstance(value, str) and not _is_unicode(value):
        raise invalid_at(place, "holds half of a surrogate pair, which is not Unicode")


def invalid_at(place: Place, complaint: str) -> InputError:
    name = "".join(f"[{part}]" if isinstance(part, int) else f".{part[:60]}" for part in place).removeprefix(".")
    message = f"{name or 'The body'} {complaint}."
    if not place or place[0] not in ("x", "y"):
        return InputError("invalid_value", message, field=name or None)
    row, column, *_ = [part for part in place if isinstance(part, int)] + [None, None]
    if place[0] == "y" and row is not None:
        column = column or 0
    return InputError("invalid_cell", message, field=str(place[0]), row=row, column=column)


def not_json(reason: str) -> InputError:
    return InputError("invalid_json", f"The body is not valid JSON: {reason}.")


def too_deep(settings: Settings) -> InputError:
    message = f"The body is nested more deeply than the limit of {settings.max_depth} levels (FOLDWISE_MAX_DEPTH)."
    return InputError("limit_exceeded", message, limit=settings.max_depth)


def check_request_size(what: str, size: int, settings: Settings) -> None:
    limit = settings.max_request_bytes
    if size > limit:
        message = f"{what} is larger than the limit of {limit:,} bytes (FOLDWISE_MAX_REQUEST_BYTES)."
        raise InputError("limit_exceeded", message, limit=limit)


def check_cells(field: str, cells: int, settings: Settings) -> None:
    limit = settings.max_cells
    if cells > limit:
        message = (
            f"{field} has more than the limit of {limit:,} values (FOLDWISE_MAX_CELLS). Send fewer rows or columns."
        )
        raise InputError("limit_exceeded", message, field=field, limit=limit)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for name, value in pairs:
        if name in members:
            raise not_json(f"{quote(name)} appears twice in one object")
        members[name] = value
    return members


def _is_unicode(text: str) -> bool:
    return text.isascii() or text.encode(errors="replace").decode() == text
