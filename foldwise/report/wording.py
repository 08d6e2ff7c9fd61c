"""Names and numbers as a reader sees them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from foldwise.spec.steps import AnyStep, Select
from foldwise.spec.text import printable

METHOD_NAMES = {
    "sim": "PLS (SIMPLS)",
    "nip": "PLS (NIPALS)",
    "pcr": "PCR",
    "correlationpcr": "correlation PCR",
    "mlr": "MLR",
    "cls": "CLS",
    "lwr": "LWR",
    "pca": "PCA",
}
_SCHEME_NAMES = {
    "loo": "leave-one-out, {:,} subsets",
    "vet": "{:,} venetian blinds",
    "con": "{:,} contiguous blocks",
    "rnd": "{:,} random subsets",
}


def shortened(name: object, letters: int = 40) -> str:
    """For a plot, where text cannot wrap. The middle goes, since names often differ only at the end."""
    text = printable(name)
    return text if len(text) <= letters else f"{text[: letters // 2]}…{text[1 - letters // 2 :]}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"


def significant(value: float, digits: int = 4) -> str:
    return _number(value, ",.0f" if 10**digits <= abs(value) < 1e9 else f"#.{digits}g")


def decimals(value: float, places: int) -> str:
    return _number(value, f".{places}f" if abs(value) < 1e6 else ".3g")


def percent(share: float) -> str:
    return _number(share, ".1%")


def _number(value: float, form: str) -> str:
    return format(value, form).rstrip(".").replace("-", "\N{MINUS SIGN}") if math.isfinite(value) else "n/a"


def sample_name(samples: Sequence[object] | None, row: int) -> str:
    return printable(samples[row]) if samples else f"row {row}"


def describe_scheme(scheme: Mapping[str, Any] | None, subsets: int) -> str:
    """From the `cvi` of a result's provenance."""
    if scheme is None:
        return f"{counted(subsets, 'subset')} as given"
    text = _SCHEME_NAMES[scheme["method"]].format(subsets // scheme["iterations"])
    text += f" of thickness {scheme['thickness']}" if scheme["thickness"] > 1 else ""
    text += ", stratified" if scheme["stratify"] else ""
    return text + (f", {scheme['iterations']} iterations" if scheme["iterations"] > 1 else "")


def describe_chain(steps: Sequence[AnyStep]) -> str:
    def describe(step: AnyStep) -> str:
        settings = ", ".join(f"{name} {value}" for name, value in step.model_dump(exclude={"name"}).items())
        if isinstance(step, Select):
            settings = ", ".join(f"{start:g} to {stop:g}" for start, stop in step.ranges)
        return f"{step.name} ({settings})" if settings else step.name

    return ", then ".join(map(describe, steps)) or "none"
