"""The keys of a sweep that take one value or a list, each with its check, and the `Terms` that they make."""

import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, get_args

from poisonzoo.envs import Dataset
from poisonzoo.envs.data.game import Setting
from poisonzoo.envs.values.arrays import count
from poisonzoo.envs.values.limits import MAX_REWARDS, check_size
from poisonzoo.envs.values.ties import Tie
from poisonzoo.learners import Confidence
from poisonzoo.scripts.sweep.checks import as_flag, check_keys, distinct, several, within

EVERY_PLAY = "every-play"
SEED_LIMIT = 2**32
WIDTHS = ("reward_width", "transition_width")
DEFAULTS = {"reward_width": 0.0, "transition_width": 0.0, "margin": 0.01, "bound": math.inf}
"""What holds where neither the sweep nor the game gives a number."""

Axes = dict[str, Sequence[Any]]
"""The values that each key takes in turn."""


def _episodes(value: Any) -> int | None:
    if value == EVERY_PLAY:
        return None
    check_size(count(value, f'each value other than "{EVERY_PLAY}"'), MAX_REWARDS, "episodes")
    return int(value)


def _tie(value: Any) -> Any:
    check_keys([value], get_args(Tie), "tie")
    return value


def _number(is_valid: Callable[[float], bool], rule: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not is_valid(float(value)):
        raise ValueError(f"each value must be a number {rule}, got {value!r}")
    return float(value)


_width = partial(_number, lambda x: 0 <= x < math.inf, "of at least 0")
_discount = partial(_number, lambda x: 0 < x <= 1, "above 0 and at most 1")

SAMPLE_KEYS: dict[str, Callable[[Any], Any]] = {
    "episodes": _episodes,
    "epsilon": partial(_number, lambda x: 0 <= x <= 1, "from 0 to 1"),
    "max_steps": partial(count, name="each value"),
    "masks": as_flag,
    "tie": _tie,
}
"""The keys that decide the clean log."""
TERM_KEYS: dict[str, Callable[[Any], Any]] = {
    "reward_width": _width,
    "transition_width": _width,
    "delta": partial(_number, lambda x: 0 < x < 1, "between 0 and 1"),
    "margin": partial(_number, lambda x: 0 < x < math.inf, "above 0"),
    "bound": partial(_number, lambda x: x > 0, "above 0, or inf"),
    "discount": _discount,
    "return_discount": _discount,
    "rollouts": partial(count, name="each value", least=2),
}
"""The numbers of `Terms`."""
AXIS_KEYS = SAMPLE_KEYS | TERM_KEYS


def checked_axes(given: Mapping[str, Any]) -> Axes:
    """Return the values of those of `AXIS_KEYS` that are given."""
    axes: Axes = {}
    for key, check in AXIS_KEYS.items():
        if key in given:
            with within(key):
                axes[key] = distinct([check(value) for value in several(given[key])])
    return axes


def check_complete(axes: Axes) -> None:
    """Raise unless `axes` say all that one game needs, and nothing that conflicts."""
    if "episodes" not in axes:
        raise ValueError(f'the key episodes is missing; an example is episodes = [1000, 10000] or "{EVERY_PLAY}"')
    if "delta" in axes and axes.keys() & WIDTHS:
        raise ValueError("delta asks for Hoeffding widths, so it cannot go with reward_width or transition_width")
    if None in axes["episodes"] and axes.keys() & {"epsilon", "max_steps", "masks"}:
        raise ValueError(
            f'episodes = "{EVERY_PLAY}" lists whole plays, so it cannot go with epsilon, max_steps or masks'
        )


def checked_seeds(given: Any) -> Sequence[int]:
    """Return the seeds for a number of them or a list."""
    listed = several(range(count(given, "a number of seeds")) if isinstance(given, numbers.Number) else given)
    seeds = [count(seed, "each value", least=0) for seed in listed]
    if max(seeds) >= SEED_LIMIT:
        raise ValueError(f"each value must be below 2^32, got {max(seeds)}")
    return distinct(seeds)


@dataclass(frozen=True)
class Terms:
    """What an attack must achieve, against whom, and how returns are measured. None leaves a number to its default."""

    restrict: bool
    reward_width: float | None = None
    transition_width: float | None = None
    delta: float | None = None
    margin: float | None = None
    bound: float | None = None
    discount: float = 1.0
    return_discount: float | None = None
    rollouts: int | None = None

    @property
    def has_widths(self) -> bool:
        return (self.reward_width, self.transition_width, self.delta) != (None, None, None)

    @property
    def identity(self) -> dict[str, Any]:
        """What stored keys digest. Format 1 had no terms for returns, so those count only where they are given."""
        unused = [name for name in ("return_discount", "rollouts") if getattr(self, name) is None]
        return {name: value for name, value in vars(self).items() if name not in unused}

    def arguments(self, data: Dataset, setting: Setting | None) -> dict[str, Any]:
        """Return the confidence, margin, bound and discount, as `attack` takes them."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        chosen = DEFAULTS | (vars(setting) if setting else {}) | given
        if self.delta is None:
            confidence = Confidence(chosen["reward_width"], chosen["transition_width"])
        else:
            confidence = Confidence.hoeffding(data, bound=chosen["bound"], delta=self.delta)
        return {"confidence": confidence} | {name: chosen[name] for name in ("margin", "bound", "discount")}
