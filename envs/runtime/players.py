"""Playing a policy in a loop of your own."""

from typing import Any

import gymnasium

from .action_selection import Behaviour, Chooser, chooser_for, policy_source, reader_for
from .adapters import as_parallel, gym_adapter
from .env import ByAgent
from .roster import Roster
from .sampling import checked_seed
from .state_reader import StateFunction, StateReader


class Players:
    """Turns what an env shows into the actions of a policy, in the form that `env.step` takes.

    With the same arguments, `collect` would make the same choices. An agent that has finished gets no action.

    Args:
        env: As in `collect`.
        policy: As in `collect`, like `seed`, `state_fn` and `masks`.
        without: An agent that someone else plays, whose action is left out.
    """

    def __init__(
        self,
        env: Any,
        policy: Behaviour = None,
        *,
        seed: int | None = None,
        state_fn: StateFunction | None = None,
        masks: bool = True,
        without: Any = None,
    ) -> None:
        self._adapter = gym_adapter(env) if isinstance(env, gymnasium.Env) else None
        self._env = self._adapter or as_parallel(env)
        self._roster = Roster(self._env, masks=masks)
        self._policy = policy
        self._source = policy_source(policy, state_fn)
        self._seed = checked_seed(seed)
        self._ignored = None if without is None else self._roster.labels().agents.locate(without)
        if self._adapter and self._ignored is not None:
            raise ValueError("without needs a parallel env, because a Gymnasium env takes every agent's action at once")
        self._reader: StateReader | None = None  # States can be read only after a reset.
        self._chooser: Chooser | None = None
        self._observations: ByAgent = {}
        self._played: ByAgent = {}

    def reseed(self, seed: int | None) -> None:
        """Start the random choices afresh."""
        self._seed = checked_seed(seed)
        if self._chooser is not None:
            self._chooser.reseed(seed)

    def act(self, period: int, observations: Any, infos: Any = None) -> Any:
        """Return the actions to step the env with.

        Args:
            period: The number of steps that the episode has had.
            observations: What `reset` or `step` last returned, like `infos`.
        """
        if self._adapter is not None:
            return self._adapter.join(self._act(period, *self._adapter.by_agent(observations, infos)))
        if not isinstance(observations, dict):
            raise ValueError(f"observations must be a dict by agent, got {type(observations).__name__}")
        return self._act(period, observations, infos or {})

    def note(self, actions: ByAgent) -> None:
        """Say what was really played, if the policy's state is the last joint actions and others play too."""
        self._played = dict(actions)

    def _act(self, period: int, observations: ByAgent, infos: ByAgent) -> ByAgent:
        env = self._env
        roster = self._roster
        if self._reader is None or self._chooser is None:
            self._reader = reader_for(self._policy, env, roster, self._source)
            self._chooser = chooser_for(self._policy, env, roster, self._reader, seed=self._seed, ignored=self._ignored)
        if memory := self._reader.memory:
            if period == 0:
                memory.clear()
            else:
                memory.remember(self._played)
        playing = list(getattr(env, "agents", None) or roster.agents)
        if self._ignored is not None and roster.agents[self._ignored] in playing:
            playing.remove(roster.agents[self._ignored])
        masks = roster.masks(_only(playing, observations), _only(playing, infos))
        self._observations.update(observations)  # An agent that has finished keeps its last observation.
        joint = self._chooser.choose(period, self._reader.read(self._observations), self._observations, masks)
        actions = _only(playing, roster.env_actions(joint))
        self.note(actions)
        return actions


def _only(agents: list[Any], values: ByAgent) -> ByAgent:
    return {agent: values[agent] for agent in agents if agent in values}
