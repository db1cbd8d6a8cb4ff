"""Checks and conversions of what is typed after an option."""

import ast
import csv
import os
import sys
from collections.abc import Collection, Iterable, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

from poisonzoo.scripts import user_code

DATA_SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".pq", ".npz")
PICTURE_SUFFIXES = (".png", ".svg", ".pdf")
PAGE_SUFFIXES = (".html", ".htm")

OutputFiles = dict[str, tuple[Path | None, Sequence[str]]]
"""For each option, the file that it names and the suffixes that are allowed."""


def listed(text: str, separator: str = ",") -> list[str]:
    """Split at commas. An item with a comma in it stands in double quotes, as in a CSV file."""
    try:
        return [item.strip() for item in next(csv.reader([text], delimiter=separator, skipinitialspace=True))]
    except csv.Error:
        raise ValueError(f"{text[:80]!r} is not a list with commas between its items") from None


def numbers(items: Iterable[str], place: str) -> list[float]:
    """Convert decimals and fractions such as 1/3. `place` says where they were typed."""
    found = []
    for item in items:
        try:
            found.append(float(Fraction(item) if "/" in item else item))
        except (ValueError, ArithmeticError):
            raise ValueError(f"{place}: {item!r} is not a number") from None
    return found


def literal(text: str) -> Any:
    """Convert a Python literal, true or false. Any other text stays as it is."""
    try:
        return ast.literal_eval(text.title() if text in ("true", "false") else text)
    except (ValueError, TypeError, SyntaxError):
        return text


def search_current_folder() -> None:
    """Let imports find a module in the current folder, if no installed module has its name."""
    if "" not in sys.path:
        sys.path.append("")


def imported(text: str) -> Any:
    """Return what module:name refers to. The module is installed, or in the current folder."""
    search_current_folder()
    return user_code.imported(text)


def one_of(names: Sequence[str]) -> str:
    """Return "a, b or c"."""
    return " or ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def check_choice(option: str, value: str, choices: Collection[str]) -> None:
    """Raise unless `value` is one of `choices`."""
    if value not in choices:
        raise ValueError(f"{option} must be one of {', '.join(choices)}; got {value!r}")


def check_outputs(outputs: OutputFiles, *inputs: Path | str | None) -> None:
    """Refuse, before any long work, a file that cannot be written or that is one of the `inputs`."""
    from poisonzoo.envs.files.paths import spare_input, suffix_of

    taken: dict[Path, str] = {}
    for option, (path, suffixes) in outputs.items():
        if path is None:
            continue
        real = Path(os.path.realpath(path))
        try:
            for source in filter(os.path.isfile, filter(None, inputs)):
                spare_input(source, path)
            suffix_of(path, suffixes)
        except ValueError as error:
            raise ValueError(f"{option} {error}") from None
        if not real.parent.is_dir():
            raise ValueError(f"{option} {path}: there is no folder {real.parent}")
        if os.path.lexists(real) and not real.is_file():
            raise ValueError(f"{option} {path}: it is not an ordinary file")
        if not os.access(real if real.exists() else real.parent, os.W_OK):
            raise ValueError(f"{option} {path}: there is no permission to write it")
        if taken.setdefault(real, option) != option:
            raise ValueError(f"{taken[real]} and {option} are both {path}; give each a file of its own")
