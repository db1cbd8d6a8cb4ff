"""What all pictures have in common."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from poisonzoo.scripts.text import printable

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
"""The properties of any text that holds a user's words."""
INK, PALE, BLUE, RED = "#1f2328", "#e4e6ea", "#2f6db5", "#d1492e"


def new_figure(width: float, height: float, title: str = "") -> "Figure":
    """Return an empty figure of this size in inches, which pyplot knows nothing of."""
    from matplotlib.figure import Figure
    from matplotlib.layout_engine import ConstrainedLayoutEngine

    figure = Figure(figsize=(width, height), layout=ConstrainedLayoutEngine(h_pad=0.1, w_pad=0.1))
    if title:
        figure.suptitle(short(title, 120), **LITERAL)
    return figure


def short(label: object, most: int = 24) -> str:
    """Return a label that fits. Long ones lose their middle, because they tend to differ at the ends."""
    text = printable(label)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"


def name_ticks(axis: "Axis", labels: Iterable[str], start: float = 0, **style: Any) -> None:
    """Put `labels` at `start`, `start` + 1, ..."""
    names = list(labels)
    axis.set_ticks([start + k for k in range(len(names))], names, **LITERAL, **style)


def add_legend(figure: "Figure", named: Mapping[str, "Artist"], columns: int = 1) -> None:
    """Name things at the side. The names go in afterwards, as matplotlib would drop one that starts with _."""
    box = figure.legend(
        list(named.values()), [""] * len(named), loc="outside right center", frameon=False, ncols=columns
    )
    for text, name in zip(box.get_texts(), named, strict=True):
        text.set(text=short(name, 50), **LITERAL)


def whole_ticks(axis: "Axis") -> None:
    """Tick an axis at whole numbers only."""
    from matplotlib.ticker import MaxNLocator

    axis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
