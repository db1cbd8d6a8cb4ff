"""Reward-poisoning attacks, their certificate, the poisoning wrappers and the audit."""

from .defence import *  # noqa: F403
from .design import *  # noqa: F403
from .errors import AttackError as AttackError
from .errors import CoverageError as CoverageError
from .errors import Infeasible as Infeasible
from .errors import SolverError as SolverError
from .live import *  # noqa: F403
