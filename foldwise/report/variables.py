"""Panels along the variable axis."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from scipy.special import stdtrit

from foldwise.core.arrays import Floats
from foldwise.core.chains import axis_values, plan_chain
from foldwise.core.model import Model
from foldwise.core.result import Result
from foldwise.report.canvas import BLUE, GREY, INK, MOST_VECTOR_POINTS, ORANGE, PALE_BLUE, legend_above
from foldwise.report.facts import steps_of
from foldwise.report.response import Response
from foldwise.report.wording import shortened

_MOST_NAMED = 40
_LETTERS_ACROSS = 120
_ROOM_FOR_NAMES = 0.32
_GAP = 5
"""A step on the axis this many times the one before parts two spectral regions."""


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
    """A spectrum as a line; a few separate variables as points, by name. Those that `select` drops are left out."""
    kept = plan_chain(steps_of(result)[0], len(values), None, result.variables).columns
    axis = _spectral_axis(result.variables, len(values))
    curves = np.array([values] if margin is None else [values, values - margin, values + margin])[:, kept]
    if axis is None and len(kept) <= _MOST_NAMED:
        _by_name(axes, [result.variables[column] if result.variables else column for column in kept], curves, colour)
    else:
        _spectrum(axes, kept.astype(float) if axis is None else axis[kept], curves, colour)
        axes.set_xlabel("Column of x, from 0" if axis is None else "Variable axis")
    axes.lines[-1].set_label(label)
    for band in axes.collections:
        band.set_label("95% jackknife interval")
    legend_above(axes)


def _spectral_axis(variables: Sequence[object] | None, width: int) -> Floats | None:
    """The names as numbers, if they rise or fall throughout."""
    axis = axis_values(variables, width)
    if not np.isfinite(axis).all() or np.array_equal(axis, np.arange(width)):
        return None
    return axis if len(set(np.sign(np.diff(axis)))) == 1 and axis[0] != axis[-1] else None


def _spectrum(axes: Axes, places: Floats, curves: Floats, colour: str) -> None:
    steps, is_crowd = np.abs(np.diff(places)), len(places) > MOST_VECTOR_POINTS
    gaps = np.flatnonzero(steps[1:] > _GAP * steps[:-1]) + 2
    x, values, *band = np.insert(np.vstack([places, curves]), gaps, np.nan, axis=1)
    if band:
        axes.fill_between(x, *band, color=PALE_BLUE, linewidth=0, rasterized=is_crowd)
    marker = "o" if len(places) <= _MOST_NAMED else ""
    axes.plot(x, values, color=colour, marker=marker, linewidth=0.6 if is_crowd else 1.2, rasterized=is_crowd)
    axes.margins(x=0.01)
    axes.xaxis.set_inverted(bool(places[0] > places[-1]))


def _by_name(axes: Axes, variables: Sequence[object], curves: Floats, colour: str) -> None:
    names, places, (values, *band) = [shortened(name, 14) for name in variables], np.arange(len(variables)), curves
    if band:
        axes.vlines(places, band[0], band[1], PALE_BLUE, linewidth=5, zorder=1)
    axes.plot(places, values, "o", color=colour, markersize=5)
    axes.set_xlim(-0.5, len(names) - 0.5)
    if len(names) * (max(map(len, names)) + 1) <= _LETTERS_ACROSS:
        axes.set_xticks(places, names)
    else:
        axes.set_xticks(places, names, rotation=40, ha="right", rotation_mode="anchor", size=8)
        frame = axes.get_position()
        axes.set_position((frame.x0, _ROOM_FOR_NAMES, frame.width, frame.y1 - _ROOM_FOR_NAMES))
