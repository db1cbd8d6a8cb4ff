"""The column in which a new table declares what its rows cannot show.

That is the numbering of agents, states and actions, with those that never occur; how states were read from an env; the
shapes of observations; and that episodes without flags really ended. Without it, a target or an array of widths would
mean something else once the table is read again.

The first field holds a JSON object. A long list of states goes on in the next fields, and the rest are empty. In
version 1, the one field held `[[agent, [action, ...]], ...]`.
"""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from ...values.labels import Axis, Label, Labels
from ...values.steps import LogParts, StateSource
from ..sheets.arrow import Column, from_texts, gathered, is_text
from ..stored_labels import pack_state_source, storable, unpack_state_source
from .header import Header
from .labelling import Coded

COLUMN = "poisonzoo_labels"
VERSION = 2
MAX_FIELD_LENGTH = 30_000
"""A spreadsheet's cell holds 32,767 characters."""


@dataclass(frozen=True)
class Declaration:
    """What a table declares, which by default is nothing."""

    agents: Axis = field(default_factory=lambda: Axis([]))
    actions: Sequence[Axis] = ()
    states: Axis = field(default_factory=lambda: Axis([]))
    state_source: StateSource | None = None
    observations: Sequence[tuple[tuple[int, ...], np.dtype[Any]]] = ()
    """The shape and type of each agent's observation."""
    ends: str | None = None
    version: int = VERSION

    def numbered_actions(self, agent: Label, found: Coded) -> Coded:
        """Number an agent's actions as declared."""
        seat = self.agents.find(agent)
        # A user who renames all the actions in a table does not mean to keep the old names as well.
        if seat < 0 or (self.version > 1 and (self.actions[seat].find_all(found.labels) < 0).all()):
            return found
        return renumbered(found, self.actions[seat])

    def restored(self, agent: Label, observations: NDArray[Any]) -> NDArray[Any]:
        """Return an agent's observations in their declared shape and type, where they still fit those."""
        seat = self.agents.find(agent)
        if not 0 <= seat < len(self.observations):
            return observations
        shape, dtype = self.observations[seat]
        if math.prod(shape) == observations[0].size:
            observations = observations.reshape(len(observations), *shape)
        with np.errstate(all="ignore"):
            converted = observations.astype(dtype, copy=False)
        return converted if np.array_equal(converted, observations) else observations


def renumbered(found: Coded, declared: Axis) -> Coded:
    """Number labels as declared, followed by any others."""
    if not declared:
        return found
    places = declared.find_all(found.labels)
    is_new = places < 0
    places[is_new] = len(declared) + np.arange(np.count_nonzero(is_new))
    labels = [*declared, *(label for label, new in zip(found.labels, is_new, strict=True) if new)]
    return Coded(labels, np.append(places, -1).astype(np.int32)[found.codes])


def declaring_column(log: LogParts, n_rows: int) -> Column:
    """Return the column for a new table of `log`."""
    labels, steps = log.labels, log.steps
    are_numbered = all(type(label) is int for label in labels.states) and labels.states == tuple(range(labels.n_states))
    pieces = [] if are_numbered else list(_pieces(storable(labels.states), n_rows))
    declaration = {
        "version": VERSION,
        "agents": storable(labels.agents),
        "actions": [storable(own) for own in labels.actions],
        "state_source": pack_state_source(log.state_source),
        "observations": [[own.shape[1:], own.dtype.name] for own in steps.observations or ()],
        "ends": None if log.ends_are_assumed or steps.truncated.any() else "terminated",
        "states": labels.n_states if are_numbered else pieces[0],
    }
    objects = [declaration, *({"part": part, "states": piece} for part, piece in enumerate(pieces) if part)]
    fields = from_texts([json.dumps(own, ensure_ascii=False) for own in objects])
    rows = np.arange(n_rows)
    return gathered(fields, np.where(rows < len(objects), rows, -1))


def _pieces(states: list[Any], at_most: int) -> Iterator[list[Any]]:
    longest = max(len(json.dumps(state, ensure_ascii=False)) for state in states) + len(", ")
    size = max(MAX_FIELD_LENGTH // longest, math.ceil(len(states) / at_most))
    return (states[start : start + size] for start in range(0, len(states), size))


def read_declaration(header: Header) -> Declaration:
    """Claim the column, and return what it declares."""
    sheet = header.sheet
    column = header.claim_own(COLUMN, "")
    if column is None or not is_text(fields := sheet.column(column)):
        return Declaration()
    rows = pc.indices_nonzero(pc.match_substring_regex(fields, r"[\[{]"))
    if not len(rows):
        return Declaration()
    try:
        return _declaration([json.loads(text.lstrip("'")) for text in pc.unique(fields.take(rows)).to_pylist()])
    except (TypeError, ValueError, KeyError, AttributeError, RecursionError) as error:
        problem = f"expected a list of labels as poisonzoo writes it ({error}); delete the column to do without it"
        raise sheet.error(rows[0].as_py(), column, problem) from None


def _declaration(objects: list[Any]) -> Declaration:
    if isinstance(objects[0], list):
        agents, actions = zip(*objects[0], strict=True)
        labels = Labels(agents, [], actions)
        return Declaration(labels.agents, labels.actions, version=1)
    main, *rest = sorted(objects, key=lambda own: own.get("part", 0))
    if main["version"] != VERSION:
        raise ValueError(f"its version is {main['version']!r}, and this poisonzoo reads up to {VERSION}")
    states = main["states"]
    if isinstance(states, int):
        states = Labels.numbered(states, [1]).states
    else:
        parts = {own["part"]: own["states"] for own in reversed(rest) if "part" in own}
        states = states + [state for part in sorted(parts) for state in parts[part]]
    labels = Labels(main["agents"], states, main["actions"])
    observations = [(tuple(map(int, shape)), np.dtype(dtype)) for shape, dtype in main["observations"]]
    if any(dtype.kind not in "biuf" or min(shape, default=1) < 0 for shape, dtype in observations):
        raise ValueError("observations must be arrays of numbers")
    source = unpack_state_source(main["state_source"])
    return Declaration(labels.agents, labels.actions, labels.states, source, observations, main["ends"])
