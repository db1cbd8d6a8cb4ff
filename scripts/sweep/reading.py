"""Sweep files: TOML with the keys of `grid.KEYS`."""

import os
import sys
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from poisonzoo.envs.values.limits import check_size
from poisonzoo.scripts.sweep.checks import within
from poisonzoo.scripts.sweep.grid import Grid, checked_grid

SHIPPED_FOLDER = Path(__file__).parent / "shipped"
MAX_BYTES = 100_000
MAX_DOTS = 300
"""In one line. The TOML parser's memory grows with the square of a dotted key's length."""


def shipped() -> dict[str, Path]:
    """Return the sweep files that come with the package, by name."""
    return {path.stem: path for path in sorted(SHIPPED_FOLDER.glob("*.toml"))}


def read_grid(file: Mapping[str, Any] | str | os.PathLike[str] | None = None, **keys: Any) -> Grid:
    """Return the checked grid of a sweep. The modules that it names as "module:name" are imported.

    Args:
        file: A sweep file, the name of a shipped sweep, or a dict of the same keys.
        **keys: Keys that replace those of `file`, or stand in for it.
    """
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
            given = tomllib.loads(text)
            folder = str(path.resolve().parent)
            if _names_code(given) and path.parent != SHIPPED_FOLDER and folder not in sys.path:
                sys.path.append(folder)  # Last, so that it hides no installed module. Local workers inherit it.
            return checked_grid(given | keys)
        except RecursionError:
            raise ValueError("its tables or lists are nested too deeply") from None


def _names_code(value: Any) -> bool:
    """Return whether any text in `value` may name a module, as "module:name" and "module:Env-v0" do."""
    if isinstance(value, dict | list):
        return any(map(_names_code, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and ":" in value
