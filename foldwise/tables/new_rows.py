"""The rows of a file that a model is to predict."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from foldwise.spec.headings import fold
from foldwise.spec.request import Request
from foldwise.tables.choose import find_table
from foldwise.tables.selection import Selection, Source, select


def select_new_rows(sources: Mapping[str, Source], variables: Sequence[Any] | None) -> Selection:
    """Named predictors are found by their names, wherever they stand. A wavelength axis is taken as it is."""
    x = sources["x"]
    if x.choice.columns is None and variables and any(isinstance(name, str) for name in variables):
        table = find_table(x.book, x.choice.table, "x")
        names = [str(name) for name in variables]
        if set(map(fold, names)) <= {fold(column.name) for column in table.columns}:
            sources = {**sources, "x": replace(x, choice=x.choice.model_copy(update={"columns": names}))}
    chosen = select(sources, Request())
    warnings = [notice for notice in chosen.reading["warnings"] if notice["code"] != "repeated_samples"]
    return replace(chosen, reading={**chosen.reading, "warnings": warnings})
