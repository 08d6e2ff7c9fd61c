"""Show and save a result."""

from collections.abc import Mapping
from typing import Any

import click

from foldwise.cli.terminal import as_text, echo_json, echo_rows, warn
from foldwise.core.result import Result
from foldwise.spec.result import LIST_OUTPUT
from foldwise.tables.selection import FIELDS
from foldwise.tables.table import listed


def show_result(document: Mapping[str, Any], flags: Mapping[str, Any]) -> None:
    """`flags` holds those of `output_flags`. Warnings go to standard error, so that a pipe cannot hide them."""
    if flags["as_json"]:
        is_structured = document["provenance"]["options"]["structureoutput"]
        echo_json(document if is_structured else [document[name] for name in LIST_OUTPUT])
    else:
        if document["reading"]:
            _echo_reading(document["reading"])
        if document["summary"]:
            click.echo(as_text(document["summary"]))
            if document["permutation"]:
                _echo_permutation(document)
    for notice in document["warnings"]:
        warn(notice["message"])
    if flags["plot"]:
        from foldwise.report.plot import plot_svg

        flags["plot"].write_text(plot_svg(Result.from_document(document)), encoding="utf-8")
    if flags["report"]:
        from foldwise.report.page import report_html

        flags["report"].write_text(report_html(Result.from_document(document)), encoding="utf-8")


def _echo_permutation(document: Mapping[str, Any]) -> None:
    selection, p = document["selection"], document["permutation"]["p"]
    sizes = selection["per_response"] if selection["per_response"] is not None else [selection["suggested"]] * len(p)
    values = ", ".join(f"{row[size - 1]:.3g}" for row, size in zip(p, sizes, strict=True))
    click.echo(f"\nPermutation test at the suggested size: p = {values}")


def _echo_reading(reading: Mapping[str, Any]) -> None:
    rows = []
    for field, part in ((field, reading[field]) for field in FIELDS if field in reading):
        is_named = "names" in part and part["count"] <= 8
        columns = (
            ", ".join(part["names"]) if is_named else f"{part['count']} columns, {part['first']} to {part['last']}"
        )
        source = part["file"] + (f", table {part['table']}" if part["table"] else "")
        matched = f", matched by {part['matched_by']}" if "matched_by" in part else ""
        rows.append((field, f"{columns} (from {source}{matched})"))
    echo_rows(rows + ([("unused", listed(reading["unused"]))] if reading["unused"] else []))
    click.echo()
