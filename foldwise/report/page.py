"""The report: one printable HTML page that loads nothing."""

import json
import re
from functools import partial
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from foldwise.core.result import Result
from foldwise.report import facts, wording
from foldwise.report.canvas import PANEL_INCHES, Panel, draw
from foldwise.report.figures import MOST_DRAWN, figures_of
from foldwise.report.response import responses_of
from foldwise.spec.jobs import Job
from foldwise.spec.options import UNSIZED
from foldwise.spec.text import printable

_WIDE_INCHES = (2 * PANEL_INCHES[0], 2.7)


def report_html(result: Result, job: Job | None = None) -> str:
    """With `job`, the page also gives its id, when it finished, and its metadata."""
    responses = responses_of(result)
    return _templates.get_template("report.html").render(
        result=result,
        job=job,
        responses=responses,
        is_sized=result.method not in UNSIZED,
        method=wording.METHOD_NAMES[result.method],
        figures=figures_of(result, responses),
        most_drawn=MOST_DRAWN,
        facts=facts,
    )


def _inline_svg(panel: Panel, title: str, is_wide: bool) -> Markup:
    """Without the XML preamble and metadata, and without the ids that every figure would repeat."""
    document = draw([panel], title, inches=_WIDE_INCHES if is_wide else PANEL_INCHES)
    body = re.sub(r'\A.*?<svg [^>]*(viewBox="[^"]*")[^>]*>', r'<svg role="img" \1>', document, count=1, flags=re.S)
    return Markup(re.sub(r'<metadata>.*?</metadata>|(?<=<g) id="[^"]*"', "", body, flags=re.S))


def _shown(value: Any) -> Any:
    return printable(value) if type(value) is str else value


_templates = Environment(
    loader=PackageLoader("foldwise.report"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_shown,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {
    "svg": _inline_svg,
    "figure": wording.significant,
    "percent": wording.percent,
    "short": wording.shortened,
    "counted": wording.counted,
    "sample": lambda row, result: wording.sample_name(result.samples, row),
    "json": partial(json.dumps, ensure_ascii=False),
}
