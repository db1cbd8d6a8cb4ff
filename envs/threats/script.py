"""How every scripted opponent plays.

A script is one flat list of numbers: the number of actions, and then its phases, one after another. A phase holds the
rounds for which it still lasts, a smoothing factor, a kind of response, and a forecast with one chance per action. The
opponents run these functions on lists, and `duel` compiles the same functions to run on arrays.
"""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Vector: TypeAlias = list[float] | NDArray[np.float64]

N_ACTIONS, FIRST_PHASE = range(2)
"""The places in a script."""
ROUNDS_LEFT, BETA, RESPONSE, FORECAST = range(4)
"""The places in a phase, counted from its start."""
MOST_LIKELY, LEAST_LIKELY, DRAWN = range(3)
"""The responses: which action of the forecast is played."""


def endless_script(forecast: list[float], beta: float, response: int) -> list[float]:
    """Return a script with one phase."""
    return [len(forecast), math.inf, beta, response, *forecast]


def joined_scripts(first: list[float], second: list[float], after: int) -> list[float]:
    """Return the script that plays as `first` for `after` rounds, and then as `second`."""
    joined = first + second[FIRST_PHASE:]
    for phase in range(FIRST_PHASE, len(first), FORECAST + int(first[N_ACTIONS])):
        joined[phase + ROUNDS_LEFT] = min(first[phase + ROUNDS_LEFT], after)
    return joined


def sample(chances: Vector, uniform: float) -> int:
    """Return the action that a draw from [0, 1) selects. Rounding never selects an impossible one."""
    chosen = 0
    for action in range(len(chances)):
        if chances[action] > 0:
            chosen = action
            uniform -= chances[action]
            if uniform < 0:
                break
    return chosen


def present_phase(script: Vector) -> int:
    """Return the start of the first phase that has rounds left. The last one never runs out."""
    phase = FIRST_PHASE
    while script[phase + ROUNDS_LEFT] <= 0:
        phase += FORECAST + int(script[N_ACTIONS])
    return phase


def sure_action(script: Vector, phase: int) -> int:
    """Return the action of a phase that does not draw. Of equally likely actions it takes the first."""
    forecast = phase + FORECAST
    friendly = script[phase + RESPONSE] == MOST_LIKELY
    chosen = forecast
    for entry in range(forecast + 1, forecast + int(script[N_ACTIONS])):
        if script[entry] > script[chosen] if friendly else script[entry] < script[chosen]:
            chosen = entry
    return chosen - forecast


def chance(script: Vector, action: int) -> float:
    """Return the chance that the script plays `action` now."""
    phase = present_phase(script)
    if script[phase + RESPONSE] == DRAWN:
        return script[phase + FORECAST + action]
    return 1.0 if action == sure_action(script, phase) else 0.0


def watch(script: Vector, other_action: int) -> None:
    """Count a round, and in every phase set `forecast <- beta forecast + (1 - beta) onehot(other_action)`."""
    phase = FIRST_PHASE
    while True:
        forecast = phase + FORECAST
        end = forecast + int(script[N_ACTIONS])
        beta = script[phase + BETA]
        if beta < 1:
            for entry in range(forecast, end):
                script[entry] *= beta
            script[forecast + other_action] += 1 - beta
        if script[phase + ROUNDS_LEFT] == math.inf:
            return
        script[phase + ROUNDS_LEFT] -= 1
        phase = end
