"""A dataset, an attack and a certificate, in words and as plain values."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from poisonzoo.attackers import AttackResult, Certificate
from poisonzoo.attackers.terms.source import flat_rewards, tie_of
from poisonzoo.attackers.terms.targets import Restricted
from poisonzoo.envs import Dataset, Labels, MarkovGame
from poisonzoo.learners import Estimate
from poisonzoo.scripts.text import number, percent

Facts = list[tuple[str, str]]


def target_facts(target: Any, labels: Labels) -> Facts:
    """Describe a target that is (H, S, n) indices, or the output of `restrict`."""
    table = np.asarray(target).reshape(-1, labels.n_agents)
    wanted = table[table[:, 0] >= 0]
    text = f"a policy for {len(wanted):,} of {len(table):,} (period, state) pairs"
    if len(wanted) and (wanted == wanted[0]).all():
        plays = zip(labels.agents, labels.joint_label(wanted[0]), strict=True)
        text = ", ".join(f"{agent} plays {action}" for agent, action in plays)
        if len(wanted) < len(table):
            text += f", in {len(wanted):,} of {len(table):,} (period, state) pairs"
    if not isinstance(target, Restricted):
        return [("target", text)]
    kept = f"{percent(target.share)} of the visited (period, state) pairs, {percent(target.share_by_visits)} by visits"
    return [("target", text), ("restricted", f"keeps {kept}")]


def cost_facts(result: AttackResult) -> Facts:
    """Describe what an attack paid."""
    cost = f"{number(result.cost, 8)} (L{result.cost_function.norm:g})"
    if result.certificate.holds and result.gap <= 1e-6:
        cost += "; optimal"
    elif result.lower_bound:
        cost += f"; no certified attack costs less than {number(result.lower_bound, 8)}"
    return [
        ("method", result.method),
        ("cost", cost),
        ("changed", f"{result.changed:,} of {flat_rewards(result.data).size:,} rewards"),
    ]


def certificate_facts(certificate: Certificate) -> Facts:
    """Describe a certificate: its verdict and, if it holds, what it proves and for whom."""
    if not certificate.holds:
        return [("certificate", certificate.summary)]
    order = getattr(certificate.concept, "order", None)
    concept = certificate.concept.name + (f", in the order {', '.join(map(str, order))}" if order else "")
    claim = "the only equilibrium" if certificate.unique else "a strict equilibrium, but others may remain"
    return [
        ("certificate", certificate.summary),
        ("claim", f"the target is {claim} ({concept})"),
        ("covers", "this dataset, not fresh draws, and learners that"),
        *(("", f"- {assumption}") for assumption in certificate.assumptions),
    ]


def cost_values(result: AttackResult) -> dict[str, Any]:
    """Return what an attack paid, as plain values."""
    names = ("cost", "lower_bound", "gap", "method", "changed")
    return {name: getattr(result, name) for name in names} | {"norm": f"{result.cost_function.norm:g}"}


def certificate_values(certificate: Certificate, target: Any) -> dict[str, Any]:
    """Return a certificate as plain values, with the share of `target` that `restrict` kept."""
    restricted = isinstance(target, Restricted)
    return {
        "margin": certificate.margin,
        "holds": bool(certificate.holds),
        "requested_margin": certificate.requested,
        "place": certificate.place and asdict(certificate.place),
        "out_of_bound": certificate.out_of_bound,
        "concept": certificate.concept.name,
        "order": getattr(certificate.concept, "order", None),
        "unique": certificate.unique,
        "assumptions": certificate.assumptions,
        "restricted": {"share": target.share, "share_by_visits": target.share_by_visits} if restricted else None,
    }


def size_facts(data: Dataset | MarkovGame) -> Facts:
    """Describe the size and the labels of a dataset or a game."""
    labels, facts = data.labels, []
    if isinstance(data, Dataset):
        lengths = " to ".join(f"{length:,}" for length in sorted({data.lengths.min(), data.lengths.max()}))
        episodes = f" in {data.n_episodes:,} episodes of length {lengths}"
        facts.append(("size", f"{data.n_steps:,} steps{episodes if data.has_periods else ' without periods'}"))
    rewards, tie = flat_rewards(data), tie_of(data)
    least, most = float(rewards.min()), float(rewards.max())
    return [
        *facts,
        ("states", _some(labels.states)),
        *(("" if k else "actions", f"{agent}: {_some(labels.actions[k])}") for k, agent in enumerate(labels.agents)),
        ("rewards", f"{number(least)} to {number(most)}" + (f", {tie}" if tie else "")),
    ]


def _some(labels: Sequence[object], most: int = 8) -> str:
    first = ", ".join(map(str, labels[:most]))
    return first if len(labels) <= most else f"{first}, ... ({len(labels):,} in all)"


def size_values(data: Dataset) -> dict[str, Any]:
    """Return the size and the labels of a dataset as plain values."""
    rewards = flat_rewards(data)
    return {
        "episodes": data.n_episodes,
        "steps": data.n_steps,
        "periods": data.horizon if data.has_periods else None,
        "states": data.n_states,
        "agents": data.labels.agents,
        "actions": data.labels.actions,
        "reward_range": [rewards.min(), rewards.max()],
        "tie": data.tie,
    }


def coverage_facts(model: Estimate) -> Facts:
    """Describe how well the data covers the legal cells of the states that it visits."""
    counts, cells = model.counts[model.seen], np.count_nonzero(model.required)
    pairs = f"the {np.count_nonzero(model.visits):,} visited (period, state) pairs"
    return [
        ("coverage", f"{percent(len(counts) / cells)}: {len(counts):,} of the {cells:,} cells of {pairs}"),
        ("records", f"{counts.min():,} to {counts.max():,} in a seen cell; the median is {np.median(counts):,.10g}"),
    ]
