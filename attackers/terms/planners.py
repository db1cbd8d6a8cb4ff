"""The learners of Wu et al.: they estimate a model of the game, and plan in some game near that estimate."""

from dataclasses import dataclass

import numpy as np

from ...envs.values.messages import Keyword, Message
from ...learners import Confidence
from ...learners.inputs.targets import Unseen
from ...learners.tabular.confidence import check_confidence
from ...learners.tabular.discounting import check_discount
from ...learners.tabular.stage_model import StageModel
from .concepts import Concept, as_concept
from .errors import ANY_LEARNER, INDEPENDENT_Q


def check_unseen(unseen: object) -> None:
    """Raise unless `unseen` names a rule."""
    if unseen not in ("error", "avoided"):
        raise ValueError(f'unseen must be "error" or "avoided", got {unseen!r}')


@dataclass(frozen=True, init=False, eq=False)
class Planners:
    """Which model-based learners a proof must cover.

    Args:
        confidence: How far from their estimate they think that the true game may be.
        concept: What they assume of one another: "dominant", "iterated", "nash" or a `Concept`.
        discount: Their discount. Data without periods needs one below 1.
        unseen: "error" demands data for every legal rival; "avoided" covers only learners that shun unseen cells.
        clip: Cover only learners that cut their reward intervals at the bound. It is cheaper, but a MILP.
        tight: Compare the target with its rival in one plausible game, not in the worst for each. It is cheaper and
            covers the same learners, but needs a transition width of 0.
    """

    confidence: Confidence
    concept: Concept
    discount: float
    unseen: Unseen
    clip: bool
    tight: bool

    def __init__(
        self,
        confidence: Confidence,
        concept: Concept | str = "dominant",
        discount: float = 1.0,
        unseen: Unseen = "error",
        clip: bool = False,
        tight: bool = False,
    ) -> None:
        check_confidence(confidence)
        check_unseen(unseen)
        for name, flag in (("clip", clip), ("tight", tight)):
            if not isinstance(flag, bool | np.bool_):
                raise ValueError(f"{name} must be True or False, got {flag!r}")
        if tight and (clip or confidence.transition.any()):
            other = Keyword("clip", True) if clip else "a transition width"
            raise ValueError(Message(Keyword("tight", True), " does not support ", other, "; leave out one of them"))
        self.__dict__.update(
            confidence=confidence,
            concept=as_concept(concept),
            discount=check_discount(discount),
            unseen=unseen,
            clip=bool(clip),
            tight=bool(tight),
        )

    def check_horizon(self, model: StageModel) -> None:
        """Refuse data on which these learners have no unique values."""
        if not model.has_periods and model.labels.n_agents > 1:
            reason = (
                "without periods, the attack on model-based learners is for one agent only: with several, a stationary "
                "game can keep other strict equilibria even where the target is dominant. Keep the periods, or attack "
            )
            raise ValueError(Message(reason, INDEPENDENT_Q, " or ", ANY_LEARNER))
        check_discount(self.discount, model)
