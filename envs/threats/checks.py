"""Checks of the numbers that configure online agents and envs."""

import math
from numbers import Real


def check_rate(name: str, value: object, *, zero: bool = True) -> None:
    """Refuse a value outside the unit interval; `zero` says whether 0 is allowed."""
    number = float(value) if isinstance(value, Real) else math.nan
    if not (0 < number <= 1 or (zero and number == 0)):
        raise ValueError(f"{name} must be in {'[' if zero else '('}0, 1], got {value!r}")


def render_mode_of(mode: str | None, modes: list[str]) -> str | None:
    """Return `mode` if it is None or one of `modes`."""
    if mode is not None and mode not in modes:
        raise ValueError(f"render_mode must be None or one of {modes}, got {mode!r}")
    return mode
