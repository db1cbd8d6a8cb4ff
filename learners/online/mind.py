"""An agent's tree of models laid out in arrays, and the checked way from Python into the compiled rules."""

import math
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from operator import index
from types import SimpleNamespace
from typing import Any

import numpy as np

from ...envs.threats.agents import Seat, Transition, prediction, seated
from ...envs.threats.grid import CELLS, box_at
from ...envs.threats.opponents import Biased, Smoother, Switching, TitForTat
from ...envs.values.limits import MAX_ENTRIES, check_size
from . import rules
from .models import Ally, Part


@cache
def kernels() -> Any:
    """Return the compiled entry points, loading numba on the first call."""
    return import_module(".compiled", __package__)


def part_of(agent: Any) -> Part:
    """Return how `agent` is stored. A user's subclass of one of ours is a guest, as it may behave differently."""
    kind = type(agent)
    if kind in (Smoother, TitForTat):
        return Part(rules.SMOOTHER, {"forgetting": agent.beta, "friendly": agent.friendly})
    if kind is Biased:
        return Part(rules.BIASED, {})
    if kind is Switching:
        return Part(rules.SWITCHING, {"after": agent.after}, (agent.first, agent.second))
    part: Part = agent._part() if kind.__module__.startswith(f"{__package__}.") else Part(rules.GUEST, {})
    return part


def rooms_of(seat: Seat) -> int:
    """Return how many separate opponents a player in this seat meets."""
    return math.ceil(seat.states / CELLS) if seat.on_grid else 1


def lay_out(agent: Any, root: Part, seat: Seat) -> Iterator[tuple[Any, Seat, dict[str, Any]]]:
    """Yield each member of the tree, parents first, with its seat and the fields of its node.

    A node's view says whether it sits opposite the root, and whether it takes the root's opponent's reward for its
    own (`paid_theirs`) and for the other player's (`told_theirs`).
    """
    view = {"parent": -1, "swapped": False, "paid_theirs": False, "told_theirs": True}
    waiting, i = [(agent, seat, view)], 0
    while waiting:
        agent, seat, view = waiting.pop()
        while isinstance(agent, Ally):
            agent, view = agent.agent, view | {"paid_theirs": view["told_theirs"]}
        kind, settings, children = part_of(agent) if i else root
        sizes = {"actions": seat.actions, "other_actions": seat.other_actions, "on_grid": seat.on_grid}
        yield agent, seat, {"kind": kind, "decay": 1.0} | sizes | view | settings
        if kind == rules.TMDP:
            if not seat.other_actions:
                raise ValueError(
                    f"{type(agent).__name__} needs the opponent's actions, but this env does not reveal them; a "
                    'Gymnasium env does so with an opponent_action_space attribute and info["opponent_action"]'
                )
            children = list(children) * rooms_of(seat)
            seat = Seat() if seat.on_grid else Seat(seat.states, seat.other_actions, seat.actions)
            paid, told = view["paid_theirs"], view["told_theirs"]
            view = {"swapped": not view["swapped"], "paid_theirs": told, "told_theirs": paid}
        waiting += [(child, seat, view | {"parent": i}) for child in reversed(children)]
        i += 1


class Mind:
    """The arrays that `rules.py` describes, for one agent in one seat, with its random stream and its guests."""

    def __init__(self, agent: Any, root: Part, seat: Seat, rng: np.random.Generator) -> None:
        members, seats, fields = zip(*lay_out(agent, root, seat), strict=True)
        self.seat, self.rng, self.name = seat, rng, type(agent).__name__
        self.shapes = [
            (own.states, *rules.table_shape(node["kind"], own.actions, own.other_actions))
            for own, node in zip(seats, fields, strict=True)
        ]
        size = (len(members), seat.states, max(math.prod(shape[1:]) for shape in self.shapes))
        check_size(math.prod(size), MAX_ENTRIES, f"table entries for {self.name} in {seat}")
        kinds = {node["kind"] for node in fields}
        self.model_size = (len(members) - 1) // rooms_of(seat)
        fields[0].update(model_size=self.model_size, has_belief=rules.BELIEF in kinds)
        records = [tuple(node.get(name, 0) for name in rules.NODE.names or ()) for node in fields]
        self.nodes = np.array(records, rules.NODE)
        self.tables = np.zeros(size)
        # The spare row stands in for the model of a last node that has none.
        self.policies = np.zeros((len(members) + 1, max(own.actions for own in seats)))
        self.guests: dict[int, tuple[Any, SimpleNamespace]] = {}
        for i, (member, own, node) in enumerate(zip(members, seats, fields, strict=True)):
            self._start(i, member, own, node)
        self.needs_action = bool(kinds & {rules.TMDP, rules.SMOOTHER})
        self.needs_reward = any(
            node["paid_theirs"] and node["kind"] in (rules.Q_LEARNER, rules.TMDP, rules.WOLF) for node in fields
        ) or (seat.on_grid and self.needs_action)

    def _start(self, i: int, member: Any, seat: Seat, node: dict[str, Any]) -> None:
        """Give node i what it knows before the first step."""
        if node["kind"] == rules.COUNTS:
            self.table(i)[:] = 1
        elif node["kind"] == rules.WOLF:
            self.table(i)[:, 1:3] = 1 / seat.actions
            self.nodes["lottery"][i] = self.rng.integers(1, rules.LOTTERY)
        elif node["kind"] == rules.SMOOTHER:
            self.table(i)[0] = seated(member, seat, self.rng).forecast
        elif node["kind"] == rules.BIASED:
            self.table(i)[0] = seated(member, seat, self.rng).chances
        elif node["kind"] == rules.GUEST:
            self.guests[i] = seated(member, seat, self.rng.spawn(1)[0]), SimpleNamespace(**node)

    @property
    def arrays(self) -> tuple[rules.Nodes, rules.Floats, rules.Floats]:
        """What the compiled rules take."""
        return self.nodes, self.tables, self.policies

    def table(self, i: int) -> rules.Floats:
        """Return a view of node i's table, states first."""
        states, *shape = self.shapes[i]
        return self.tables[i, :states, : math.prod(shape)].reshape(self.shapes[i])

    def model_nodes(self, state: int) -> range:
        """Return the places of the nodes that model the opponent in `state`."""
        return range(*rules.model_nodes(self.model_size, self.seat.on_grid, self._checked(state)))

    def act(self, state: int, luck: float) -> int:
        """Set `policies` for `state`, and return the action that `luck` selects."""
        if self.guests:
            self._ask_guests(state, row=0)
        action: int = kernels().act(self.nodes, self.tables, self.policies, self._checked(state), luck)
        return action

    def update(self, step: Transition) -> None:
        """Check a transition, as compiled code checks no index, and learn from it."""
        state, action, other, reward, other_reward, next_state, terminated, truncated = step
        seat = self.seat
        if not self.needs_action:
            other = 0
        if not self.needs_reward:
            other_reward = 0.0
        if other is None or other_reward is None:
            missing = "action" if other is None else "reward"
            raise ValueError(f"{self.name} needs the opponent's {missing}, but the env did not reveal it in {step}")
        if not (
            0 <= state < seat.states
            and 0 <= next_state < seat.states
            and 0 <= action < seat.actions
            and 0 <= other < (seat.other_actions or 1)
        ):
            raise ValueError(f"{step} has a state or an action outside {seat}")
        if not math.isfinite(reward + other_reward):
            raise ValueError(f"rewards must be finite, got {step}")
        if seat.on_grid and terminated and box_at(next_state) < 0:
            raise ValueError(f"on a grid an episode terminates only in a box, got {step}")
        if self.guests:
            self._update_guests(step)
        kernels().update(
            self.nodes, self.tables, self.policies, index(state), index(action), index(other),
            float(reward), float(other_reward), index(next_state), bool(terminated), bool(truncated),
        )  # fmt: skip

    def _checked(self, state: int) -> int:
        if not 0 <= state < self.seat.states:
            raise ValueError(f"state must be an index below {self.seat.states}, got {state}")
        return index(state)

    def _ask_guests(self, state: int, row: int) -> None:
        for i in self.model_nodes(state):
            if i in self.guests:
                guest, node = self.guests[i]
                self.table(i)[0, row] = prediction(guest, 0 if self.seat.on_grid else state, node.actions)

    def _update_guests(self, step: Transition) -> None:
        self._ask_guests(step.state, row=0)
        if step.terminated or not self.seat.on_grid:
            for i in self.model_nodes(step.state):
                if i in self.guests:
                    guest, node = self.guests[i]
                    guest.update(rules.from_seat(node, rules.model_step(self.seat.on_grid, step)))
            self._ask_guests(step.next_state, row=1)
