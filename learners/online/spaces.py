"""Between an env's discrete spaces and the indices that agents use."""

from collections.abc import Callable, Mapping
from typing import Any

from gymnasium.spaces import Dict, Discrete

from ...envs.runtime import spaces
from ...envs.values.limits import MAX_LABELS, check_size


def size_of(space: Any, what: str) -> int:
    """Return the number of members of a space that a table can cover."""
    if not spaces.is_discrete(space):
        raise ValueError(f"online learners need discrete spaces, but {what} are {space}")
    refuse_masks(space.spaces if isinstance(space, Dict) else None)
    size = int(min(spaces.size(space), 2**64))
    check_size(size, MAX_LABELS, what)
    return size


def indexer(space: Any) -> Callable[[Any], int]:
    """Return the function from a member of the space to its index."""
    if isinstance(space, Discrete) and space.start == 0:
        return int
    label, indices = spaces.labeller(space), {member: i for i, member in enumerate(spaces.members(space))}
    return lambda value: indices.get(label(value), -1)


def action_values(space: Any) -> list[Any]:
    """Return what the env takes for each action index."""
    if spaces.parts(space) is not None:
        raise ValueError(f"online learners need Discrete or MultiDiscrete actions, got {space}")
    return [spaces.member(space, label) for label in spaces.members(space)]


def refuse_masks(fields: object) -> None:
    """Refuse an observation space or an info that restricts the legal actions."""
    if isinstance(fields, Mapping) and "action_mask" in fields:
        raise ValueError("online learners take every action to be legal, but this env has an action mask")
