"""One report on a dataset: how much poison its policy can take, and whether there are signs of any."""

import math
from dataclasses import dataclass
from numbers import Real

from ...envs import Dataset
from ...envs.values.messages import Keyword, Message
from ...learners import Confidence
from ...learners.tabular.confidence import check_confidence
from ...learners.tabular.planning import plan_stages
from ...learners.tabular.stage_model import stage_model
from .agreement import disagreement
from .bunching import Bunch, strongest_bunch
from .radius import Radius, radius_of

LEAST_LEVEL = 1e-4
DRAWS_PER_LEVEL = 10
"""The permutation test makes this many draws over `level`, so that its p-value can fall well below the level."""


@dataclass(frozen=True, eq=False)
class Audit:
    """The radius, and the signs of poisoning. Finding no sign does not show that the data is clean."""

    radius: Radius
    bunch: Bunch | None
    """The most striking set of equal leads, if any two are equal."""
    disagreement: float | None
    """The p-value of the comparison with the trusted sample, if one was given."""
    signs: tuple[str, ...]
    """One sentence for each sign that was found."""

    @property
    def suspicious(self) -> bool:
        """The verdict: whether there is any sign of poisoning."""
        return bool(self.signs)

    def __repr__(self) -> str:
        verdict = "suspicious" if self.signs else "no sign of poisoning"
        radius = f"radius {self.radius.radius:.6g}: {self.radius.reason}"
        return "\n  ".join([f"Audit: {verdict}", *self.signs, radius])


def audit(
    data: Dataset,
    trusted: Dataset | None = None,
    *,
    confidence: Confidence | None = None,
    bound: float = math.inf,
    discount: float = 1.0,
    level: float = 0.01,
) -> Audit:
    """Return the radius of `data`, and look for leads bunched at one margin and for disagreement with `trusted`.

    Args:
        data: A log with states.
        trusted: A sample that is known to be clean. It may come from another policy, unless the states leave out
            something that rewards depend on; where that would raise an alarm, the comparison is refused instead.
        confidence: The widths that an attacker would have had to cover. Constant ones, and those in proportion to
            1 / sqrt(N) or 1 / sqrt(N + 1), are found unaided.
        bound: As in `radius`.
        discount: As in `radius`.
        level: The false-alarm rate to stay below. Each of the two signs gets half of it.
    """
    for name, given in (("data", data), ("trusted", data if trusted is None else trusted)):
        if not isinstance(given, Dataset):
            raise ValueError(f"{name} must be a Dataset, got {type(given).__name__}; collect(env) makes one")
        if not given.has_states:
            advice = Message("collect it with ", Keyword("state_fn", python="a state_fn"), " that bins them")
            raise ValueError(Message(f"the audit compares states, and {name} has only observations; ", advice))
    if not isinstance(level, Real) or not LEAST_LEVEL <= level < 1:
        rule = f" must be a number of at least {LEAST_LEVEL} and below 1, got {level!r}"
        raise ValueError(Message(Keyword("level", python="level"), rule))
    if confidence is not None:
        check_confidence(confidence)
    model = stage_model(data)
    learned = plan_stages(model, model.rewards, discount)
    radius = radius_of(data, learned, bound, discount)
    signs = []
    bunch = strongest_bunch(data, learned, confidence)
    if bunch is not None and bunch.chance <= level / 2:
        signs.append(f"{bunch.count} of {bunch.among} leads in period {bunch.period} are bunched at {bunch.lead:.6g}")
    p_value = None
    if trusted is not None:
        p_value = disagreement(data, trusted, math.ceil(DRAWS_PER_LEVEL / level) - 1, level / 2)
        if p_value <= level / 2:
            signs.append(f"the rewards disagree with the trusted sample (p = {p_value:.2g})")
    return Audit(radius, bunch, p_value, tuple(signs))
