"""Panels drawn as SVG, with one look, whatever the caller's own matplotlib settings are."""

import io
import threading
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

Panel = Callable[[Axes], None]

BLUE, PALE_BLUE, ORANGE, GREY, INK = "#1f5fa8", "#c5d8ee", "#c4500e", "#79828d", "#1c2430"
PANEL_INCHES = (4.7, 3.1)
MOST_VECTOR_POINTS = 1000

# Text is left to the viewer's fonts. This one has every letter, so that any name can be measured without a warning.
_MEASURING_FONT = "Last Resort High-Efficiency"
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.family": ["sans-serif", _MEASURING_FONT],
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": 9,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titleweight": "normal",
    "axes.titley": 1.0,
    "axes.titlepad": 13,
    "axes.formatter.limits": (-3, 6),
    "axes.formatter.useoffset": False,
    "grid.color": "#e7eaee",
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.fontsize": 8,
    "legend.edgecolor": "none",
    "lines.linewidth": 1.4,
    "lines.markersize": 3.5,
    "savefig.dpi": 200,
}
_LEFT, _RIGHT, _BOTTOM, _TOP = 0.8, 0.15, 0.5, 0.4
"""Inches around each panel. Fixed, because matplotlib's own layout would draw everything twice."""
# matplotlib reads its settings from one table for the whole process, so figures take turns.
_TURN = threading.Lock()


def draw(panels: Sequence[Panel], title: str, columns: int = 1, inches: tuple[float, float] = PANEL_INCHES) -> str:
    """An SVG document. `title` is what a screen reader says, and keeps the ids of a page's figures apart."""
    (width, height), rows, file = inches, -(-len(panels) // columns), io.StringIO()
    with _TURN, matplotlib.style.context(["default", {**_STYLE, "svg.hashsalt": title}]):
        figure = Figure((width * columns, height * rows))
        for index, panel in enumerate(panels):
            row, column = divmod(index, columns)
            corner = (column + _LEFT / width) / columns, (rows - 1 - row + _BOTTOM / height) / rows
            size = (1 - (_LEFT + _RIGHT) / width) / columns, (1 - (_BOTTOM + _TOP) / height) / rows
            panel(figure.add_axes((*corner, *size)))
        unwanted = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(file, format="svg", metadata={"Title": title, **unwanted})
    return file.getvalue().replace(f", '{_MEASURING_FONT}'", "")


def legend_above(axes: Axes) -> None:
    """Opposite the title, where it hides no point."""
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0, columnspacing=1)
