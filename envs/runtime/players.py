"""Playing a policy in a loop of your own."""

from typing import Any

from .action_selection import Behaviour, Rule, Sampler, chooser, policy_uniforms
from .adapters import SingleAgent, as_parallel
from .seats import Seats
from .state_reader import StateFunction, StateReader, source_of


class Players:
    """Turns what `env` shows into the actions of `policy`, in the form that `env.step` takes.

    The arguments are those of `collect`, which would make the same choices. `without` names an agent that someone
    else plays, whose action is left out.
    """

    def __init__(
        self,
        env: Any,
        policy: Behaviour = None,
        *,
        seed: int | None = None,
        state_fn: StateFunction | None = None,
        without: Any = None,
    ) -> None:
        self._env, self._policy, self._source = as_parallel(env), policy, source_of(state_fn)
        self._seats = seats = Seats(self._env)
        self._without = None if without is None else seats.labels([0]).agents.locate(without)
        self._alone = self._env.agent if isinstance(self._env, SingleAgent) and self._env is not env else None
        self._chooser: Sampler | Rule | None = None
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        """Start the random choices afresh."""
        self._uniforms = policy_uniforms(seed, len(self._seats.agents))
        if isinstance(self._chooser, Sampler):
            self._chooser.uniforms = self._uniforms

    def act(self, period: int, observations: Any, infos: Any = None) -> Any:
        """Return the actions for `period`, counted from 0, given what `reset` or `step` last returned."""
        seats = self._seats
        if self._alone is not None:
            observations, infos = {self._alone: observations}, {self._alone: infos}
        if self._chooser is None:  # States can be read only after a reset.
            self._reader = StateReader(self._env, seats, self._source)
            self._chooser = chooser(self._policy, seats, self._reader, self._uniforms, None, self._without)
        joint = self._chooser.choose(period, self._reader.read(observations), seats.masks(observations, infos))
        actions = seats.move(joint)
        if self._without is not None:
            del actions[seats.agents[self._without]]
        return actions if self._alone is None else actions[self._alone]
