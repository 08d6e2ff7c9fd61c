"""Find the table and the columns that a user means."""

import re
from collections import defaultdict
from collections.abc import Sequence

from foldwise.spec.base import Label
from foldwise.spec.errors import InputError, quote
from foldwise.spec.headings import fold
from foldwise.tables.cells import any_number, cell_text
from foldwise.tables.table import Book, Table, listed


def find_table(book: Book, name: str | None, field: str) -> Table:
    """With no name, the file's only table of numbers."""
    if name is None:
        found = [table for table in book.tables if table.of_kind("axis", "number") and len(table.rows) > 1]
        found = found or book.tables
    else:
        found = [table for table in book.tables if table.name == name]
        found = found or [table for table in book.tables if table.name and fold(table.name) == fold(name)]
    # A sheet that could not be read may be the one that is meant, so another must not quietly take its place.
    if len(found) == 1 and (name is not None or not book.unclear):
        return found[0]
    if name in book.skipped:
        raise InputError("unreadable_file", f"{book.filename}: {name}: {book.skipped[name]}", field=f"{field}.table")
    names = [table.name for table in found or book.tables if table.name] + book.unclear
    problem = "has several tables" if found else f"has no table {quote(name)}"
    remedy = (
        f"set `table` for {field} to one of {listed(names)}" if names else "it holds just one, so leave `table` out"
    )
    code = "ambiguous_table" if found else "unknown_table"
    raise InputError(code, f"{book.filename} {problem}: {remedy}.", field=f"{field}.table")


def find_columns(table: Table, wanted: Sequence[Label | tuple[float, float]], field: str) -> list[int]:
    """In the order asked for, each once."""
    if not wanted:
        return []
    index: dict[tuple[str, str], list[int]] = defaultdict(list)
    for position, column in enumerate(table.columns):
        folded = fold(column.heading)
        bare = re.sub(r"\s*(\(.*\)|\[.*\]|%)$", "", folded)
        keys = [("exact", column.heading), ("exact", f"#{column.position}"), ("folded", folded)]
        for key in [*keys, ("bare", fold(bare)), *([] if column.axis is None else [("axis", str(column.axis))])]:
            index[key].append(position)

    def one(name: str) -> int | None:
        keys = [("exact", name), ("folded", fold(name)), ("bare", fold(name)), ("axis", str(any_number(name)))]
        found = next((index[key] for key in keys if name and key in index), [])
        if len(found) > 1:
            places = listed([f"#{table.columns[column].position}" for column in found])
            message = f"{len(found)} columns are called {quote(name)}. For {field}, choose by position: {places}."
            raise InputError("ambiguous_column", message, field=field)
        return found[0] if found else None

    def some(entry: Label | tuple[float, float]) -> list[int]:
        if isinstance(entry, tuple):
            return _axis_range(table, entry, field)
        name = cell_text(entry)
        if (column := one(name)) is not None:
            return [column]
        ends = [end.strip() for end in (name.split(":") if ":" in name else name.split("-"))]
        if len(ends) == 2:
            low, high = map(any_number, ends)
            if low is not None and high is not None:
                return _axis_range(table, (low, high), field)
            first, last = map(one, ends)
            if ":" in name and first is not None and last is not None:
                return list(range(min(first, last), max(first, last) + 1))
        if "," in name:
            return [column for part in name.split(",") for column in some(part)]
        raise _unknown(table, f"no column {quote(name)}", field)

    return list(dict.fromkeys(column for entry in dict.fromkeys(wanted) for column in some(entry)))


def _axis_range(table: Table, ends: tuple[float, float], field: str) -> list[int]:
    low, high = sorted(ends)
    inside = [index for index, each in enumerate(table.columns) if each.axis is not None and low <= each.axis <= high]
    if not inside:
        raise _unknown(table, f"no wavelength from {low:g} to {high:g}", field)
    return inside


def _unknown(table: Table, missing: str, field: str) -> InputError:
    axis = table.names(table.of_kind("axis"))
    has = [listed(table.names(table.of_kind("number", "label", "text")))]
    has += [f"an axis from {axis[0]} to {axis[-1]}"] if axis else []
    message = f"For {field}, there is {missing}. The table has {', and '.join(filter(None, has))}."
    if not table.read_as.header and table.read_as.decimal:
        message += " No header was found: set `header` to its row."
    elif table.read_as.encoding == "cp1252" and not (message + missing).isascii():
        message += " If those names look garbled, set `encoding`."
    return InputError("unknown_column", message, field=field)
