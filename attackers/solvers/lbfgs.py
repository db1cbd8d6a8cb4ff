"""L-BFGS (Nocedal and Wright, 2006, Algorithm 7.4) for a convex function that changes a little between runs.

SciPy's starts afresh at each call. This one keeps its curvature pairs, so a run of a few steps wastes none. It also
learns a scale per coordinate (Gilbert and Lemarechal, 1989), which the few very stiff ones next to free stages need.
"""

from collections import deque
from collections.abc import Callable

import numpy as np

from ...envs.values.arrays import Floats
from . import tuning

Smooth = Callable[[Floats], tuple[float, Floats]]
"""Returns its value and gradient."""

SUFFICIENT_DECREASE = 1e-4
FLATTENING = 0.9
"""The two constants of the Wolfe conditions, at their textbook values."""


class LBFGS:
    """The point `x`, which `advance` improves. The last call of the function is always at `x`."""

    def __init__(self, function: Smooth, x: Floats, first_scale: float) -> None:
        self.x = x
        self._function = function
        self._scale: Floats = np.full(len(x), first_scale)
        self._history: deque[tuple[Floats, Floats, float]] = deque(maxlen=tuning.LBFGS_MEMORY)
        self.refresh()

    def refresh(self) -> None:
        """Evaluate the function again, because it has changed."""
        self._value, self._gradient = self._function(self.x)

    def flatten(self, factor: float) -> None:
        """Take note that the function's curvature is about to be divided by `factor`."""
        self._scale *= factor
        for _ in range(len(self._history)):
            step, change, curvature = self._history.popleft()
            self._history.append((step * factor, change, curvature * factor))

    def _direction(self) -> Floats:
        direction, factors = -self._gradient, []
        for step, change, curvature in reversed(self._history):
            factors.append(step @ direction / curvature)
            direction -= factors[-1] * change
        direction *= self._scale
        for step, change, curvature in self._history:
            direction += (factors.pop() - change @ direction / curvature) * step
        return direction

    def advance(self, steps: int, may_go_on: Callable[[], object]) -> float:
        """Take up to so many steps, and return by how much they lowered the function."""
        before = self._value
        for _ in range(steps):
            if not (may_go_on() and self._step()):
                break
        return before - self._value

    def _step(self) -> bool:
        """Take one step, and return whether it gained anything."""
        direction = self._direction()
        slope = float(self._gradient @ direction)
        length, too_short, too_long = 1.0, 0.0, np.inf
        for _ in range(tuning.MOST_LINE_STEPS if slope < 0 else 0):
            step = length * direction
            value, gradient = self._function(self.x + step)
            new_slope = float(gradient @ direction)
            if not value <= self._value + SUFFICIENT_DECREASE * length * slope:
                too_long = length
            elif new_slope < FLATTENING * slope:
                too_short = length
            else:
                self._accept(step, value, gradient)
                return True
            if too_long == np.inf:
                length *= tuning.LINE_GROWTH
            elif too_short == 0:  # The least of the parabola through what is known.
                parabola = -slope * length / (2 * (value - self._value - slope * length))
                length *= max(parabola, 1 / tuning.LINE_GROWTH**2)
            else:
                length = (too_short + too_long) / 2
        self._history.clear()
        self.refresh()
        return False

    def _accept(self, step: Floats, value: float, gradient: Floats) -> None:
        change = gradient - self._gradient
        curvature = float(step @ change)
        self._history.append((step, change, curvature))
        scale = self._scale * (curvature / float((self._scale * change) @ change))
        stiff_step = step / scale
        diagonal = 1 / scale + change**2 / curvature - stiff_step**2 / float(stiff_step @ step)
        self._scale = 1 / np.maximum(diagonal, tuning.ROUNDING / scale)
        self.x = self.x + step
        self._value, self._gradient = value, gradient
