"""What the name of a column says about it."""

import re
import unicodedata

_SAMPLE_WORDS = (
    "samples?|names?|specimen|proben?|échantillon|muestra|(?:sample|proben?|lims)(?:id|no|nr|name|number|nummer|code)"
)
_SERIAL_WORDS = "id|ids|no|nr|num|number|nummer|code|barcode|serial|#"
_OTHER_WORDS = r"year|jahr|date|datum|season|batch|lot|group|rep|replicate|scan|run|order|lims|\w{4,}(?:nummer|nr)"
_ROW_WORDS = "index|idx|row|obs|unnamed 0"
_SAMPLE_HEADING = re.compile(rf"((\w+ )?({_SAMPLE_WORDS})( ({_SERIAL_WORDS}|name))?|(lab |lims )?id)")
_LABEL_HEADING = re.compile(rf"(.* )?({_SAMPLE_WORDS}|{_SERIAL_WORDS}|{_OTHER_WORDS}|{_ROW_WORDS})")


def fold(name: str) -> str:
    """A name without the differences that people do not mean: case, padding, width, a closing colon or stop."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(":. ")


def names_a_label(heading: str) -> bool:
    return bool(_LABEL_HEADING.fullmatch(_words(heading)))


def names_the_samples(heading: str) -> bool:
    return bool(_SAMPLE_HEADING.fullmatch(_words(heading)))


def names_the_rows(heading: str) -> bool:
    """By their samples or their numbers."""
    return names_the_samples(heading) or bool(re.fullmatch(_ROW_WORDS, _words(heading)))


def _words(heading: str) -> str:
    return " ".join(re.findall(r"[^\W_]+|#", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading))))
