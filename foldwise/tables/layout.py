"""Where a table starts in a grid of cells: past titles, at its header, and past a row of units."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise, takewhile, zip_longest
from statistics import fmean, median

from foldwise.spec.errors import InputError
from foldwise.tables.cells import any_number, is_missing, stands_for_number

HEAD_ROWS = 1100
_UNIT = re.compile(
    r"\[.*\]|\(.*\)|.{0,5}%.{0,6}|°.{0,4}|[a-zµμ]{1,4}/\d*[a-zµμ]{1,3}[\d²³]?|"
    r"[nµμmc]m|cm.?-1|[mµμk]?g|m?l|pp[mb]|m?a\.?u\.?|abs|absorbance|counts|years?|eur|usd",
    re.IGNORECASE,
)

Row = list[str]


@dataclass(frozen=True)
class Layout:
    header: int  # the row of headings, counted from 1; 0 if there is none
    start: int  # rows before the first row of data
    headings: Row  # one for each column, blank where there is none


def find_layout(head: list[Row], header: int | None) -> Layout:
    """`head` is the first rows of the grid, blank ones included. `header` is the user's word on it, if any."""
    filled = [sum(map(bool, row)) for row in head]
    most = max(filled, default=0)
    if not most or (header or 0) > len(head):
        raise InputError("empty_file", "It holds no table.")
    # Titles and export details fill fewer cells than the rows of the table do.
    wide = [index for index, count in enumerate(filled) if 2 * count >= most and count >= min(2, most)]
    numeric = _numeric_columns([head[index] for index in wide[1:] or wide])
    if header is None:
        header = _find_header(head, wide, numeric)
    start = header or wide[0]
    while header and start < len(head) and _is_filler(head[start], numeric):
        start += 1
    headings = head[header - 1] if header else []
    if header and start < len(head):
        headings = _without_comment_sign(headings, head[start])
        if _is_second_header(head[start:], numeric):
            headings = [cell or name for cell, name in zip_longest(head[start], headings, fillvalue="")]
            start += 1
    if header and start < len(head) and len(headings) <= _extent(head[start]) - 1 and _lacks_row_names(head, header):
        headings = ["", *headings]
    width = max(map(len, [headings, *head[start:]]))
    if header:
        _check_row_lengths(head, start, headings)
    return Layout(header, start, headings + [""] * (width - len(headings)))


def _numeric_columns(rows: list[Row]) -> list[int]:
    columns = ([cell for cell in column if not is_missing(cell)] for column in zip_longest(*rows, fillvalue=""))
    return [
        index for index, cells in enumerate(columns) if 2 * sum(map(stands_for_number, cells)) >= max(len(cells), 1)
    ]


def _find_header(head: list[Row], wide: list[int], numeric: list[int]) -> int:
    if not numeric:
        # A list of classes needs no heading, and then its first row comes again.
        return 0 if any(head[index] == head[wide[0]] for index in wide[1:]) else wide[0] + 1

    def is_heading(index: int) -> bool:
        cells = [cell for cell in _cells(head[index], numeric) if not is_missing(cell)]
        words = sum(not stands_for_number(cell) for cell in cells)
        below = [head[other] for other in wide if other > index]
        return 2 * words > len(cells) or _is_axis(head[index], below, numeric, has_words=words > 0)

    candidates = [index for index in takewhile(is_heading, wide) if not _is_units(head[index], numeric)]
    if not candidates:
        return 0

    def rank(index: int) -> tuple[int, int]:
        return sum(map(bool, set(head[index]))), sum(not any(row) for row in head[:index])

    return max(candidates, key=rank) + 1


def _is_axis(row: Row, below: list[Row], numeric: list[int], *, has_words: bool) -> bool:
    """Whether a row of numbers names the columns: it runs one way, and is unlike the rows below it."""
    axis = _numbers(row, numeric)
    if not _runs_one_way(axis):
        return False
    if has_words:
        return True
    others = [values for other in below if (values := _numbers(other, numeric))]
    if len(axis) < 2 or not others:
        return len(axis) >= 3 and min(axis) >= 100 and _is_even(axis)
    if _lies_far_above(axis, others):
        return True
    is_whole = not any(value % 1 for value in axis)
    fractions = fmean(value % 1 > 0 for values in others for value in values)
    if is_whole and ((axis == list(range(len(axis))) and fractions) or (len(axis) >= 5 and fractions > 0.5)):
        return True
    if len(axis) >= 8 and _is_even(axis):
        return 2 * sum(map(_is_even, others)) < len(others)
    return len(axis) >= 50 and min(axis) >= 100 and len(others) >= 5 and not any(map(_runs_one_way, others))


def _is_second_header(rows: list[Row], numeric: list[int]) -> bool:
    """Some exports put the wavelengths in a row of their own, below the names."""
    axis = _numbers(rows[0], numeric)
    if len(axis) < 3 or min(axis) <= 100 or not _runs_one_way(axis):
        return False
    others = [values for row in rows[1:] if (values := _numbers(row, numeric))]
    # A first cell of text is a sample's name, and that sample an outlier.
    return bool(others) and _lies_far_above(axis, others) and (0 in numeric or not rows[0][0]) and _is_even(axis)


def _lies_far_above(axis: list[float], others: list[list[float]]) -> bool:
    low, high = median(map(min, others)), median(map(max, others))  # so that a row of totals does not count
    return len(axis) * len(others) >= 3 and min(axis) > max(100, high + 3 * (high - low))


def _without_comment_sign(headings: Row, first: Row) -> Row:
    """NumPy writes a header after "# "."""
    if headings[:1] == ["#"] and len(headings) == len(first) + 1:
        return headings[1:]
    return [heading.removeprefix("# ") for heading in headings[:1]] + headings[1:]


def _runs_one_way(values: list[float]) -> bool:
    # Not every step, since an axis may go back where the instrument changes detector.
    rises = sum((after > before) - (after < before) for before, after in pairwise(values))
    return bool(values) and abs(rises) >= 0.8 * (len(values) - 1)


def _is_even(values: list[float]) -> bool:
    steps = [after - before for before, after in pairwise(values)]
    usual = median(steps or [0])
    return bool(usual) and fmean(abs(step - usual) <= 0.05 * abs(usual) for step in steps) >= 0.9


def _is_units(row: Row, numeric: list[int]) -> bool:
    cells = [cell for cell in _cells(row, numeric) if not is_missing(cell)]
    if any(map(stands_for_number, cells)):
        return False
    return row[0].lower() in ("unit", "units") or (bool(cells) and all(map(_UNIT.fullmatch, cells)))


def _is_filler(row: Row, numeric: list[int]) -> bool:
    """Below the header: a row of units, known by their look or by its having no number and no sample's name."""
    if not any(row):
        return True
    labels = [cell for column, cell in enumerate(row) if column == 0 or column not in numeric]
    is_nameless = len(numeric) > 1 and all(map(is_missing, labels)) and not any(map(stands_for_number, row))
    return is_nameless or _is_units(row, numeric)


def _lacks_row_names(head: list[Row], header: int) -> bool:
    """R writes no heading for its row names, so that the header is one field short."""
    headings, rows = head[header - 1], [row for row in head[header:] if any(row)]
    names = [row[0] for row in rows]
    counts = names == [str(count + 1) for count in range(len(names))]
    if len(set(names)) < len(names) or any(len(row) != len(headings) + 1 for row in rows):
        return False
    return (counts or not any(map(stands_for_number, names))) and not re.search("id|sample|name", headings[0].lower())


def _check_row_lengths(head: list[Row], start: int, headings: Row) -> None:
    usual = Counter(_extent(row) for row in head[start:] if any(row)).most_common(1)
    for index, row in enumerate(head[start:], start):
        beyond = row[max(_extent(headings), usual[0][0] if usual else 0) :]
        if _extent(row) > len(headings) or any(any_number(cell) is not None for cell in beyond):
            raise too_many_fields(index + 1, _extent(row), _extent(headings))


def too_many_fields(row: int, fields: int, expected: int) -> InputError:
    message = (
        f"Row {row} has {fields} fields, but the table has {expected} columns. Look for a decimal comma or a stray "
        "separator there, or a heading that is missing; or set `delimiter`, or `header` to the row that names the "
        "columns."
    )
    return InputError("ragged_rows", message, limit=expected)


def _extent(row: Row) -> int:
    return next((len(row) - back for back, cell in enumerate(reversed(row)) if cell), 0)


def _cells(row: Row, columns: list[int]) -> Row:
    return [row[column] for column in columns if column < len(row)]


def _numbers(row: Row, columns: list[int]) -> list[float]:
    return [value for value in map(any_number, _cells(row, columns)) if value is not None]
