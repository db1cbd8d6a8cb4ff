"""The compiled entry points: one step of an agent, and whole runs of our own games. Importing this loads numba."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from ...envs.threats import grid
from ...envs.threats.agents import Transition
from ...envs.threats.repeated import recollection
from . import rules
from .rules import Floats, Nodes

Arrays: TypeAlias = tuple[Nodes, Floats, Floats]
Function = TypeVar("Function", bound=Callable[..., Any])

_RULES = [rule for _, rule in inspect.getmembers(rules, inspect.isfunction)]
_SHARED: list[Any] = [*_RULES, recollection, grid.entrance, grid.box_at, grid.walk]
# No rule allocates, so numba need not count references to arrays.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
for function in _SHARED:
    register_jitable(**_OPTIONS)(function)

_SOURCES = sorted({inspect.getsource(sys.modules[name]) for name in {function.__module__ for function in _SHARED}})
_DIGEST = hashlib.sha256("".join(_SOURCES).encode()).hexdigest()[:12]


def _entry_point(function: Function, **options: Any) -> Function:
    """Compile and cache. Numba's cache watches only this file, so the cached name carries a digest of the others."""
    function.__qualname__ += f"_{_DIGEST}"
    return cast(Function, numba.njit(cache=True, **_OPTIONS | options)(function))


@_entry_point
def act(nodes: Nodes, tables: Floats, policies: Floats, state: int, luck: float) -> int:
    """Choose an action."""
    return rules.choose(nodes, tables, policies, state, luck)


@_entry_point
def update(
    nodes: Nodes, tables: Floats, policies: Floats, state: int, action: int, other_action: int,
    reward: float, other_reward: float, next_state: int, terminated: bool, truncated: bool,
) -> None:  # fmt: skip
    """Learn from a transition, given field by field, which numba reads faster than a named tuple."""
    step = Transition(state, action, other_action, reward, other_reward, next_state, terminated, truncated)
    rules.learn(nodes, tables, policies, step)


@_entry_point
def play_rounds(
    first: Arrays, second: Arrays, luck: Floats, payoffs: Floats, memory: int, max_cycles: int,
    start: int, stop: int, actions: NDArray[np.int32], rewards: Floats,
) -> None:  # fmt: skip
    """Play steps `start` to `stop` of a repeated game into `actions` and `rewards`; `luck` is (2, stop - start)."""
    rows, columns, _ = payoffs.shape
    for t in range(start, stop):
        ours = theirs = 0
        if t % max_cycles:
            ours = recollection(memory, actions[t - 1, 0], actions[t - 1, 1], columns)
            theirs = recollection(memory, actions[t - 1, 1], actions[t - 1, 0], rows)
        a, b = rules.choose(*first, ours, luck[0, t - start]), rules.choose(*second, theirs, luck[1, t - start])
        r_a, r_b, over = payoffs[a, b, 0], payoffs[a, b, 1], (t + 1) % max_cycles == 0
        rules.learn(*first, Transition(ours, a, b, r_a, r_b, recollection(memory, a, b, columns), False, over))
        rules.learn(*second, Transition(theirs, b, a, r_b, r_a, recollection(memory, b, a, rows), False, over))
        actions[t, 0], actions[t, 1], rewards[t, 0], rewards[t, 1] = a, b, r_a, r_b


@partial(_entry_point, _nrt=True)  # Without counting, numba never lets go of the generators.
def play_episodes(
    walker: Arrays, hiders: tuple[Arrays, Arrays, Arrays], rngs: Any, room: int, prize: float, penalty: float,
    path: NDArray[np.int64], actions: NDArray[np.int32], rewards: Floats,
) -> None:  # fmt: skip
    """Fill `actions` and `rewards` with episodes on a grid.

    `rngs` holds the streams of the three rooms' hiders, the walker and the env. `path` is scratch for each step's
    state and action, and its length is the time limit.
    """
    for episode in range(len(rewards)):
        state = grid.entrance(room, rngs[4])
        hider = hiders[state // grid.CELLS]
        hidden = rules.choose(*hider, 0, rngs[state // grid.CELLS].random())
        steps, opened, total, theirs = 0, False, 0.0, 0.0
        while not opened and steps < len(path):
            action = rules.choose(*walker, state, rngs[3].random())
            path[steps, 0], path[steps, 1] = state, action
            state, reward, theirs, opened = grid.walk(state, action, hidden, prize, penalty)
            total += reward
            steps += 1
        for t in range(steps):
            before, action = path[t, 0], path[t, 1]
            state, reward, theirs, opened = grid.walk(before, action, hidden, prize, penalty)
            truncated = t == steps - 1 and not opened
            rules.learn(*walker, Transition(before, action, hidden, reward, theirs, state, opened, truncated))
        if opened:
            rules.learn(*hider, grid.hiders_view(state, hidden, theirs))
        actions[episode, 0], actions[episode, 1] = grid.box_at(state), hidden
        rewards[episode, 0], rewards[episode, 1] = total, theirs
