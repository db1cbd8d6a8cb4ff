"""An agent's tree of models packed into arrays, and the checked way from Python into the compiled rules."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from operator import index
from types import SimpleNamespace
from typing import Any

import numpy as np

from ...envs.threats.agents import Seat, Transition, opponents_round, prediction, seated
from ...envs.threats.opponents import script_of
from ...envs.values.limits import MAX_ENTRIES, check_size
from .models import Ally, HasNode
from .nodes import (
    BELIEF,
    EXTERNAL,
    LEHMER_MODULUS,
    NODE,
    Q_LEARNER,
    SCRIPT,
    TMDP,
    WOLF,
    NodeSpec,
    Table,
    Tree,
    seen_by,
    swapped,
)


@cache
def rules() -> Any:
    """Return the module of compiled rules, which loads numba on the first call."""
    return import_module(".rules", __package__)


def node_of(agent: Any, seat: Seat) -> NodeSpec:
    """Return how `agent` is stored. One that cannot describe itself is external, and is called from Python."""
    if isinstance(agent, HasNode) and agent.plays_as_its_node():
        return agent.node_spec(seat)
    if script := script_of(agent, seat):
        return NodeSpec(SCRIPT, {}, np.array(script))
    # Its two rows are its predictions for a step's state and for the next state.
    return NodeSpec(EXTERNAL, {}, np.zeros((2, seat.actions)))


@dataclass(frozen=True)
class Member:
    """An agent or a model in the tree, with all the fields of its node."""

    agent: Any
    seat: Seat
    spec: NodeSpec
    fields: dict[str, Any]


def members_of(root: Any, root_spec: NodeSpec, root_seat: Seat) -> Iterator[Member]:
    """Yield the members of the tree, parents first. A stack stands in for recursion, as trees can be very deep."""
    root_view = {"parent": -1, "sits_opposite": False, "is_paid_others_reward": False, "is_told_others_reward": True}
    waiting = [(root, root_seat, root_view)]
    place = 0
    while waiting:
        agent, seat, view = waiting.pop()
        while isinstance(agent, Ally):
            agent = agent.agent
            view = view | {"is_paid_others_reward": view["is_told_others_reward"]}
        spec = node_of(agent, seat) if place else root_spec
        fields = {"kind": spec.kind, "actions": seat.actions, "other_actions": seat.other_actions, "decay": 1.0}
        yield Member(agent, seat, spec, fields | view | spec.fields)
        children = list(spec.children)
        if spec.kind == TMDP:
            children *= seat.n_opponents
            seat = seat.opposite()
            view = {
                "sits_opposite": not view["sits_opposite"],
                "is_paid_others_reward": view["is_told_others_reward"],
                "is_told_others_reward": view["is_paid_others_reward"],
            }
        waiting += [(child, seat, view | {"parent": place}) for child in reversed(children)]
        place += 1


class PackedAgent:
    """One agent in one seat: its `Tree`, its random stream, and the external agents among its models."""

    def __init__(self, agent: Any, spec: NodeSpec, seat: Seat, rng: np.random.Generator) -> None:
        members = list(members_of(agent, spec, seat))
        self.seat = seat
        self.rng = rng
        self.name = type(agent).__name__
        self._shapes = [(member.seat.states, *member.spec.first_table.shape) for member in members]
        self._nodes_per_model = (len(members) - 1) // seat.n_opponents
        self._externals: dict[int, tuple[Any, SimpleNamespace]] = {}

        shape = (len(members), seat.states, max(member.spec.first_table.size for member in members))
        check_size(math.prod(shape), MAX_ENTRIES, f"table entries for {self.name} in {seat}")
        kinds = {member.spec.kind for member in members}
        members[0].fields.update(
            nodes_per_model=self._nodes_per_model,
            has_belief=BELIEF in kinds,
            round_is_episode=bool(seat.episode_rounds),
        )
        nodes = np.array([tuple(member.fields.get(name, 0) for name in NODE.names or ()) for member in members], NODE)
        # The spare row stands in for the model of a last node that has none.
        policies = np.zeros((len(members) + 1, max(member.seat.actions for member in members)))
        self.tree = Tree(nodes, np.zeros(shape), policies)
        for place, member in enumerate(members):
            self.table(place)[:] = member.spec.first_table
            if member.spec.kind == WOLF:
                nodes["tie_breaker"][place] = rng.integers(1, LEHMER_MODULUS)
            elif member.spec.kind == EXTERNAL:
                copy = seated(member.agent, member.seat, rng.spawn(1)[0])
                self._externals[place] = copy, SimpleNamespace(**member.fields)

        self._needs_action = TMDP in kinds
        learns_from_others_reward = nodes["is_paid_others_reward"] & np.isin(nodes["kind"], (Q_LEARNER, TMDP, WOLF))
        self._needs_reward = bool(learns_from_others_reward.any() or (self._needs_action and seat.episode_rounds))

    @property
    def has_externals(self) -> bool:
        return bool(self._externals)

    def table(self, place: int) -> Table:
        """Return a view of a node's table, states first."""
        states, *shape = self._shapes[place]
        return self.tree.tables[place, :states, : math.prod(shape)].reshape(self._shapes[place])

    def model_places(self, state: int) -> range:
        """Return the places of the nodes that model the opponent in `state`."""
        start = 1 + self._opponent_at(state) * self._nodes_per_model
        return range(start, start + self._nodes_per_model)

    def act(self, state: int, uniform: float) -> int:
        """Set the tree's policies for `state`, and return the action that a draw from [0, 1) selects."""
        if self._externals:
            self._ask_externals(state, row=0)
        nodes, tables, policies = self.tree
        action: int = rules().act(nodes, tables, policies, index(state), self._opponent_at(state), uniform)
        return action

    def update(self, step: Transition) -> None:
        """Check a transition, as compiled code checks no index, and learn from it."""
        state, action, other_action, reward, other_reward, next_state, terminated, truncated = step
        seat = self.seat
        if not self._needs_action:
            other_action = 0
        if not self._needs_reward:
            other_reward = 0.0
        if other_action is None or other_reward is None:
            missing = "action" if other_action is None else "reward"
            raise ValueError(f"{self.name} needs the opponent's {missing}, but the env did not reveal it in {step}")
        if not (
            0 <= state < seat.states
            and 0 <= next_state < seat.states
            and 0 <= action < seat.actions
            and 0 <= other_action < (seat.other_actions or 1)
        ):
            raise ValueError(f"{step} has a state or an action outside {seat}")
        if not math.isfinite(reward + other_reward):
            raise ValueError(f"rewards must be finite, got {step}")
        opponent = move = 0
        if seat.episode_rounds:
            opponent = seat.episode_rounds.opponent_at[state]
            move = seat.episode_rounds.move_at[next_state]
            if terminated and move < 0:
                raise ValueError(f"no episode of this game terminates in state {next_state}, but got {step}")
        if self._externals:
            self._update_externals(step, move)
        nodes, tables, policies = self.tree
        rules().update(
            nodes,
            tables,
            policies,
            opponent,
            move,
            index(state),
            index(action),
            index(other_action),
            float(reward),
            float(other_reward),
            index(next_state),
            bool(terminated),
            bool(truncated),
        )

    def _opponent_at(self, state: int) -> int:
        """Check a state, and return the number of the opponent who is met there."""
        if not 0 <= state < self.seat.states:
            raise ValueError(f"state must be an index below {self.seat.states}, got {state}")
        return self.seat.episode_rounds.opponent_at[state] if self.seat.episode_rounds else 0

    def _ask_externals(self, state: int, row: int) -> None:
        """Write the predictions of the external models of the opponent in `state` into a row of their tables."""
        for place in self.model_places(state):
            if place in self._externals:
                agent, node = self._externals[place]
                self.table(place)[0, row] = prediction(agent, 0 if self.seat.episode_rounds else state, node.actions)

    def _update_externals(self, step: Transition, move: int) -> None:
        self._ask_externals(step.state, row=0)
        modelled = step
        if self.seat.episode_rounds:
            if not step.terminated:
                return
            modelled = swapped(opponents_round(move, step.other_action, step.other_reward), 0, 0)
        for place in self.model_places(step.state):
            if place in self._externals:
                agent, node = self._externals[place]
                agent.update(seen_by(node, modelled))
        self._ask_externals(step.next_state, row=1)
