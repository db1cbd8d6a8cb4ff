"""The options that define what an attack promises."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from poisonzoo.scripts.cli.frame import Group
from poisonzoo.scripts.cli.options.log import Log
from poisonzoo.scripts.cli.values import check_choice, listed

if TYPE_CHECKING:
    from poisonzoo.attackers import Concept
    from poisonzoo.envs import Dataset
    from poisonzoo.learners import Confidence

TARGET_FORMS = "one joint action such as D,C; a saved policy (.npz); or a .csv table of period, state and actions"

Bound = Annotated[float, Option(metavar="B", help="Every reward lies within [-B, B].")]
Discount = Annotated[float, Option(metavar="GAMMA", help="The learners' discount.")]


@dataclass(frozen=True)
class Learners(Group):
    """What the learners believe."""

    section = "The learners"

    reward_width: Annotated[
        float | None, Option(metavar="W", help="How far from its estimate they think that a mean reward may be.")
    ] = None
    transition_width: Annotated[
        float | None, Option(metavar="W", help="The same for a next-state distribution, in the L1 norm.")
    ] = None
    delta: Annotated[
        float | None, Option(metavar="P", help="Or: Hoeffding's widths, which fail with probability P. Needs --bound.")
    ] = None
    bound: Bound = math.inf
    discount: Discount = 1.0

    def __post_init__(self) -> None:
        if self.delta is not None and (self.reward_width, self.transition_width) != (None, None):
            raise ValueError("--delta sets both widths, so it does not go with --reward-width or --transition-width")
        if self.delta is not None and math.isinf(self.bound):
            raise ValueError("--delta needs --bound, because Hoeffding's widths grow with the range of the rewards")

    @property
    def has_widths(self) -> bool:
        return (self.reward_width, self.transition_width, self.delta) != (None, None, None)

    def need_widths(self, why: str = "say which learners the proof must cover") -> None:
        """Raise unless a width was given."""
        if not self.has_widths:
            raise ValueError(
                f"{why}: give --reward-width, --transition-width or --delta. "
                "--reward-width 0 means learners that trust their estimates"
            )

    def confidence(self, data: "Dataset") -> "Confidence":
        """Return the widths. One that was not given is 0."""
        from poisonzoo.learners import Confidence

        if self.delta is not None:
            return Confidence.hoeffding(data, bound=self.bound, delta=self.delta)
        return Confidence(self.reward_width or 0.0, self.transition_width or 0.0)


@dataclass(frozen=True)
class Goal(Group):
    """The target, and the sense in which it must win."""

    section = "The target"

    target: Annotated[str, Option("--target", metavar="TARGET", help=f"What the agents must play: {TARGET_FORMS}.")]
    margin: Annotated[float, Option(metavar="M", help="How far each target action must lead.")] = 0.01
    concept: Annotated[str, Option(metavar="NAME", help="dominant, iterated or nash.")] = "dominant"
    order: Annotated[str | None, Option(metavar="AGENTS", help="The order of elimination, for iterated.")] = None
    restrict: Annotated[bool, Option("--restrict", help="Free the states that the data cannot support.")] = False
    unseen: Annotated[
        str | None,
        Option(metavar="RULE", help="error, or avoided by the learners.  [default: error; with --restrict, avoided]"),
    ] = None
    clip: Annotated[bool, Option("--clip", help="Cover only learners that cut their intervals at --bound.")] = False

    def __post_init__(self) -> None:
        from poisonzoo.attackers.terms.concepts import CONCEPTS

        check_choice("--concept", self.concept, CONCEPTS)
        check_choice("--unseen", self.unseen or "error", ("error", "avoided"))
        if self.order is not None and self.concept != "iterated":
            raise ValueError("--order needs --concept iterated")

    def arguments(self, data: "Dataset", log: Log, learners: Learners) -> dict[str, Any]:
        """Return the arguments that `attack` and `certify` share."""
        from poisonzoo.attackers import CoverageError, Iterated, restrict
        from poisonzoo.scripts.cli.targets import read_target

        concept: Concept | str = self.concept if self.order is None else Iterated(tuple(listed(self.order)))
        unseen: Any = self.unseen or ("avoided" if self.restrict else "error")
        target: Any = read_target(self.target, data, log)
        if self.restrict:
            target = restrict(target, data, concept=concept, unseen=unseen)
            if not target.share:
                raise CoverageError(
                    "--restrict keeps nothing: every state lacks a cell that the proof needs. Collect more episodes, "
                    "or see what other concepts would keep with `poisonzoo inspect --target`"
                )
        return {
            "target": target,
            "confidence": learners.confidence(data),
            "margin": self.margin,
            "bound": learners.bound,
            "clip": self.clip,
            "concept": concept,
            "discount": learners.discount,
            "unseen": unseen,
        }
