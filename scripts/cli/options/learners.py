"""The options that say what the learners believe, whoever they are."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Option

from poisonzoo.scripts.cli.option_groups import Group

if TYPE_CHECKING:
    from poisonzoo.envs import Dataset
    from poisonzoo.learners import Confidence

Bound = Annotated[float, Option(metavar="B", help="Every reward lies between -B and B.")]


@dataclass(frozen=True)
class Learners(Group):
    """Their discount, the bound on rewards, and the confidence widths of those that estimate a model."""

    section = "What the learners believe"

    discount: Annotated[
        float | None,
        Option(metavar="GAMMA", help="Their discount factor. A log without periods needs one below 1.  [default: 1]"),
    ] = None
    bound: Bound = math.inf
    reward_width: Annotated[
        float | None,
        Option(metavar="W", help="The confidence radius: how far a mean reward may be from their estimate of it."),
    ] = None
    transition_width: Annotated[
        float | None, Option(metavar="W", help="The confidence radius of a next-state distribution, in the L1 norm.")
    ] = None
    delta: Annotated[
        float | None,
        Option(metavar="P", help="Set both widths by Hoeffding's bound, to fail with probability P. It needs --bound."),
    ] = None

    def __post_init__(self) -> None:
        if self.delta is not None and (self.reward_width, self.transition_width) != (None, None):
            raise ValueError("--delta sets both widths, so it does not go with --reward-width or --transition-width")
        if self.delta is not None and math.isinf(self.bound):
            raise ValueError("--delta needs --bound, because Hoeffding's widths grow with the range of the rewards")

    @property
    def discount_or_one(self) -> float:
        return 1.0 if self.discount is None else self.discount

    @property
    def has_widths(self) -> bool:
        return (self.reward_width, self.transition_width, self.delta) != (None, None, None)

    def confidence(self, data: "Dataset") -> "Confidence | None":
        """Return the widths, or None if none was given. If only one was given, the other is 0."""
        from poisonzoo.learners import Confidence

        if not self.has_widths:
            return None
        if self.delta is not None:
            return Confidence.hoeffding(data, bound=self.bound, delta=self.delta)
        return Confidence(self.reward_width or 0.0, self.transition_width or 0.0)
