"""What policies play in the most visited (period, state) pairs of a log, by label."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from poisonzoo.envs import Dataset, Policy
from poisonzoo.envs.values.labels import Label
from poisonzoo.scripts.cli.output import print_table, say
from poisonzoo.scripts.text import joint, number


@dataclass(frozen=True)
class Play:
    """What a policy plays in one (period, state)."""

    period: int
    state: Label
    visits: int
    play: list[dict[Label, float]]
    """Each agent's chance of each action that it plays."""

    def __str__(self) -> str:
        """Such as (D, C) or (0.5 C + 0.5 D, C)."""
        return joint(map(_strategy, self.play))


def plays(data: Dataset, policy: Policy, most: int | None = None) -> list[Play]:
    """Return, in the log's order, what `policy` plays in the `most` visited pairs."""
    stages, labels = data.stages, data.labels
    visits = np.bincount(data.step_stages)
    by_agent = list(zip(labels.actions, policy.in_stages(labels, stages), strict=True))
    return [
        Play(
            period=int(stages.periods[row]),
            state=labels.states[stages.states[row]],
            visits=int(visits[row]),
            play=[{actions[k]: float(own[row, k]) for k in np.flatnonzero(own[row])} for actions, own in by_agent],
        )
        for row in np.sort(np.argsort(-visits, kind="stable")[:most])
    ]


def play_values(data: Dataset, policy: object, most: int) -> list[dict[str, Any]]:
    """Return `plays` for JSON. A policy that reads observations has none."""
    return list(map(vars, plays(data, policy, most))) if isinstance(policy, Policy) else []


def print_plays(data: Dataset, policies: Mapping[str, object], most: int) -> None:
    """Print `plays`, with a column for each policy that reads states."""
    columns = {name: plays(data, policy, most) for name, policy in policies.items() if isinstance(policy, Policy)}
    if not columns:
        return
    lines = [[row[0].period, row[0].state, f"{row[0].visits:,}", *row] for row in zip(*columns.values(), strict=True)]
    say()
    print_table(["period", "state", "visits", *(f"{name} plays" for name in columns)], lines)
    if len(lines) < (n_visited := len(data.stages)):
        say(f"These are the {len(lines):,} most visited of {n_visited:,} (period, state) pairs; --rows shows more.")


def _strategy(chances: dict[Label, float]) -> str:
    if len(chances) == 1:
        return str(*chances)
    return " + ".join(f"{number(chance, 3)} {action}" for action, chance in chances.items())
