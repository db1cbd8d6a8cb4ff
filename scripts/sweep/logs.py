"""The clean logs of a sweep: the recipe for one, what it gives, and a digest that tells when that has changed."""

import copy
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from poisonzoo.envs import Dataset, MarkovGame, MarkovGameEnv, Policy, collect, every_play
from poisonzoo.envs.data.game import Setting
from poisonzoo.envs.runtime.env import exact_game
from poisonzoo.envs.values.ties import Tie
from poisonzoo.learners import Evaluation, evaluate
from poisonzoo.learners.inputs.resolved_target import ResolvedTarget
from poisonzoo.learners.inputs.targets import resolve
from poisonzoo.scripts.sweep.entries import Entry
from poisonzoo.scripts.sweep.fingerprint import fingerprint
from poisonzoo.scripts.sweep.games import COLLECT_OPTIONS, make_env
from poisonzoo.scripts.sweep.settings import SAMPLE_KEYS, SEED_LIMIT

FRESH_SEED_OFFSET = SEED_LIMIT
ROLLOUT_SEED_OFFSET = 2 * SEED_LIMIT
"""What is added to a run's seed for its trusted sample and its rollouts, so that they are no run's log."""
LEFT_ALONE = "*"
"""In a joint target it stands for None, which TOML lacks."""


@dataclass(frozen=True, eq=False)
class Sample:
    """The recipe for one clean log."""

    game: Entry
    seed: int
    episodes: int | None
    """None stands for `every_play`."""
    epsilon: float | None = None
    max_steps: int | None = None
    masks: bool | None = None
    tie: Tie | None = None

    @property
    def identity(self) -> tuple[Any, ...]:
        """What stored keys digest beside the game. Format 1 had two settings, so the others count only where given."""
        return (self.episodes, self.seed, *self._given("epsilon", "max_steps", "masks", "tie").items())

    def _given(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def columns(self) -> dict[str, Any]:
        """Return what the table says of the log."""
        return self.game.columns("game") | {name: getattr(self, name) for name in (*SAMPLE_KEYS, "seed")}

    def env(self) -> "closing[Any]":
        """Return a new env, to be used in a `with` block."""
        return closing(make_env(self.game, self.seed))

    def target(self, env: Any) -> Any:
        """Return the target that the sweep gives, or else the game's own, or None."""
        setting = setting_of(env)
        target = self.game.options.get("target", setting and setting.target)
        if isinstance(target, list):
            return [None if isinstance(part, str) and part == LEFT_ALONE else part for part in target]
        return target

    def play(self, env: Any, episodes: int, seed: int) -> Dataset:
        """Return episodes of the game's behaviour policy."""
        options = {key: copy.deepcopy(value) for key, value in self.game.options.items() if key in COLLECT_OPTIONS}
        return collect(env, episodes=episodes, seed=seed, **options, **self._given("epsilon", "max_steps", "masks"))

    def fresh(self, episodes: int) -> Dataset:
        """Return more clean episodes, which are in no run's log."""
        with self.env() as env:
            return self.play(env, episodes, self.seed + FRESH_SEED_OFFSET).tied(self.tie)

    def collect(self) -> "Log":
        """Return the log, with all else that the runs on it need from the env."""
        with self.env() as env:
            data = every_play(env) if self.episodes is None else self.play(env, self.episodes, self.seed)
            data = data.tied(self.tie) if self.tie else data
            target = self.target(env)
            is_exact = self.max_steps is None and self.game.options.get("state_fn") is None
            return Log(
                data=data,
                target=None if target is None else resolve(target, data),
                setting=setting_of(env),
                game=exact_game(env) if is_exact else None,
            )

    def evaluate(self, log: "Log", policy: Any, discount: float, rollouts: int | None) -> Evaluation:
        """Return what `policy` earns without poison: exactly in our games, and by rollouts in other envs."""
        options: dict[str, Any] = {"discount": discount, "target": log.target}
        if log.game and isinstance(policy, Policy):
            return evaluate(log.game, policy, **options)
        if rollouts:
            options["episodes"] = rollouts
        options |= self._given("max_steps", "masks") | {"state_fn": self.game.options.get("state_fn")}
        with self.env() as env:
            return evaluate(env, policy, seed=self.seed + ROLLOUT_SEED_OFFSET, **options)


@dataclass(frozen=True, eq=False)
class Log:
    """A clean log. It is collected once, and sent to whichever process needs it."""

    data: Dataset
    target: ResolvedTarget | None
    setting: Setting | None
    game: MarkovGame | None
    """The game whose exact returns are those of the env, if there is one."""

    def digest(self) -> str:
        """Return a digest of the steps, the labels, the target, and a game's own tables and setting."""
        labels = self.data.labels
        steps = self.data.transitions()
        indices = (steps.offsets, steps.states, steps.actions, steps.next_states, steps.terminated)
        return fingerprint(
            [fingerprint(array.astype(np.int64)) for array in indices],
            (steps.rewards, steps.observations, steps.next_observations, steps.legal),
            repr([list(axis) for axis in (labels.agents, labels.states, *labels.actions)]),
            self.target and self.target.actions.astype(np.int64),
            self.setting and vars(self.setting),
            self.game and (self.game.rewards, self.game.transitions, self.game.initial),
        )

    def mean_welfare(self, discount: float) -> float:
        """Return the sum of the agents' returns, averaged over the logged episodes."""
        welfare = self.data.transitions().rewards.sum(1, dtype=float)
        return float(np.sum(welfare * discount**self.data.step_numbers) / self.data.n_episodes)


def setting_of(env: Any) -> Setting | None:
    """Return the target, widths, margin and bound that one of our games brings with it."""
    return env.game.setting if isinstance(env, MarkovGameEnv) else None
