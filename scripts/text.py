"""Users' text and our numbers, as people read them in a terminal, a plot or a page."""

from collections.abc import Iterable


def printable(value: object, keep: str = "") -> str:
    """Return `value` as text, with the control characters that are not in `keep` spelled out."""
    text = str(value)
    return text if text.isprintable() else "".join(c if c.isprintable() or c in keep else repr(c)[1:-1] for c in text)


def number(value: float, digits: int = 6) -> str:
    """Return `value` to this many significant digits, and never as -0."""
    return f"{value + 0.0:.{digits}g}"


def joint(labels: Iterable[object]) -> str:
    """Return a joint action as (D, C), or a lone agent's action as it is."""
    names = [printable(label) for label in labels]
    return names[0] if len(names) == 1 else f"({', '.join(names)})"


def percent(share: float) -> str:
    """Return a share as a percentage that is 0% or 100% only if it is exactly so, or a dash for NaN."""
    if 0 < share < 1:
        return f"{min(max(share, 0.001), 0.999):.1%}".replace(".0%", "%")
    return f"{share:.0%}" if share == share else "-"
