"""Pair the rows of another table with those of x."""

from collections import Counter
from dataclasses import replace

import numpy as np

from foldwise.spec.errors import InputError, Notice
from foldwise.spec.headings import fold
from foldwise.tables.parts import Part
from foldwise.tables.table import Column, listed


def with_shared_ids(x: Part, y: Part) -> tuple[Part, Part]:
    """Unless both tables have a named column of ids, a label that both have is the better guide."""
    if x.table is y.table or all(part.ids is not None and part.table.columns[part.ids].heading for part in (x, y)):
        return x, y
    ours, theirs = _possible_ids(x), _possible_ids(y)
    distinct = {heading: len(set(y.table.labels(theirs[heading]))) for heading in ours if heading in theirs}
    heading = max(distinct, key=distinct.__getitem__, default="")
    if 3 * distinct.get(heading, 0) < len(y.rows):  # too few values for ids, even of triplicates
        return _with_ids_of(y, x), _with_ids_of(x, y)
    return replace(x, ids=ours[heading]), replace(y, ids=theirs[heading])


def _with_ids_of(other: Part, part: Part) -> Part:
    """A column that holds most of the other table's ids is one of ids, whatever its heading and place."""
    if part.ids is not None or other.ids is None:
        return part
    ids = set(other.table.labels(other.ids)) - {""}
    if {"1", "2"} <= ids:  # Any count of rows, such as the order of runs, would hold these.
        return part
    found = (at for at in _possible_ids(part).values() if 2 * len(ids.intersection(part.table.labels(at))) > len(ids))
    return replace(part, ids=next(found, None))


def _possible_ids(part: Part) -> dict[str, int]:
    table = part.table
    whole = [at for at in table.of_kind("number") if np.array_equal(table.values[:, at], table.values[:, at].round())]
    columns = sorted({*table.of_kind("label", "text"), *whole}.difference(part.columns))
    return {fold(table.columns[at].heading): at for at in columns if table.columns[at].heading}


def match_rows(x: Part, other: Part, how: str | None) -> tuple[Part, list[Notice]]:
    """`other`, with a row for each row of `x`."""
    if other.table is x.table:
        return replace(other, rows=x.rows), []
    if how != "order" and x.ids is not None and other.ids is not None:
        return _by_id(x, x.table.labels(x.ids), other, other.table.labels(other.ids))
    lacking = x.title if x.ids is None else other.title
    if how == "id":
        raise InputError("sample_mismatch", f"{lacking} has no column of sample ids: set `id`.", field=other.field)
    other = _as_column(other, len(x.table.rows))
    if len(other.table.rows) != len(x.table.rows):
        message = (
            f"{x.title} has {len(x.table.rows)} rows and {other.title} has {len(other.table.rows)}. "
            "Give them the same samples in the same order, or a column of sample ids each."
        )
        raise InputError("sample_mismatch", message, field=other.field)
    message = f"{lacking} has no sample ids, so the rows of {other.field} were paired with those of x in order."
    has_labels = any(part.table.of_kind("label", "text") for part in (x, other))
    notices = [Notice(code="matched_by_order", message=message)] if how is None and has_labels else []
    return replace(other, rows=x.rows, matched_by="order"), notices


def _as_column(part: Part, height: int) -> Part:
    """MATLAB often keeps a vector as one row."""
    table = part.table
    if table.values.shape != (1, height) or any(column.heading or column.texts for column in table.columns):
        return part
    rows = np.arange(height)
    upright = replace(table, columns=[Column("", 1)], values=table.values.T, rows=(rows + 1).tolist())
    return replace(part, table=upright, columns=[0], ids=None, rows=rows.tolist())


def _by_id(x: Part, ours: list[str], other: Part, theirs: list[str]) -> tuple[Part, list[Notice]]:
    if ours == theirs:
        return replace(other, rows=x.rows, matched_by="id"), []
    wanted = [ours[row] for row in x.rows]
    place = {name: row for row, name in enumerate(theirs) if name}
    absent = [name for name in dict.fromkeys(wanted) if name not in place]
    spare = sorted(place.keys() - set(ours), key=place.__getitem__)
    counts = Counter(theirs)
    if absent:
        problem = f"has no sample {listed(absent)}" + (f"; {x.title} has no {listed(spare)}" if spare else "")
    elif repeated := [name for name in dict.fromkeys(wanted) if counts[name] > 1]:
        problem = f"has more than one row for sample {listed(repeated)}"
    else:
        message = f"{other.title} has samples that {x.title} lacks, and they were left out: {listed(spare)}."
        notices = [Notice(code="samples_left_out", message=message)] if spare else []
        return replace(other, rows=[place[name] for name in wanted], matched_by="id"), notices
    message = f"{other.title} {problem}. Correct the ids, set `id` to their column, or set `match` to 'order'."
    raise InputError("sample_mismatch", message, field=other.field)
