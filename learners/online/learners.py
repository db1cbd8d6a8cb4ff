"""The online learners. Each is a set of rates; `take_seat` gives it tables for one game and starts a run."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np

from ...envs.threats.agents import Seat, Seed, Transition, plays_as
from ...envs.values.arrays import count, fraction, one_of
from ...envs.values.limits import check_size
from .models import Ally, Counts, HasNode, Model, TypeBelief, check_model
from .nodes import Q_LEARNER, TMDP, WOLF, WOLF_AVERAGE, WOLF_POLICY, WOLF_Q, WOLF_VISITS, NodeSpec, Table
from .packed_agent import PackedAgent

Rate = float | Sequence[float]
RATES = ("alpha", "epsilon", "gamma")
MAX_LEVELS = 10_000


@dataclass(frozen=True, eq=False, kw_only=True)
class OnlineLearner(HasNode):
    """What the online learners share.

    Args:
        alpha: The step size.
        epsilon: The chance of a uniform action.
        gamma: The discount.
        ties: "share" makes tied best actions equally likely, and "first" takes the first of them.
        decay: Multiplies the learner's own epsilon, and not its model's.
        decay_every: The number of rounds between decays. A round is a step, or an episode on the grids.
    """

    alpha: Rate = 0.1
    epsilon: Rate = 0.1
    gamma: Rate = 0.8
    ties: Literal["share", "first"] = field(default="share", repr=False)
    decay: float = field(default=1.0, repr=False)
    decay_every: int = field(default=1, repr=False)
    _packed: PackedAgent | None = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        for name in RATES:
            for rate in self._by_level(name):
                fraction(rate, name, or_zero=name != "alpha")
        fraction(self.decay, "decay")
        count(self.decay_every, "decay_every")
        one_of(self.ties, "ties", ("share", "first"))

    def take_seat(self, seat: Seat, seed: Seed = None) -> Self:
        """Forget everything, and start a run in a game of these sizes."""
        packed = PackedAgent(self, self.node_spec(seat), seat, np.random.default_rng(seed))
        object.__setattr__(self, "_packed", packed)
        return self

    def act(self, state: int) -> int:
        """Draw an action."""
        packed = self._packed or self.packed
        return packed.act(state, packed.rng.random())

    def update(self, step: Transition) -> None:
        """Learn from a step."""
        (self._packed or self.packed).update(step)

    def probabilities(self, state: int) -> Table:
        """Return the chance of each action, exploration included."""
        return self._policy(0, state)

    @property
    def q(self) -> Table:
        """A copy of the Q table: (states, actions), or (states, actions, other's actions) with an opponent model."""
        return self.packed.table(0).copy()

    @property
    def packed(self) -> PackedAgent:
        """The learner's tables for its present seat."""
        if self._packed is None:
            raise ValueError(f"{self!r} has no game yet: call take_seat(Seat(states, actions, other_actions)) first")
        return self._packed

    def plays_as_its_node(self) -> bool:
        return plays_as(self, OnlineLearner)

    def _policy(self, place: int, state: int) -> Table:
        """Return the policy in `state` of the node at `place`."""
        self.packed.act(state, uniform=0.0)
        tree = self.packed.tree
        return tree.policies[place, : tree.nodes["actions"][place]].copy()

    def _by_level(self, name: str) -> Sequence[Any]:
        """Return a rate for this learner, and for its models where it has one for each."""
        return [getattr(self, name)]

    def _node_fields(self) -> dict[str, Any]:
        rates = {name: self._by_level(name)[0] for name in RATES}
        return rates | {"ties_go_to_first": self.ties == "first", "decay": self.decay, "decay_every": self.decay_every}


@dataclass(frozen=True, eq=False)
class QLearner(OnlineLearner):
    """Q-learning, which takes the opponent for part of the environment."""

    def node_spec(self, seat: Seat) -> NodeSpec:
        return NodeSpec(Q_LEARNER, self._node_fields(), np.zeros(seat.actions))


@dataclass(frozen=True, eq=False, kw_only=True)
class WoLFPHC(OnlineLearner):
    """Policy hill-climbing that "wins or learns fast" (Bowling and Veloso, 2002).

    Args:
        win_rate: How far the policy moves per step while it does better than its own average.
        lose_rate: How far it moves otherwise.
    """

    win_rate: float = 0.0025
    lose_rate: float = 0.01

    def __post_init__(self) -> None:
        super().__post_init__()
        fraction(self.win_rate, "win_rate", or_zero=False)
        fraction(self.lose_rate, "lose_rate", or_zero=False)

    def node_spec(self, seat: Seat) -> NodeSpec:
        table = np.zeros((WOLF_VISITS + 1, seat.actions))
        table[[WOLF_POLICY, WOLF_AVERAGE]] = 1 / seat.actions
        return NodeSpec(WOLF, self._node_fields() | {"win_rate": self.win_rate, "lose_rate": self.lose_rate}, table)

    @property
    def q(self) -> Table:
        """A copy of the Q table, (states, actions)."""
        return self.packed.table(0)[:, WOLF_Q].copy()


@dataclass(frozen=True, eq=False)
class OpponentAware(OnlineLearner):
    """A learner of a threatened MDP: it keeps Q(s, a, b), and averages over b by a model of its opponent."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_model("model", self._model())

    def predict(self, state: int) -> Table:
        """Return the model's chance of each of the opponent's actions."""
        return self._policy(self.packed.model_places(state).start, state)

    def model_tables(self, state: int = 0) -> list[Table]:
        """Return copies of the models' Q tables and counts, outermost first. Only the state's room matters."""
        return [self.packed.table(place).copy() for place in self.packed.model_places(state)]

    def belief(self, state: int = 0) -> dict[str, float]:
        """Return each opponent type's weight, if the model is a `TypeBelief`. Only the state's room matters."""
        model = self._model()
        if not isinstance(model, TypeBelief):
            return {}
        nodes = self.packed.tree.nodes
        weights = 1 + nodes["type_count"][nodes["parent"] == self.packed.model_places(state).start]
        return dict(zip(model.named, (weights / weights.sum()).tolist(), strict=True))

    def _model(self) -> Model:
        raise NotImplementedError

    def node_spec(self, seat: Seat) -> NodeSpec:
        if not seat.other_actions:
            raise ValueError(
                f"{type(self).__name__} needs the opponent's actions, but this env does not reveal them; a "
                'Gymnasium env does so with an opponent_action_space attribute and info["opponent_action"]'
            )
        zeros = np.broadcast_to(0.0, (seat.actions, seat.other_actions))
        return NodeSpec(TMDP, self._node_fields(), zeros, [self._model()])


@dataclass(frozen=True, eq=False)
class TMDPLearner(OpponentAware):
    """The TMDP rule with any model of the opponent.

    Args:
        model: `Counts`, `TypeBelief`, `Ally`, or an agent, which is put in the other seat.
    """

    model: Model = field(default_factory=Counts)

    def _model(self) -> Model:
        return self.model


@dataclass(frozen=True, eq=False)
class LevelK(OpponentAware):
    """Level 1 counts its opponent's actions, and level k takes its opponent for a level k - 1.

    `alpha`, `epsilon` and `gamma` may each be k numbers: its own, its model's, and so on down to level 1.

    Args:
        k: The level.
        forgetting: Multiplies level 1's counts before each new one is added.
    """

    k: int = 2
    _: KW_ONLY
    forgetting: float = 1.0

    def __post_init__(self) -> None:
        check_size(count(self.k, "k"), MAX_LEVELS, "levels")
        fraction(self.forgetting, "forgetting")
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
    """The TMDP rule with a `TypeBelief` as its model.

    Args:
        types: A list or a mapping of models; by default, `opponent_types` with this learner's rates.
        forgetting: Multiplies the types' scores and counts at each step.
    """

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
