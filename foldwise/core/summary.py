"""The table of errors that a terminal shows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.names import response_names
from foldwise.spec.text import printable

_WIDTH = 13


def summary_table(
    method: str, subsets: int, names: Sequence[Any] | None, columns: Mapping[str, Floats | None], sizes: Sequence[int]
) -> str:
    """One block for each y column, from Ny × A arrays. `sizes` has one suggested size for all, or one for each."""
    shown = {title: values for title, values in columns.items() if values is not None}
    blocks = [f"Cross-validation of {method}, {subsets} subset{'s' * (subsets != 1)}"]
    table = np.stack(list(shown.values()), axis=2)
    titles = response_names(names, method, len(table))
    for index, figures in enumerate(table):
        lines = [printable(titles[index]), "Size" + "".join(f"{title:>{_WIDTH}}" for title in shown)]
        for size, row in enumerate(figures.tolist(), 1):
            mark = "  <- suggested" if size == sizes[index % len(sizes)] else ""
            lines.append(f"{size:>4}" + "".join(f"{value:>#{_WIDTH}.5g}" for value in row) + mark)
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks)
