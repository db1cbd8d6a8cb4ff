"""Reading and writing logs, in the format that a file's name gives. Only tables import pyarrow."""

from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from ..values.arrays import locked
from ..values.steps import LogParts, Origin
from ..values.ties import check_tie
from ..values.validation import checked_episodes
from .archive import Entries, read_archive, under, write_archive
from .options import TableOptions
from .paths import FilePath, existing, spare_input, suffix_of
from .stored_labels import pack_labels, pack_state_source, unpack_labels, unpack_state_source

_PER_AGENT = ("observations", "next_observations", "legal")


def read_log(source: FilePath | Any, options: dict[str, Any]) -> tuple[LogParts, Origin]:
    """See `Dataset.load`."""
    given = TableOptions.of(options)
    if not isinstance(source, str | PathLike) or suffix_of(source) != ".npz":
        from .tables.reading import read_table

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
        from .tables.authoring import new_table
        from .tables.writing import write_table

        write_table(new_table(log, shape or "wide"), path)


def log_frame(log: LogParts, origin: Origin, shape: str | None) -> Any:
    """See `Dataset.to_frame`."""
    if shape is None and origin.table:
        return origin.table.frame(log)
    from .tables.authoring import new_table
    from .tables.frames import polars_frame

    return polars_frame(new_table(log, shape or "wide"))


def pack_log(log: LogParts, prefix: str = "") -> Entries:
    """Return all of a log but its `state_fn`, as the entries of an archive."""
    steps = log.steps
    last = steps.offsets[1:] - 1
    entries = {
        "labels": pack_labels(log.labels),
        "tie": log.tie,
        "has_periods": log.has_periods,
        "state_source": pack_state_source(log.state_source),
        "ends_are_assumed": log.ends_are_assumed,
        "lengths": np.diff(steps.offsets),
        "actions": steps.actions,
        "rewards": steps.rewards,
        "terminated": steps.terminated[last],
    }
    if log.labels.states:
        entries |= {"states": steps.states, "final_states": steps.next_states[last]}
    for name in _PER_AGENT:
        entries |= {f"{name}/{seat}": own for seat, own in enumerate(getattr(steps, name) or ())}
    return under(prefix, entries)


def unpack_log(entries: Entries, prefix: str = "") -> LogParts:
    """Undo `pack_log`, with all the checks of a new dataset."""
    labels = unpack_labels(entries[prefix + "labels"])
    arrays = {name: entries[prefix + name] for name in ("lengths", "actions", "rewards", "terminated")}
    arrays |= {name: entries[prefix + name] if labels.states else None for name in ("states", "final_states")}
    for name in _PER_AGENT:
        if f"{prefix}{name}/0" in entries:
            arrays[name] = [entries[f"{prefix}{name}/{seat}"] for seat in range(labels.n_agents)]
    labels, steps = checked_episodes(**arrays, labels=labels)
    check_tie(steps.rewards, entries[prefix + "tie"])
    return LogParts(
        labels,
        steps,
        tie=entries[prefix + "tie"],
        has_periods=bool(labels.states and entries[prefix + "has_periods"]),
        state_source=unpack_state_source(entries[prefix + "state_source"]),
        ends_are_assumed=bool(entries.get(prefix + "ends_are_assumed")),
    )
