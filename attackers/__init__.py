"""Reward-poisoning attacks, their certificate, the poisoning wrappers and the audit."""

from . import theory
from .certificate import Certificate, certify
from .concepts import Concept, Iterated
from .costs import Cost
from .coverage import restrict
from .defence import Audit, Bunch, Radius, audit, radius
from .design import Modification, modify_game
from .errors import AttackError, CoverageError, Infeasible, SolverError
from .live import PoisonedEnv, PoisonedGymEnv, poison
from .pipeline import attack
from .result import AttackResult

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
