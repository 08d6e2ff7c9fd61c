"""Which panels a result's report has, by section."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from foldwise.core.result import Result
from foldwise.report import samples, variables
from foldwise.report.canvas import GREY, ORANGE, Panel, legend_above
from foldwise.report.facts import distances_of, models_of
from foldwise.report.plot import error_panels
from foldwise.report.response import Response
from foldwise.report.wording import shortened
from foldwise.spec.options import LINEAR

MOST_DRAWN = 30
"""Columns of y. The tables cover them all."""


def figures_of(result: Result, responses: Sequence[Response]) -> dict[str, list[Panel]]:
    drawn, models = responses[:MOST_DRAWN], models_of(result, responses)[:MOST_DRAWN]
    is_pca = result.method == "pca"
    by_sample = [samples.predicted_against_measured, samples.residuals]
    by_sample = [] if is_pca else [samples.class_predictions] if result.classes else by_sample
    return {
        "errors": [panel for response in drawn for panel in error_panels(response)],
        "predictions": [partial(panel, response=response) for response in drawn for panel in by_sample],
        "influence": [panel for response in drawn for panel in _influence(response)],
        "coefficients": [partial(variables.coefficients, response=each) for each in drawn if result.method in LINEAR],
        "vip": [
            partial(variables.importance, result=result, vip=diagnostics.vip, title=name)
            for name, diagnostics in models
            if diagnostics.vip is not None
        ],
        "loadings": [partial(variables.loadings, result=result)] if is_pca else [],
        "permutation": [partial(_permutations, response=response) for response in drawn if result.permutation],
    }


def _influence(response: Response) -> Iterator[Panel]:
    result, (diagnostics, place) = response.result, response.diagnostics
    if place == 0 and "q" in distances_of(diagnostics):
        title = "" if result.diagnostics else response.name
        yield partial(samples.influence, result=result, diagnostics=diagnostics, title=title)
    if result.method != "pca":
        yield partial(samples.leverage, response=response)
    elif result.ncomp > 1:
        yield partial(samples.scores, diagnostics=diagnostics)


def _permutations(axes: Axes, response: Response) -> None:
    shuffled, own = response.result.permutation.rmsecv[response.column], response.at_size(response.result.rmsecv)
    shuffled = shuffled[np.isfinite(shuffled)]
    top = 1.05 * max(own, shuffled.max(initial=0)) or 1
    axes.hist(shuffled, 60, range=(0, top), histtype="stepfilled", color=GREY, label="y shuffled")
    axes.axvline(own, color=ORANGE, linewidth=2, label="This model")
    axes.set(title=shortened(response.name, 22), xlabel="RMSECV", ylabel="Reruns", xlim=(0, top))
    axes.locator_params(axis="y", integer=True)
    legend_above(axes)
