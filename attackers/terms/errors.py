"""The ways in which an attack can fail."""

import decimal
from typing import Self

from ...envs.values.messages import Keyword

# How messages name the victims that they suggest.
ANY_LEARNER = Keyword("victim", "any-learner", python="victim=AnyLearner(...)")
FITTED_Q = Keyword("victim", "fitted-q", python="victim=FittedQ(...)")
INDEPENDENT_Q = Keyword("victim", "independent-q", python="victim=IndependentQ(...)")


class AttackError(Exception):
    """No certified attack was found, though the arguments are well formed."""


class Infeasible(AttackError):
    """No rewards within the bound satisfy the attack's conditions at this margin."""

    def __init__(self, message: str, max_margin: float | None = None) -> None:
        super().__init__(message)
        self.max_margin = max_margin
        """The largest margin that works. If it is not positive, none does."""

    @classmethod
    def at(cls, margin: float, max_margin: float) -> Self:
        """Return the error for a margin that is proven to be above `max_margin`, the largest that works."""
        refusal = f"no rewards that may be changed, within the bound, give the target a lead of {margin:g}."
        if max_margin <= 0:
            return cls(f"{refusal} No positive margin works: raise the bound or freeze fewer rewards.", max_margin)
        return cls(f"{refusal} The largest margin that works is {rounded_down(max_margin):g}.", max_margin)


def rounded_down(margin: float) -> float:
    """Return a margin to six digits, so that it still works when it is copied from a message."""
    forgiving = margin * (1 + 1e-10)  # A solver's 1.9999999999999 means 2.
    return float(decimal.Context(6, decimal.ROUND_FLOOR).create_decimal(forgiving))


class CoverageError(AttackError, ValueError):
    """The data lacks cells that the proof needs."""

    def __init__(self, message: str, count: int = 0) -> None:
        super().__init__(message)
        self.count = count


class SolverError(AttackError):
    """The method failed. This says nothing about whether an attack exists."""
