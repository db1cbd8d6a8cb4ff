"""Writing a figure to a file."""

import io
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from poisonzoo.envs.files.atomic import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def save_figure(figure: "Figure", path: str | PathLike[str]) -> None:
    """Write a picture in the format that its name gives, whole or not at all."""
    drawn = io.BytesIO()  # matplotlib's PDF writer would hide a full disk behind an error of its own.
    figure.savefig(drawn, format=Path(path).suffix[1:], dpi=150)
    with replacing(path) as temporary:
        temporary.write_bytes(drawn.getvalue())
