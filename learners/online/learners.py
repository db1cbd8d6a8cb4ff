"""The online learners. Each is a set of rates; `take_seat` gives it tables for one game and starts a run."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np

from ...envs.threats.agents import Seat, Seed, Transition
from ...envs.threats.checks import check_rate
from ...envs.values.arrays import count
from ...envs.values.limits import check_size
from . import rules
from .mind import Mind
from .models import Ally, Counts, Model, Part, TypeBelief, check_model

Rate = float | Sequence[float]
RATES = ("alpha", "epsilon", "gamma")
MAX_LEVELS = 10_000


@dataclass(frozen=True, eq=False, kw_only=True)
class OnlineLearner:
    """What the learners share: step size `alpha`, exploration `epsilon` and discount `gamma`.

    `ties` is "share" (tied best actions are equally likely) or "first". The learner's own epsilon is multiplied by
    `decay` after every `decay_every` steps, or episodes on the grids; its model's is not.
    """

    alpha: Rate = 0.1
    epsilon: Rate = 0.1
    gamma: Rate = 0.8
    ties: Literal["share", "first"] = field(default="share", repr=False)
    decay: float = field(default=1.0, repr=False)
    decay_every: int = field(default=1, repr=False)
    _mind: Mind | None = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        for name in RATES:
            for rate in self._by_level(name):
                check_rate(name, rate, zero=name != "alpha")
        check_rate("decay", self.decay)
        count(self.decay_every, "decay_every")
        if self.ties not in ("share", "first"):
            raise ValueError(f"ties must be 'share' or 'first', got {self.ties!r}")

    def take_seat(self, seat: Seat, seed: Seed = None) -> Self:
        """Forget everything, and start a run in a game of these sizes."""
        object.__setattr__(self, "_mind", Mind(self, self._part(), seat, np.random.default_rng(seed)))
        return self

    def act(self, state: int) -> int:
        """Draw an action."""
        mind = self._mind or self._seated()
        return mind.act(state, mind.rng.random())

    def update(self, step: Transition) -> None:
        """Learn from a step."""
        (self._mind or self._seated()).update(step)

    def probabilities(self, state: int) -> rules.Floats:
        """Return the chance of each action, exploration included."""
        return self._policy(0, state)

    @property
    def q(self) -> rules.Floats:
        """A copy of the Q table: (states, actions), or (states, actions, other's actions) with an opponent model."""
        table = self._seated().table(0)
        return (table[:, 0] if isinstance(self, WoLFPHC) else table).copy()

    def _seated(self) -> Mind:
        if self._mind is None:
            raise ValueError(f"{self!r} has no game yet: call take_seat(Seat(states, actions, other_actions)) first")
        return self._mind

    def _policy(self, i: int, state: int) -> rules.Floats:
        mind = self._seated()
        mind.act(state, 0.0)
        return mind.policies[i, : mind.nodes["actions"][i]].copy()

    def _by_level(self, name: str) -> Sequence[Any]:
        """Return a rate for this learner, and for its models where it has one for each."""
        return [getattr(self, name)]

    def _settings(self) -> dict[str, Any]:
        rates = {name: self._by_level(name)[0] for name in RATES}
        return rates | {"first_tie": self.ties == "first", "decay": self.decay, "decay_every": self.decay_every}

    def _part(self) -> Part:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class QLearner(OnlineLearner):
    """Q-learning, which takes the opponent for part of the environment."""

    def _part(self) -> Part:
        return Part(rules.Q_LEARNER, self._settings())


@dataclass(frozen=True, eq=False, kw_only=True)
class WoLFPHC(OnlineLearner):
    """Policy hill-climbing that moves by `win_rate` when winning, else by `lose_rate` (Bowling and Veloso, 2002)."""

    win_rate: float = 0.0025
    lose_rate: float = 0.01

    def __post_init__(self) -> None:
        super().__post_init__()
        check_rate("win_rate", self.win_rate, zero=False)
        check_rate("lose_rate", self.lose_rate, zero=False)

    def _part(self) -> Part:
        return Part(rules.WOLF, self._settings() | {"win_rate": self.win_rate, "lose_rate": self.lose_rate})


@dataclass(frozen=True, eq=False)
class OpponentAware(OnlineLearner):
    """A learner of a threatened MDP: it keeps Q(s, a, b), and averages over b by a model of its opponent."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_model("model", self._model())

    def predict(self, state: int) -> rules.Floats:
        """Return the model's chance of each of the opponent's actions."""
        return self._policy(self._seated().model_nodes(state).start, state)

    def model_tables(self, state: int = 0) -> list[rules.Floats]:
        """Return copies of the models' Q tables and counts, outermost first. Only the state's room matters."""
        mind = self._seated()
        return [mind.table(i).copy() for i in mind.model_nodes(state)]

    def belief(self, state: int = 0) -> dict[str, float]:
        """Return each opponent type's weight, if the model is a `TypeBelief`. Only the state's room matters."""
        if not (types := self._types()):
            return {}
        mind = self._seated()
        weights = 1 + mind.nodes["credit"][mind.nodes["parent"] == mind.model_nodes(state).start]
        return dict(zip(types, (weights / weights.sum()).tolist(), strict=True))

    def _types(self) -> dict[str, Model]:
        model = self._model()
        return model.named if isinstance(model, TypeBelief) else {}

    def _model(self) -> Model:
        raise NotImplementedError

    def _part(self) -> Part:
        return Part(rules.TMDP, self._settings(), [self._model()])


@dataclass(frozen=True, eq=False)
class TMDPLearner(OpponentAware):
    """The TMDP rule with any `model`: `Counts`, `TypeBelief`, `Ally`, or an agent, which it puts in the other seat."""

    model: Model = field(default_factory=Counts)

    def _model(self) -> Model:
        return self.model


@dataclass(frozen=True, eq=False)
class LevelK(OpponentAware):
    """Level 1 counts its opponent's actions, with `forgetting`; level k takes its opponent for a level k - 1.

    `alpha`, `epsilon` and `gamma` may each be k numbers: its own, its model's, and so on down to level 1.
    """

    k: int = 2
    _: KW_ONLY
    forgetting: float = 1.0

    def __post_init__(self) -> None:
        check_size(count(self.k, "k"), MAX_LEVELS, "levels")
        check_rate("forgetting", self.forgetting)
        OnlineLearner.__post_init__(self)

    def _by_level(self, name: str) -> Sequence[Any]:
        rates = getattr(self, name)
        if np.ndim(rates) and len(rates) != self.k:
            raise ValueError(f"{name} must be one number or one for each of the {self.k} levels, got {rates!r}")
        return rates if np.ndim(rates) else [rates]

    def _model(self) -> Model:
        if self.k == 1:
            return Counts(self.forgetting)
        lower = {name: getattr(self, name)[1:] for name in RATES if np.ndim(getattr(self, name))}
        return replace(self, k=self.k - 1, decay=1.0, **lower)


@dataclass(frozen=True, eq=False)
class OpponentAveraging(OpponentAware):
    """The TMDP rule with a `TypeBelief` over `types`, by default `opponent_types` with this learner's rates."""

    types: Mapping[str, Model] | Sequence[Model] | None = None
    _: KW_ONLY
    forgetting: float = 0.98
    _belief: TypeBelief = field(init=False, repr=False)

    def __post_init__(self) -> None:
        types = self.types
        if types is None:
            types = opponent_types(alpha=self.alpha, epsilon=self.epsilon, gamma=self.gamma, ties=self.ties)
        object.__setattr__(self, "_belief", TypeBelief(types, self.forgetting))
        super().__post_init__()

    def _model(self) -> Model:
        return self._belief


def opponent_types(**rates: Any) -> dict[str, Model]:
    """Return opponent averaging's seven default types. Without the ally, some runs lose steadily to a friend."""
    return {
        "counts": Counts(),
        "counts, forgetting": Counts(0.8),
        "Q-learner": QLearner(**rates),
        "level 1": LevelK(1, **rates),
        "level 1, forgetting": LevelK(1, forgetting=0.8, **rates),
        "level 2": LevelK(2, **rates),
        "ally": Ally(LevelK(1, forgetting=0.8, **rates)),
    }
