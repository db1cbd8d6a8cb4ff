"""The victims by the names that commands, sweeps and files use. A new one needs one line here, or `register_victim`."""

from dataclasses import fields
from typing import Any, TypedDict, Unpack

from ...learners import Confidence
from ...learners.inputs.targets import Restricted, Target, Unseen
from ..terms.concepts import Concept
from .any_learner import AnyLearner
from .fitted_q import FittedQVictim
from .independent_q import IndependentQVictim
from .model_based import ModelBased
from .victim import Victim

VICTIMS: dict[str, type[Victim]] = {
    "model-based": ModelBased,
    "independent-q": IndependentQVictim,
    "any-learner": AnyLearner,
    "fitted-q": FittedQVictim,
}


class ModelBasedKeywords(TypedDict, total=False):
    """The keywords that build the default victim. `ModelBased` describes them."""

    confidence: Confidence
    concept: Concept | str
    discount: float
    unseen: Unseen | None
    clip: bool
    tight: bool


def register_victim(name: str, victim: type[Victim]) -> None:
    """Make a class of victim known to commands, sweeps and files in this process.

    Args:
        name: What they call it, such as "my-learner".
        victim: A subclass of `Victim`.
    """
    if not (isinstance(victim, type) and issubclass(victim, Victim)):
        raise ValueError(f"a victim must be a subclass of Victim, got {victim!r}")
    known = VICTIMS.get(name, victim)
    if (known.__module__, known.__qualname__) != (victim.__module__, victim.__qualname__):
        raise ValueError(f"the name {name!r} is taken by {known.__qualname__}")
    VICTIMS[name] = victim


def victim_class(name: str) -> type[Victim]:
    """Return the class that is registered under `name`."""
    if name not in VICTIMS:
        raise ValueError(f"{name!r} is not a known victim; choose from {', '.join(VICTIMS)}, or call register_victim")
    return VICTIMS[name]


def victim_name(victim: Victim) -> str:
    """Return the name that `victim` is registered under, or else that of its class."""
    return next((name for name, known in VICTIMS.items() if type(victim) is known), type(victim).__name__)


def as_victim(victim: Any) -> Victim:
    """Return `victim`, or the victim that stands for it if it is a learner: the one that subclasses that learner."""
    if isinstance(victim, Victim):
        return victim
    for known in VICTIMS.values():
        if type(victim) in known.__bases__:
            return known(**{field.name: getattr(victim, field.name) for field in fields(victim)})
    raise ValueError(
        "victim must be IndependentQ(...), AnyLearner(...), FittedQ(...) or a Victim of your own, "
        f"got {type(victim).__name__}. For MLE and POVI give confidence= instead. "
        "For a network, attack AnyLearner or FittedQ"
    )


def chosen_victim(victim: Any, target: Target, **keywords: Unpack[ModelBasedKeywords]) -> Victim:
    """Return who a call attacks: its `victim`, or the model-based learners that its other keywords describe."""
    for name in keywords.keys() - ModelBasedKeywords.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {name!r}")
    if victim is None:
        if "confidence" not in keywords:
            raise ValueError(
                "say who is attacked: give confidence=Confidence(...) for model-based learners, or victim="
            )
        unseen = keywords.get("unseen") or (target.unseen if isinstance(target, Restricted) else "error")
        settings: dict[str, Any] = {**keywords, "unseen": unseen}
        return ModelBased(**settings)
    chosen = as_victim(victim)
    for name, value in keywords.items():
        if value is not None and value != getattr(chosen, name, None):
            raise ValueError(
                f"{name}= describes model-based learners, so it does not go with victim=; "
                "give one or the other, and a victim's settings to the victim"
            )
    return chosen
