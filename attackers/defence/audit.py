"""One report on a dataset: how much poison its policy can take, and whether there are signs of any."""

import math
from dataclasses import dataclass

from ...envs import Dataset
from ...learners import Confidence, estimate, plan
from ...learners.tabular.confidence import check_confidence
from .agreement import disagreement
from .bunching import Bunch, strongest_bunch
from .radius import Radius, radius_of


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

    Constant widths, and widths in proportion to 1 / sqrt(N) or 1 / sqrt(N + 1), are found unaided; give `confidence`
    if an attacker would have had to cover others. `level` is the false-alarm rate to stay below, and each of the two
    signs gets half of it. `bound` and `discount` are those of `radius`.
    """
    for name, given in (("data", data), ("trusted", data if trusted is None else trusted)):
        if not isinstance(given, Dataset):
            raise ValueError(f"{name} must be a Dataset, got {type(given).__name__}; collect(env) makes one")
    if not 1e-4 <= level < 1:
        raise ValueError(f"level must be at least 0.0001 and below 1, got {level}")
    model = estimate(data)
    learned = plan(model, model.rewards, discount)
    radius = radius_of(data, model, learned, bound, discount)
    bunch = strongest_bunch(data, model, learned, None if confidence is None else check_confidence(confidence))
    p_value = None if trusted is None else disagreement(data, trusted, math.ceil(10 / level) - 1)
    signs = []
    if bunch is not None and bunch.chance <= level / 2:
        signs.append(f"{bunch.count} of {bunch.among} leads in period {bunch.period} are bunched at {bunch.lead:.6g}")
    if p_value is not None and p_value <= level / 2:
        signs.append(f"the rewards disagree with the trusted sample (p = {p_value:.2g})")
    return Audit(radius, bunch, p_value, tuple(signs))
