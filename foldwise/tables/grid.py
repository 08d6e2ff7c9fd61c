"""From the cells of a text file or a sheet to a table: without blank rows and columns, totals or closing notes."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, zip_longest

import numpy as np
from numpy.typing import NDArray

from foldwise.spec.datasets import ReadOptions
from foldwise.spec.errors import InputError, Notice, quote
from foldwise.spec.headings import fold
from foldwise.tables.cells import Notation, cell_text, find_notation, read_cells
from foldwise.tables.footer import count_footer
from foldwise.tables.layout import HEAD_ROWS, Layout, find_layout
from foldwise.tables.roles import with_roles
from foldwise.tables.table import Column, Table, listed

_AXIS_NAME = re.compile(r"wave ?(length|number).*|wellenl.*|lambda|nm|cm-1|raman shift.*")
_HEAD_CELLS = 20_000


def read_grid(name: str | None, rows: Sequence[Sequence[object]], options: ReadOptions) -> Table:
    """Rows of numbers and text, as a sheet holds them."""
    if options.transpose:
        rows = list(zip_longest(*rows))
    width = max(map(len, rows), default=0)
    head, cells = [], 0
    for row in islice(rows, HEAD_ROWS):
        head.append([cell_text(cell) for cell in row] + [""] * (width - len(row)))
        cells += sum(map(bool, head[-1]))
        if cells > max(_HEAD_CELLS, 12 * width) and len(head) > (options.header or 0):
            break
    layout = find_layout(head, options.header)
    body = rows[layout.start :]
    written = (cell_text(cell) for row in body[: len(head)] for cell in row if isinstance(cell, str))
    notation = Notation(options.decimal, stated=True) if options.decimal else find_notation(written)
    values, texts = np.full((len(body), len(layout.headings)), np.nan), defaultdict[int, dict[int, str]](dict)
    for index, column in enumerate(zip_longest(*body)):
        values[:, index], texts[index] = read_cells(column, notation, is_id=True)
    return tidy_table(name, layout, values, texts, options.model_copy(update={"decimal": notation.mark}))


def tidy_table(
    name: str | None,
    layout: Layout,
    values: NDArray[np.float64],
    texts: dict[int, dict[int, str]],
    read_as: ReadOptions,
) -> Table:
    """`values` has a row for each row below the header. `texts` is by column, then by row."""
    columns = [Column(heading, index + 1, texts.get(index, {})) for index, heading in enumerate(layout.headings)]
    numbers = list(range(layout.start + 1, layout.start + 1 + len(values)))
    table = Table(name, columns, values, numbers, read_as.model_copy(update={"header": layout.header}))
    filled = ~np.isnan(values)
    for index, column in enumerate(columns):
        filled[slice(None) if len(column.texts) == len(values) else list(column.texts), index] = True
    has_cells = filled.any(axis=1)
    rows: Sequence[int] = range(len(values)) if has_cells.all() else np.flatnonzero(has_cells).tolist()
    footer = count_footer(table, rows)
    rows = rows[: len(rows) - footer]
    if not rows:
        raise InputError("empty_file", "It has no rows of data.")
    warnings = _footer_notice(table, filled, rows[-1]) + _header_notice(layout)
    has_data = filled[: rows[-1] + 1].max(axis=0)
    kept = [index for index, column in enumerate(columns) if column.heading or has_data[index]]
    table = with_roles(replace(_part(table, rows, kept), warnings=warnings))
    _check_orientation(table)
    return table


def _part(table: Table, rows: Sequence[int], columns: list[int]) -> Table:
    if (len(rows), len(columns)) == table.values.shape:
        return table
    moved = {old: new for new, old in enumerate(rows)}
    kept = [table.columns[index] for index in columns]
    kept = [
        replace(each, texts={moved[row]: text for row, text in each.texts.items() if row in moved}) for each in kept
    ]
    return replace(table, columns=kept, values=table.values[np.ix_(rows, columns)], rows=[table.rows[r] for r in rows])


def _footer_notice(table: Table, filled: NDArray[np.bool_], last: int) -> list[Notice]:
    rows = [row for row in range(last + 1, len(filled)) if filled[row].any()]
    starts = [table.text(row, int(filled[row].argmax())) for row in rows]
    message = f"Taken for totals or notes, and left out: the rows after row {table.rows[last]} ({listed(starts)})."
    return [Notice(code="rows_left_out", message=message)] if rows else []


def _header_notice(layout: Layout) -> list[Notice]:
    message = f"No header was found, so row {layout.start + 1} is data. If a row names the columns, set `header` to it."
    return [] if layout.header else [Notice(code="no_header", message=message)]


def _check_orientation(table: Table) -> None:
    first, steps = table.columns[0], np.diff(np.nan_to_num(table.values[:, 0], posinf=0, neginf=0))
    is_axis = _AXIS_NAME.fullmatch(fold(first.heading)) and len(steps) > 1 and ((steps > 0).all() or (steps < 0).all())
    if is_axis and table.read_as.transpose is None:
        message = (
            f"The axis {quote(first.name)} runs down the first column. If each column is a sample, set `transpose`."
        )
        raise InputError("ambiguous_file", message, field="transpose")
