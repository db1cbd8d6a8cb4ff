"""Reading and writing the parts of a dataset, in the format that a file's name gives. Only tables import pyarrow."""

from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from ..files.archive import read_archive, write_archive
from ..files.options import TableOptions
from ..files.paths import FilePath, existing, spare_input, suffix_of
from ..files.stored_logs import pack_log, unpack_log
from ..values.arrays import locked
from ..values.steps import LogParts, Origin
from ..values.ties import check_tie


def read_log(source: FilePath | Any, options: dict[str, Any]) -> tuple[LogParts, Origin]:
    """See `Dataset.load`."""
    given = TableOptions.of(options)
    if not isinstance(source, str | PathLike) or suffix_of(source) != ".npz":
        from ..files.tables.reading import read_table

        return read_table(source, given)
    if given != TableOptions(tie=given.tie, ends=given.ends):
        raise ValueError(f"{source} is an archive, not a table, so the only options that apply to it are tie and ends")
    with read_archive(source, "dataset") as entries:
        log = unpack_log(entries)
    if given.tie:
        check_tie(log.steps.rewards, given.tie)
        log = replace(log, tie=given.tie)
    if given.ends and log.ends_are_assumed:
        log = _with_ends(log, given.ends)
    return log, Origin(existing(source))


def _with_ends(log: LogParts, ends: str) -> LogParts:
    """Settle the ends of a log that came from a table without flags."""
    steps = log.steps
    if ends == "truncated":
        is_last = steps.terminated | steps.truncated
        steps = replace(steps, terminated=locked(np.zeros_like(is_last)), truncated=locked(is_last))
    return replace(log, steps=steps, ends_are_assumed=False)


def write_log(log: LogParts, origin: Origin, path: FilePath, shape: str | None) -> None:
    """See `Dataset.save`."""
    spare_input(origin.path, path)
    if suffix_of(path) == ".npz":
        if shape is not None:
            raise ValueError(f"shape applies to tables, but {path} is an archive")
        write_archive(path, "dataset", pack_log(log))
    elif shape is None and origin.table:
        origin.table.write(log, path)
    else:
        from ..files.sheets.writing import write_table
        from ..files.tables.authoring import new_table

        write_table(new_table(log, shape or "wide"), path)


def log_frame(log: LogParts, origin: Origin, shape: str | None) -> Any:
    """See `Dataset.to_frame`."""
    if shape is None and origin.table:
        return origin.table.frame(log)
    from ..files.sheets.frames import polars_frame
    from ..files.tables.authoring import new_table

    return polars_frame(new_table(log, shape or "wide"))
