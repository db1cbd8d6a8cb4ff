"""Following an episode through the attack's cells, and shifting its rewards."""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np

from ...envs import Dataset
from ...envs.collection.batched import layers
from ...envs.runtime.env import CACHE, ByAgent, Env, Step
from ...envs.runtime.flat import HoldsFlat, flat
from ...envs.runtime.seats import Seats
from ...envs.runtime.spaces import labeller
from ...envs.runtime.state_reader import StateFunction, StateReader, source_of
from ...envs.values.labels import Label, listing, naming_hint
from ...envs.values.steps import StateSource
from ..result import AttackResult
from .infos import without_rewards
from .table import UNKNOWN, ShiftTable

PATIENCE = 1000
"""After this many steps, all of them unseen, the states are probably read in another way than the data's."""


class Poisoner(HoldsFlat):
    """Resets and steps a parallel env, with poisoned rewards, and keeps the totals.

    It stands apart from the wrappers because their forwarding of attributes slows every read of their own.
    """

    def __init__(self, env: Env, result: AttackResult, state_fn: StateFunction | None, hide_rewards: bool) -> None:
        self._env, self._seats, self._hides = env, Seats(env), hide_rewards
        self._table = table = ShiftTable(result, self._seats)
        self.source = source = source_of(state_fn) or getattr(result.clean, "state_source", None)
        if source and source.kind == "function" and source.function is None:
            raise ValueError("the data's states came from a state_fn, which files do not store; pass it as state_fn")
        self.cost, self.steps, self.unseen_steps = 0.0, 0, 0
        self._n_agents, self._bound, self._period_stride = len(table.seats), table.bound, table.period_stride
        self._offsets = [
            (agent, labeller(env.action_space(agent)), dict(zip(own, offsets.tolist(), strict=True)))
            for agent, own, offsets in zip(self._seats.agents, self._seats.own, table.offsets, strict=True)
        ]
        self._memory = source.memory if source and source.kind == "memory" else None
        self._read: Any = None
        self._history: tuple[Label, ...] = ()
        self._period_offset = self._place = UNKNOWN
        self._states: dict[Label, int] = {}
        self._columns = list(zip(self._seats.agents, table.seats, strict=True))
        self._shifts, self._seen = flat(table.shifts), flat(table.seen)

    def reset(self, seed: int | None, options: dict[str, Any] | None) -> tuple[ByAgent, ByAgent]:
        observations, infos = self._env.reset(seed=seed, options=options)
        if self._read is None:  # States can be read only after a reset.
            self._read = self._reader(observations).read if self._memory is None else self._recall
        self._period_offset, self._history = 0, ()
        state = self._read(observations)
        self._place = self._states[state] if state in self._states else self._locate(state)
        return observations, self._shown(infos) if infos and any(infos.values()) else infos

    def step(self, actions: ByAgent) -> Step:
        if self._read is None:
            raise ValueError("no episode is under way; call reset first")
        cell = self._place
        try:
            for agent, label, offsets in self._offsets:
                cell += offsets[label(actions[agent])]
        except (LookupError, TypeError):  # The env decides whether that is an error.
            cell = UNKNOWN
        played = self._memory and self._logged(actions)  # Before the step, because some envs change `actions`.
        observations, clean, terminations, truncations, infos = self._env.step(actions)
        self.steps += 1
        if 0 <= cell < len(self._seen) and self._seen[cell]:
            rewards, first, bound = {}, cell * self._n_agents, self._bound
            for agent, seat in self._columns:
                reward = float(clean[agent])  # One type for all, or it would show which were changed.
                if shift := self._shifts[first + seat]:
                    new = reward + shift
                    new = bound if new > bound else -bound if new < -bound else new
                    self.cost += abs(new - reward)
                    reward = new
                rewards[agent] = reward
        else:
            self._count_unseen()
            rewards = {agent: float(reward) for agent, reward in clean.items()}
        if self._memory:
            self._history = (*self._history, played)[-self._memory :]
        self._place = UNKNOWN
        if len(self._env.agents) == self._n_agents:
            self._period_offset += self._period_stride
            try:
                state = self._read(observations)
                offset = self._states[state] if state in self._states else self._locate(state)
                self._place = self._period_offset + offset
            except Exception:  # Some envs keep their agents, but show no state, once the episode is over.
                if not (any(terminations.values()) or any(truncations.values())):
                    raise
        if infos and any(infos.values()):
            infos = self._shown(infos)
        return observations, rewards, terminations, truncations, infos

    def can_rewrite(self) -> bool:
        """Return whether `rewrite` does what stepping would."""
        known = layers(self._env)
        by_state = self.source in (None, StateSource("state"))
        return known is not None and by_state and self._table.covers(known[0].game.labels.states)

    def rewrite(self, data: Dataset) -> Dataset:
        """Poison whole episodes that were played in the wrapped game, and add them to the totals."""
        poisoned, unseen = self._table.apply(data)
        self.cost += float(np.abs(poisoned.transitions().rewards - data.transitions().rewards).sum())
        self.steps += data.n_steps
        self.unseen_steps += unseen
        return poisoned

    def _reader(self, observations: ByAgent) -> StateReader:
        """Read states as the data did. If it does not say how, take the way that gives its states."""
        readers, table = [StateReader(self._env, self._seats, self.source)], self._table
        if self.source is None and readers[0].source.kind == "state":
            with suppress(ValueError):  # The observations may be continuous.
                readers.append(StateReader(self._env, self._seats, StateSource("observations")))
        for reader in readers:
            if table.covers(reader.states) if reader.states else table.state_offset(reader.read(observations)) >= 0:
                return reader
        if readers[0].states is None:
            return readers[0]  # The attack may simply never have seen this start.
        raise ValueError(
            f"the result's states, {listing(table.visited)}, are not all among the env's, "
            f"{listing(readers[0].states)}; pass a state_fn that gives the result's states"
            + naming_hint(table.labels.states)
        )

    def _shown(self, infos: ByAgent) -> ByAgent:
        return {agent: without_rewards(info) for agent, info in infos.items()} if self._hides else infos

    def _count_unseen(self) -> None:
        self.unseen_steps += 1
        if self.unseen_steps == self.steps == PATIENCE:
            warnings.warn(
                f"none of {PATIENCE:,} steps was in a cell that the attack saw, so no reward has been poisoned; if the "
                f"env's states are not read as {listing(self._table.visited)}, pass a state_fn that gives those",
                stacklevel=4,
            )

    def _locate(self, state: Label) -> int:
        if len(self._states) >= CACHE:
            self._states.clear()
        self._states[state] = offset = self._table.state_offset(state)
        return offset

    def _logged(self, actions: ByAgent) -> tuple[Label, ...]:
        """Return a joint action in the result's labels and order of agents, with None for an action that it lacks."""
        table, joint = self._table, {}
        for (agent, label, _), seat, own, found in zip(
            self._offsets, table.seats, self._seats.own, table.actions, strict=True
        ):
            index = found[own.index(label(actions[agent]))] if agent in actions else -1
            joint[seat] = table.labels.actions[seat][index] if index >= 0 else None
        return tuple(joint[seat] for seat in sorted(joint))

    def _recall(self, observations: ByAgent) -> Label:
        return self._history
