"""Panels along the variable axis."""

import numpy as np
from matplotlib.axes import Axes
from scipy.special import stdtrit

from foldwise.core.arrays import Floats
from foldwise.core.chains import axis_values
from foldwise.core.model import Model
from foldwise.core.result import Result
from foldwise.report.canvas import BLUE, GREY, INK, MOST_VECTOR_POINTS, ORANGE, PALE_BLUE, legend_above
from foldwise.report.response import Response
from foldwise.report.wording import shortened

_MOST_NAMED = 40
_GAP = 5
"""A step on the axis this many times the usual one parts two spectral regions."""


def coefficients(axes: Axes, response: Response) -> None:
    (diagnostics, column), jackknife = response.diagnostics, response.result.jackknife
    margin = None
    if jackknife:
        margin = stdtrit(jackknife.df[response.column], 0.975) * jackknife.se[response.jackknife_row]
    _along(axes, response.result, diagnostics.coefficients[column], margin=margin)
    axes.axhline(0, color=GREY, linewidth=0.8, zorder=1)
    axes.set(title=shortened(response.name), ylabel="Coefficient")


def importance(axes: Axes, result: Result, vip: Floats, title: str) -> None:
    _along(axes, result, vip)
    axes.axhline(1, color=GREY, linewidth=0.8, linestyle="--")
    axes.set(title=shortened(title), ylabel="VIP", ylim=(0, None))


def loadings(axes: Axes, result: Result) -> None:
    (fit,) = Model.from_document(result.model).fits
    vectors = fit.chain.widen(fit.loadings, result.model.n_variables)
    for number, (vector, colour) in enumerate(zip(vectors, (BLUE, ORANGE, INK), strict=False), 1):
        _along(axes, result, vector, colour, f"Component {number}")
    axes.axhline(0, color=GREY, linewidth=0.8, zorder=1)
    axes.set(ylabel="Loading")


def _along(
    axes: Axes, result: Result, values: Floats, colour: str = BLUE, label: str = "", margin: Floats | None = None
) -> None:
    """A spectrum as a line; a few separate variables as points, by name."""
    positions, places = np.arange(len(values), dtype=float), axis_values(result.variables, len(values))
    steps = np.diff(places)
    is_ordered = np.isfinite(places).all() and ((steps > 0).all() or (steps < 0).all())
    is_axis = is_ordered and len(values) > 1 and not np.array_equal(places, positions)
    band_label = "95% jackknife interval"
    if not is_axis and len(values) <= _MOST_NAMED:
        axes.plot(positions, values, "o", color=colour, ms=5, label=label)
        if margin is not None:
            axes.vlines(positions, values - margin, values + margin, PALE_BLUE, lw=5, zorder=1, label=band_label)
        _name_ticks(axes, [shortened(name, 14) for name in result.variables or range(len(values))])
    else:
        places = places if is_axis else positions
        steps = np.abs(np.diff(places))
        gaps = np.flatnonzero(steps > _GAP * np.median(steps)) + 1
        x, y = np.insert(places, gaps, np.nan), np.insert(values, gaps, np.nan)
        is_crowd = len(values) > MOST_VECTOR_POINTS
        if margin is not None:
            half = np.insert(margin, gaps, np.nan)
            axes.fill_between(x, y - half, y + half, color=PALE_BLUE, lw=0, label=band_label, rasterized=is_crowd)
        axes.plot(x, y, color=colour, linewidth=0.6 if is_crowd else 1.2, label=label, rasterized=is_crowd)
        axes.set(xlim=(places[0], places[-1]), xlabel="Variable axis" if is_axis else "Column of x, from 0")
    legend_above(axes)


def _name_ticks(axes: Axes, names: list[str]) -> None:
    axes.set_xlim(-0.5, len(names) - 0.5)
    if len(names) * (max(map(len, names)) + 2) <= 110:
        axes.set_xticks(range(len(names)), names)
        return
    axes.set_xticks(range(len(names)), names, rotation=40, ha="right", rotation_mode="anchor", size=8)
    frame = axes.get_position()
    axes.set_position((frame.x0, 0.32, frame.width, frame.y1 - 0.32))
