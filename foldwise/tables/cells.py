"""What one cell says: a number, a name, or nothing."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.spec.datasets import Delimiter, Mark
from foldwise.spec.errors import InputError, quote

_TO_ASCII = str.maketrans("\u2212\uff0d\uff0e\uff0c\u00a0\u202f\u2009\u2019", "--.,   '")
_WHOLE = r"([1-9]\d?\d?(?P<gap>[%s '])\d{3}((?P=gap)\d{3})*|\d+)"
_NUMBER = {
    mark: re.compile(rf"[+-]?({_WHOLE % other}([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?")
    for mark, other in (".,", ",.")
}
_PLAIN = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_SEPARATORS = {mark: str.maketrans(mark, ".", f"{other} '") for mark, other in (".,", ",.")}
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d?\d?[.,]\d{3}")
_MISSING = re.compile(r"|-+|\.|\?|#?n/?a|nan|null", re.IGNORECASE)
_SPOILT_NUMBER = re.compile(
    r"[<>≤≥~(]=? ?[-+]?(\d.*|lo[dq])|[-+]?[\d.,]*\d ?[-%*]|[-+]?\d*[.,]\d+( \D*)?|#[A-Z/0]+[!?]|[-+]?inf|n\.?d\.?",
    re.IGNORECASE,
)
_ENOUGH_VOTES = 2000


def cell_text(cell: object) -> str:
    if isinstance(cell, float):
        return "" if math.isnan(cell) else repr(float(cell)).removesuffix(".0")
    return "" if cell is None else unicodedata.normalize("NFC", str(cell)).strip().lstrip("\ufeff")


def number(text: str, mark: Mark) -> float | None:
    if mark == "." and _PLAIN.fullmatch(text):
        return float(text)
    text = text if text.isascii() else text.translate(_TO_ASCII)
    return float(text.translate(_SEPARATORS[mark])) if _NUMBER[mark].fullmatch(text) else None


def any_number(text: str, preferred: Mark = ".") -> float | None:
    value = number(text, preferred)
    return number(text, "," if preferred == "." else ".") if value is None else value


def is_missing(text: str) -> bool:
    return bool(_MISSING.fullmatch(text))


def stands_for_number(text: str) -> bool:
    """A number, or what a lab writes in the place of one: "<0.1", "12.5%", "#DIV/0!"."""
    return bool(_PLAIN.fullmatch(text) or any_number(text) is not None or _SPOILT_NUMBER.fullmatch(text))


@dataclass(frozen=True)
class Notation:
    """How a table writes its numbers."""

    mark: Mark
    stated: bool = False

    def read(self, text: str) -> float | None:
        if self.stated or self.mark in text:
            return number(text, self.mark)
        # Among decimal points, "4,23" is a decimal that somebody typed. So "4,235" may be one too, or thousands.
        return None if _EITHER_WAY.fullmatch(text.translate(_TO_ASCII)) else any_number(text)


def find_notation(texts: Iterable[str], delimiter: Delimiter | None = None) -> Notation:
    """The decimal mark, from those numbers that can be read in only one way."""
    votes: Counter[Mark] = Counter()
    doubtful, whole = [], 0
    for text in texts:
        if _EITHER_WAY.fullmatch(text):
            doubtful.append(text)
        elif (with_point := number(text, ".") is not None) != (number(text, ",") is not None):
            votes["." if with_point else ","] += 1
            if votes.total() == _ENOUGH_VOTES:
                break
        else:
            whole += with_point
    # Numbers that nearly all have three places, after the mark that goes with the delimiter, are decimals.
    usual: Mark = "," if delimiter == ";" else "."
    is_usual = delimiter == "," or (delimiter is not None and len(doubtful) >= 10 * whole)
    if doubtful and not votes:
        if is_usual and all(usual in text for text in doubtful):
            return Notation(usual)
        message = (
            f"Nothing shows whether the mark in {quote(doubtful[0])} is a decimal mark or separates thousands. "
            "Set `decimal` to '.' or ','."
        )
        raise InputError("ambiguous_file", message, field="decimal")
    return Notation("," if votes[","] > votes["."] else ".")


def _each_is(pattern: str, cells: Sequence[Any]) -> bool:
    """Whether every cell is text of this form. One search tells for a whole column."""
    try:
        joined = "\n".join(cells)
    except TypeError:
        return False
    return joined.count("\n") == len(cells) - 1 and bool(re.fullmatch(f"(?:{pattern}\n)++", joined + "\n"))


def read_cells(cells: Sequence[Any], notation: Notation, *, is_id: bool) -> tuple[NDArray[np.float64], dict[int, str]]:
    """A column's numbers, with NaN for any other cell, and the text of those other cells (of all cells, for ids)."""
    values, texts = np.full(len(cells), np.nan), {}
    # Short cuts for most columns of ids, which need no cleaning: names that start with a letter, and digits.
    if _each_is("[A-Za-z][ -~]*+(?<! )", cells):
        return values, dict(enumerate(cells))
    if is_id and _each_is("[0-9]++", cells):
        return np.fromiter(map(float, cells), float, len(cells)), dict(enumerate(cells))
    for row, cell in enumerate(cells):
        if isinstance(cell, str) and cell.isascii() and cell[:1].isalpha():  # So one odd id does not slow the rest.
            texts[row] = cell.strip()
        elif isinstance(cell, float):
            values[row] = cell
        elif text := cell_text(cell):
            if (value := notation.read(text)) is not None:
                values[row] = value
            if is_id or value is None:
                texts[row] = text
    return values, texts
