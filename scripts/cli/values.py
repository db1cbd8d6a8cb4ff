"""Checks and conversions of what is typed after an option."""

import csv
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from fractions import Fraction
from pathlib import Path

DATA_SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".pq", ".npz")
PICTURE_SUFFIXES = (".png", ".svg", ".pdf")


def listed(text: str) -> list[str]:
    """Split at commas. An item with a comma in it stands in double quotes, as in a CSV file."""
    try:
        return [item.strip() for item in next(csv.reader([text], skipinitialspace=True))]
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


def check_choice(option: str, value: str, choices: Collection[str]) -> None:
    """Raise unless `value` is one of `choices`."""
    if value not in choices:
        raise ValueError(f"{option} must be one of {', '.join(choices)}; got {value!r}")


def check_outputs(outputs: Mapping[str, tuple[Path | None, Sequence[str]]], *inputs: Path | str | None) -> None:
    """Refuse, before any long work, a file that cannot be written. `outputs` gives each option's path and suffixes."""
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
