"""Turning a figure into a file, or into a picture for a page."""

import io
import threading
import warnings
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from poisonzoo.envs.files.atomic import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DRAWING = threading.RLock()
"""matplotlib shares its fonts and settings between threads, so they must take turns to draw."""
PAGE_SETTINGS: dict[Any, str] = {"svg.fonttype": "none", "svg.hashsalt": "poisonzoo"}
"""Text stays text, and the same figure gives the same bytes. matplotlib takes these only from its global settings."""


def save_figure(figure: "Figure", path: str | PathLike[str]) -> None:
    """Write a picture, whole or not at all.

    Args:
        figure: What a `plot_` function returned.
        path: The file. Its suffix, such as .png, .svg or .pdf, gives the format.
    """
    from matplotlib.figure import Figure

    if not (isinstance(figure, Figure) and isinstance(path, str | PathLike)):
        raise ValueError(f"save_figure takes a figure and a path, got {type(figure).__name__} and {path!r}")
    drawn = io.BytesIO()  # matplotlib's PDF writer would hide a full disk behind an error of its own.
    with DRAWING:
        figure.savefig(drawn, format=Path(path).suffix[1:], dpi=150)
    with replacing(path) as temporary:
        temporary.write_bytes(drawn.getvalue())


def svg_for_page(draw: Callable[[], "Figure"]) -> bytes:
    """Return what `draw` makes as a picture whose text the browser sets, in any script that it has a font for."""
    from matplotlib import rcParams

    drawn = io.BytesIO()
    with DRAWING, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = draw()
        # rc_context would put back every setting, and so undo what another thread has changed meanwhile.
        previous = {name: rcParams[name] for name in PAGE_SETTINGS}
        rcParams.update(PAGE_SETTINGS)
        try:
            figure.savefig(drawn, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
        finally:
            rcParams.update(previous)
    return drawn.getvalue()
