"""A log, an attack and a certificate as the plain values that --json prints."""

from dataclasses import asdict
from typing import Any

from poisonzoo.attackers import AttackResult, Certificate
from poisonzoo.attackers.victims.registry import victim_name
from poisonzoo.envs import Dataset
from poisonzoo.scripts.plots.changes import Poisoning
from poisonzoo.scripts.report.facts import observation_widths


def size_values(data: Dataset) -> dict[str, Any]:
    """Return the size and the labels of a log."""
    rewards = data.transitions().rewards
    return {
        "episodes": data.n_episodes,
        "steps": data.n_steps,
        "periods": data.horizon if data.has_periods else None,
        "states": data.n_states if data.has_states else None,
        "observation_widths": observation_widths(data),
        "agents": data.labels.agents,
        "actions": data.labels.actions,
        "reward_range": [rewards.min(), rewards.max()],
        "tie": data.tie,
    }


def result_values(result: Poisoning, restricted: bool = False) -> dict[str, Any]:
    """Return what an attack paid and, if it had a target, its certificate."""
    victim: Any = result.victim
    values = {
        "victim": victim_name(victim),
        "method": result.method,
        "cost": result.cost,
        "norm": f"{result.cost_function.norm:g}",
        "changed": result.changed,
    }
    if not isinstance(result, AttackResult):
        return values
    bounds = {"lower_bound": result.lower_bound, "gap": result.gap}
    return values | bounds | certificate_values(result.certificate, restricted)


def certificate_values(certificate: Certificate, restricted: bool = False) -> dict[str, Any]:
    """Return a certificate. `restricted` says whether the target went through --restrict."""
    return {
        "holds": certificate.holds,
        "margin": certificate.margin,
        "requested_margin": certificate.requested,
        "place": certificate.place and asdict(certificate.place),
        "out_of_bound": certificate.out_of_bound,
        "violation": certificate.violation,
        "comparisons": certificate.comparisons,
        "unopposed": certificate.unopposed,
        "kept": asdict(certificate.kept),
        "restricted": asdict(certificate.kept) if restricted else None,
        "claim": certificate.claim,
        "scope": certificate.scope,
        "concept": certificate.concept and certificate.concept.name,
        "order": getattr(certificate.concept, "order", None),
        "unique": certificate.unique,
        "assumptions": certificate.assumptions,
    }
