"""A file that has been read, in a form that loads at once: an .npz of each table's values, and JSON for the rest."""

from typing import IO, Any

import numpy as np
from pydantic import BaseModel

from foldwise.spec.datasets import ReadOptions
from foldwise.spec.errors import InputError, Notice
from foldwise.tables.table import Book, Column, Table

FORMAT = 1


class _Frame(BaseModel):
    """A `Table` without its values."""

    name: str | None
    columns: list[Column]
    rows: list[int]
    read_as: ReadOptions
    excluded: list[int]
    warnings: list[Notice]


class _Header(BaseModel):
    filename: str
    tables: list[_Frame]
    skipped: dict[str, str]
    unclear: list[str]


def write_book(file: IO[bytes], book: Book) -> None:
    header = _Header.model_validate(book, from_attributes=True).model_dump_json().encode()
    values: dict[str, Any] = {f"values{index}": table.values for index, table in enumerate(book.tables)}
    np.savez(file, allow_pickle=False, format=FORMAT, header=np.frombuffer(header, np.uint8), **values)


def load_book(file: IO[bytes]) -> Book:
    with np.load(file, allow_pickle=False) as arrays:
        if arrays["format"] != FORMAT:
            raise InputError("unsupported_format", "The dataset was stored by a later version of foldwise.")
        header = _Header.model_validate_json(arrays["header"].tobytes())
        tables = [Table(values=arrays[f"values{index}"], **dict(frame)) for index, frame in enumerate(header.tables)]
    return Book(header.filename, tables, header.skipped, header.unclear)
