"""Users' files: how to read one, what was found in it, and how a submission refers to it."""

import codecs
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from foldwise.spec.base import Label, Number, Schema
from foldwise.spec.errors import Notice

Kind = Literal["axis", "number", "label", "text"]
Mark = Literal[".", ","]
Delimiter = Literal["tab", ";", ",", "|", "space"]


def _known_encoding(name: str) -> str:
    try:
        b"\0\0\0\0".decode(name)
    except (LookupError, ValueError):
        raise ValueError("give the name of a text encoding, such as utf-8 or cp1250") from None
    return codecs.lookup(name).name


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


class ReadOptions(Schema):
    """Each of these is worked out from the file, and is needed only where the file is ambiguous."""

    delimiter: Delimiter | None = None
    """What separates the fields of a text file."""
    decimal: Mark | None = None
    """The decimal mark. The other mark then separates thousands."""
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None
    """The encoding of a text file, such as `cp1250`."""
    header: Annotated[int, Field(ge=0, le=1000)] | None = None
    """The row that names the columns, counted from 1; 0 if there is none."""
    transpose: bool | None = None
    """Each sample is a column of the file, not a row."""


class Choice(Schema):
    """A part of a file."""

    table: str | None = None
    """A sheet or a MATLAB variable. Needed when the file has several."""
    columns: Annotated[
        Annotated[list[Label | tuple[Number, Number]], Field(min_length=1)] | None, BeforeValidator(_as_list)
    ] = None
    """Names, positions (`"#3"`) and ranges (`"850:950"` or `[850, 950]` on the axis, or `"Height:IQ"`)."""
    id: str | None = None
    """The column of sample ids, where the one that was found is wrong or none was."""
    match: Literal["id", "order"] | None = None
    """How its rows pair with those of x. The default is by id when both have one."""


class DatasetReference(Choice):
    """Columns of an uploaded file, in place of the values."""

    dataset: str
    """The dataset's `id`."""


class ColumnInfo(Schema):
    """A column that is not on the wavelength axis."""

    name: str
    """Its heading, or `#3` for a third column that has none."""
    kind: Kind
    """`number` is a measurement. `label` is an id, year, row number or the like, and is used only if chosen."""
    missing: int
    """Cells that are blank or, in a column of numbers, hold something else."""


class Span(Schema):
    """A run of columns."""

    count: int
    """How many."""
    first: str
    """The name of the first."""
    last: str
    """The name of the last."""


class TableInfo(Schema):
    """One table, and what was taken as what."""

    name: str | None
    """The sheet or MATLAB variable; null for a file that can hold only one."""
    rows: int
    """Samples in use."""
    x: Span | None
    """The default x: the wavelength columns if there are any, else the numbers, less those chosen for another role."""
    samples: str | None
    """The column of sample ids."""
    columns: list[ColumnInfo]
    """The first 1,000 columns that are not wavelengths."""
    read_as: ReadOptions
    """How it was read."""
    warnings: list[Notice]
    """What was left out or assumed."""


class Dataset(Schema):
    """An uploaded file. It lasts until it is deleted."""

    id: str
    """Names the dataset in paths and submissions."""
    created_at: datetime
    """When it was uploaded."""
    filename: str
    """The name that it was uploaded under."""
    tables: list[TableInfo]
    """Its sheets or variables; one for a text or .npy file."""
    skipped: dict[str, str]
    """Sheets and variables that are not tables, each with the reason."""


class DatasetPage(Schema):
    """Datasets, newest first."""

    datasets: list[Dataset]
    """This page."""
    next_cursor: str | None
    """Pass it as `cursor` for the next page; null on the last."""
