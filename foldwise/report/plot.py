"""The plot of errors against size."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullFormatter

from foldwise.core.arrays import Floats
from foldwise.core.result import Result
from foldwise.report.canvas import BLUE, GREY, ORANGE, Panel, draw
from foldwise.report.response import Response, responses_of
from foldwise.report.wording import METHOD_NAMES, percent, shortened, significant
from foldwise.spec.options import UNSIZED

MOST_PLOTTED = 100
"""Columns of y. Past this a picture is no help, and takes long to draw."""
_MOST_MARKED_SIZES = 40
_WIDEST_LINEAR_RANGE = 50

Curve = tuple[str, Floats, str, str]
"""Label, a value for each size, colour and line style."""


def plot_svg(result: Result) -> str:
    """RMSECV and RMSEC against size, with a panel for each y column and, for classes, another for its error rates."""
    count = len(result.rmsecv)
    panels = [panel for response in responses_of(result)[:MOST_PLOTTED] for panel in error_panels(response)]
    if count > MOST_PLOTTED:
        panels.append(partial(_note, text=f"The first {MOST_PLOTTED} of {count} y columns are drawn."))
    across = 2 if result.classes or count == 4 else min(count, 3)
    return draw(panels, f"Cross-validation of {METHOD_NAMES[result.method]}", across)


def error_panels(response: Response) -> list[Panel]:
    result, column = response.result, response.column
    errors = [("RMSECV", result.rmsecv[column], BLUE, "-")]
    if result.rmsec is not None:
        errors.append(("RMSEC", result.rmsec[column], GREY, "--"))
    quantity = "Error in preprocessed x" if result.method == "pca" else "Root mean square error"
    panels: list[Panel] = [partial(_errors, response=response, curves=errors, quantity=quantity)]
    if result.classes:
        false_positive, false_negative = result.misclassed[column]
        rates = [
            ("Class error", result.classerrcv[column], BLUE, "-"),
            ("False positives", false_positive, GREY, "--"),
            ("False negatives", false_negative, GREY, ":"),
        ]
        panels.append(partial(_errors, response=response, curves=rates, quantity=None))
    return panels


def _errors(axes: Axes, response: Response, curves: list[Curve], quantity: str | None) -> None:
    """With no `quantity`, the values are rates."""
    axes.set(title=shortened(response.name), ylabel=quantity or "Cross-validated error rate")
    values = np.array([curve[1] for curve in curves])
    values = values[np.isfinite(values)]
    if response.result.method in UNSIZED:
        _bars(axes, curves, is_rate=not quantity)
    else:
        _lines(axes, curves)
        _mark_suggested(axes, response.size, curves[0][1])
        axes.legend()
    if not quantity:
        axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
        axes.set_ylim(0, max(0.05, 1.12 * values.max(initial=0)))
    elif response.result.method not in UNSIZED and _spans_decades(curves[0][1]):
        axes.set_yscale("log", nonpositive="mask")
        # An exact fit has an RMSEC of rounding error, which must not flatten the rest.
        axes.set_ylim(max(values.min(), curves[0][1].min() / 100) / 1.5, values.max() * 1.5)
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(NullFormatter())
    else:
        axes.set_ylim(0, 1.12 * values.max(initial=0) or 1)


def _spans_decades(values: Floats) -> bool:
    return bool(0 < values.min() * _WIDEST_LINEAR_RANGE < values.max())


def _bars(axes: Axes, curves: list[Curve], is_rate: bool) -> None:
    labels, values, colours, _ = zip(*curves, strict=True)
    heights = np.concatenate(values)
    bars = axes.bar(labels, np.nan_to_num(heights), 0.5, color=colours)
    axes.bar_label(bars, [percent(height) if is_rate else significant(height) for height in heights], padding=2)
    axes.grid(False, axis="x")


def _lines(axes: Axes, curves: list[Curve]) -> None:
    sizes = np.arange(1, len(curves[0][1]) + 1)
    for depth, (label, values, colour, dashes) in enumerate(curves):
        marker = "o" if len(sizes) <= _MOST_MARKED_SIZES else ""
        face = "white" if depth else colour
        axes.plot(sizes, values, dashes, marker=marker, color=colour, mfc=face, label=label, zorder=2 - depth / 10)
    axes.set(xlabel="Components", xlim=(0.5, len(sizes) + 0.5))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))


def _mark_suggested(axes: Axes, size: int, values: Floats) -> None:
    axes.axvline(size, color=ORANGE, linewidth=0.8, zorder=1)
    label = f"Suggested: {size}"
    axes.plot(size, values[size - 1], "o", color=ORANGE, ms=9, mfc="none", mew=1.5, clip_on=False, label=label)


def _note(axes: Axes, text: str) -> None:
    axes.set_axis_off()
    axes.text(0.5, 0.5, text, ha="center")
