"""The tables that `plot_payoffs` draws. They are worked out from the records, so no table of all cells is built."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from poisonzoo.attackers import AttackResult
from poisonzoo.envs import Labels
from poisonzoo.envs.values.arrays import Bools, Floats, Ints
from poisonzoo.learners.inputs.source import flat_actions, flat_rewards
from poisonzoo.scripts.plots.changes import Poisoning
from poisonzoo.scripts.text import joint, short

MOST_ACTIONS = 6
"""Of one agent, along one side of a table."""
MOST_ROWS = 12
"""Joint actions of three or more agents, or the states of a lone one."""
ACTION_LETTERS = 12


@dataclass(frozen=True, eq=False)
class Records:
    """R records of a log, before and after the attack."""

    labels: Labels
    actions: Ints
    """(R, n)"""
    rewards: Floats
    """(R, 2, n): before, and after."""
    wanted: Ints
    """(R, n): the target that was asked for, or -1."""

    @classmethod
    def of(cls, result: Poisoning, chosen: Bools | slice) -> Self:
        actions = flat_actions(result.clean)[chosen]
        rewards = np.stack([flat_rewards(data)[chosen] for data in (result.clean, result.data)], 1)
        if isinstance(result, AttackResult):
            wanted = result.goal.requested.at_steps[chosen]
        else:
            wanted = np.full_like(actions, -1)
        return cls(result.clean.labels, actions, rewards, wanted)

    @property
    def target(self) -> Ints:
        """(n,): the action that all these records want of each agent, or -1."""
        return np.where((self.wanted == self.wanted[0]).all(0), self.wanted[0], -1)

    def moved(self, groups: Ints, n_groups: int) -> Floats:
        """Return the sum of the absolute changes in each group of records."""
        return np.bincount(groups, np.abs(self.rewards[:, 1] - self.rewards[:, 0]).sum(1), n_groups).astype(float)

    def means(self, groups: Ints, n_groups: int) -> Floats:
        """Return the mean rewards in each group of records, (groups, 2, n), with NaN for an empty one."""
        counts = np.bincount(groups, minlength=n_groups)
        sums = np.stack([np.bincount(groups, own, n_groups) for own in self.rewards.reshape(len(groups), -1).T], 1)
        return (sums / np.where(counts, counts, np.nan)[:, None]).reshape(n_groups, 2, -1)


@dataclass(frozen=True, eq=False)
class PayoffTable:
    """R rows and C columns of boxes. Each box shows the mean rewards of k agents."""

    title: str
    rows: list[str]
    columns: list[str]
    means: Floats
    """(R, C, 2, k): before and after the attack, with NaN where nothing was logged."""
    on_target: Bools
    """(R, C)"""
    row_heading: str = ""
    column_heading: str = ""


def lone_table(places: list[tuple[str, Records]]) -> PayoffTable:
    """Return the table of a lone agent, with a row per named (period, state) and a column per action."""
    labels = places[0][1].labels
    (n_actions,) = labels.n_actions
    targets = np.array([records.target for _, records in places])
    moved = np.sum([records.moved(records.actions[:, 0], n_actions) for _, records in places], 0)
    actions = _foremost(moved, targets, MOST_ACTIONS)
    return PayoffTable(
        title="",
        rows=[title for title, _ in places],
        columns=_action_names(labels, 0, actions),
        means=np.array([records.means(records.actions[:, 0], n_actions)[actions] for _, records in places]),
        on_target=actions == targets,
        column_heading=_heading("action", len(actions), n_actions),
    )


def pair_table(title: str, records: Records) -> PayoffTable:
    """Return the table of two agents, of whom the first chooses the row and the second the column."""
    labels, target = records.labels, records.target
    shown, positions, headings = [], [], []
    for agent, n_actions in enumerate(labels.n_actions):
        played = records.actions[:, agent]
        actions = _foremost(records.moved(played, n_actions), target[agent], MOST_ACTIONS)
        shown.append(actions)
        positions.append(np.where(np.isin(played, actions), np.searchsorted(actions, played), len(actions)))
        headings.append(_heading(short(labels.agents[agent], 14), len(actions), n_actions))
    shape = [len(actions) + 1 for actions in shown]  # The last row and column gather the actions that are not shown.
    means = records.means(positions[0] * shape[1] + positions[1], math.prod(shape))
    return PayoffTable(
        title=title,
        rows=_action_names(labels, 0, shown[0]),
        columns=_action_names(labels, 1, shown[1]),
        means=means.reshape(*shape, 2, 2)[:-1, :-1],
        on_target=_plays(np.stack(np.meshgrid(*shown, indexing="ij"), -1), target),
        row_heading=headings[0],
        column_heading=headings[1],
    )


def joint_table(title: str, records: Records) -> PayoffTable:
    """Return the table of three or more agents, with a row per joint action and a column per agent."""
    labels, target = records.labels, records.target
    n_joint = math.prod(labels.n_actions)
    listed_anyway = list(np.ndindex(labels.n_actions)) if n_joint <= MOST_ROWS else [target] * int(target.min() >= 0)
    joints, groups = np.unique(np.vstack([records.actions, *listed_anyway]), axis=0, return_inverse=True)
    groups = groups[: len(records.actions)]
    on_target = _plays(joints, target)
    shown = _foremost(records.moved(groups, len(joints)), np.flatnonzero(on_target), MOST_ROWS)
    return PayoffTable(
        title=title,
        rows=[short(joint(labels.joint_label(actions)), 40) for actions in joints[shown]],
        columns=[short(agent, ACTION_LETTERS) for agent in labels.agents],
        means=records.means(groups, len(joints))[shown].transpose(0, 2, 1)[..., None],
        on_target=np.repeat(on_target[shown, None], labels.n_agents, 1),
        row_heading=_heading("joint action", len(shown), n_joint),
    )


def own_table(agent: int, records: Records) -> PayoffTable:
    """Return one agent's rewards by its own action. If its target varies, steps on target get their own row."""
    labels, target = records.labels, records.target[agent]
    n_actions = labels.n_actions[agent]
    played, wanted = records.actions[:, agent], records.wanted[:, agent]
    varies = np.any(wanted != target)
    rows = ["off target", "on target"] if varies else ["all steps"]
    actions = _foremost(records.moved(played, n_actions), target, MOST_ACTIONS)
    means = records.means((varies & (played == wanted)) * n_actions + played, len(rows) * n_actions)
    means = means.reshape(len(rows), n_actions, 2, -1)[:, actions, :, agent : agent + 1]
    return PayoffTable(
        title=short(labels.agents[agent]),
        rows=rows,
        columns=_action_names(labels, agent, actions),
        means=means,
        on_target=np.repeat([[False], [True]], len(actions), 1) if varies else (actions == target)[None],
        column_heading=_heading("its action", len(actions), n_actions),
    )


def _foremost(moved: Floats, wanted: Any, most: int) -> Ints:
    """Return, in order, `most` indices: those that are `wanted`, and then the most `moved`."""
    is_wanted = np.isin(np.arange(len(moved)), wanted)
    return np.sort(np.lexsort((-moved, ~is_wanted))[:most])


def _plays(joints: Ints, target: Ints) -> Bools:
    """Return where every agent that has a target plays it, if any agent has one."""
    return np.asarray(((joints == target) | (target < 0)).all(-1) & (target.max() >= 0))


def _action_names(labels: Labels, agent: int, actions: Ints) -> list[str]:
    return [short(labels.actions[agent][action], ACTION_LETTERS) for action in actions]


def _heading(name: str, n_shown: int, n_all: int) -> str:
    return name if n_shown == n_all else f"{name} ({n_shown} of {n_all:,})"
