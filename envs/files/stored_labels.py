"""Labels, and the way that states were read, as JSON values."""

from collections.abc import Iterable
from typing import Any, get_args

from ..values.arrays import count
from ..values.labels import Label, Labels
from ..values.limits import MAX_LABELS, check_size
from ..values.steps import StateSource


def storable(labels: Iterable[Label]) -> list[Any]:
    """Return labels as JSON values. One that JSON cannot hold becomes its text, which still matches it."""
    return [label if _is_plain(label) else str(label) for label in labels]


def _is_plain(label: Label) -> bool:
    if isinstance(label, tuple):
        return all(map(_is_plain, label))
    return type(label) in (int, str, float, bool, type(None))


def pack_labels(labels: Labels) -> list[Any]:
    """Return `labels` as one JSON value."""
    return [storable(labels.agents), storable(labels.states), [storable(own) for own in labels.actions]]


def unpack_labels(value: Any) -> Labels:
    """Undo `pack_labels`."""
    agents, states, actions = value
    check_size(max(map(len, [agents, states, *actions])), MAX_LABELS, "labels on one axis")
    return Labels(agents, states, actions)


def pack_state_source(source: StateSource | None) -> list[Any] | None:
    """Return `source` as one JSON value, without its function."""
    return None if source is None else [source.kind, source.memory]


def unpack_state_source(value: Any) -> StateSource | None:
    """Undo `pack_state_source`."""
    if value is None:
        return None
    kind, memory = value
    if kind not in get_args(StateSource.__annotations__["kind"]):
        raise ValueError(f"{kind!r} is not a source of states")
    return StateSource(kind, memory=count(memory, "memory", least=0))
