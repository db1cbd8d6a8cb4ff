"""Labels in CSV files: tidied when people typed them, and kept exact and inert when we write them.

We put an apostrophe before text that a spreadsheet would run, or that tidying would change. The reader takes it off
only where we would have put it on, so a label such as 'tis keeps its own.
"""

import re
import unicodedata
from collections.abc import Sequence

INTEGER = r"0|-?[1-9][0-9]{0,17}"
"""An integer in its one plain spelling, which fits 64 bits."""
_INTEGER = re.compile(INTEGER)
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?")
_WHOLE_WITH_POINT = re.compile(r"(-?[0-9]+)[.,]0+")
FORMULA_STARTS = ("-", "=", "+", "@")


def tidied(text: str) -> str:
    """Drop the spaces around a value, and spell accents one way."""
    return unicodedata.normalize("NFC", text.strip())


def folded(name: str) -> str:
    """Return a column's name without the differences of case and spacing that people make."""
    return re.sub(r"[\s_.-]+", "_", unicodedata.normalize("NFKC", str(name)).strip().casefold())


def without_point(text: str) -> str:
    """Write 12.0 as 12, as it was before a spreadsheet or pandas made the column fractional."""
    match = _WHOLE_WITH_POINT.fullmatch(text)
    return match[1] if match else text


def is_integer(text: str) -> bool:
    """Return whether `text` is an integer in its plain spelling, so not 007 or +1."""
    return _INTEGER.fullmatch(text) is not None


def as_integers(fields: Sequence[str]) -> list[int | None] | None:
    """Return the fields of a column as integers, or None unless all but the blank ones are written as integers."""
    integers: list[int | None] = []
    for field in fields:
        whole = without_point(field.strip())
        if whole and not is_integer(whole):
            return None
        integers.append(int(whole) if whole else None)
    return integers


def inert(text: str) -> str:
    """Return `text` as we write it into a CSV file."""
    return "'" + text if _needs_guard(text) else text


def inert_labels(labels: Sequence[str]) -> list[str]:
    """Return the distinct texts of a column as we write them, so that 1.0 and 2.0 do not come back as integers."""
    if as_integers(labels) is None:
        return [inert(label) for label in labels]
    return ["'" + label if _has_point(label) else inert(label) for label in labels]


def unguarded(field: str) -> str | None:
    """Return the label that a field of a CSV file stands for, or None if it is blank."""
    if field.startswith("'") and (_needs_guard(field[1:]) or _has_point(field[1:])):
        return field[1:]
    return tidied(field) or None


def _needs_guard(text: str) -> bool:
    bare = text.lstrip("'")
    is_formula = bare.startswith(FORMULA_STARTS) and not _NEGATIVE_NUMBER.fullmatch(bare)
    return is_formula or not bare or tidied(bare) != bare


def _has_point(text: str) -> bool:
    return without_point(text) != text
