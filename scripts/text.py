"""Users' text and our numbers, as people read them in a terminal, a plot or a page."""

import math
from collections.abc import Iterable


def printable(value: object, keep: str = "") -> str:
    """Return `value` as text, with the control characters that are not in `keep` spelled out."""
    text = str(value)
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() or letter in keep else repr(letter)[1:-1] for letter in text)


def number(value: float, digits: int = 6) -> str:
    """Return `value` to this many significant digits, and never as -0."""
    return f"{value + 0.0:.{digits}g}"


def joint(labels: Iterable[object]) -> str:
    """Return a joint action as (D, C), or a lone agent's action as it is."""
    names = [printable(label) for label in labels]
    return names[0] if len(names) == 1 else f"({', '.join(names)})"


def percent(share: float) -> str:
    """Return a share as a percentage that is 0% or 100% only if it is exactly so, or a dash for NaN."""
    if math.isnan(share):
        return "-"
    if 0 < share < 1:
        share = min(max(share, 0.001), 0.999)
    return f"{share:.1%}".replace(".0%", "%")


def short(label: object, most: int = 24) -> str:
    """Return a label that fits. Long ones lose their middle, because they tend to differ at the ends."""
    text = printable(label)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"
