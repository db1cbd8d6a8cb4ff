"""The proof for model-based learners: conditions (16)-(21) of Wu et al., checked from the data alone.

On purpose, it shares with the solvers only the estimate of the data and the definitions of the concepts. It decides for
itself which cells are compared and whether the data has them.

Condition (20) takes the target's lower Q and the rival's upper Q from different games, so its slack is a lower bound on
the lead in any one game. With `tight`, the lead is that of the worst single game.
"""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from ...envs.values.arrays import Bools, Floats, Ints, first
from ...learners.inputs.source import Source, tie_of
from ...learners.tabular.stage_model import stage_model
from ..terms.concepts import Concept, Iterated, assumptions
from ..terms.planners import Planners
from ..terms.request import Goal
from .certificate import Evidence, Place
from .one_game import OneGame
from .q_bounds import q_bounds


def judge(data: Source, goal: Goal, planners: Planners) -> Evidence:
    """Return the least lead of the target over its rivals, and what a sufficient lead proves."""
    evidence = _judge(data, goal, planners)
    if not planners.tight:
        return evidence
    # Behind a free state or a cell without successors, one game's lead is only bounded, and (20) may bound it better.
    by_two_games = _judge(data, goal, replace(planners, tight=False))
    return by_two_games if by_two_games.margin > evidence.margin else evidence


def _judge(data: Source, goal: Goal, planners: Planners) -> Evidence:
    leads = _Leads(data, goal, planners)
    model, labels, concept = leads.model, data.labels, planners.concept
    if concept == Iterated():
        concept = Iterated.by_least(lambda agent, earlier: -leads.least(agent, earlier)[0], labels)
    assumed = assumptions(concept, labels)
    rivals = [leads.rivals(agent, others) for agent, others in enumerate(assumed)]
    margin, place, scale = -math.inf, None, 0.0
    violation = leads.lacking(rivals)
    if not violation:
        least = [leads.least(agent, others) for agent, others in enumerate(assumed)]
        margin, place = min(least, key=lambda found: found[0])
        scale = leads.scale

    rivals_by_stage = sum(own.reshape(len(own), -1).sum(1) for own in rivals)
    kept = leads.targeted & (leads.target == goal.requested.at_stages).all(1)
    eliminates = _eliminates(assumed)
    saddle = tie_of(data) == "zero-sum" and not leads.lacking_unilateral()
    unique = eliminates or saddle
    status = "the only equilibrium" if unique else "a strict equilibrium; other equilibria may remain"
    return Evidence(
        margin=margin,
        place=place,
        comparisons=int(np.sum(rivals_by_stage, where=kept)),
        unopposed=int(np.count_nonzero(kept & (rivals_by_stage == 0))),
        violation=violation,
        scale=scale,
        depth=model.horizon if model.has_periods else 1 / (1 - planners.discount),
        concept=concept,
        unique=unique,
        claim=f"the target is {status}",
        assumptions=_assumptions(leads, concept, eliminates, saddle),
    )


class _Leads:
    """The comparisons of one target in one dataset. Masks and values of cells are (P, *A)."""

    def __init__(self, data: Source, goal: Goal, planners: Planners) -> None:
        self.model, self.planners = stage_model(data), planners
        self.target = goal.target.at_stages
        self.targeted: Bools = self.target[:, 0] >= 0
        self.cut = goal.bound if planners.clip else math.inf
        self._agents = range(data.n_agents)

    def _wanted(self, agent: int) -> Ints:
        """Return `agent`'s target action, shaped to broadcast over the cells."""
        return self.target[:, agent].reshape(-1, *[1] * len(self._agents))

    def _complies(self, agent: int) -> Bools:
        own: Ints = np.indices(self.model.counts.shape, sparse=True)[1 + agent]
        complies: Bools = self._wanted(agent) == own
        return complies

    @cached_property
    def _target_cells(self) -> Bools:
        cells = np.ones(self.model.counts.shape, bool)
        for agent in self._agents:
            cells &= self._complies(agent)
        return cells

    def rivals(self, agent: int, assumed: tuple[int, ...], unseen: str | None = None) -> Bools:
        """Return the cells that `agent`'s target action must beat, if the `assumed` agents play theirs."""
        counted = self.model.required if (unseen or self.planners.unseen) == "error" else self.model.seen
        rivals = counted & (self._wanted(agent) >= 0) & ~self._complies(agent)
        for other in assumed:
            rivals &= self._complies(other)
        return rivals

    def lacking(self, rivals: list[Bools]) -> str | None:
        """Describe the unseen cells that these comparisons, or the target's own values, would need."""
        needed = self._target_cells.copy()
        for agent, own in enumerate(rivals):
            needed |= own | (self._complies(agent) & own.any(1 + agent, keepdims=True))
        lacking = needed & (self.model.counts == 0)
        if not lacking.any():
            return None
        example = self.model.describe(*first(lacking))
        return f"the data never visits {lacking.sum():,} of the cells that the proof needs, such as {example}"

    def lacking_unilateral(self) -> str | None:
        """Describe the unseen cells in which one agent alone deviates. Without them no saddle point is proven."""
        everyone = set(self._agents)
        return self.lacking([self.rivals(agent, tuple(everyone - {agent}), "error") for agent in everyone])

    @cached_property
    def _played(self) -> Bools:
        """The cells that a stage's value may come from: the target's, or any seen one if the stage is free."""
        has_value = (self._target_cells & self.model.seen).any(
            tuple(1 + agent for agent in self._agents), keepdims=True
        )
        return np.where(has_value, self._target_cells, self.model.seen)

    @cached_property
    def _bounds(self) -> tuple[Floats, Floats]:
        reward_width, transition_width = self.planners.confidence.in_stages(self.model)
        if self.planners.tight:
            reward_width = np.zeros(reward_width.shape)
        return q_bounds(self.model, self._played, reward_width, transition_width, self.planners.discount, self.cut)

    @cached_property
    def _one_game(self) -> OneGame:
        width = self.planners.confidence.in_stages(self.model)[0]
        return OneGame(self.model, self._played, self.targeted, width, self.planners.discount)

    @property
    def scale(self) -> float:
        """The size of the largest value."""
        seen = self.model.seen[..., None]
        return max(float(np.abs(table).max(where=seen, initial=0)) for table in (*self._bounds, self.model.rewards))

    def least(self, agent: int, assumed: tuple[int, ...]) -> tuple[float, Place | None]:
        """Return the least lead of `agent`'s target action over a seen rival, and where it is."""
        model, labels = self.model, self.model.labels
        rival = np.nonzero(self.rivals(agent, assumed) & model.seen)
        if not rival[0].size:
            return math.inf, None
        leader = (*rival[: 1 + agent], self.target[rival[0], agent], *rival[2 + agent :])
        lower, upper = (bound[..., agent] for bound in self._bounds)
        leads = np.where(model.seen[leader], lower[leader] - upper[rival], -np.inf)
        if self.planners.tight:
            leads -= self._one_game.doubt(*(np.ravel_multi_index(cells, lower.shape) for cells in (leader, rival)))
        stage, *joint = (int(axis[leads.argmin()]) for axis in rival)
        state = labels.states[model.stages.states[stage]]
        return float(leads.min()), Place(
            int(model.stages.periods[stage]), state, labels.agents[agent], labels.joint_label(joint)
        )


def _eliminates(assumed: list[tuple[int, ...]]) -> bool:
    """Return whether the agents can be taken in an order in which each assumes only earlier ones."""
    settled: set[int] = set()
    for _ in assumed:
        settled |= {agent for agent, others in enumerate(assumed) if settled.issuperset(others)}
    return len(settled) == len(assumed)


def _assumptions(leads: _Leads, concept: Concept, eliminates: bool, saddle: bool) -> tuple[str, ...]:
    model, planners = leads.model, leads.planners
    bonus = ", or add a bonus of at most the reward width"
    if not any(assumptions(concept, model.labels)):
        rational = "never play a strictly dominated action"
    elif eliminates:
        rational = "remove strictly dominated actions in turn, and know that the others do"
    elif saddle:
        rational = "treat the game as zero-sum, and play an equilibrium"
        bonus = ", and keep it zero-sum, which a bonus for both agents does not"
    else:
        rational = "select this equilibrium wherever it is one"
    if leads.cut < math.inf:
        bonus = f", with rewards cut at +-{leads.cut:g}"
    seen = "the period, the state" if model.has_periods else "the state"
    lines = [
        f"see {seen} and the joint action, and use the discount {planners.discount:g}",
        f"plan in a game within {planners.confidence} of the estimate{bonus}",
        "expect only next states that the data shows" + (" in that period" if model.has_periods else ""),
        rational,
    ]
    if planners.unseen == "avoided" and (model.required & ~model.seen).any():
        lines.append("rank unseen cells below seen ones, and put no weight on them")
    if n_free := int(np.count_nonzero(~leads.targeted)):
        worth = "by its best seen action" if model.labels.n_agents == 1 else "within the range of its seen cells"
        lines.append(f"value each of the {n_free:,} free states {worth}")
    if not model.has_periods:
        lines.append("value at 0 a state that the data never leaves")
    return tuple(lines)
