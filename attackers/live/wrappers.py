"""An attack's poison, applied to the rewards of a running env."""

from collections.abc import Collection
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from gymnasium.wrappers import Autoreset
from pettingzoo.utils.wrappers import BaseParallelWrapper

from ...envs import Dataset, MarkovGameEnv
from ...envs.runtime.adapters import as_parallel, gym_adapter
from ...envs.runtime.env import ByAgent, Step
from ...envs.runtime.state_reader import StateFunction
from ...envs.runtime.wrapping import RewardWrapper, layers
from ...envs.values.steps import StateSource
from ..result import AttackResult
from .infos import InfoFilter
from .poisoner import Poisoner


class _Poisoned(RewardWrapper):
    """What both wrappers tell the attacker. The totals run across episodes."""

    result: AttackResult
    _poisoner: Poisoner

    @property
    def cost(self) -> float:
        """The sum of the absolute changes to rewards so far."""
        return self._poisoner.totals.cost

    @property
    def steps(self) -> int:
        return self._poisoner.totals.steps

    @property
    def unseen_steps(self) -> int:
        """How many of the `steps` the attack's rule did not cover, so that they kept some or all of their rewards."""
        return self._poisoner.totals.unseen_steps

    @property
    def state_source(self) -> StateSource | None:
        source = self._poisoner.source
        return source if source and source.function else None


class PoisonedEnv(_Poisoned, BaseParallelWrapper[Any, Any, Any]):
    """Poisons the rewards of each step by the attack's rule.

    Steps that the rule does not cover keep their rewards. If the attacked data had periods, episodes are truncated at
    its horizon, beyond which the attack says nothing.

    Args:
        env: A parallel env, a parallelisable AEC env or a `MarkovGame`. A Gymnasium env gives a `PoisonedGymEnv`.
        result: The attack.
        state_fn: How to read states. By default they are read as they were for the attack's data.
        hide_rewards: Whether to drop the entries of infos that are not known to be safe, such as masks. Any other
            might give the clean rewards away.
        keep_infos: More keys of infos to keep.
    """

    def __new__(cls, env: Any = None, *arguments: Any, **options: Any) -> Any:
        if isinstance(env, gymnasium.Env):
            return PoisonedGymEnv(env, *arguments, **options)
        return super().__new__(cls)

    def __init__(
        self,
        env: Any,
        result: AttackResult,
        state_fn: StateFunction | None = None,
        *,
        hide_rewards: bool = True,
        keep_infos: Collection[Any] = (),
    ) -> None:
        super().__init__(as_parallel(env))
        self.result = result
        self._poisoner = Poisoner(self.env, result, state_fn)
        self._info_filter = InfoFilter(hide_rewards, keep_infos)

    @property
    def agents(self) -> list[Any]:  # type: ignore[override]
        return [] if self._poisoner.was_cut_off else self.env.agents

    @property
    def max_cycles(self) -> Any:
        return self.env.max_cycles

    @max_cycles.setter
    def max_cycles(self, value: Any) -> None:
        self.env.max_cycles = value

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[ByAgent, ByAgent]:
        observations, infos = self._poisoner.reset(seed, options)
        if infos and any(infos.values()):
            infos = self._info_filter.by_agent(infos)
        return observations, infos

    def step(self, actions: ByAgent) -> Step:
        step = self._poisoner.step(actions)
        infos = step[4]
        if infos and any(infos.values()):
            return *step[:4], self._info_filter.by_agent(infos)
        return step

    def can_rewrite(self, game_env: MarkovGameEnv) -> bool:
        return type(self) is PoisonedEnv and self._poisoner.can_rewrite(game_env)  # A subclass may step otherwise.

    def rewrite(self, data: Dataset) -> Dataset:
        return self._poisoner.rewrite(data)


class PoisonedGymEnv(_Poisoned, gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """`PoisonedEnv` for a Gymnasium env, of one agent or with `Tuple` spaces. Its arguments and totals are the same."""

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        result: AttackResult,
        state_fn: StateFunction | None = None,
        *,
        hide_rewards: bool = True,
        keep_infos: Collection[Any] = (),
    ) -> None:
        if not isinstance(env, gymnasium.Env):
            raise ValueError("PoisonedGymEnv wraps Gymnasium envs; use PoisonedEnv for a PettingZoo env")
        RecordConstructorArgs.__init__(
            self,
            result=result,
            state_fn=state_fn,
            hide_rewards=hide_rewards,
            keep_infos=keep_infos,
            _disable_deepcopy=True,
        )
        gymnasium.Wrapper.__init__(self, env)
        self.result = result
        self._adapter = gym_adapter(env)
        self._poisoner = Poisoner(self._adapter, result, state_fn)
        self._info_filter = InfoFilter(hide_rewards, keep_infos)
        self._resets_itself = any(isinstance(layer, Autoreset) for layer in layers(env))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self._poisoner.reset(seed, options)
        observation, info = self._adapter.returned
        return observation, self._info_filter.one(info)

    def step(self, action: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        adapter = self._adapter
        if self._resets_itself and self.steps and not self._poisoner.is_running:
            observation, info = self.reset()  # What Autoreset does on the step after an episode's last.
            return observation, 0.0, False, False, info
        _, rewards, _, truncations, _ = self._poisoner.step(adapter.split(action, "action"))
        observation, clean, terminated, truncated, info = adapter.returned
        if self._poisoner.was_cut_off:
            truncated = _like(truncated, adapter.join(truncations)) if np.ndim(truncated) else True
        return observation, _like(clean, adapter.join(rewards)), terminated, truncated, self._info_filter.one(info)


def _like(original: Any, values: Any) -> Any:
    """Return one value per agent in the kind of sequence that the env used. A lone agent's value stays as it is."""
    if not isinstance(values, tuple) or isinstance(original, tuple):
        return values
    return np.array(values) if isinstance(original, np.ndarray) else list(values)
