"""A log as the entries of an archive."""

import numpy as np

from ..values.steps import LogParts
from ..values.ties import check_tie
from ..values.validation import checked_episodes
from .archive import Entries, under
from .stored_labels import pack_labels, pack_state_source, unpack_labels, unpack_state_source

_PER_AGENT = ("observations", "next_observations", "legal")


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
