"""CSV, TSV and their relatives."""

import codecs
import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

import chardet
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise.spec.datasets import Delimiter, ReadOptions
from foldwise.spec.errors import InputError
from foldwise.tables.cells import Notation, any_number, cell_text, find_notation, read_cells
from foldwise.tables.grid import read_grid, tidy_table
from foldwise.tables.layout import HEAD_ROWS, Layout, Row, find_layout, too_many_fields
from foldwise.tables.roles import axis_positions, names_a_label
from foldwise.tables.table import Table, check_size

# A table of numbers has too few letters to tell code pages apart: given more, detectors garble even "Müller".
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_CHARACTERS: dict[Delimiter, str] = {"tab": "\t", ";": ";", ",": ",", "|": "|", "space": " "}
_HEAD_CHARACTERS = 100_000
_CHUNK_CELLS = 4_000_000
_MOST_ID_COLUMNS = 16


def read_text(data: bytes, options: ReadOptions, max_cells: int) -> Table:
    encoding = (
        options.encoding or chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
    )
    try:
        utf8 = data.decode(encoding or "utf-8").replace("\0", "").encode()
    except UnicodeError:
        message = "It is not text in the expected encoding. Save it as UTF-8 CSV, xlsx, npy or mat, or set `encoding`."
        raise InputError("unreadable_file", message, field="encoding") from None
    lines = list(_head_lines(_lines(utf8), options.header or 0))
    check_size(1, max((line.count(mark) for line in lines for mark in _CHARACTERS.values()), default=0), max_cells)
    delimiter = options.delimiter or _find_delimiter(lines)
    read_as = options.model_copy(update={"delimiter": delimiter, "encoding": codecs.lookup(encoding or "utf-8").name})
    try:
        if options.transpose:
            rows = list(_split(_lines(utf8), delimiter))
            check_size(len(rows), max(map(len, rows), default=0), max_cells)
            return read_grid(None, rows, read_as)
        return _read_rows(utf8, lines, delimiter, read_as, max_cells)
    except (csv.Error, pd.errors.ParserError) as error:
        raise InputError("unreadable_file", "Its fields cannot be told apart: look for an unclosed quote.") from error


def _read_rows(utf8: bytes, lines: list[str], delimiter: Delimiter, read_as: ReadOptions, max_cells: int) -> Table:
    head = [[cell_text(cell) for cell in row] for row in _split(lines, delimiter)]
    layout = find_layout(head, read_as.header)
    body = head[layout.start :]
    if read_as.decimal:
        notation = Notation(read_as.decimal, stated=True)
    else:
        notation = find_notation((cell for row in body for cell in row), comma_separated=delimiter == ",")
    # A quoted title may span lines, so count the lines that the rows above the data took.
    remaining = iter(lines)
    list(islice(_split(remaining, delimiter), layout.start))
    file = io.BytesIO(utf8)
    file.seek(len("".join(lines[: len(lines) - len(list(remaining))]).encode()))

    width, ids = len(layout.headings), _id_columns(layout, body)
    blocks, texts, height = [np.empty((0, width))], defaultdict[int, dict[int, str]](dict), 0
    for frame in _frames(file, layout, delimiter, notation, ids) if body else []:
        check_size(height + len(frame), width, max_cells)
        blocks.append(_read_frame(frame, notation, ids, texts, height))
        height += len(frame)
    return tidy_table(
        None, layout, np.concatenate(blocks), texts, read_as.model_copy(update={"decimal": notation.mark})
    )


def _frames(
    file: io.BytesIO, layout: Layout, delimiter: Delimiter, notation: Notation, ids: set[int]
) -> Iterator[pd.DataFrame]:
    width, start = len(layout.headings), file.tell()
    try:
        yield from pd.read_csv(
            file,
            sep=_CHARACTERS[delimiter],
            decimal=notation.mark,
            names=range(width),
            dtype=dict.fromkeys(ids, object),
            keep_default_na=False,
            na_values=[""],
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
            chunksize=max(500, _CHUNK_CELLS // width),
        )
    except pd.errors.ParserError:
        for number, row in enumerate(_split(_lines(file.getvalue()[start:]), delimiter), layout.start + 1):
            if len(row) > width:
                raise too_many_fields(number, len(row), width) from None
        raise


def _read_frame(
    frame: pd.DataFrame, notation: Notation, ids: set[int], texts: dict[int, dict[int, str]], first_row: int
) -> NDArray[np.float64]:
    """The frame's numbers. Its other cells are added to `texts`."""
    values = np.empty(frame.shape)
    is_parsed = np.array([dtype.kind in "fiu" for dtype in frame.dtypes])
    values[:, is_parsed] = frame.loc[:, is_parsed].to_numpy(float)
    for index in np.flatnonzero(~is_parsed).tolist():
        values[:, index], found = read_cells(frame[index].tolist(), notation, is_id=index in ids)
        texts[index].update((first_row + row, text) for row, text in found.items())
    return values


def _id_columns(layout: Layout, body: list[Row]) -> set[int]:
    """Columns that may hold labels such as 007, and so are kept as written."""
    axis = axis_positions(layout.headings)
    fractional = {index for row in body for index, cell in enumerate(row) if "." in cell or "," in cell}
    named = {index for index, heading in enumerate(layout.headings) if names_a_label(heading)}
    whole = (index for index in range(len(layout.headings)) if index not in axis and index not in fractional)
    return named | set(islice(whole, _MOST_ID_COLUMNS))


def _lines(utf8: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(utf8), "utf-8", newline="")


def _head_lines(lines: Iterable[str], at_least: int) -> Iterator[str]:
    """Enough lines to judge the layout by, however long each is."""
    total = longest = 0
    for count, line in enumerate(islice(lines, HEAD_ROWS)):
        yield line
        total, longest = total + len(line), max(longest, len(line))
        if total > max(_HEAD_CHARACTERS, 12 * longest) and count > at_least:
            return


def _split(lines: Iterable[str], delimiter: Delimiter) -> Iterator[Row]:
    return csv.reader(lines, delimiter=_CHARACTERS[delimiter], skipinitialspace=True)


def _find_delimiter(lines: list[str]) -> Delimiter:
    """The one that yields the most numbers. In a tie, commas are decimal commas."""
    filled = [line.strip() for line in lines if line.strip()]
    if filled[1:] and all(re.fullmatch(r"-?\d+(,\d+)?", line) for line in filled[1:]) and "," in "".join(filled[1:]):
        if "," not in filled[0]:
            return ";"
        if any_number(filled[0]) is not None:
            message = "It may be one column with decimal commas, or two columns. Set `delimiter` to ';' or ','."
            raise InputError("ambiguous_file", message, field="delimiter")

    def yield_of(delimiter: Delimiter) -> tuple[int, int]:
        rows = [line.split(_CHARACTERS[delimiter]) for line in filled]
        split = [row for row in rows if len(row) > 1]
        cells = [cell.strip(' "') for row in split for cell in row] if 2 * len(split) > len(rows[-4:]) else []
        return sum(any_number(cell) is not None for cell in cells), len(split) if cells else 0

    yields = {delimiter: yield_of(delimiter) for delimiter in _CHARACTERS}
    spaces = yields.pop("space")
    best = max(yields, key=lambda delimiter: yields[delimiter][0] or yields[delimiter][1] / (len(filled) + 1))
    return "space" if not yields[best][0] and spaces[0] > len(filled) else best if yields[best][1] else "tab"
