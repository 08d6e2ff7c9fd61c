"""Panels with a point for each sample."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from foldwise.core.arrays import Floats, Ints
from foldwise.core.result import Fields, Result
from foldwise.report.canvas import BLUE, GREY, MOST_VECTOR_POINTS, ORANGE, legend_above
from foldwise.report.response import Response
from foldwise.report.wording import sample_name, shortened
from foldwise.spec.decisions import LEVELS

_MOST_NAMED = 5


def predicted_against_measured(axes: Axes, response: Response) -> None:
    _points(axes, response.measured, response.predicted, flagged_rows(response.diagnostics[0]))
    ends = min(axes.get_xlim()[0], axes.get_ylim()[0]), max(axes.get_xlim()[1], axes.get_ylim()[1])
    axes.plot(ends, ends, color=GREY, linewidth=0.8, zorder=1)
    axes.set(title=shortened(response.name), xlabel="Measured", ylabel="Predicted", xlim=ends, ylim=ends)


def residuals(axes: Axes, response: Response) -> None:
    errors, rmsecv = response.predicted - response.measured, response.at_size(response.result.rmsecv)
    _points(axes, response.predicted, errors, flagged_rows(response.diagnostics[0]))
    axes.axhline(0, color=GREY, linewidth=0.8, zorder=1)
    for limit in (-2 * rmsecv, 2 * rmsecv):
        axes.axhline(limit, color=GREY, linewidth=0.8, linestyle="--")
    axes.set(title=shortened(response.name), xlabel="Predicted", ylabel="Predicted less measured")
    _name(axes, response.result, response.predicted, errors, np.flatnonzero(np.abs(errors) > 3 * rmsecv), abs(errors))


def class_predictions(axes: Axes, response: Response) -> None:
    rows = np.arange(len(response.measured), dtype=float)
    for value, label, colour in ((0, "Others", GREY), (1, "In this class", BLUE)):
        chosen = response.measured == value
        _dots(axes, rows[chosen], response.predicted[chosen], colour, len(rows), label)
    if (threshold := response.threshold) is not None:
        axes.axhline(threshold, color=ORANGE, linewidth=0.9, linestyle="--")
    axes.set(title=shortened(response.name, 22), xlabel="Row", ylabel="Predicted membership")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    legend_above(axes)


def influence(axes: Axes, result: Result, diagnostics: Fields, title: str) -> None:
    t2, q, limits, flagged = diagnostics.t2, diagnostics.q, diagnostics.limits, flagged_rows(diagnostics)
    _points(axes, t2, q, flagged)
    _limits(axes, limits.t2, limits.q)
    axes.set(title=shortened(title), xlabel="Hotelling's T²", ylabel="Q residual")
    _name(axes, result, t2, q, flagged, excess(diagnostics, ("t2", "q")))


def leverage(axes: Axes, response: Response) -> None:
    diagnostics, column = response.diagnostics
    studentised, limits = diagnostics.studentised[:, column], diagnostics.limits
    beyond = np.fmax(excess(diagnostics, ("t2",)), np.abs(studentised) / limits.studentised[-1])
    _points(axes, diagnostics.leverage, studentised, flagged_rows(diagnostics))
    _limits(axes, limits.leverage, limits.studentised, -limits.studentised)
    axes.set(title=shortened(response.name), xlabel="Leverage", ylabel="Studentised residual")
    _name(axes, response.result, diagnostics.leverage, studentised, np.flatnonzero(beyond > 1), beyond)


def scores(axes: Axes, diagnostics: Fields) -> None:
    first, second = diagnostics.scores.T
    _points(axes, first, second, flagged_rows(diagnostics))
    axes.set(title="Scores", xlabel="Component 1", ylabel="Component 2")


def flagged_rows(diagnostics: Fields) -> Ints:
    return np.array([entry.row for entry in diagnostics.flagged], np.intp)


def excess(diagnostics: Fields, statistics: tuple[str, ...] = ("t2", "q", "studentised")) -> Floats:
    """For each row, the largest of these statistics as a multiple of its 99% limit."""
    worst = np.zeros(len(diagnostics.t2))
    for name in statistics:
        if diagnostics[name] is not None and (limit := diagnostics.limits[name][-1]) > 0:
            worst = np.fmax(worst, np.fmax.reduce(np.abs(diagnostics[name]).reshape(len(worst), -1), axis=1) / limit)
    return worst


def _points(axes: Axes, x: Floats, y: Floats, flagged: Ints) -> None:
    layers = [(np.delete(np.arange(len(x)), flagged), BLUE, "o"), (flagged, ORANGE, "D")]
    # On top of a crowd, the few flagged samples would look like most of it.
    for rows, colour, marker in reversed(layers) if len(x) > MOST_VECTOR_POINTS else layers:
        _dots(axes, x[rows], y[rows], colour, len(x), marker=marker)
    axes.locator_params(axis="x", nbins=6)


def _dots(axes: Axes, x: Floats, y: Floats, colour: str, total: int, label: str = "", marker: str = "o") -> None:
    """Every sample is drawn, dark enough to be seen alone. A crowd becomes one embedded picture of bounded size."""
    is_crowd = total > MOST_VECTOR_POINTS
    axes.plot(x, y, marker, color=colour, ms=2 if is_crowd else 4, mew=0, alpha=0.7, label=label, rasterized=is_crowd)


def _limits(axes: Axes, upright: Floats, *level: Floats) -> None:
    for index, (share, dashes) in enumerate(zip(LEVELS, (":", "--"), strict=True)):
        lines = [(axes.axvline, upright[index]), *((axes.axhline, limits[index]) for limits in level)]
        for number, (rule, limit) in enumerate(line for line in lines if np.isfinite(line[1])):
            rule(limit, color=GREY, linewidth=0.9, linestyle=dashes, label="" if number else f"{share:.0%}")
    legend_above(axes)


def _name(axes: Axes, result: Result, x: Floats, y: Floats, rows: Ints, importance: Floats) -> None:
    """Name the most important of `rows`, but none whose name would cover another."""
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    taken: list[tuple[float, float]] = []
    for row in rows[np.argsort(-importance[rows], kind="stable")[:_MOST_NAMED]]:
        across, up = (x[row] - left) / (right - left), (y[row] - bottom) / (top - bottom)
        if all(abs(across - place[0]) > 0.3 or abs(up - place[1]) > 0.06 for place in taken):
            taken.append((across, up))
            offset, side = (-5, "right") if across > 0.7 else (5, "left")
            name = shortened(sample_name(result.samples, row), 16)
            axes.annotate(name, (x[row], y[row]), (offset, -2), textcoords="offset points", ha=side, size=7.5)
