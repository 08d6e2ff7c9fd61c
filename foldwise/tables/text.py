"""CSV, TSV and their relatives."""

import codecs
import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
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
_HEAD_CHARACTERS = 50_000
_PIECE_BYTES = 2**23
_THREADS = 4
_MOST_ID_COLUMNS = 16


def read_text(data: bytes, options: ReadOptions, max_cells: int) -> Table:
    found = options.encoding or chardet.detect(data, max_bytes=_PIECE_BYTES, include_encodings=_ENCODINGS)["encoding"]
    encoding = codecs.lookup(found or "ascii").name.replace("ascii", "utf-8")
    try:
        utf8 = data.decode(encoding).encode().replace(b"\0", b"")
    except UnicodeError:
        message = f"It is not {encoding} text. Save it as UTF-8 CSV, xlsx, npy or mat, or set `encoding`."
        raise InputError("unreadable_file", message, field="encoding") from None
    lines = list(_head_lines(_lines(utf8), options.header or 0))
    check_size(1, max((line.count(mark) for line in lines for mark in _CHARACTERS.values()), default=0), max_cells)
    delimiter = options.delimiter or _find_delimiter(lines)
    read_as = options.model_copy(update={"delimiter": delimiter, "encoding": encoding})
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
    start = len("".join(lines[: len(lines) - len(list(remaining))]).encode())

    width = len(layout.headings)
    check_size(_count_lines(utf8) - layout.start, width, max_cells)
    parse = partial(_parse, utf8, width, _CHARACTERS[delimiter], notation, _id_columns(layout, body))
    blocks, texts, height = [np.empty((0, width))], defaultdict[int, dict[int, str]](dict), 0
    try:
        with ThreadPoolExecutor(_THREADS) as pool:
            for values, found in pool.map(parse, _pieces(utf8, start, width)):
                for index, cells in found.items():
                    texts[index].update({height + row: text for row, text in cells.items()})
                blocks.append(values)
                height += len(values)
    except pd.errors.ParserError:
        for number, row in enumerate(_split(_lines(utf8[start:]), delimiter), layout.start + 1):
            if len(row) > width:
                raise too_many_fields(number, len(row), width) from None
        raise
    read_as = read_as.model_copy(update={"decimal": notation.mark})
    return tidy_table(None, layout, np.concatenate(blocks), texts, read_as)


def _count_lines(utf8: bytes) -> int:
    return max(utf8.count(end) if end in utf8 else 0 for end in (b"\n", b"\r"))


def _pieces(utf8: bytes, start: int, width: int) -> Iterator[slice]:
    """Runs of whole rows. A piece costs some time for each column, so a wide table gets larger ones."""
    size = max(_PIECE_BYTES, 2000 * width)
    while start < len(utf8):
        end = utf8.find(b"\n", start + size) + 1
        if not end or (utf8.find(b'"', start, end) >= 0 and utf8.count(b'"', start, end) % 2):
            end = len(utf8)  # That line ends inside quotes.
        yield slice(start, end)
        start = end


def _parse(
    utf8: bytes, width: int, separator: str, notation: Notation, ids: set[int], piece: slice
) -> tuple[NDArray[np.float64], dict[int, dict[int, str]]]:
    """A piece's numbers, and its other cells by column and row."""
    # pandas takes the number of columns from the first row, and refuses only later rows for being longer.
    first_row = separator.join("0" * width).encode() + b"\n"
    frame = pd.read_csv(
        io.BytesIO(first_row + memoryview(utf8)[piece]),
        sep=separator,
        decimal=notation.mark,
        header=None,
        converters=dict.fromkeys(ids, str),
        keep_default_na=False,
        na_values=[""],
        skip_blank_lines=False,
        skipinitialspace=True,
        low_memory=False,
    )
    texts = {}
    for index in [index for index, dtype in enumerate(frame.dtypes) if dtype.kind not in "fiu"]:
        values, texts[index] = read_cells(frame[index].tolist()[1:], notation, is_id=index in ids)
        frame[index] = [0.0, *values]
    return frame.to_numpy(float)[1:], texts


def _id_columns(layout: Layout, body: list[Row]) -> set[int]:
    """Columns that may hold labels such as 007, and so are kept as written."""
    axis = axis_positions(layout.headings, ".")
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
        cells = [cell.strip(' "') for row in split for cell in row[:100]] if 2 * len(split) > len(rows[-4:]) else []
        return sum(any_number(cell) is not None for cell in cells), len(split) if cells else 0

    yields = {delimiter: yield_of(delimiter) for delimiter in _CHARACTERS}
    spaces = yields.pop("space")
    best = max(yields, key=lambda delimiter: yields[delimiter][0] or yields[delimiter][1] / (len(filled) + 1))
    return "space" if not yields[best][0] and spaces[0] > len(filled) else best if yields[best][1] else "tab"
