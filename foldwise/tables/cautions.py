"""Warnings about columns that were taken, or passed over, by default."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from foldwise.spec.errors import Notice
from foldwise.spec.headings import names_a_label
from foldwise.tables.parts import Part
from foldwise.tables.roles import may_be_label
from foldwise.tables.table import Table, listed

_ROWS_COMPARED, _STEPS_COMPARED = 200, 5


def numbers_left_out(part: Part, parts: Mapping[str, Part]) -> list[Notice]:
    """A column that the user may well have meant must not go missing unnoticed."""
    table, axis = part.table, part.table.of_kind("axis")
    if axis:
        reason = "Not named like the wavelengths beside them"
        inside = range(_end_of_spectrum(table, axis[::-1], -1), _end_of_spectrum(table, axis, 1) + 1)
        doubtful = [at for at in table.of_kind("number") if at in inside or not table.columns[at].heading]
    else:
        reason = "Taken for labels"
        is_plain_id = part.ids is not None and names_a_label(table.columns[part.ids].heading)
        doubtful = [at for at in table.of_kind("label") if not (is_plain_id and at == part.ids)]
        # Measurements that are mostly "trace" or "BDL" pass for text.
        doubtful += [at for at in table.of_kind("text") if at != part.ids and np.isfinite(table.values[:, at]).any()]
    chosen = [other.columns for field, other in parts.items() if other.table is table and field != "samples"]
    names = table.names(sorted(set(doubtful).difference(*chosen)))
    message = f"{reason}, and left out of {part.field}: {listed(names)}. To use one, name the columns of {part.field}."
    return [Notice(code="columns_left_out", message=message)] if names else []


def _end_of_spectrum(table: Table, axis: list[int], step: int) -> int:
    """The last column of the axis or, where their values carry the spectrum on, of those beyond it."""
    values, end = table.values[:_ROWS_COMPARED], axis[-1]
    with np.errstate(all="ignore"):
        usual = np.abs(np.diff(values[:, axis[-_STEPS_COMPARED:]])).max(axis=1, initial=0)
        while 0 <= end + step < values.shape[1]:
            if np.mean(np.abs(values[:, end + step] - values[:, end]) <= 3 * usual) < 0.8:
                break
            end += step
    return end


def possible_labels(x: Part) -> list[Notice]:
    table = x.table
    names = table.names([at for at in x.columns if table.columns[at].kind == "number" and may_be_label(table, at)])
    message = (
        f"Used as predictors, though their whole numbers look like ids or years: {listed(names)}. "
        "If they are, name the columns of x."
    )
    # Where most columns are like that, they are counts.
    return [Notice(code="possible_labels", message=message)] if 0 < 2 * len(names) <= len(x.columns) else []


def repeated_ids(part: Part, samples: list[str]) -> list[Notice]:
    if len(set(samples)) == len(samples):
        return []
    repeated = [name for name, count in Counter(samples).items() if name and count > 1]
    message = (
        f"Some samples have more than one row: {listed(repeated)}. If those are replicates, set `groups` to "
        f"{listed(part.table.names(part.columns))}, or the errors will look too small."
    )
    return [Notice(code="repeated_samples", message=message)] if repeated else []
