"""What the solvers must make true of the poisoned means."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...envs.values.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Conditions:
    """Each target action's lower Q must exceed each seen rival's upper Q by the margin: (20) of Wu et al."""

    target: Ints
    """(P, n), with -1 in free stages, whose rewards stay as they are."""
    assumed: Sequence[Sequence[int]]
    """For each agent, the others whom it takes to play their targets."""
    reward_width: Floats
    """(P, *A)"""
    transition_width: Floats
    """(P, *A)"""
    margin: float
    bound: float
    clip: bool
    discount: float
    extra_margins: Floats | None = None
    """(P, *A, n): what each agent's target action must lead each rival cell by, on top of `margin`."""
    free_actions: Ints | None = None
    """(P,), for a lone agent: the seen action whose lower Q is a free stage's lower value. Otherwise the worst is."""
