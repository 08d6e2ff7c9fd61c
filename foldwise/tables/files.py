"""The one reader: a file's bytes as tables. The format is told by the content, whatever the file is called."""

import io
import json
import resource
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from foldwise.spec.datasets import ReadOptions
from foldwise.spec.errors import InputError
from foldwise.spec.limits import JobLimits
from foldwise.tables.arrays import read_matlab, read_npy
from foldwise.tables.content import Content, content_of
from foldwise.tables.stored import load_book, write_book
from foldwise.tables.table import Book, Table
from foldwise.tables.workbook import read_workbook

_PACKED_FORMATS = {b"PK\x03\x04": read_workbook, b"\xd0\xcf\x11\xe0": read_workbook, b"MATLAB ": read_matlab}
_OTHER_FORMATS = (b"\x1f\x8b", b"%PDF", b"\x89PNG", b"\x89HDF", b"\xff\xd8\xff")
_UNREADABLE = "It is damaged, protected by a password, or not one of CSV, TSV, xlsx, xls, ods, npy and mat."
_OUT_OF_MEMORY = (b"MemoryError", b"memory allocation", b"Cell limit exceeded")  # by Python, Rust and calamine
_REFUSED = 3
_MOST_SECONDS = 600


def read_file(
    source: bytes | Path, filename: str, options: ReadOptions | None = None, limits: JobLimits | None = None
) -> Book:
    """Raises `InputError` for a file that cannot be read, or could be read in more than one way."""
    options, limits = options or ReadOptions(), limits or JobLimits()
    try:
        with content_of(source) as content:
            if content.starts_with(*_PACKED_FORMATS):
                return _read_apart(bytes(content.data), filename, options, limits)
            return Book(filename, [_read_plain(content, options, limits)])
    except InputError as error:
        raise InputError(error.code, f"{filename}: {error.message}", field=error.field, limit=error.limit) from None


def _read_plain(content: Content, options: ReadOptions, limits: JobLimits) -> Table:
    if content.starts_with(*_OTHER_FORMATS):
        raise InputError("unreadable_file", _UNREADABLE)
    if not content.starts_with(b"\x93NUMPY"):
        from foldwise.tables.text import read_text  # pandas is slow to import, and only text needs it

        return read_text(content, options, limits.max_cells)
    try:
        return read_npy(content, options, limits.max_cells)
    except InputError:
        raise
    except Exception as error:  # NumPy passes on whatever parsing a damaged header raises.
        raise InputError("unreadable_file", _UNREADABLE) from error


def _read_apart(data: bytes, filename: str, options: ReadOptions, limits: JobLimits) -> Book:
    """In a process of its own: these parsers hold the GIL, and a damaged file can crash them or fill the memory."""
    task = [filename, options.model_dump(), limits.max_cells, limits.max_memory_bytes]
    child = subprocess.run([sys.executable, "-P", "-m", __name__, json.dumps(task)], input=data, capture_output=True)
    if child.returncode == _REFUSED:
        raise InputError(**json.loads(child.stdout))
    if any(sign in child.stderr for sign in _OUT_OF_MEMORY):
        limit = limits.max_memory_bytes
        message = f"Unpacked, it needs more memory than the limit, {limit:,} bytes (FOLDWISE_MAX_MEMORY_BYTES)."
        raise InputError("limit_exceeded", message, limit=limit)
    if child.returncode:
        raise InputError("unreadable_file", _UNREADABLE)
    return load_book(io.BytesIO(child.stdout))


def read_packed(data: bytes, filename: str, options: ReadOptions, max_cells: int) -> Book:
    reader = next(reader for magic, reader in _PACKED_FORMATS.items() if data.startswith(magic))
    parts = reader(data, options, max_cells)
    tables = [part for part in parts.values() if isinstance(part, Table)]
    errors = {name: part for name, part in parts.items() if isinstance(part, InputError)}
    unclear = [name for name, error in errors.items() if error.code not in ("empty_file", "unreadable_file")]
    if tables:
        return Book(filename, tables, {name: error.message for name, error in errors.items()}, unclear)
    for name in [*unclear, *errors]:
        error = errors[name]
        raise InputError(error.code, f"{name}: {error.message}", field=error.field, limit=error.limit)
    raise InputError("empty_file", "It holds no table.")


def _child() -> None:
    filename, options, max_cells, max_memory = json.loads(sys.argv[1])
    for kind, limit in ((resource.RLIMIT_DATA, max_memory + 2**30), (resource.RLIMIT_CPU, _MOST_SECONDS)):
        with suppress(ValueError, OSError):  # A lower limit is already in force.
            resource.setrlimit(kind, (limit, limit))
    try:
        write_book(sys.stdout.buffer, read_packed(sys.stdin.buffer.read(), filename, ReadOptions(**options), max_cells))
    except InputError as error:
        print(json.dumps({"code": error.code, "message": error.message, "field": error.field, "limit": error.limit}))
        sys.exit(_REFUSED)


if __name__ == "__main__":
    _child()
