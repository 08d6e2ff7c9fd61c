"""Names and numbers as a reader sees them."""

import math
import re

from foldwise.core.result import Result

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
# Characters that XML forbids, and those that would reverse the text around them.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(name: object) -> str:
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(name))


def response_names(result: Result) -> list[str]:
    unnamed = ["x"] if result.method == "pca" else [f"y{column + 1}" for column in range(len(result.rmsecv))]
    return [printable(name) for name in result.responses or unnamed]


def shortened(name: object, letters: int = 40) -> str:
    """For a plot, where text cannot wrap. The middle goes, since names often differ only at the end."""
    text = printable(name)
    return text if len(text) <= letters else f"{text[: letters // 2]}…{text[1 - letters // 2 :]}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"


def significant(value: float | None, digits: int = 4) -> str:
    if value is None or not math.isfinite(value):
        return "n/a"
    plain = 10**digits <= abs(value) < 1e9
    return (f"{value:,.0f}" if plain else f"{value:#.{digits}g}".rstrip(".")).replace("-", "\N{MINUS SIGN}")


def percent(share: float) -> str:
    return f"{share:.1%}" if math.isfinite(share) else "n/a"
