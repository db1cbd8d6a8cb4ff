"""Checks on the paths that are read and written."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

FilePath = str | PathLike[str]

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
TABLE_SUFFIXES = (*TEXT_SUFFIXES, ".parquet", ".pq")


def _as_path(path: object) -> Path:
    if not isinstance(path, str | PathLike):
        raise ValueError(f"expected the path of a file, got {type(path).__name__}")
    return Path(path)


def suffix_of(path: FilePath, known: Sequence[str] = (".npz", *TABLE_SUFFIXES)) -> str:
    """Return the suffix that gives a file's format, in lower case."""
    suffix = _as_path(path).suffix.lower()
    if suffix not in known:
        raise ValueError(f"{path}: the name must end in {' or '.join(known)}")
    return suffix


def existing(path: FilePath) -> Path:
    """Return the real path of a file that is to be read."""
    real = _as_path(path).resolve()
    if not real.exists():
        raise FileNotFoundError(f"there is no file {path}")
    if not real.is_file():
        raise ValueError(f"cannot read {path}: it is not an ordinary file")
    return real


def spare_input(source: FilePath | None, output: FilePath) -> None:
    """Raise if writing `output` would overwrite `source`, under its own name or through a link."""
    if source is not None and Path(source).exists() and Path(output).exists() and Path(output).samefile(source):
        raise ValueError(f"{output} is the input file, which is never overwritten; choose another name")
