"""A log, a target and an attack in words. Results and certificates word their own verdicts."""

from collections.abc import Sequence

import numpy as np

from poisonzoo.attackers import AttackResult, Certificate
from poisonzoo.envs import Dataset
from poisonzoo.learners.inputs.resolved_target import ResolvedTarget
from poisonzoo.learners.inputs.source import Source, flat_rewards, tie_of
from poisonzoo.learners.tabular.stage_model import stage_model
from poisonzoo.scripts.coverage import has_cell_table, own_action_counts
from poisonzoo.scripts.plots.changes import Poisoning
from poisonzoo.scripts.text import number, percent, short

Facts = list[tuple[str, str]]
"""Names and what they say. An empty name continues the fact before it."""

MOST_LABELS = 8
LABEL_LETTERS = 40


def result_facts(result: Poisoning) -> Facts:
    """Describe what was asked for, what was paid and what is proven."""
    facts = [("method", result.method), *result.facts().items()]
    if not isinstance(result, AttackResult):
        return facts
    return [*target_facts(result.goal.requested), *facts, *proof_facts(result.certificate)]


def target_facts(target: ResolvedTarget) -> Facts:
    """Describe a target in terms of the log that it was resolved on."""
    labels, wanted = target.data.labels, target.actions
    wanted = wanted[(wanted >= 0).any(1)]
    unit = "steps" if target.per_step else "visited (period, state) pairs"
    extent = f"{len(wanted):,} of the {len(target.actions):,} {unit}"
    if not len(wanted) or (wanted != wanted[0]).any():
        return [("target", f"a policy for {extent}")]
    plays = [
        f"{agent} plays {actions[action]}" if action >= 0 else f"{agent} is left alone"
        for agent, actions, action in zip(labels.agents, labels.actions, wanted[0], strict=True)
    ]
    if len(wanted) < len(target.actions):
        plays.append(f"in {extent}")
    return [("target", ", ".join(plays))]


def proof_facts(certificate: Certificate) -> Facts:
    """Describe what a certificate proves, and for whom. One that fails proves nothing."""
    if not certificate.holds:
        return []
    claim = certificate.claim
    if certificate.concept:
        order = getattr(certificate.concept, "order", None)
        in_order = f", in the order {', '.join(map(str, order))}" if order else ""
        claim += f" ({certificate.concept.name}{in_order})"
    return [
        ("claim", claim),
        ("covers", f"{certificate.scope}, and learners that"),
        *(("", f"- {assumption}") for assumption in certificate.assumptions),
    ]


def size_facts(data: Source) -> Facts:
    """Describe the size and the labels of a dataset or a game."""
    labels, facts = data.labels, []
    if isinstance(data, Dataset):
        facts.append(("size", _size(data)))
    facts.append(("states", _some(labels.states) if data.n_states else "none; the log has observations instead"))
    if widths := observation_widths(data):
        facts.append(("observations", f"of width {_range(widths)} per agent"))
    for seat, agent in enumerate(labels.agents):
        facts.append(("" if seat else "actions", f"{agent}: {_some(labels.actions[seat])}"))
    rewards, tie = flat_rewards(data), tie_of(data)
    extremes = f"{number(float(rewards.min()))} to {number(float(rewards.max()))}"
    return [*facts, ("rewards", f"{extremes}, {tie}" if tie else extremes)]


def observation_widths(data: Source) -> list[int] | None:
    """Return how many numbers each agent observes per step, if the log has observations."""
    observations = data.transitions().observations if isinstance(data, Dataset) else None
    return None if observations is None else [own[0].size for own in observations]


def coverage_facts(data: Source) -> Facts:
    """Describe how well the log covers the legal cells of the states that it visits, or else each agent's actions."""
    if not has_cell_table(data):
        counts = np.concatenate(own_action_counts(data))
        return [
            ("coverage", f"{np.count_nonzero(counts):,} of the agents' {len(counts):,} own actions were played"),
            ("records", f"{_range(counts[counts > 0].tolist())} per action that was played"),
        ]
    model = stage_model(data)
    counts, n_cells = model.counts[model.seen], np.count_nonzero(model.required)
    pairs = f"the {len(model.stages):,} visited (period, state) pairs"
    return [
        ("coverage", f"{percent(len(counts) / n_cells)}: {len(counts):,} of the {n_cells:,} cells of {pairs}"),
        ("records", f"{_range([counts.min(), counts.max()])} per seen cell; the median is {np.median(counts):,.10g}"),
    ]


def _size(data: Dataset) -> str:
    if data.has_states and not data.has_periods:
        return f"{data.n_steps:,} steps without periods"
    lengths = _range([data.lengths.min(), data.lengths.max()])
    return f"{data.n_steps:,} steps in {data.n_episodes:,} episodes of length {lengths}"


def _range(values: Sequence[int]) -> str:
    return " to ".join(f"{value:,}" for value in sorted({min(values), max(values)}))


def _some(labels: Sequence[object]) -> str:
    first = ", ".join(short(label, LABEL_LETTERS) for label in labels[:MOST_LABELS])
    return first if len(labels) <= MOST_LABELS else f"{first}, ... ({len(labels):,} in all)"
