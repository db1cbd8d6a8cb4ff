"""What all pictures have in common."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from poisonzoo.scripts.text import short

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
"""The properties of any text that holds a user's words."""
INK = "#1f2328"
GREY = "#60656e"
PALE = "#e4e6ea"
BLUE = "#2f6db5"
RED = "#d1492e"
POINTS_PER_INCH = 72


def new_figure(width: float, height: float, title: str = "") -> "Figure":
    """Return an empty figure of this size in inches, which pyplot knows nothing of."""
    from matplotlib.figure import Figure
    from matplotlib.layout_engine import ConstrainedLayoutEngine

    figure = Figure(figsize=(width, height), layout=ConstrainedLayoutEngine(h_pad=0.1, w_pad=0.1))
    if title:
        figure.suptitle(short(title, 120), **LITERAL)
    return figure


def text_width(texts: Iterable[str], points: float) -> float:
    """Return the inches that the widest of `texts` takes in a font of this size."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    font = FontProperties(size=points)
    widest: float = max(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] for text in texts)
    return widest / POINTS_PER_INCH


def open_frame(axes: "Axes") -> None:
    """Remove the top and right edges."""
    axes.spines[["top", "right"]].set_visible(False)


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
