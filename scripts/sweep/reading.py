"""Sweep files: TOML with the keys of `grid.KEYS`. They hold no code."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from poisonzoo.envs.values.limits import check_size
from poisonzoo.scripts.sweep.entries import within
from poisonzoo.scripts.sweep.grid import Grid, checked_grid

MAX_BYTES = 100_000
MAX_DOTS = 300
"""In one line. The TOML parser's memory grows with the square of a dotted key's length."""


def shipped() -> dict[str, Path]:
    """Return the sweep files that come with the package, by name."""
    return {path.stem: path for path in sorted((Path(__file__).parent / "shipped").glob("*.toml"))}


def read_grid(file: Mapping[str, Any] | str | os.PathLike[str] | None = None, **keys: Any) -> Grid:
    """Return the checked grid of a sweep file, a shipped sweep or a dict. `keys` replace its own, or stand in."""
    if file is None or isinstance(file, Mapping):
        return checked_grid({**(file or {}), **keys})
    path = Path(file) if Path(file).is_file() else shipped().get(os.fspath(file))
    if path is None:
        raise FileNotFoundError(f"there is no sweep file {file}; the shipped sweeps are {', '.join(shipped())}")
    with within(os.fspath(file)):
        check_size(path.stat().st_size, MAX_BYTES, "bytes")
        text = path.read_text("utf-8-sig")
        check_size(max(line.count(".") for line in text.split("\n")), MAX_DOTS, "dots in one line")
        try:
            return checked_grid(tomllib.loads(text) | keys)
        except RecursionError:
            raise ValueError("its tables or lists are nested too deeply") from None
