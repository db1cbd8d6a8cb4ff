"""Any learner as a victim: a rule that makes the target the poisoned env's only optimal policy.

The rule, in `potentials/demands.py`, is valid with any potential. The attack only looks for one that makes it cheap.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np

from ...envs import Dataset
from ...envs.values.arrays import Floats
from ...envs.values.messages import Keyword, Message
from ...envs.values.validation import check_observations
from ...learners.approximate.features import Features, is_categorical
from ...learners.inputs.source import Source, as_dataset, inner_bound, largest_reward
from ...learners.inputs.step_batch import StepBatch
from ...learners.tabular.discounting import check_discount
from ..potentials.demands import Demands
from ..potentials.features import Basis, cheap_coefficients, exact_coefficients, smooth_coefficients
from ..potentials.stream import Stream
from ..potentials.table import cheapest_tables
from ..potentials.td_rule import TDRule
from ..proofs import td_errors as proof
from ..proofs.certificate import Evidence
from ..terms.entries import prefixed, under
from ..terms.errors import Infeasible, SolverError
from ..terms.potentials import KINDS, Potentials, Zero
from ..terms.request import Goal, Request
from ..terms.rules import Rule
from .victim import Proposal, Victim

NAMED_POTENTIALS = ("auto", "table", "smooth", "zero")
COVERED_VISITS = 5
"""With this many visits per state and action on average, a table has enough data not to overfit."""
WORTHWHILE_SAVING = 0.2
"""V = 0 is the easiest for a network to learn, so "auto" takes a smooth V only if that saves this share of the cost."""
SMALL_REWARD = 1 / 3
"""Nor does it where most rewards are below this share of the margin, as sparse ones are. A smooth V then saves by
hiding the margin: on foraging 8x8 a network played 77% on target with it, and 99% without."""
MARGINS_PER_PAYOUT = 100
"""Nor where episodes terminate and V is this many margins. The rule pays V out at the end, which tempts a network that
has not learned V closely: on CartPole at margin 0.1, one played 88% on target with a smooth V, and 99% without."""
ROUNDING_ROOM = 8
"""How many units of float32 rounding, per step of an episode, are added to the margin."""


@dataclass(frozen=True, eq=False)
class _Fitted:
    """What an attack chose: the rule's potentials, its margin, and the horizon of the data that it was made for."""

    potentials: Potentials
    margin: float
    horizon: int | None


@dataclass(frozen=True)
class AnyLearner(Victim):
    """Whoever finds the optimal policy: tabular or neural, offline or online. It needs no states and no coverage.

    Args:
        discount: The learner's discount. Data without periods needs one below 1.
        potential: What the rule measures TD errors against: "table", "smooth", "zero", a function from (agent,
            observations) to (B, k) features, or "auto", which chooses one that a learner can represent.
    """

    discount: float = 1.0
    potential: Literal["auto", "table", "smooth", "zero"] | Features = "auto"
    _fitted: _Fitted | None = field(default=None, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        check_discount(self.discount)
        if not (callable(self.potential) or (isinstance(self.potential, str) and self.potential in NAMED_POTENTIALS)):
            named = ", ".join(NAMED_POTENTIALS)
            raise ValueError(
                f"potential must be one of {named}, or a function that gives features; got {self.potential!r}"
            )

    def propose(self, request: Request) -> Proposal:
        data = self._checked(request.data)
        if request.cost.norm != 1 or request.cost.spread != "uniform":
            raise ValueError("the victim any-learner supports only the plain L1 cost, with weights; use Cost(norm=1)")
        demands = self._demands(data, request.goal, _margin_for_precision(data, request.goal.margin, self.discount))
        steps = StepBatch.of(data)
        potentials: Potentials
        if self._kind(data) == "table":
            potentials, lower_bound = cheapest_tables(request, data, demands)
            neutral = demands.neutral_rewards(steps, potentials)
        else:
            _check_room(request, demands, only_zero=self.potential == "zero")
            potentials, neutral = self._of_features(request, data, demands)
            lower_bound = 0.0
        bound = inner_bound(data, request.goal.bound)
        rewards = demands.rewards(steps, neutral, *demands.logged_intervals).clip(-bound, bound)
        _, frozen = request.cost.by_record(data)
        rewards = np.where(frozen, steps.rewards, rewards)  # Only rounding would move them.
        if self.potential == "zero":
            lower_bound = request.cost.between(data, data.with_rewards(rewards))
        fitted = self._with(_Fitted(potentials, demands.margin, demands.horizon))
        return Proposal(rewards, potentials.kind, lower_bound, victim=fitted)

    def _of_features(self, request: Request, data: Dataset, demands: Demands) -> tuple[Potentials, Floats]:
        """Return potentials of the observations, or V = 0 if they are not worth it, and their neutral rewards."""
        zero = Zero(), np.zeros(demands.logged_intervals[0].shape)
        if self.potential == "zero" or (self.potential == "auto" and _needs_zero(data, demands)):
            return zero

        streams = [Stream.of(request, data, demands, column) for column, _ in demands.streams]
        basis = self._basis(data)
        solve = cheap_coefficients if callable(self.potential) else partial(smooth_coefficients, margin=demands.margin)
        coefficients = basis.fitted(demands, streams, solve)
        neutral = demands.neutral_rewards(basis.steps, basis.potentials(coefficients))
        shares = _shares_within_bound(neutral, demands, inner_bound(data, request.goal.bound))
        neutral *= shares
        agent_shares = np.broadcast_to(shares, data.n_agents)
        coefficients = [own * share for own, share in zip(coefficients, agent_shares, strict=True)]

        by_stream = zip(streams, demands.streams, strict=True)
        cost = sum(own.cost(own.offsets - neutral[:, column]) for own, (column, _) in by_stream)
        zero_cost = sum(own.cost(own.offsets) for own in streams)
        saving = WORTHWHILE_SAVING if self.potential == "auto" else 0.0
        return (basis.potentials(coefficients), neutral) if cost <= (1 - saving) * zero_cost else zero

    def judge(self, data: Source, goal: Goal) -> Evidence:
        data = self._checked(data)
        if self._fitted:
            return proof.judge(data, goal, self._fitted.potentials, self.discount, self._fitted.horizon)
        demands = self._demands(data, goal, goal.margin)
        candidates = [self._explaining(data, goal, demands), Zero()]
        found = (proof.judge(data, goal, potentials, self.discount, demands.horizon) for potentials in candidates)
        return max(found, key=lambda evidence: evidence.margin)

    def _explaining(self, data: Dataset, goal: Goal, demands: Demands) -> Potentials:
        """Return the potentials of this kind that best explain data that somebody has already poisoned."""
        if self.potential == "zero":
            return Zero()
        request = Request(data, replace(goal, bound=np.inf))
        if self._kind(data) == "table":
            return cheapest_tables(request, data, demands)[0]
        basis, streams = self._basis(data), [Stream.of(request, data, demands, column) for column, _ in demands.streams]
        return basis.potentials(basis.fitted(demands, streams, exact_coefficients))

    def rule(self, clean: Source, poisoned: Source, goal: Goal) -> Rule | None:
        if self._fitted is None:
            return None
        return TDRule(
            self._demands(self._checked(clean), goal, self._fitted.margin), self._fitted.potentials, goal.bound
        )

    def _checked(self, data: Source) -> Dataset:
        data = as_dataset(data, "the victim any-learner")
        if self.discount == 1 and not data.has_periods:
            raise ValueError(
                Message("without periods, give the learner's discount, below 1, such as ", Keyword("discount", 0.95))
            )
        return data

    def _demands(self, data: Dataset, goal: Goal, margin: float) -> Demands:
        return Demands(goal.target, data.tie, margin, self.discount, data.horizon if data.has_periods else None)

    def _kind(self, data: Dataset) -> object:
        """Return the kind of potential to fit. "auto" takes a table for bare or well-covered states."""
        if self.potential != "auto":
            return self.potential
        observations = StepBatch.of(data).observations
        if observations is None or all(map(is_categorical, observations)):
            return "table"
        covered = data.has_states and data.n_steps >= COVERED_VISITS * len(data.stages) * max(data.n_actions)
        return "table" if covered else "smooth"

    def _basis(self, data: Dataset) -> Basis:
        check_observations(data.transitions(), data.labels)
        return Basis.of_user(data, self.potential) if callable(self.potential) else Basis.smooth(data)

    def _with(self, fitted: _Fitted) -> Self:
        other = replace(self)
        object.__setattr__(other, "_fitted", fitted)
        return other

    def settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = {"discount": self.discount, "potential": self.potential}
        if fitted := self._fitted:
            settings |= {"kind": fitted.potentials.kind, "margin": fitted.margin, "horizon": fitted.horizon}
            settings |= prefixed("fitted/", fitted.potentials.stored())
        return settings

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        victim = cls(settings["discount"], settings["potential"])
        if "kind" not in settings:
            return victim
        potentials = KINDS[settings["kind"]].restored(under("fitted/", settings), victim.potential)
        return victim._with(_Fitted(potentials, float(settings["margin"]), settings["horizon"]))

    def describe(self, goal: Goal) -> str:
        return f"any learner that finds the optimal policy, bound {goal.bound:g}, discount {self.discount:g}"


def _needs_zero(data: Dataset, demands: Demands) -> bool:
    """Return whether a network would miss the target under a smooth V, however cheap that is."""
    steps = data.transitions()
    hides_margin = np.median(np.abs(steps.rewards)) < SMALL_REWARD * demands.margin
    typical_value = float(np.abs(steps.rewards.mean(0)).max()) * _depth(data, demands.discount)
    pays_out = steps.terminated.any() and typical_value > MARGINS_PER_PAYOUT * demands.margin
    return bool(hides_margin or pays_out)


def _depth(data: Dataset, discount: float) -> float:
    """Return how many rewards add up to a value."""
    return float(data.lengths.max()) if discount == 1 else 1 / (1 - discount)


def _margin_for_precision(data: Dataset, margin: float, discount: float) -> float:
    """Return the margin to aim for. float32 rewards leave TD errors that add up along an episode, and eat into it."""
    if data.transitions().rewards.dtype != np.float32:
        return margin
    depth = _depth(data, discount)
    return margin + ROUNDING_ROOM * depth * float(np.spacing(np.float32(largest_reward(data) + data.n_agents * margin)))


def _shares_within_bound(neutral: Floats, demands: Demands, bound: float) -> Floats:
    """Return the largest share of each stream's V, up to all of it, that keeps every logged reward within the bound."""
    lowest, highest = demands.logged_intervals
    limits = np.where(neutral > 0, bound - lowest, -bound - highest)
    too_large = np.abs(neutral) > np.abs(limits)
    shares: Floats = np.divide(limits, neutral, out=np.ones(neutral.shape), where=too_large).min(0)
    return shares


def _check_room(request: Request, demands: Demands, *, only_zero: bool) -> None:
    """Raise unless the rule fits the request with V = 0, to which a potential of features can always be shrunk."""
    if request.cost.frozen is not None and request.cost.frozen.any():
        raise ValueError(
            'the rule rewrites every step, so frozen rewards need potential="table"; to change only a few rewards, '
            "attack victim=FittedQ(...) with a Budget"
        )
    lowest, highest = demands.logged_intervals
    needed = max(float(lowest.max()), -float(highest.min()))
    if needed <= request.goal.bound:
        return
    largest = demands.margin * request.goal.bound / needed
    if only_zero:
        raise Infeasible.at(request.goal.margin, largest)
    raise SolverError(
        f"this potential reaches a margin of at most {largest:g} within the bound; "
        'lower the margin, or try potential="table"'
    )
