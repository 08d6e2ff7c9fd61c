"""A result as the service stores it and the client receives it: JSON, but for the arrays, which stay binary.

First comes a line of JSON, the index. Then each field's JSON, with a NUL in the place of every array. Then the arrays.
Format 1 is the same without arrays.
"""

import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from io import BufferedReader, BytesIO
from threading import Lock
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from foldwise.spec.errors import FormatError
from foldwise.spec.result import LIST_OUTPUT

FORMAT = 2
MEDIA_TYPE = f"application/x-foldwise-result-{FORMAT}"
CHUNK_BYTES = 2**20
_GAP = b"\0"  # JSON never holds one


class _Array(NamedTuple):
    dtype: str
    shape: Sequence[int]
    start: int


def write_result(file: BinaryIO, document: Mapping[str, Any], structured: bool) -> None:
    arrays: dict[str, list[NDArray[Any]]] = {name: [] for name in document}
    texts = {name: _without_arrays(value, arrays[name]) for name, value in document.items()}
    end = 0

    def span(size: int) -> tuple[int, int]:
        nonlocal end
        start, end = end, end + size
        return start, end

    spans = {name: span(len(text)) for name, text in texts.items()}
    places = {
        name: [(array.dtype.str, array.shape, span(array.nbytes)[0]) for array in found]
        for name, found in arrays.items()
        if found
    }
    file.write(orjson.dumps({"format": FORMAT, "structured": structured, "spans": spans, "arrays": places}) + b"\n")
    file.writelines(texts.values())
    file.writelines(piece for found in arrays.values() for array in found for piece in _in_c_order(array))


def _in_c_order(array: NDArray[Any]) -> Iterator[memoryview]:
    """A large array that is transposed is copied a part at a time."""
    parts = [array] if array.flags.c_contiguous else np.array_split(array, array.nbytes // CHUNK_BYTES + 1)
    return (np.ascontiguousarray(part).data for part in parts)


def _without_arrays(value: Any, arrays: list[NDArray[Any]]) -> bytes:
    def set_aside(item: Any) -> orjson.Fragment:
        if not isinstance(item, np.ndarray):
            return orjson.Fragment(_dumps(item))
        arrays.append(np.atleast_1d(item))
        return orjson.Fragment(_GAP)

    return orjson.dumps(value, set_aside)


class PackedResult:
    """Reads only the fields that are asked for. Threads may share it."""

    def __init__(self, file: BufferedReader | BytesIO) -> None:
        index = orjson.loads(file.readline())
        if index["format"] not in (1, FORMAT):
            raise FormatError(index["format"], FORMAT)
        self._file, self._lock, self._origin = file, Lock(), file.tell()
        self._structured, self._arrays = index["structured"], index.get("arrays", {})
        self.fields: dict[str, Sequence[int]] = index["spans"]

    def value(self, name: str) -> Any:
        """A field with its arrays, as the core made it; None if it is absent."""
        if name not in self.fields:
            return None
        arrays, text = self._arrays_of(name), self._bytes(*self.fields[name])
        return json.loads(text.replace(_GAP, b"NaN"), parse_constant=lambda _: self._read(next(arrays)))

    def size(self, fields: Iterable[str] | None = None) -> int:
        """The bytes that the fields take here. As JSON, their arrays take about three times as many."""
        names = set(fields or self.fields)
        texts = sum(end - start for name, (start, end) in self.fields.items() if name in names)
        return texts + sum(_bytes_of(array.dtype, array.shape) for name in names for array in self._arrays_of(name))

    def packed(self) -> Iterator[bytes]:
        """The file as it is."""
        position = -self._origin
        while chunk := self._bytes(position, position + CHUNK_BYTES):
            yield chunk
            position += len(chunk)

    def json(self, fields: Iterable[str] | None = None) -> Iterator[bytes]:
        """An object of the named fields. With no names, the result in the form that was asked for."""
        is_list = fields is None and not self._structured
        yield b"[" if is_list else b"{"
        for count, name in enumerate(LIST_OUTPUT if is_list else dict.fromkeys(fields or self.fields)):
            yield b"," * (count > 0) + (b"" if is_list else b'"%b":' % name.encode())
            yield from self._field_json(name)
        yield b"]" if is_list else b"}"

    def _field_json(self, name: str) -> Iterator[bytes]:
        arrays, (start, end) = self._arrays_of(name), self.fields[name]
        for position in range(start, end, CHUNK_BYTES):
            first, *others = self._bytes(position, min(end, position + CHUNK_BYTES)).split(_GAP)
            yield first
            for text in others:
                yield from self._array_json(next(arrays))
                yield text

    def _array_json(self, array: _Array) -> Iterator[bytes]:
        """A slice at a time, so that a large array neither fills the memory nor holds the GIL for long."""
        dtype, (rows, *row_shape), start = array
        row_bytes = _bytes_of(dtype, row_shape)
        if rows * row_bytes <= CHUNK_BYTES:
            yield _dumps(self._read(array))
            return
        step = max(1, CHUNK_BYTES // row_bytes)
        for row in range(0, rows, step):
            yield b"," if row else b"["
            if step == 1:
                yield from self._array_json(_Array(dtype, row_shape, start + row * row_bytes))
            else:
                part = _Array(dtype, [min(step, rows - row), *row_shape], start + row * row_bytes)
                yield _dumps(self._read(part))[1:-1]
        yield b"]"

    def _arrays_of(self, name: str) -> Iterator[_Array]:
        return map(_Array._make, self._arrays.get(name, ()))

    def _read(self, array: _Array) -> NDArray[Any]:
        data = np.empty(_bytes_of(array.dtype, array.shape), np.uint8)
        with self._lock:
            self._file.seek(self._origin + array.start)
            count = self._file.readinto(data.data)
        return data[:count].view(array.dtype).reshape(array.shape)

    def _bytes(self, start: int, end: int) -> bytes:
        with self._lock:
            self._file.seek(self._origin + start)
            return self._file.read(end - start)


def _bytes_of(dtype: str, shape: Sequence[int]) -> int:
    return np.dtype(dtype).itemsize * math.prod(shape)


def _dumps(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)
