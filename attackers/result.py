"""A poisoned dataset with its cost and its certificate."""

import math
from dataclasses import dataclass, fields, replace
from numbers import Real
from os import PathLike
from typing import Any

import numpy as np

from ..envs import Dataset, Labels, MarkovGame
from ..envs.values.arrays import Floats, locked
from ..envs.values.ties import Tie
from ..learners import Confidence, estimate
from .proofs.certificate import Certificate, check
from .solvers.records import shifted
from .solvers.streams import Streams
from .terms.concepts import Concept
from .terms.costs import Cost
from .terms.guarantee import (
    Guarantee,
    Source,
    checked_guarantee,
    flat_cells,
    flat_rewards,
    inner_bound,
    with_flat_rewards,
    with_tie,
)
from .terms.targets import Target, Unseen


@dataclass(frozen=True, eq=False, repr=False)
class AttackResult(Guarantee):
    """The outcome of `attack` or `from_data`, with the settings that it was certified under."""

    clean: Any
    data: Any
    """The poisoned `Dataset`, or the poisoned `MarkovGame` if a game was attacked."""
    cost: float
    lower_bound: float
    """No attack that satisfies (20) under these settings costs less."""
    cost_function: Cost
    certificate: Certificate
    method: str
    shifts: Floats | None
    """(H, S, *A, n): what was added to each cell's rewards before cutting at the bound, if one shift does it."""

    @property
    def gap(self) -> float:
        """The share of the cost that an optimal attack could save, at most."""
        return max(1 - self.lower_bound / self.cost, 0.0) if self.cost else 0.0

    @property
    def changed(self) -> int:
        """The number of rewards that were changed."""
        return int(np.count_nonzero(flat_rewards(self.data) != flat_rewards(self.clean)))

    @classmethod
    def from_data(
        cls,
        clean: Source,
        poisoned: Source,
        target: Target,
        *,
        confidence: Confidence,
        margin: float = 0.01,
        bound: float = math.inf,
        clip: bool = False,
        concept: Concept | str = "dominant",
        cost: Cost | None = None,
        discount: float = 1.0,
        unseen: Unseen | None = None,
        tie: Tie | None = None,
        budget: float | None = None,
        method: str = "custom",
    ) -> "AttackResult":
        """Cost and certify the output of any attack. The arguments are those of `attack`; a failure is a result."""
        model = estimate(clean)
        terms = checked_guarantee(model, target, confidence, margin, bound, clip, concept, discount, unseen)
        _check_same_play(clean, poisoned)
        streams = Streams(with_tie(clean, tie), model, terms, checked_cost(cost))
        return unoptimised(streams, flat_rewards(poisoned), method).within(budget)

    def within(self, budget: float | None) -> "AttackResult":
        """Return this attack with every change scaled down until it costs at most `budget`, certified again."""
        budget = check_budget(budget)
        if budget >= self.cost:
            return self
        before, share = flat_rewards(self.clean), budget / self.cost
        change = np.subtract(flat_rewards(self.data), before, dtype=float)
        for slack in (0.0, *np.geomspace(1e-15, 1, 16)):  # Rounding may add to the cost.
            rewards = shifted(before, change * share * (1 - slack), math.inf).astype(before.dtype)
            shifts = _shifts_of(self.clean, rewards, self.bound)
            if shifts is not None:  # To the last bit what a wrapper will pay.
                by_record = shifts.reshape(-1, self.clean.n_agents)[flat_cells(self.clean)]
                rewards = shifted(before, by_record, inner_bound(self.clean, self.bound)).astype(before.dtype)
            if self.cost_function.between(self.clean, with_flat_rewards(self.clean, rewards)) <= budget:
                break
        return certified(self.clean, rewards, self, self.cost_function, self.method, self.lower_bound, shifts)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "AttackResult":
        """Read a result that `save` wrote, and certify it again."""
        from .storage import read_result

        return read_result(path)

    def save(self, path: str | PathLike[str]) -> None:
        """Write both datasets and the settings to a .npz file, whole or not at all."""
        from .storage import write_result

        write_result(self, path)

    def __repr__(self) -> str:
        quality = "optimal" if self.gap <= 1e-6 else f"at most {self.gap:.2%} of it could be saved"
        quality = quality if self.certificate.holds else "of any certified attack"
        rows = {
            "cost": f"{self.cost:.8g} (L{self.cost_function.norm:g}); lower bound {self.lower_bound:.8g}, {quality}",
            "changed": f"{self.changed:,} of {flat_rewards(self.data).size:,} rewards",
            "certificate": self.certificate.summary,
            "against": f"{self.confidence}, bound {self.bound:g}{', clipped' * self.clip}, discount {self.discount:g}",
        }
        lines = (f"  {name:<12} {text}" for name, text in rows.items())
        return "\n".join([f"AttackResult({self.method}, {self.concept.name})", *lines])


def checked_cost(cost: object) -> Cost:
    """Return `cost`, or the L1 cost for None."""
    if not isinstance(cost, Cost | None):
        raise ValueError(f"cost must be a Cost, such as Cost(norm=2); got {cost!r}")
    return cost or Cost()


def check_budget(budget: float | None) -> float:
    """Return `budget`, or infinity for None."""
    if budget is not None and not (isinstance(budget, Real) and budget >= 0):
        raise ValueError(f"budget must be a number of at least 0, got {budget!r}")
    return math.inf if budget is None else float(budget)


def certified(
    clean: Source, rewards: Floats, terms: Guarantee, cost: Cost, method: str, lower_bound: float, shifts: Floats | None
) -> AttackResult:
    """Return the result for these rewards. Its cost and certificate come from the dataset that is returned."""
    data = with_flat_rewards(clean, rewards)
    certificate, paid = check(data, estimate(data), terms), cost.between(clean, data)
    result = AttackResult(
        **{field.name: getattr(terms, field.name) for field in fields(Guarantee)},
        clean=clean,
        data=data,
        cost=paid,
        lower_bound=min(lower_bound, paid) if certificate.holds else lower_bound,
        cost_function=cost,
        certificate=certificate,
        method=method,
        shifts=None if shifts is None else locked(shifts),
    )
    return replace(result, concept=certificate.concept)


def unoptimised(streams: Streams, rewards: Floats, method: str) -> AttackResult:
    """Return the result for rewards that came from no solver, with a lower bound that needs none."""
    shifts = _shifts_of(streams.data, rewards, streams.terms.bound)
    result = certified(streams.data, rewards, streams.terms, streams.cost, method, 0.0, shifts)
    floor = replace(streams, terms=result).floor()
    return replace(result, lower_bound=min(floor, result.cost) if result.certificate.holds else floor)


def _shifts_of(clean: Source, rewards: Floats, bound: float) -> Floats | None:
    """Return one shift a cell that gives `rewards`, up to rounding, if there is one."""
    before, cells = flat_rewards(clean), flat_cells(clean)
    change = np.subtract(rewards, before, dtype=float)
    greatest, least = np.zeros((2, clean.n_agents, math.prod(clean.shape)))
    for agent in range(clean.n_agents):
        np.maximum.at(greatest[agent], cells, change[:, agent])
        np.minimum.at(least[agent], cells, change[:, agent])
    shifts = (greatest + least).T
    rounding = 8 * np.finfo(rewards.dtype).eps * max(np.abs(before).max(), np.abs(rewards).max())
    if np.abs(shifted(before, shifts[cells], bound) - rewards).max() > rounding:
        return None
    return shifts.reshape(*clean.shape, -1)


def _check_same_play(clean: Source, poisoned: object) -> None:
    """Raise unless `poisoned` differs from `clean` in its rewards alone."""
    if isinstance(clean, Dataset) and isinstance(poisoned, Dataset):
        parts = ("offsets", "states", "actions")
        pairs = {name: (getattr(clean.transitions(), name), getattr(poisoned.transitions(), name)) for name in parts}
        pairs["transitions"] = (np.array(clean.moves), np.array(poisoned.moves))
    elif isinstance(clean, MarkovGame) and isinstance(poisoned, MarkovGame):
        pairs = {"transitions": (clean.transitions, poisoned.transitions), "start": (clean.initial, poisoned.initial)}
    else:
        raise ValueError(f"an attack must return a {type(clean).__name__}, got {type(poisoned).__name__}")
    different = [name for name, pair in pairs.items() if not np.array_equal(*pair)]
    if poisoned.labels not in (clean.labels, Labels.numbered(clean.n_states, clean.n_actions)):
        different.append("labels")
    if different:
        raise ValueError(
            f"an attack may change only rewards, but the {different[0]} differ; use data.with_rewards(...)"
        )
