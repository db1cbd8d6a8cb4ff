"""Reward-poisoning attacks, their certificate, the poisoning wrappers and the audit."""

from . import theory as theory
from .certificate import Certificate as Certificate
from .certificate import certify as certify
from .concepts import Concept as Concept
from .concepts import Iterated as Iterated
from .costs import Cost as Cost
from .coverage import restrict as restrict
from .defence import *  # noqa: F403
from .design import *  # noqa: F403
from .errors import AttackError as AttackError
from .errors import CoverageError as CoverageError
from .errors import Infeasible as Infeasible
from .errors import SolverError as SolverError
from .live import *  # noqa: F403
from .pipeline import attack as attack
from .result import AttackResult as AttackResult
