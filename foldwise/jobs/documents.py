"""A job's two files: its input, and its result."""

import math
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Self

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic_core import from_json

from foldwise.jobs.storage import FORMAT, check_format
from foldwise.spec.request import Request, parse_request
from foldwise.spec.result import LIST_OUTPUT

CHUNK_BYTES = 2**20
_WHOLE_UP_TO = 2**22
Piece = bytes | range


@dataclass(frozen=True)
class JobInput:
    x: NDArray[np.float64]
    y: NDArray[Any] | None
    request: Request
    reading: dict[str, Any] | None = None


def write_input(file: BinaryIO, job: JobInput) -> None:
    """One line of JSON, then the bytes of x and of y. For a small job, an npz would cost more than the arithmetic."""
    arrays = [np.ascontiguousarray(array) for array in (job.x, job.y) if array is not None]
    header = {
        "format": FORMAT,
        "arrays": [(array.shape, array.dtype.str) for array in arrays],
        "request": orjson.Fragment(job.request.to_json()),
        "reading": job.reading,
    }
    file.writelines([orjson.dumps(header), b"\n", *(array.data for array in arrays)])


def read_input(path: Path) -> JobInput:
    with path.open("rb") as file:
        header = from_json(file.readline())
        check_format(header["format"])
        x, *y = [np.fromfile(file, dtype, math.prod(shape)).reshape(shape) for shape, dtype in header["arrays"]]
        if sys.platform == "linux":
            # It is read once. Its pages serve the next job's input sooner than fresh ones, above all in a VM.
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return JobInput(x, y[0] if y else None, parse_request(header["request"]), header["reading"])


def write_result(file: BinaryIO, document: Mapping[str, Any], structured: bool) -> None:
    """One line that says where each field's value lies, then the document as it is served."""

    def index(spans: Mapping[str, tuple[int, int]]) -> bytes:
        return orjson.dumps({"format": FORMAT, "structured": structured, "spans": spans})

    room = len(index(dict.fromkeys(document, (2**63, 2**63))))
    file.write(b" " * room + b"\n")
    spans: dict[str, tuple[int, int]] = {}
    position = 0
    for name, value in document.items():
        first = position + file.write(f'{"," if spans else "{"}"{name}":'.encode())
        position = first + sum(map(file.write, _encoded(value)))
        spans[name] = (first, position)
    file.write(b"}")
    file.seek(0)
    file.write(index(spans))


def _encoded(value: Any) -> Iterator[bytes]:
    """A large array comes a slice at a time: as JSON it takes nearly three times its own memory."""
    if not (isinstance(value, np.ndarray) and value.ndim > 1 and value.nbytes > _WHOLE_UP_TO):
        yield orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)
        return
    step = max(1, _WHOLE_UP_TO // value[0].nbytes)
    for start in range(0, len(value), step):
        yield b"," if start else b"["
        if step == 1:
            yield from _encoded(value[start])
        else:
            yield orjson.dumps(value[start : start + step], option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]
    yield b"]"


class StoredResult:
    """An open result file. Any choice of fields is served from it without parsing them."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("rb")
        index, start = orjson.loads(self._file.readline()), self._file.tell()
        check_format(index["format"])
        self._structured = index["structured"]
        self._whole = range(start, os.fstat(self._file.fileno()).st_size)
        self.spans = {name: range(start + first, start + end) for name, (first, end) in index["spans"].items()}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def pieces(self, fields: Iterable[str] | None = None) -> list[Piece]:
        """An object of the named fields. With no names, the result in the form that was asked for."""
        if fields is not None:
            return _joined(b"{", [(b'"%b":' % name.encode(), self.spans[name]) for name in dict.fromkeys(fields)], b"}")
        if self._structured:
            return [self._whole]
        return _joined(b"[", [(self.spans[name],) for name in LIST_OUTPUT], b"]")

    def chunks(self, pieces: Iterable[Piece]) -> Iterator[bytes]:
        for piece in pieces:
            if isinstance(piece, bytes):
                yield piece
                continue
            for start in piece[::CHUNK_BYTES]:
                yield os.pread(self._file.fileno(), min(CHUNK_BYTES, piece.stop - start), start)

    def parse(self, fields: Iterable[str] | None = None, *, without: Iterable[str] = ()) -> dict[str, Any]:
        """The named fields, or all but those in `without`, whatever `structureoutput` says."""
        names = [name for name in fields or self.spans if name in self.spans and name not in without]
        return dict(orjson.loads(b"".join(self.chunks(self.pieces(names)))))


def _joined(opening: bytes, members: Iterable[tuple[Piece, ...]], closing: bytes) -> list[Piece]:
    return [opening, *[piece for member in members for piece in (b",", *member)][1:], closing]
