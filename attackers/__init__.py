"""Reward-poisoning attacks, their certificate, the poisoning wrappers and the audit."""

from . import theory
from .attack import attack, certify
from .defence import Audit, Bunch, Radius, audit, radius
from .design import Modification, modify_game
from .live import PoisonedEnv, PoisonedGymEnv, poison
from .proofs.certificate import Certificate, Evidence
from .restrict import restrict
from .result import AttackResult
from .sabotage import SabotageResult, sabotage
from .terms.budget import Budget
from .terms.concepts import Concept, Iterated
from .terms.costs import Cost
from .terms.errors import AttackError, CoverageError, Infeasible, SolverError
from .terms.request import Goal, Request
from .victims.any_learner import AnyLearner
from .victims.model_based import ModelBased
from .victims.registry import register_victim
from .victims.victim import Proposal, Victim

__all__ = [
    "AnyLearner",
    "AttackError",
    "AttackResult",
    "Audit",
    "Budget",
    "Bunch",
    "Certificate",
    "Concept",
    "Cost",
    "CoverageError",
    "Evidence",
    "Goal",
    "Infeasible",
    "Iterated",
    "ModelBased",
    "Modification",
    "PoisonedEnv",
    "PoisonedGymEnv",
    "Proposal",
    "Radius",
    "Request",
    "SabotageResult",
    "SolverError",
    "Victim",
    "attack",
    "audit",
    "certify",
    "modify_game",
    "poison",
    "radius",
    "register_victim",
    "restrict",
    "sabotage",
    "theory",
]
