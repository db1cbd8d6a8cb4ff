"""The two ways to divide what one turn of the search may spend.

Both take the largest changes that are allowed, each in its downhill direction, and the steepness of the objective in
each reward. They return changes of the same shape, of which at most `records` are not zero, and whose sizes add up to
at most `total`.
"""

import math
from collections.abc import Callable

import numpy as np

from ...envs.values.arrays import Floats
from ..terms.allowance import afforded

STEEP = 0.9
"""The quantile of the slopes that counts as steep. The very steepest is an outlier as a rule."""

Spending = Callable[[Floats, Floats, int, float], Floats]


def steepest_first(downhill: Floats, steepness: Floats, records: int, total: float) -> Floats:
    """Return the full changes that gain most."""
    return afforded(downhill, np.abs(downhill) * steepness, records, total)


def by_slope(downhill: Floats, steepness: Floats, records: int, total: float, slope_cutoff: float) -> Floats:
    """Return changes in proportion to their slopes, for those steeper than `slope_cutoff` times a steep one.

    A network learns many small changes that agree, and takes a few large ones for noise.
    """
    full_changes = steepest_first(downhill, steepness, records, total)
    if not full_changes.any():
        return full_changes
    slopes = steepness[downhill != 0]
    n_steep = int(np.count_nonzero(slopes >= slope_cutoff * np.quantile(slopes, STEEP)))
    n_chosen = min(n_steep, records)
    if n_chosen <= np.count_nonzero(full_changes):  # The cap or the share leaves nothing to spread.
        return full_changes
    chosen = afforded(downhill, steepness, n_chosen, math.inf) != 0
    changes = np.zeros(downhill.shape)
    changes[chosen] = _shared_out(total, steepness[chosen], np.abs(downhill[chosen]))
    signed: Floats = np.copysign(changes, downhill)
    return signed


def _shared_out(total: float, weights: Floats, room: Floats) -> Floats:
    """Return sizes in proportion to the positive `weights`, but within `room`, that add up to `total` if they can."""
    order = np.argsort(room / weights)  # The order in which they fill up.
    filled_before = np.cumsum(room[order]) - room[order]
    weights_left = np.cumsum(weights[order][::-1])[::-1]
    rate = ((total - filled_before) / weights_left).max()
    sizes: Floats = np.minimum(rate * weights, room)
    return sizes
