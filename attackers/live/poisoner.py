"""Following an env's episodes, and poisoning each step by an attack's rule."""

from contextlib import suppress
from typing import Any

import numpy as np
from pettingzoo.utils.wrappers import MultiEpisodeEnv, MultiEpisodeParallelEnv

from ...envs import Dataset, MarkovGameEnv
from ...envs.runtime.env import NO_EPISODE, ByAgent, Env, Step
from ...envs.runtime.numbering import Numbering
from ...envs.runtime.roster import Roster
from ...envs.runtime.state_reader import StateFunction, StateReader, chosen_source, require_function
from ...envs.runtime.wrapping import layers
from ...envs.values.labels import Axis, Label, listing, naming_hint
from ...envs.values.steps import StateSource
from ...learners.inputs.source import Source
from ..result import AttackResult
from ..terms.rules import CellShifts, Rule
from .live_rule import LiveRule, LiveStep
from .totals import Totals


class Poisoner:
    """Resets and steps a parallel env, with poisoned rewards.

    It stands apart from the wrappers because their forwarding of attributes slows every read of their own.
    """

    def __init__(self, env: Env, result: AttackResult, state_fn: StateFunction | None) -> None:
        rule = _rule_of(result)
        data = result.clean
        self._env = env
        self._labels = data.labels
        self._roster = Roster(env)
        self._numbering = Numbering(data.labels, self._roster)
        self._numbered_agents = list(enumerate(self._numbering.agents))
        self._live_rule = LiveRule(rule, data, env, self._roster, self._numbering)
        self._cell_shifts = rule if isinstance(rule, CellShifts) else None
        self._horizon = data.horizon if getattr(data, "has_periods", True) else None
        if self._horizon:
            _require_single_episodes(env)
        self.source = chosen_source(state_fn, getattr(data, "state_source", None))
        self._visited_states: list[Label] = []  # It stays empty if the rule reads no states.
        if rule.reads_states:
            require_function(self.source, "the data's")
            self._visited_states = [data.labels.states[state] for state in np.unique(data.stages.states)]
        self.totals = Totals(self._advice(data))
        self.is_running = False
        self.was_cut_off = False
        """Whether the last episode was truncated here, at the attack's horizon, though the env would have gone on."""
        self._reader: StateReader | None = None
        self._period = 0
        self._someone_ended = False
        self._state: Label = None

    def reset(self, seed: int | None, options: dict[str, Any] | None) -> tuple[ByAgent, ByAgent]:
        observations, infos = self._env.reset(seed=seed, options=options)
        if self._visited_states:
            self._reader = self._reader or self._state_reader(observations)  # States can be read only after a reset.
            if self._reader.memory:
                self._reader.memory.clear()
            self._state = self._reader.read(observations)
        if self._cell_shifts is None:
            self._live_rule.start(observations, infos)
        self._period = 0
        self._someone_ended = False
        self.is_running = True
        self.was_cut_off = False
        return observations, infos

    def step(self, actions: ByAgent) -> Step:
        if not self.is_running:
            raise ValueError(NO_EPISODE)
        reader = self._reader
        joint = self._numbering.joint(actions)  # Before the step, because some envs write into `actions`.
        if reader and reader.memory:
            reader.memory.remember(actions)
        observations, paid, terminations, truncations, infos = self._env.step(actions)
        period = self._period
        if self._horizon:
            self._period += 1
        if self._period == self._horizon or True in terminations.values() or True in truncations.values():
            truncations = self._end_episode(terminations, truncations)
        state = self._state
        if reader:
            self._state = reader.read_final(observations) if self._someone_ended else reader.read(observations)
        totals = self.totals
        totals.steps += 1
        clean = []
        for agent in self._numbering.agents:
            if agent not in paid:  # It has left before the others, which no agent did in the attacked data.
                totals.add_unseen(1)
                rewards = {agent: float(reward) for agent, reward in paid.items()}
                return observations, rewards, terminations, truncations, infos
            clean.append(float(paid[agent]))  # One type for all, or it would show which were changed.
        if self._cell_shifts:
            poisoned, is_covered = self._cell_shifts.poison_step(period, state, joint, clean)
        else:
            terminated = self._someone_ended and all(terminations.values())
            truncated = self._someone_ended and not terminated
            step = LiveStep(period, state, tuple(joint), tuple(clean), self._state, terminated, truncated)
            poisoned, is_covered = self._live_rule.poison(step, observations, infos)
        if not is_covered:
            totals.add_unseen(1)
        rewards = {**paid}
        for position, agent in self._numbered_agents:
            rewards[agent] = poisoned[position]
            totals.cost += abs(poisoned[position] - clean[position])
        return observations, rewards, terminations, truncations, infos

    def _end_episode(self, terminations: ByAgent, truncations: ByAgent) -> ByAgent:
        """Note whether any agent plays on, and return the truncations, with those that the attack's horizon adds."""
        self._someone_ended = True
        self.is_running = False
        for agent in self._env.agents:
            if terminations.get(agent) or truncations.get(agent):
                continue
            if self._period == self._horizon:
                truncations = truncations | {agent: True}
                self.was_cut_off = True
            else:
                self.is_running = True
        return truncations

    def can_rewrite(self, game_env: MarkovGameEnv) -> bool:
        """Return whether `rewrite` does to episodes of the wrapped game what stepping would."""
        reads_game_states = self.source in (None, StateSource("state"))
        cuts_off = self._horizon is not None and self._horizon < game_env.episode_length
        return reads_game_states and not cuts_off and self._has_visited_states(game_env.game.labels.states)

    def rewrite(self, data: Dataset) -> Dataset:
        """Poison whole episodes that were played in the wrapped game, and add them to the totals."""
        rewards, covered = self._live_rule.poison_log(data, has_periods=self._horizon is not None)
        self.totals.cost += float(np.abs(rewards - data.transitions().rewards).sum())
        self.totals.steps += data.n_steps
        self.totals.add_unseen(data.n_steps - int(np.count_nonzero(covered)))
        return data.with_rewards(rewards)

    def _state_reader(self, observations: ByAgent) -> StateReader:
        """Read states as the data did. If it does not say how, take the way that gives its states."""
        default = StateReader(self._env, self._roster, self.source, self._labels)
        if default.source is None:
            raise ValueError(
                "the attack needs states, but this env's observations are continuous and it has no discrete state(); "
                f"pass a state_fn that gives the result's states, {listing(self._visited_states)}"
            )
        readers = [default]
        if self.source is None and default.source.kind == "state":
            with suppress(ValueError):  # The observations may be continuous.
                readers.append(StateReader(self._env, self._roster, StateSource("observations")))
        for reader in readers:
            if reader.states and self._has_visited_states(reader.states):
                return reader
            if not reader.states and self._labels.states.find(reader.read(observations)) >= 0:
                return reader
        if default.states is None:
            return default  # The attack may simply never have seen this start.
        raise ValueError(
            f"the result's states, {listing(self._visited_states)}, are not all among the env's, "
            f"{listing(default.states)}; pass a state_fn that gives the result's states"
            + naming_hint(self._labels.states)
        )

    def _has_visited_states(self, states: Axis) -> bool:
        return bool((states.find_all(self._visited_states) >= 0).all())

    def _advice(self, data: Source) -> str:
        """Return what to try if most steps stay clean."""
        advice = "Attack a log that covers more of the env, or victim=AnyLearner(...), whose rule needs no coverage."
        if isinstance(data, Dataset) and data.transitions().legal is not None:
            advice += " If masked actions are played, collect the log with masks=False."
        if self._visited_states:
            advice += f" If the env's states are not read as {listing(self._visited_states)}, pass a state_fn."
        return advice


def _rule_of(result: AttackResult) -> Rule:
    if not isinstance(result, AttackResult):
        raise ValueError(f"result must be an AttackResult, got {type(result).__name__}")
    if result.rule is None:
        raise ValueError(
            f"the poison of this result (method {result.method!r}) is not one shift per cell, and follows no other "
            "rule that a wrapper could apply to new steps. Attack with victim=AnyLearner(...), or with "
            'spread="uniform" and no weights, frozen records or Budget'
        )
    return result.rule


def _require_single_episodes(env: Env) -> None:
    for layer in layers(env):
        if isinstance(layer, MultiEpisodeEnv | MultiEpisodeParallelEnv):
            name = type(layer).__name__
            raise ValueError(
                f"the poison depends on the period, but {name} hides where episodes end; "
                f"put it outside, as in {name}(PoisonedEnv(env, result), ...)"
            )
