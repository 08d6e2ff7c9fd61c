"""The rows below a table's data: totals, means and notes."""

import re
from collections.abc import Sequence

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.spec.headings import fold
from foldwise.tables.cells import stands_for_number
from foldwise.tables.table import Table

_SUMMARY = re.compile(r"(grand |sub)?totals?|summ?[ea]?|somme|gesamt|mean|average|avg|mittelwert|moyenne|итого")
_OTHER_STATISTIC = re.compile(r"min(imum)?|max(imum)?|median|n|count|r?sd|cv|range|st\w*\.? ?(dev\w*)?|var(iance)?")
_MOST_FOOTER_ROWS, _MOST_STATISTICS, _LEAST_ROWS, _COLUMNS_TESTED = 50, 6, 4, 20
_TELLING = 0.003
"""Agreement with a mean says something only if the rounding is below this share of the standard deviation."""


def count_footer(table: Table, rows: Sequence[int]) -> int:
    """How many of the last rows are totals or notes. A row in doubt stays, so that a message names its cells."""
    usual = int(np.median(np.isfinite(table.values[rows[:100]]).sum(axis=1))) if rows else 0
    footer = 0
    for back, row in enumerate(reversed(rows[1:][-_MOST_FOOTER_ROWS:]) if usual else [], start=1):
        texts = [(column, column.texts[row]) for column in table.columns if row in column.texts]
        words = [(column, text) for column, text in texts if not stands_for_number(text)]
        label = fold(words[0][1]) if words else ""
        # "average" may be a grade, and then the column holds it more than once.
        is_summary = _SUMMARY.fullmatch(label) and list(words[0][0].texts.values()).count(words[0][1]) == 1
        numbers = np.isfinite(table.values[row]).sum()
        is_sparse = 2 * max(numbers, len(texts)) < usual or (not numbers and len(texts) == len(words) == 1)
        is_prose = len(label.split()) > 2 or ":" in "".join(text for _, text in words) or not label[:1].isalnum()
        is_note = is_sparse and words and (is_prose or (not numbers and usual >= 10))
        if is_summary or is_note:
            footer = back
        elif not _OTHER_STATISTIC.fullmatch(label):
            break
    return footer + _statistics(table, rows[: len(rows) - footer])


def _statistics(table: Table, rows: Sequence[int]) -> int:
    """How many of the last rows are sums, means and the like of those above, in whatever language they are labelled."""
    if len(rows) <= _LEAST_ROWS:
        return 0
    values = table.values[: rows[-1] + 1, -_COLUMNS_TESTED:]
    starts = range(max(_LEAST_ROWS, len(rows) - _MOST_STATISTICS), len(rows))
    with np.errstate(all="ignore"):
        sums, counts = _totals(values[: rows[starts[0]]])
        for start in starts:
            above, last = values[: rows[start]], values[rows[start:]]
            known = [_is_sum(row, sums, above) or _is_mean(row, sums / counts, above) for row in last]
            if any(known) and all(_is_other_statistic(row, above) for row in last[~np.array(known)]):
                return len(last)
            more = _totals(last[:1])
            sums, counts = sums + more[0], counts + more[1]
    return 0


def _totals(values: Floats) -> tuple[Floats, Floats]:
    sums, counts = values.sum(axis=0), np.full(values.shape[1], float(len(values)))
    for index in np.flatnonzero(~np.isfinite(sums)):
        numbers = _numbers(values[:, index])
        sums[index], counts[index] = numbers.sum(), len(numbers)
    return sums, counts


def _numbers(column: Floats) -> Floats:
    return column[np.isfinite(column)]


def _is_sum(row: Floats, sums: Floats, above: Floats) -> bool:
    agrees, shown = np.isclose(row, sums, rtol=1e-4, atol=0), np.isfinite(row) & (row != 0)
    if (agrees & shown).sum() < 2:
        return False
    tested = shown & ((np.isfinite(above) & (above != 0)).sum(axis=0) >= _LEAST_ROWS)
    return bool(tested.sum() >= 2 and agrees[tested].all())


def _is_mean(row: Floats, means: Floats, above: Floats) -> bool:
    """The centre point of a designed experiment is a mean too, but of few levels."""
    if not _shows(row, means):
        return False
    telling = (
        2 * len(np.unique(column)) > max(len(column), 10) and rounding < _TELLING * column.std()
        for column, rounding in zip(map(_numbers, above.T), _rounding(row), strict=True)
    )
    return sum(telling) >= 2


def _is_other_statistic(row: Floats, above: Floats) -> bool:
    def statistics(column: Floats) -> list[float]:
        spreads = column.std(), column.std(ddof=1), column.var(ddof=1)
        return [column.min(), column.max(), float(np.median(column)), len(column), *spreads]

    columns = list(map(_numbers, above.T))
    usable = np.array([len(column) > 1 for column in columns])
    table = np.array([statistics(column) for column in columns if len(column) > 1])
    return any(_shows(row[usable], statistic) for statistic in table.T)


def _shows(row: Floats, exact: Floats) -> bool:
    shown = np.isfinite(row)
    return bool(shown.any() and (np.abs(row - exact) <= _rounding(row))[shown].all())


def _rounding(row: Floats) -> Floats:
    """Half a unit of each number's last decimal place, and a little more. NaN where there is no number."""
    places = np.select([row == row.round(count) for count in range(12)], range(12), 12)
    return np.asarray(np.maximum(0.51 * 10.0**-places, 1e-7 * np.abs(row)))
