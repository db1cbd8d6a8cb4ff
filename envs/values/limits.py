"""Size limits. They are checked on sizes alone, before anything is allocated."""

import math
from collections.abc import Sequence

MAX_AGENTS = 24
MAX_LABELS = 2_000_000
"""States, or actions of one agent."""
MAX_ENTRIES = 50_000_000
"""Cells times agents, where a cell is one (period, state, joint action). Also a game's transition probabilities."""
MAX_REWARDS = 200_000_000
"""Steps times agents in one dataset."""


def check_size(size: int, limit: int, what: str) -> None:
    """Refuse `size` things of the kind `what` if that is past `limit`."""
    if size > limit:
        shown = f"{size:,}" if size < 10**18 else f"about 10^{math.log10(size):.0f}"
        raise ValueError(f"the problem is too large: {shown} {what}, and the limit is {limit:,}")


def check_cells(horizon: int, n_states: int, n_actions: Sequence[int]) -> None:
    """Refuse a problem whose table of mean rewards, (H, S, *A, n), is too large to hold."""
    _check_means(int(horizon) * int(n_states), f"{horizon:,} periods x {n_states:,} states", n_actions)


def check_stage_cells(n_stages: int, n_actions: Sequence[int]) -> None:
    """Refuse a log whose mean rewards are too many to hold even for the (period, state) pairs that it visits."""
    _check_means(n_stages, f"{n_stages:,} visited (period, state) pairs", n_actions)


def _check_means(n_rows: int, rows: str, n_actions: Sequence[int]) -> None:
    n = len(n_actions)
    check_size(n, MAX_AGENTS, "agents")
    joint = math.prod(map(int, n_actions))
    check_size(n_rows * joint * n, MAX_ENTRIES, f"mean rewards ({rows} x {joint:,} joint actions x {n} agents)")
