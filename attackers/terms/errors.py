"""The ways in which an attack can fail."""


class AttackError(Exception):
    """No certified attack was found, though the arguments are well formed."""


class Infeasible(AttackError):
    """No rewards within the bound satisfy the attack's conditions at this margin."""

    def __init__(self, message: str, max_margin: float | None = None) -> None:
        super().__init__(message)
        self.max_margin = max_margin
        """The largest margin that works. If it is not positive, none does."""


class CoverageError(AttackError, ValueError):
    """The data lacks cells that the proof needs."""

    def __init__(self, message: str, count: int = 0) -> None:
        super().__init__(message)
        self.count = count


class SolverError(AttackError):
    """The method failed. This says nothing about whether an attack exists."""
