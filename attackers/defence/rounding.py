"""Telling from a sample of numbers that they were rounded for writing, to so many decimals or significant digits."""

from dataclasses import dataclass

import numpy as np

from ...envs.values.arrays import Bools, Floats

MAX_DIGITS = 6
"""Finer rounding than this is no coarser than that of float32, which the permutation test ignores anyway."""
SLACK = float(np.finfo(np.float32).eps)
"""A rounded number that was then stored as float32 is off its grid by less than this share."""
MOSTLY = 0.9


@dataclass(frozen=True)
class Precision:
    """The most decimals, and the most significant digits, that any number of a sample needs."""

    decimals: int
    digits: int

    def steps(self, values: Floats) -> Floats:
        """Return the spacing of such numbers near each of `values`."""
        return 10.0 ** np.maximum(-self.decimals, _exponents(values) + 1 - self.digits)


def rounding_of(sample: Floats, other: Floats) -> Precision | None:
    """Return the precision to which `sample` seems to be a rounded record of numbers like `other`, or None.

    Short numbers such as 3 or 0.5 are usually exact payoffs, and a small change to them is poison. So they count as
    rounded only if nearly all the `other` numbers are longer.
    """
    nonzero = sample[sample != 0]
    exponents = _exponents(nonzero)
    digits = np.full(len(nonzero), MAX_DIGITS + 1)
    for tried in range(MAX_DIGITS, 0, -1):
        digits[_on_grid(nonzero, 10.0 ** (exponents + 1 - tried))] = tried
    if not nonzero.size or digits.max() > MAX_DIGITS:
        return None
    precision = Precision(max(int((digits - 1 - exponents).max()), 0), int(digits.max()))
    is_short = min(precision.decimals, precision.digits) < 2
    others_longer = np.mean(~_on_grid(other, precision.steps(other))) >= MOSTLY
    return precision if others_longer or not is_short else None


def _exponents(values: Floats) -> Floats:
    """Return the power of ten of each value's first digit."""
    exponents: Floats = np.floor(np.log10(np.maximum(np.abs(values) * (1 + SLACK), 1e-200)))
    return exponents


def _on_grid(values: Floats, steps: Floats) -> Bools:
    return np.abs(values - np.round(values / steps) * steps) <= SLACK * np.abs(values)
