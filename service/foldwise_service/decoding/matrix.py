"""Decode the `x` of a JSON body a few rows at a time.

A parser that is given the whole body holds the GIL for seconds, and makes a Python object of every number. So find
where x lies, cut it between rows, and let msgspec parse each block straight into one array.
"""

import json
import mmap
import re
import struct
from itertools import starmap
from typing import Any, NoReturn

import msgspec
import numpy as np
from numpy.typing import NDArray

from foldwise.spec.errors import InputError, quote
from foldwise.spec.settings import Settings
from foldwise_service.decoding.fields import (
    check_cells,
    check_request_size,
    check_values,
    invalid_at,
    not_json,
    parse_fields,
    too_deep,
)

Text = bytes | mmap.mmap
BLOCK_BYTES = 2**18
_REST = "The body, apart from the rows of x,"
_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', re.DOTALL)
_AFTER_NAME = re.compile(rb"\s*+:\s*+(?P<matrix>\[\s*+\[)?")
_CLOSES_MATRIX = re.compile(rb"\]\s*+\]")
_AFTER_ROW = re.compile(rb"\s*+(?:(\])|,\s*+(?=\[))")
_SEPARATOR = re.compile(r"\s*,?\s*")
_decode_rows = msgspec.json.Decoder(list[list[float | None]]).decode


def decode_json(text: Text, settings: Settings) -> dict[str, Any]:
    start = _find_x(text, settings)
    if start is None:
        check_request_size(_REST, len(text), settings)
        return parse_fields(text[:], settings)
    blocks, cells, end = _cut(text, start + 1, settings)
    x = _fill(text, blocks, cells, settings)
    check_request_size(_REST, len(text) - (end - start), settings)
    return parse_fields(text[:start] + b"[]" + text[end:], settings) | {"x": x}


def _find_x(text: Text, settings: Settings) -> int | None:
    """Where the body's own "x" opens, if it is a list of lists."""
    depth = 0
    for token in _TOKEN.finditer(text, 0, settings.max_request_bytes):
        depth += (token[0] in b"[{") - (token[0] in b"]}")
        if depth > settings.max_depth:
            raise too_deep(settings)
        if depth == 1 and token[0] == b'"x"' and (value := _AFTER_NAME.match(text, token.end())):
            return value.start("matrix") if value["matrix"] else None
    return None


def _cut(text: Text, position: int, settings: Settings) -> tuple[list[slice], int, int]:
    """Blocks of whole rows, how many values they hold, and where x ends. A flaw makes its block the last."""
    blocks: list[slice] = []
    cells = 0
    while True:
        stop = text.find(b"]", position + BLOCK_BYTES) + 1 or len(text)
        if closing := _CLOSES_MATRIX.search(text, position, stop):
            stop = closing.start() + 1
        check_request_size("A row of x", stop - position - BLOCK_BYTES, settings)
        cells += int(np.count_nonzero(np.frombuffer(_take(text, slice(position, stop)), np.uint8) == ord(","))) + 1
        check_cells("x", cells, settings)
        after = _AFTER_ROW.match(text, stop)
        if after is None:
            return [*blocks, slice(position, stop + BLOCK_BYTES)], cells, len(text)
        blocks.append(slice(position, stop))
        position = after.end()
        if after[1]:
            return blocks, cells, position


def _fill(text: Text, blocks: list[slice], cells: int, settings: Settings) -> NDArray[np.float64]:
    values, rows, width = np.empty(cells), 0, 0
    for block in blocks:
        try:
            decoded = _decode_rows(b"[%b]" % _take(text, block))
            width = width or len(decoded[0])
            if not width or set(map(len, decoded)) != {width}:
                raise ValueError
            values[rows * width :][: len(decoded) * width] = _flatten(decoded, width)
        except (msgspec.DecodeError, ValueError, RecursionError):
            _explain(text[block.start : block.stop + BLOCK_BYTES].decode(errors="replace"), rows, width, settings)
        rows += len(decoded)
    return values[: rows * width].reshape(rows, width)


def _flatten(rows: list[list[float | None]], width: int) -> NDArray[np.float64]:
    """struct is three times as fast as NumPy here, but cannot take null."""
    try:
        return np.frombuffer(b"".join(starmap(struct.Struct(f"{width}d").pack, rows)))
    except struct.error:
        return np.array(rows, np.float64).ravel()


def _take(text: Text, block: slice) -> bytes:
    """Copy a block, and give back the pages that held it: they count as this process's memory while mapped."""
    taken = text[block]
    if isinstance(text, mmap.mmap):
        text.madvise(mmap.MADV_DONTNEED)
    return taken


def _explain(text: str, row: int, width: int, settings: Settings) -> NoReturn:
    """Go through a block that did not decode, one row at a time, and name its first flaw."""
    position = len(text) - len(text.lstrip())
    while True:
        try:
            values, position = json.JSONDecoder().raw_decode(text, position)
        except RecursionError:
            raise too_deep(settings) from None
        except ValueError as error:
            stop = error.pos if isinstance(error, json.JSONDecodeError) else position
            column = text.count(",", position, stop)
            message = f"x is not valid JSON at row {row}, column {column}, near {text[stop : stop + 12]!r}."
            raise InputError("invalid_json", message, field="x", row=row, column=column) from None
        width = _check_row(values, row, width, settings)
        gap = _SEPARATOR.match(text, position)
        if not gap or "," not in gap[0]:
            raise not_json(f"a comma and a row, or the end of x, should follow row {row}")
        row, position = row + 1, gap.end()


def _check_row(values: Any, row: int, width: int, settings: Settings) -> int:
    if not isinstance(values, list):
        raise invalid_at(("x", row), f"is {quote(values)}, and must be a list of numbers")
    for column, value in enumerate(values):
        if value is not None and type(value) not in (int, float):
            shown = json.dumps(value) if isinstance(value, bool) else quote(value)
            raise invalid_at(("x", row, column), f"is {shown}, and must be a number")
    check_values(values, ("x", row), settings)
    if not values and not width:
        raise invalid_at(("x", row), "is empty, and must hold at least one number")
    if width and len(values) != width:
        message = f"Row {row} of x has {len(values)} values, and the rows before it have {width}."
        raise InputError("ragged_rows", message, field="x", row=row, column=min(len(values), width), limit=width)
    return len(values)
