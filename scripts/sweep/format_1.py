"""The keys that stores of format 1 gave their rows, so that those rows are found and reused.

They are today's keys wherever a sweep holds only names and plain values. They differ for installed code, which format 1
knew by its name without its module, and for those of our own objects that have other fields now.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from poisonzoo.envs import Dataset, Policy
from poisonzoo.learners import IndependentQ
from poisonzoo.learners.inputs.targets import Restricted
from poisonzoo.scripts.sweep.entries import Entry
from poisonzoo.scripts.sweep.fingerprint import digest, pickled_parts
from poisonzoo.scripts.sweep.runs import Run


def renamed_keys(runs: Sequence[Run]) -> dict[str, str]:
    """Return today's key for each that format 1 gave a row or a measure. If it gave several one key, the first wins."""
    old_key = cache(_entry_key)
    renamed: dict[str, str] = {}
    for run in reversed(runs):
        renamed |= zip(reversed(run.keys_by(old_key)), reversed(run.keys), strict=True)
        renamed |= {old_key(measure): measure.key for measure in reversed(run.measures)}
    return renamed


def _entry_key(entry: Entry) -> str:
    return digest(entry.identity, _parts)


def _parts(value: Any) -> Iterable[Any]:
    parts = list(pickled_parts(value))
    if fields := _old_fields(value):
        constructor, arguments, _, *rest = parts
        return [constructor, arguments, fields, *rest]
    return parts


def _old_fields(value: Any) -> dict[str, Any] | None:
    """Return the fields that an object had then, if they have changed and could describe it."""
    if isinstance(value, IndependentQ) and value.sees == "state":
        return {name: setting for name, setting in vars(value).items() if name != "sees"}
    if type(value) is Policy:
        return {name: getattr(value, name) for name in ("probabilities", "labels")}
    if type(value) is Dataset:
        others = {name: getattr(value, name) for name in ("tie", "has_periods", "state_source")}
        return {"labels": value.labels, "_steps": value.transitions()} | others
    if type(value) is Restricted:
        return {name: getattr(value, name) for name in ("actions", "labels", "unseen", "share", "share_by_visits")}
    return None
