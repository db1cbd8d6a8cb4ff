"""A sweep's learners: from an entry to a new learner."""

import copy
from dataclasses import replace
from typing import Any

from poisonzoo.learners import Confidence, Learner
from poisonzoo.learners.registry import LEARNERS
from poisonzoo.scripts.sweep.calls import portable, takes, with_offered
from poisonzoo.scripts.sweep.checks import check_keys
from poisonzoo.scripts.sweep.entries import Entry


def prepared_learner(variant: Entry, discount: float) -> Entry:
    """Return a variant that any process can build, after building it once."""
    variant = variant.with_imports()
    if isinstance(variant.use, str):
        check_keys([variant.use], LEARNERS, "learner")
        variant = replace(variant.with_imports(*variant.options), use=portable(variant.use, LEARNERS))
    make_learner(variant, confidence=Confidence(), discount=discount, seed=0)
    return variant


def make_learner(learner: Entry, **offered: Any) -> Learner:
    """Return a new learner, so that no run sees another's. It is `offered` the confidence, discount and seed."""
    factory = _factory(learner)
    if factory:
        made = with_offered(factory, learner.options, **offered)()
    else:
        check_keys(learner.options, (), "option of a learner that is already built,")
        made = copy.deepcopy(learner.use)
    if not isinstance(made, Learner):
        raise ValueError(f"a learner must be a name, an object with fit(data), or its class; got {made!r}")
    return made


def learner_needs_widths(learner: Entry) -> bool:
    """Return whether the learner would be given the sweep's confidence."""
    factory = _factory(learner)
    return bool(factory) and takes(factory, "confidence") and "confidence" not in learner.options


def _factory(learner: Entry) -> Any:
    """Return the class or function that builds the learner, or None if it is already built."""
    use = LEARNERS[learner.use] if isinstance(learner.use, str) else learner.use
    is_built = hasattr(use, "fit") and not isinstance(use, type)
    return use if callable(use) and not is_built else None
