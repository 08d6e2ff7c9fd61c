"""What the report says in words and tables."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats, ratio
from foldwise.core.decisions.classes import assign, class_labels
from foldwise.core.result import Fields, Result
from foldwise.report.response import Response
from foldwise.report.samples import excess, flagged_rows
from foldwise.report.wording import counted, decimals, describe_chain, describe_scheme, percent, significant
from foldwise.spec.options import APPLIES_TO, UNSIZED, Options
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
    width, weights = len(variables) if variables else result.model.n_variables, result.provenance.options["weights"]
    groups = f", in {counted(result.provenance.groups, 'group')}" if result.provenance.groups else ""
    y_chain = "" if result.method == "pca" else f"; y: {describe_chain(y_steps)}"
    return {
        "Samples": rows + groups,
        "Variables": f"{width:,}" + (f" ({variables[0]} to {variables[-1]})" if variables and width > 1 else ""),
        "Validation": describe_scheme(result.provenance.cvi, len(result.subsets.code)),
        "Preprocessing": f"x: {describe_chain(x_steps)}{y_chain}",
        **({"Weights": "by the histogram of y" if weights == "hist" else "as given"} if weights else {}),
    }


def merits(result: Result, column: int, size: int) -> dict[str, str]:
    """The figures of merit of one y column at one size, by heading."""
    at, statistics = (column, size - 1), result.statistics
    shown = {}
    if result.diagnostics_per_response:
        shown["Samples"] = f"{np.count_nonzero(np.isfinite(result.y[:, column]) & (result.cvi[0] != UNUSED)):,}"
        shown |= {} if result.method in UNSIZED else {"Size": str(size)}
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
    if result.method == "pca" and not result.provenance.model_given:
        shown["x described"] = decimals(100 * _share_described(result, size), 2) + "%"
    if result.permutation:
        shown["Permutation p"] = significant(result.permutation.p[at], 2)
    return shown


def _share_described(result: Result, size: int) -> float:
    """Of the sum of squares of preprocessed x."""
    (fit,), diagnostics = result.model.fits, result.diagnostics
    described = np.cumsum(fit.score_variances) * (fit.rows - 1)
    return float(ratio(described[size - 1], described[diagnostics.ncomp - 1] + np.nansum(diagnostics.q)))


def distances_of(diagnostics: Fields) -> dict[str, str]:
    """The statistics that say something of this model, with their headings. One that describes all of x has no Q."""
    headings = {"t2": "T²", "q": "Q", "leverage": "Leverage", "studentised": "Studentised residual"}
    return {
        name: heading
        for name, heading in headings.items()
        if diagnostics[name] is not None and np.nan_to_num(diagnostics[name]).any()
    }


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


def misclassified(result: Result) -> dict[tuple[Any, Any], list[int]]:
    """Rows by their true class and the other that they were put in, the commonest mistake first."""
    labels, rows = class_labels(result.classes), defaultdict(list)
    for row, (truth, called) in enumerate(zip(assign(result.y), result.cvclass, strict=True)):
        if called not in (None, labels[truth]):
            rows[labels[truth], called].append(row)
    return dict(sorted(rows.items(), key=lambda mistake: -len(mistake[1])))


def request(result: Result) -> dict[str, Any]:
    """The submission without its data. A vector too long for a page is replaced by where to find it."""
    method, given = result.method, result.provenance.options
    options = {name: value for name, value in given.items() if method in APPLIES_TO.get(name, [method])}
    if len(options.get("weights") or ()) > MOST_REPEATED:
        options["weights"] = "see provenance.options.weights in the result"
    cvi = result.provenance.cvi or (
        result.cvi.tolist() if result.cvi.size <= MOST_REPEATED else "see cvi in the result"
    )
    return {"method": method, "ncomp": result.ncomp, "cvi": cvi, "options": options}
