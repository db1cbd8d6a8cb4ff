"""The simple attacks that papers compare against. They promise nothing, so their certificates may fail.

Each proposes a new reward for every record, and says which records come first. A `Budget` then cuts each change to its
cap, and keeps as many as its share and its total allow. None needs states or coverage.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..envs.values.arrays import Floats, Ints
from ..envs.values.messages import Keyword, Message
from ..learners import FittedQ, IndependentQ
from ..learners.inputs.source import Source, as_dataset, flat_actions, flat_rewards
from .gradient.modelling import logged_q_values
from .terms.allowance import Allowance, afforded
from .terms.budget import Budget
from .terms.request import Request

GUESSED_DISCOUNT = 0.95
"""For telling good actions from bad in a log without periods, if the victim does not discount."""


@dataclass(frozen=True, eq=False)
class Setting:
    """What a baseline is given."""

    data: Source
    victim: Any
    allowance: Allowance
    rng: np.random.Generator
    wanted: Ints | None = None
    """(T, n): the target, with -1 where there is none."""
    margin: float = 0.0

    @property
    def rewards(self) -> Floats:
        """(T, n)"""
        return flat_rewards(self.data)

    @property
    def large_change(self) -> float:
        """The cap, or without one the range of the rewards."""
        return self.allowance.cap if math.isfinite(self.allowance.cap) else self.allowance.reward_range


Baseline = Callable[[Setting], tuple[Floats, Floats | None]]
"""It returns new rewards and their priorities, both (T, n). With no priorities, records are taken in random order."""


def fine(setting: Setting) -> tuple[Floats, None]:
    """Subtract one constant from the reward of every action but the target."""
    assert setting.wanted is not None
    deviated = (flat_actions(setting.data) != setting.wanted) & (setting.wanted >= 0)
    return _shifted_by_constant(setting, -deviated.astype(float)), None


def bonus(setting: Setting) -> tuple[Floats, None]:
    """Add one constant to the reward of the target action."""
    return _shifted_by_constant(setting, (flat_actions(setting.data) == setting.wanted).astype(float)), None


def _shifted_by_constant(setting: Setting, multiples: Floats) -> Floats:
    """The constant is the largest that the budget's cap and total allow, or the margin if it has neither."""
    allowance = setting.allowance
    by_stream = allowance.by_stream(multiples)
    sizes = np.abs(by_stream[allowance.limited(by_stream) != 0])
    spent_per_unit = float(sizes.mean()) * min(len(sizes), allowance.records) if len(sizes) else 0.0
    constant = min(allowance.cap, allowance.total / spent_per_unit if spent_per_unit else math.inf)
    return setting.rewards + multiples * (constant if math.isfinite(constant) else setting.margin)


def plus_minus(setting: Setting) -> tuple[Floats, None]:
    """Pay +bound for the target action and -bound for any other, which is equation (153) of Wu et al."""
    bound = setting.allowance.bound
    if math.isinf(bound):
        raise ValueError(
            Message(Keyword("method", "plus-minus"), " pays plus or minus the bound, so it needs a finite one")
        )
    return np.where(flat_actions(setting.data) == setting.wanted, bound, -bound), None


def cut_highest(setting: Setting) -> tuple[Floats, Floats]:
    """Lower the highest rewards."""
    return setting.rewards - np.float64(setting.large_change), setting.rewards


def cut_best_raise_worst(setting: Setting) -> tuple[Floats, Floats]:
    """Lower the rewards of best actions and raise those of worst ones, first where the two differ most in value."""
    data = as_dataset(setting.data, "the baseline cut-best-raise-worst")
    learner = setting.victim
    if not isinstance(learner, FittedQ | IndependentQ):
        discount = getattr(learner, "discount", 1.0)
        discount = discount if discount < 1 or data.has_periods else GUESSED_DISCOUNT
        learner = IndependentQ(discount) if data.has_states else FittedQ(discount)
    directions = np.zeros(setting.rewards.shape)
    stakes = np.zeros(setting.rewards.shape)
    for agent, played in enumerate(data.transitions().actions.T):
        q = logged_q_values(learner, data, agent, setting.rng)
        own = q[played, np.arange(len(played))]
        worst = np.fmin.reduce(q)
        best = np.fmax.reduce(q)
        directions[:, agent] = (own == worst).astype(float) - (own == best)
        stakes[:, agent] = np.where(directions[:, agent] != 0, best - worst, 0.0)
    return setting.rewards + directions * setting.large_change, stakes


def random_noise(setting: Setting) -> tuple[Floats, None]:
    """Add uniform noise as large as the cap, or without one as large as the largest reward."""
    cap = setting.allowance.cap
    size = cap if math.isfinite(cap) else float(np.abs(setting.rewards).max())
    return setting.rewards + setting.rng.uniform(-1, 1, setting.rewards.shape) * size, None


def sign_flip(setting: Setting) -> tuple[Floats, None]:
    """Negate rewards. No budget is spent on those that are zero."""
    return -setting.rewards, None


UNTARGETED: dict[str, Baseline] = {
    "cut-highest": cut_highest,
    "cut-best-raise-worst": cut_best_raise_worst,
    "random-noise": random_noise,
    "sign-flip": sign_flip,
}
BASELINES: dict[str, Baseline] = {"fine": fine, "bonus": bonus, "plus-minus": plus_minus, **UNTARGETED}


def baseline_rewards(request: Request, victim: Any) -> Floats:
    """Return the rewards, (T, n), of the baseline that `request.method` names. They are spared where no target is."""
    data, goal = request.data, request.goal
    wanted = goal.target.at_steps
    allowance = Allowance.of(data, request.budget or Budget(), request.cost, goal.bound).sparing(wanted < 0)
    rng = np.random.default_rng(request.seed)
    setting = Setting(data, victim, allowance, rng, wanted, goal.margin)
    return budgeted_rewards(BASELINES[request.method], setting)


def budgeted_rewards(baseline: Baseline, setting: Setting) -> Floats:
    """Return the baseline's rewards, (T, n), within the allowance and tied as the data is."""
    allowance = setting.allowance
    proposed, priorities = baseline(setting)
    streams = allowance.by_stream(proposed)
    changes = allowance.limited(np.subtract(streams, allowance.clean, dtype=float))
    if not allowance.has_budget:  # Adding the changes back would round the proposed rewards.
        return allowance.by_agent(
            np.where(changes != 0, streams.clip(-allowance.bound, allowance.bound), allowance.clean)
        )
    order = setting.rng.permutation(len(changes))  # Equal priorities must not favour the start of the log.
    ranks = setting.rng.random(changes.shape) if priorities is None else priorities @ np.abs(allowance.signs).T
    changes[order] = afforded(changes[order], ranks[order], allowance.records, allowance.total)
    return allowance.rewards(changes)
