"""Printing what policies play."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from poisonzoo.envs import Policy
from poisonzoo.learners import Estimate
from poisonzoo.scripts.cli.output import print_table, say
from poisonzoo.scripts.report.plays import most_visited, play, strategies


def print_plays(model: Estimate, policies: Mapping[str, Policy], rows: int) -> None:
    """Print what each policy plays in the `rows` most visited (period, state) pairs."""
    places, visited = most_visited(model.visits, rows), np.count_nonzero(model.visits)
    lines = [
        [h, model.labels.states[s], f"{model.visits[h, s]:,}", *(play(own, h, s) for own in policies.values())]
        for h, s in places
    ]
    say()
    print_table(["period", "state", "visits", *(f"{name} plays" for name in policies)], lines)
    if len(places) < visited:
        say(f"These are the {len(places):,} most visited of {visited:,} (period, state) pairs; --rows shows more.")


def play_values(model: Estimate, policy: Policy, rows: int) -> list[dict[str, Any]]:
    """Return the same for one policy, as plain values."""
    return [
        {"period": h, "state": model.labels.states[s], "visits": model.visits[h, s], "play": strategies(policy, h, s)}
        for h, s in most_visited(model.visits, rows)
    ]
