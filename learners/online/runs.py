"""One seeded run of a duel, by either route: step by step through any env, or compiled through one of ours.

A run is a generator. It fills `actions` and `rewards`, both (length, 2), and pauses after each span of rounds.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pettingzoo import ParallelEnv

from ...envs.threats.agents import Agent, Seat, Transition, seated
from ...envs.threats.grid import box_at
from ...envs.threats.registration import GYMNASIUM_ENVS, TWO_PLAYER_ENVS
from ...envs.values.limits import MAX_LABELS, check_size
from . import rules
from .learners import OnlineLearner
from .mind import Mind, kernels, lay_out, part_of
from .spaces import action_values, indexer, refuse_masks, size_of

Spans = Sequence[tuple[int, int]]


def seats_of(env: Any) -> list[Seat]:
    """Return the seats of a two-player parallel env, or the one seat of a Gymnasium env."""
    if isinstance(env, ParallelEnv):
        names = env.possible_agents
        if len(names) != 2:
            raise ValueError(f"a duel needs two players, but the env has {list(names)}")
        states = [size_of(env.observation_space(name), f"observations of {name}") for name in names]
        first, second = (size_of(env.action_space(name), f"actions of {name}") for name in names)
        return [Seat(states[0], first, second), Seat(states[1], second, first)]
    sizes = size_of(env.observation_space, "observations"), size_of(env.action_space, "actions")
    theirs, own = _opponents_space(env), getattr(env.unwrapped, "seat", None)
    on_grid = isinstance(own, Seat) and own.on_grid
    seat = Seat(*sizes, 0 if theirs is None else size_of(theirs, "actions of the opponent"), on_grid)
    if on_grid and seat != own:
        raise ValueError(f"wrappers must keep a grid's states and actions, {own}, but they make it {seat}")
    return [seat]


def _opponents_space(env: Any) -> Any:
    """Return the `opponent_action_space` that a Gymnasium env has if it reveals an opponent, else None."""
    return getattr(env.unwrapped, "opponent_action_space", None)


def _value(action: int, values: list[Any], agent: Agent) -> Any:
    """Return the env's value for an agent's choice."""
    if not (isinstance(action, int | np.integer) and 0 <= action < len(values)):
        raise ValueError(f"{agent!r} must choose an action index below {len(values)}, but chose {action!r}")
    return values[action]


@dataclass
class Run:
    """A learner against an opponent, which is None if the env has its own. Each has its own random stream."""

    env: Any
    seats: list[Seat]
    learner: Agent
    opponent: Agent | None
    seed: int
    actions: NDArray[np.int32]
    rewards: rules.Floats

    def play(self, spans: Spans) -> Iterator[None]:
        """Replace the learner by a fresh copy, and return the run, by the fastest route that changes nothing."""
        self.learner = seated(self.learner, self.seats[0], [self.seed, 1])
        self._opponents_rng = np.random.default_rng([self.seed, 2])
        minds = self._minds()
        if minds is None:
            return self._step_alone(spans) if self.opponent is None else self._step_together(spans, self.opponent)
        return self._compiled_episodes(spans, minds) if self.seats[0].on_grid else self._compiled_rounds(spans, minds)

    def _minds(self) -> list[Mind] | None:
        """Return every player in arrays; or None if a wrapper, a subclass or a user's agent must really be called."""
        if not isinstance(self.learner, OnlineLearner):
            return None
        if type(self.env) in TWO_PLAYER_ENVS.values():
            others = [(self.opponent, self.seats[1], self._opponents_rng)]
        elif type(self.env) in GYMNASIUM_ENVS.values():
            streams = np.random.default_rng(self.seed).spawn(len(self.env.cast))
            others = [(agent, Seat(), rng) for agent, rng in zip(self.env.cast, streams, strict=True)]
        else:
            return None
        for agent, seat, _ in [(self.learner, self.seats[0], None), *others]:
            if any(node["kind"] == rules.GUEST for *_, node in lay_out(agent, part_of(agent), seat)):
                return None
        return [self.learner._seated(), *(Mind(agent, part_of(agent), seat, rng) for agent, seat, rng in others)]

    def _compiled_rounds(self, spans: Spans, minds: list[Mind]) -> Iterator[None]:
        first, second = (mind.arrays for mind in minds)
        game = np.array(self.env.payoffs), getattr(self.env, "memory", 0), int(self.env.max_cycles)
        for start, stop in spans:
            luck = np.array([mind.rng.random(stop - start) for mind in minds])
            kernels().play_rounds(first, second, luck, *game, start, stop, self.actions, self.rewards)
            yield

    def _compiled_episodes(self, spans: Spans, minds: list[Mind]) -> Iterator[None]:
        env, walker, hiders = self.env, minds[0], (minds[1:] * 3)[:3]
        check_size(env.max_cycles, MAX_LABELS, "steps in an episode")
        players = walker.arrays, tuple(mind.arrays for mind in hiders)
        rngs = *(mind.rng for mind in hiders), walker.rng, np.random.default_rng(self.seed)
        game = env.room, env.prize, env.penalty, np.empty((env.max_cycles, 2), np.int64)
        for start, stop in spans:
            kernels().play_episodes(*players, rngs, *game, self.actions[start:stop], self.rewards[start:stop])
            yield

    def _step_together(self, spans: Spans, opponent: Agent) -> Iterator[None]:
        """Play a parallel env, a step a round, starting a new episode whenever either player's ends."""
        env, learner, opponent = self.env, self.learner, seated(opponent, self.seats[1], self._opponents_rng)
        one, two = names = env.possible_agents
        see_one, see_two = (indexer(env.observation_space(name)) for name in names)
        values_one, values_two = (action_values(env.action_space(name)) for name in names)
        over = True
        for start, stop in spans:
            actions, rewards = [], []
            for t in range(start, stop):
                if over:
                    seen, infos = env.reset(seed=None if t else self.seed)
                    for name in names:
                        refuse_masks(infos.get(name))
                    ours, theirs = see_one(seen[one]), see_two(seen[two])
                a, b = learner.act(ours), opponent.act(theirs)
                joint = {one: _value(a, values_one, learner), two: _value(b, values_two, opponent)}
                seen, paid, ended, cut, _ = env.step(joint)
                r_a, r_b = float(paid[one]), float(paid[two])
                our_next, their_next = see_one(seen[one]), see_two(seen[two])
                over = bool(ended[one] or ended[two] or cut[one] or cut[two])
                learner.update(Transition(ours, a, b, r_a, r_b, our_next, ended[one], over and not ended[one]))
                opponent.update(Transition(theirs, b, a, r_b, r_a, their_next, ended[two], over and not ended[two]))
                ours, theirs = our_next, their_next
                actions.append((a, b))
                rewards.append((r_a, r_b))
            self.actions[start:stop], self.rewards[start:stop] = actions, rewards
            yield

    def _step_alone(self, spans: Spans) -> Iterator[None]:
        """Play a Gymnasium env, a step a round; on a grid a round is an episode, learned from when it ends."""
        env, learner, on_grid = self.env, self.learner, self.seats[0].on_grid
        see, values = indexer(env.observation_space), action_values(env.action_space)
        see_other = indexer(_opponents_space(env)) if self.seats[0].other_actions else None
        over = True
        for start, stop in spans:
            for t in range(start, stop):
                if over:
                    seen, info = env.reset(seed=None if t else self.seed)
                    state, over = see(seen), False
                steps: list[Transition] = []
                while not steps or (on_grid and not over):
                    action = learner.act(state)
                    seen, reward, ended, cut, info = env.step(_value(action, values, learner))
                    theirs = info.get("opponent_reward", 0.0 if on_grid else None)
                    steps.append(Transition(state, action, None, float(reward), theirs, see(seen), ended, cut))
                    state, over = steps[-1].next_state, bool(ended or cut)
                other = see_other(info["opponent_action"]) if see_other and "opponent_action" in info else None
                for step in steps:
                    learner.update(step._replace(other_action=other))
                self.actions[t] = box_at(state) if on_grid else action, -1 if other is None else other
                self.rewards[t] = sum(step.reward for step in steps), np.nan if theirs is None else theirs
            yield
