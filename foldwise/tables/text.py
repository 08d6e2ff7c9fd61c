"""CSV, TSV and their relatives."""

import codecs
import csv
import io
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from tempfile import NamedTemporaryFile

import chardet
import numpy as np
import pandas as pd

from foldwise.spec.datasets import Delimiter, ReadOptions
from foldwise.spec.errors import InputError
from foldwise.spec.headings import names_a_label
from foldwise.tables.cells import Notation, any_number, cell_text, find_notation, read_cells
from foldwise.tables.content import Content
from foldwise.tables.grid import read_grid, tidy_table
from foldwise.tables.layout import HEAD_ROWS, Layout, Row, find_layout, too_many_fields
from foldwise.tables.roles import axis_positions
from foldwise.tables.table import Table, check_size

# A table of numbers has too few letters to tell code pages apart: given more, detectors garble even "Müller".
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_CHARACTERS: dict[Delimiter, str] = {"tab": "\t", ";": ";", ",": ",", "|": "|", "space": " "}
_HEAD_CHARACTERS = 50_000
_BYTES_EXAMINED = 2**23
_MOST_ID_COLUMNS = 16
_UNCLOSED = "Its fields cannot be told apart: look for an unclosed quote"


def read_text(content: Content, options: ReadOptions, max_cells: int) -> Table:
    head = content.data[:_BYTES_EXAMINED]
    name = options.encoding or chardet.detect(head, max_bytes=_BYTES_EXAMINED, include_encodings=_ENCODINGS)["encoding"]
    encoding = codecs.lookup(name or "ascii").name.replace("ascii", "utf-8")
    try:
        if encoding not in ("utf-8", "utf-8-sig") or content.holds(b"\0"):
            content = Content(str(content.data, encoding).encode().replace(b"\0", b""))
        return _read_utf8(content, options.model_copy(update={"encoding": encoding}), max_cells)
    except UnicodeError:
        message = f"It is not {encoding} text. Save it as UTF-8 CSV, xlsx, npy or mat, or set `encoding`."
        raise InputError("unreadable_file", message, field="encoding") from None
    except csv.Error as error:
        raise InputError("unreadable_file", f"{_UNCLOSED}.") from error


def _read_utf8(utf8: Content, options: ReadOptions, max_cells: int) -> Table:
    lines = list(_head_lines(_lines(utf8), options.header or 0))
    check_size(1, max((line.count(mark) for line in lines for mark in _CHARACTERS.values()), default=0), max_cells)
    delimiter = options.delimiter or _find_delimiter(lines)
    read_as = options.model_copy(update={"delimiter": delimiter})
    if not options.transpose:
        return _read_rows(utf8, lines, delimiter, read_as, max_cells)
    check_size(_count_lines(utf8), max(map(len, _split(lines, delimiter)), default=0), max_cells)
    rows = list(_split(_lines(utf8), delimiter))
    check_size(len(rows), max(map(len, rows), default=0), max_cells)
    return read_grid(None, rows, read_as)


def _read_rows(utf8: Content, lines: list[str], delimiter: Delimiter, read_as: ReadOptions, max_cells: int) -> Table:
    head = [[cell_text(cell) for cell in row] for row in _split(lines, delimiter)]
    layout = find_layout(head, read_as.header)
    body = head[layout.start :]
    if read_as.decimal:
        notation = Notation(read_as.decimal, stated=True)
    else:
        notation = find_notation((cell for row in body for cell in row), delimiter)
    # A quoted title may span lines, so count the lines that the rows above the data took.
    remaining = iter(lines)
    list(islice(_split(remaining, delimiter), layout.start))
    above = lines[: len(lines) - len(list(remaining))]
    start = len("".join(above).encode()) + len(codecs.BOM_UTF8) * utf8.starts_with(codecs.BOM_UTF8)

    width, separator = len(layout.headings), _CHARACTERS[delimiter]
    check_size(_count_lines(utf8) - layout.start, width, max_cells)
    ids = _id_columns(layout, body)
    spaces = utf8.holds(b" ", start)
    try:
        if utf8.path and body and len(body[0]) == width and all(_is_skipped_safely(line, separator) for line in above):
            frame = _parse(utf8.path, len(above), separator, notation, ids, spaces)
        else:
            with _body_copy(utf8, start, separator.join("0" * width)) as path:
                frame = _parse(path, 0, separator, notation, ids, spaces).iloc[1:]
    except pd.errors.ParserError:
        raise _broken_row(islice(_split(_lines(utf8), delimiter), layout.start, None), layout.start, width) from None
    texts = {}
    for index in [index for index, dtype in enumerate(frame.dtypes) if dtype.kind not in "fiu"]:
        frame[index], texts[index] = read_cells(frame[index].tolist(), notation, is_id=index in ids)
    return tidy_table(None, layout, frame.to_numpy(float), texts, read_as.model_copy(update={"decimal": notation.mark}))


def _broken_row(rows: Iterable[Row], number: int, width: int) -> InputError:
    """`rows` come after row `number`. An open quote takes in all the rest, so it is in the last row that is found."""
    try:
        for row in rows:
            number += 1
            if len(row) > width:
                return too_many_fields(number, len(row), width)
    except csv.Error:
        number += 1
    return InputError("unreadable_file", f"{_UNCLOSED} in row {number}.")


def _count_lines(utf8: Content) -> int:
    """Thrice as fast as bytes.count."""
    blocks = np.array_split(np.frombuffer(utf8.data, np.uint8), len(utf8.data) // 2**18 + 1)
    ends = [ord(end) for end in (b"\n", b"\r") if utf8.holds(end)]
    return int(max((sum(np.count_nonzero(block == end) for block in blocks) for end in ends), default=0))


def _is_skipped_safely(line: str, separator: str) -> bool:
    """In a line that it skips, pandas has other rules for quotes and a lone CR. After a blank one, it uses one core."""
    is_plain = line.endswith("\n") and not line.isspace()
    return is_plain and not any(piece.count('"') % 2 for piece in line.split(separator))


@contextmanager
def _body_copy(utf8: Content, start: int, first_row: str) -> Iterator[Path]:
    """The first row sets the width that pandas expects."""
    with NamedTemporaryFile() as file:
        file.write(first_row.encode() + b"\n")
        file.write(memoryview(utf8.data)[start:])
        file.flush()
        yield Path(file.name)


def _parse(path: Path, skip: int, separator: str, notation: Notation, ids: set[int], spaces: bool) -> pd.DataFrame:
    # Only from a path does pandas read on several cores. It warns of numbers mixed with text, which we look for.
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        return pd.read_csv(
            path,
            compression=None,
            skiprows=skip,
            sep=separator,
            decimal=notation.mark,
            header=None,
            converters=dict.fromkeys(ids, str),
            keep_default_na=False,
            na_values=[""],
            skip_blank_lines=False,
            skipinitialspace=spaces,  # It slows the parser by a fifth.
        )


def _id_columns(layout: Layout, body: list[Row]) -> set[int]:
    """Columns that may hold labels such as 007, and so are kept as written."""
    axis = axis_positions(layout.headings, ".")
    fractional = {index for row in body for index, cell in enumerate(row) if "." in cell or "," in cell}
    named = {index for index, heading in enumerate(layout.headings) if names_a_label(heading)}
    whole = (index for index in range(len(layout.headings)) if index not in axis and index not in fractional)
    return named | set(islice(whole, _MOST_ID_COLUMNS))


def _lines(utf8: Content) -> Iterator[str]:
    with io.TextIOWrapper(utf8.open(), "utf-8-sig", newline="") as lines:
        yield from lines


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
