"""An attack's poison, applied to the rewards of a running env."""

from typing import Any

import gymnasium
from gymnasium.utils import RecordConstructorArgs
from pettingzoo.utils.wrappers import BaseParallelWrapper

from ...envs import Dataset
from ...envs.runtime.adapters import SingleAgent, as_parallel
from ...envs.runtime.env import ByAgent, Step
from ...envs.runtime.state_reader import StateFunction
from ...envs.values.steps import StateSource
from ..result import AttackResult
from .poisoner import Poisoner


class _Poisoned:
    """What both wrappers tell the attacker. The totals run across episodes."""

    result: AttackResult
    _poisoner: Poisoner

    @property
    def cost(self) -> float:
        """The sum of the absolute changes to rewards so far."""
        return self._poisoner.cost

    @property
    def steps(self) -> int:
        return self._poisoner.steps

    @property
    def unseen_steps(self) -> int:
        """How many of the `steps` were in cells that the attack never saw."""
        return self._poisoner.unseen_steps

    @property
    def state_fn_source(self) -> StateSource | None:
        """The attack's `state_fn`, if it had one, so that `collect` reads the same states."""
        source = self._poisoner.source
        return source if source and source.kind == "function" else None


class PoisonedEnv(_Poisoned, BaseParallelWrapper[Any, Any, Any]):
    """Adds the shift of each step's cell to its rewards, and cuts the shifted ones at the attack's bound.

    `env` is a parallel env, a parallelisable AEC env or a `MarkovGame`. States are read as they were for the attack's
    data, or by `state_fn`. Steps in cells that the attack never saw keep their rewards. Entries of the env's infos
    that report rewards would give the clean ones away, so they are dropped unless `hide_rewards` is false.
    """

    def __init__(
        self, env: Any, result: AttackResult, state_fn: StateFunction | None = None, *, hide_rewards: bool = True
    ) -> None:
        if isinstance(env, gymnasium.Env):
            raise ValueError("PoisonedEnv wraps PettingZoo envs; use PoisonedGymEnv for a Gymnasium env")
        super().__init__(as_parallel(env))
        self.result, self._poisoner = result, Poisoner(self.env, result, state_fn, hide_rewards)

    @property
    def agents(self) -> list[Any]:  # type: ignore[override]  # Forwarding would do, but much more slowly.
        return self.env.agents

    @property
    def max_cycles(self) -> Any:
        return self.env.max_cycles  # type: ignore[attr-defined]

    @max_cycles.setter
    def max_cycles(self, value: Any) -> None:
        self.env.max_cycles = value  # type: ignore[attr-defined]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[ByAgent, ByAgent]:
        return self._poisoner.reset(seed, options)

    def step(self, actions: ByAgent) -> Step:
        return self._poisoner.step(actions)

    def can_rewrite(self) -> bool:
        """Return whether `collect` may play the wrapped game as arrays and pass the data through `rewrite`."""
        return self._poisoner.can_rewrite()

    def rewrite(self, data: Dataset) -> Dataset:
        """Poison whole episodes that were played in the wrapped game, and add them to the totals."""
        return self._poisoner.rewrite(data)


class PoisonedGymEnv(_Poisoned, gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """`PoisonedEnv` for a single-agent Gymnasium env, with the same arguments and totals."""

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        result: AttackResult,
        state_fn: StateFunction | None = None,
        *,
        hide_rewards: bool = True,
    ) -> None:
        if not isinstance(env, gymnasium.Env):
            raise ValueError("PoisonedGymEnv wraps Gymnasium envs; use PoisonedEnv for a PettingZoo env")
        RecordConstructorArgs.__init__(
            self, result=result, state_fn=state_fn, hide_rewards=hide_rewards, _disable_deepcopy=True
        )
        gymnasium.Wrapper.__init__(self, env)
        alone = SingleAgent(env)
        self.result, self._agent = result, alone.agent
        self._poisoner = Poisoner(alone, result, state_fn, hide_rewards)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observations, infos = self._poisoner.reset(seed, options)
        return observations[self._agent], infos[self._agent]

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        me = self._agent
        observations, rewards, terminations, truncations, infos = self._poisoner.step({me: action})
        return observations[me], rewards[me], terminations[me], truncations[me], infos[me]
