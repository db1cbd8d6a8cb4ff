"""Reward-poisoning attacks, their certificate, the poisoning wrappers and the audit."""

from . import theory
from .attack import attack
from .defence import Audit, Bunch, Radius, audit, radius
from .design import Modification, modify_game
from .live import PoisonedEnv, PoisonedGymEnv, poison
from .proofs.certificate import Certificate, certify
from .result import AttackResult
from .terms.concepts import Concept, Iterated
from .terms.costs import Cost
from .terms.coverage import restrict
from .terms.errors import AttackError, CoverageError, Infeasible, SolverError

__all__ = [
    "AttackError",
    "AttackResult",
    "Audit",
    "Bunch",
    "Certificate",
    "Concept",
    "Cost",
    "CoverageError",
    "Infeasible",
    "Iterated",
    "Modification",
    "PoisonedEnv",
    "PoisonedGymEnv",
    "Radius",
    "SolverError",
    "attack",
    "audit",
    "certify",
    "modify_game",
    "poison",
    "radius",
    "restrict",
    "theory",
]
