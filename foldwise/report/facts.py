"""What the report says in words and tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.decisions.classes import assign, class_labels
from foldwise.core.result import Fields, Result
from foldwise.report.response import Response
from foldwise.report.samples import excess, flagged_rows
from foldwise.report.wording import decimals, describe_chain, describe_scheme, percent, significant
from foldwise.spec.options import Options
from foldwise.spec.splits import ALWAYS_TESTED, UNUSED
from foldwise.spec.steps import AnyStep, resolve_chains

MOST_LISTED = 50
"""Samples in one table."""
MOST_REPEATED = 20_000
"""Subset numbers or weights that the page writes out."""


def steps_of(result: Result) -> tuple[list[AnyStep], list[AnyStep]]:
    return resolve_chains(Options(preprocessing=result.provenance.options["preprocessing"]).preprocessing)


def models_of(result: Result, responses: Sequence[Response]) -> list[tuple[str, Fields]]:
    """The diagnostics of each model, under its name if there are several."""
    if result.diagnostics:
        return [("", result.diagnostics)]
    return [(response.name, response.diagnostics[0]) for response in responses]


def design(result: Result) -> dict[str, str]:
    codes, (x_steps, y_steps) = result.cvi[0], steps_of(result)
    variables = result.variables
    rows = f"{len(codes):,}"
    for code, role in ((UNUSED, "not used"), (ALWAYS_TESTED, "only tested")):
        rows += f", {count:,} {role}" if (count := np.count_nonzero(codes == code)) else ""
    width = len(variables) if variables else result.model.n_variables
    return {
        "Samples": rows,
        "Variables": f"{width:,}" + (f", {variables[0]} to {variables[-1]}" if variables and width > 1 else ""),
        "Validation": describe_scheme(result.provenance.cvi, len(result.subsets.code)),
        "Preprocessing": f"x: {describe_chain(x_steps)}"
        + ("" if result.method == "pca" else f"; y: {describe_chain(y_steps)}"),
    }


def merits(result: Result, column: int, size: int) -> dict[str, str]:
    """The figures of merit of one y column at one size, by heading."""
    at, statistics = (column, size - 1), result.statistics
    shown = {}
    if result.classes:
        false_positive, false_negative = result.misclassed[column, :, size - 1]
        shown["Class error"] = percent(result.classerrcv[at])
        shown |= {"Sensitivity": percent(1 - false_negative), "Specificity": percent(1 - false_positive)}
    shown["RMSECV"] = significant(result.rmsecv[at])
    if result.rmsec is not None:
        shown["RMSEC"] = significant(result.rmsec[at])
    if statistics and not result.classes:
        shown |= {"Q²": decimals(statistics.q2[at], 4), "R² CV": decimals(statistics.r2cv[at], 4)}
        shown |= {"Bias": significant(statistics.bias[at], 3), "SEP": significant(statistics.sep[at])}
        shown |= {"RPD": decimals(statistics.rpd[at], 2), "Slope": decimals(statistics.slope[at], 3)}
    if result.permutation:
        shown["Permutation p"] = significant(result.permutation.p[at], 2)
    return shown


def worst_flagged(diagnostics: Fields) -> list[Fields]:
    order = np.argsort(-excess(diagnostics)[flagged_rows(diagnostics)], kind="stable")
    return [diagnostics.flagged[index] for index in order[:MOST_LISTED]]


def furthest(values: Floats) -> float:
    """The value that is furthest from 0, with its sign."""
    return float(np.ravel(values)[np.nan_to_num(np.abs(values), nan=-1).argmax()])


def flagged_count(result: Result, responses: Sequence[Response]) -> int:
    return len({entry.row for _, diagnostics in models_of(result, responses) for entry in diagnostics.flagged})


def accuracy(result: Result) -> float | None:
    """At the suggested size, which under `per_response` is each class's own."""
    if result.confusion is not None:
        return float(np.trace(result.confusion) / result.confusion.sum())
    by_size = result.statistics.accuracy if result.classes and result.diagnostics else None
    return None if by_size is None else float(by_size[result.selection.suggested - 1])


def commonest_confusions(result: Result) -> list[tuple[int, int]]:
    mistakes = result.confusion - np.diag(np.diag(result.confusion))
    order = np.argsort(-mistakes, axis=None, kind="stable")[: min(MOST_LISTED, np.count_nonzero(mistakes))]
    return [divmod(int(cell), len(mistakes)) for cell in order]


def misclassified(result: Result) -> list[tuple[int, Any]]:
    """Rows that were put in the wrong class, each with its true class."""
    labels = class_labels(result.classes)
    truth = enumerate(labels[position] for position in assign(result.y))
    return [(row, label) for row, label in truth if result.cvclass[row] not in (None, label)]


def request(result: Result) -> dict[str, Any]:
    """All of the submission but its data. A vector too long for a page is replaced by where to find it."""
    options, scheme = dict(result.provenance.options), result.provenance.cvi
    if isinstance(options["weights"], list) and len(options["weights"]) > MOST_REPEATED:
        options["weights"] = "see provenance.options.weights in the result"
    codes = result.cvi.tolist() if result.cvi.size <= MOST_REPEATED else "see cvi in the result"
    return {"method": result.method, "ncomp": result.ncomp, "cvi": scheme or codes, "options": options}
