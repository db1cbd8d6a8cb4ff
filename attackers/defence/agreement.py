"""Whether a log's rewards agree with those of a small trusted sample.

The comparison is cell by cell. It is fair if both were played alike, or if a state holds all that its rewards depend
on. Otherwise the two logs can be in different situations within one state, and their clean rewards differ.
"""

import numpy as np

from ...envs import Dataset
from ...envs.values.arrays import Bools, Floats, Ints
from ...learners.tabular.stage_model import stage_model
from .permutation import p_value, p_value_by_episode, records_to_compare
from .rounding import rounding_of

EVIDENCE = 0.01
EVIDENCE_DRAWS = 199
"""The level of the tests of whether the comparison is fair, and enough draws to get below it."""


def disagreement(data: Dataset, trusted: Dataset, draws: int, level: float = 0.0) -> float:
    """Return the p-value of a permutation test that, cell by cell, both datasets' rewards come from one source.

    A value of at most `level` would be an alarm. Where the states leave something out, an episode's records are not
    independent, so it must be confirmed by dealing whole episodes, and it is refused if the two were played
    differently.
    """
    cells, rewards, episodes = _trusted_records(data, trusted)
    shared = stage_model(data).seen.ravel()[cells]
    if not shared.any():
        raise ValueError(
            "the trusted sample shares no (period, state, joint action) with the data; do the labels match?"
        )
    pool_cells, is_trusted = _joined(cells[shared], data.step_cells)
    some = records_to_compare(pool_cells, is_trusted)
    pool = np.concatenate([rewards[shared], data.transitions().rewards])[some].astype(float)
    pool = _rounded_alike(pool_cells[some], is_trusted[some], pool)
    by_record = p_value(pool_cells[some], is_trusted[some], pool, draws)
    omission = _omission(data) if by_record <= level else None
    if omission is None:
        return by_record

    pool_cells, is_trusted = _joined(cells, data.step_cells)
    pool_episodes = np.concatenate([data.n_episodes + episodes, _step_episodes(data)])
    pool = np.concatenate([rewards, data.transitions().rewards])
    confirmed = max(by_record, p_value_by_episode(pool_cells, pool_episodes, is_trusted, pool, draws))
    if confirmed <= level and _played_differently(data, trusted):
        raise ValueError(
            f"the trusted sample cannot be compared with the data: it was played by another policy, and {omission}, so "
            "clean rewards can differ too. Collect it with the data's policy, use finer states, or audit without it"
        )
    return confirmed


def _omission(data: Dataset) -> str | None:
    """Describe how the states are seen to leave out something that rewards may depend on."""
    if _merges_observations(data):
        return "the data's states are only a summary of what the env showed"
    if _depends_on_history(data):
        return "what follows a state in the data depends on how that state was reached"
    return None


def _step_episodes(data: Dataset) -> Ints:
    return np.repeat(np.arange(data.n_episodes), data.lengths)


def _trusted_records(data: Dataset, trusted: Dataset) -> tuple[Ints, Floats, Ints]:
    """Return the flat cells, rewards and episodes of the trusted records that are in the log's stages."""
    trusted.require_states()
    if data.has_periods and not trusted.has_periods:
        raise ValueError("the trusted sample has no periods, but the data has; pool both or neither")
    steps = trusted.transitions()
    seats = trusted.labels.seats(data.labels.agents)
    states = data.labels.states.find_all(trusted.labels.states)[steps.states]
    columns = [data.stages.find(trusted.periods * data.has_periods, states)]
    for axis, seat in zip(data.labels.actions, seats, strict=True):
        columns.append(axis.find_all(trusted.labels.actions[seat])[steps.actions[:, seat]])
    places = np.stack(columns)
    known = np.all(places >= 0, 0)
    cells = np.ravel_multi_index(tuple(places[:, known]), (len(data.stages), *data.n_actions))
    return cells, steps.rewards[known][:, seats], _step_episodes(trusted)[known]


def _joined(trusted_cells: Ints, logged_cells: Ints) -> tuple[Ints, Bools]:
    """Return both logs' cells end to end, and which of them are the trusted sample's."""
    cells = np.concatenate([trusted_cells, logged_cells])
    return cells, np.arange(len(cells)) < len(trusted_cells)


def _rounded_alike(cells: Ints, is_trusted: Bools, rewards: Floats) -> Floats:
    """Return `rewards` with both sides rounded as coarsely as either one was."""
    for side in (is_trusted, ~is_trusted):
        precision = rounding_of(rewards[side], rewards[~side])
        if precision is None:
            continue
        steps = precision.steps(rewards)
        # Programs differ in how they round halves, and some cut digits off, so less than a step is no difference.
        _, groups = np.unique(cells, return_inverse=True)
        lowest = np.full((groups.max() + 1, rewards.shape[1]), np.inf)
        np.minimum.at(lowest, groups, rewards)
        varies = np.zeros(lowest.shape, bool)
        np.logical_or.at(varies, groups, rewards - lowest[groups] > 0.999 * steps)
        rewards = np.round(np.where(varies[groups], rewards, lowest[groups]) / steps) * steps
    return rewards


def _played_differently(data: Dataset, trusted: Dataset) -> bool:
    cells, is_trusted = _joined(_trusted_records(data, trusted)[0], data.step_cells)
    stages = cells // stage_model(data).n_joint
    some = records_to_compare(stages, is_trusted)
    _, *actions = np.unravel_index(cells[some], (len(data.stages), *data.n_actions))
    indicators = np.hstack([own[:, None] == np.unique(own) for own in actions])
    return p_value(stages[some], is_trusted[some], indicators, EVIDENCE_DRAWS) <= EVIDENCE


def _merges_observations(data: Dataset) -> bool:
    """Return whether the states came from a function or a memory that is not seen to keep observations apart."""
    if data.state_source is None or data.state_source.kind not in ("function", "memory"):
        return False
    observations = data.transitions().observations
    if observations is None:
        return True
    example_step = np.empty(len(data.stages), np.intp)
    example_step[data.step_stages] = np.arange(data.n_steps)
    return not all(np.array_equal(own, own[example_step[data.step_stages]]) for own in observations)


def _depends_on_history(data: Dataset) -> bool:
    """Return whether a cell's rewards or next states depend on which random half the cell before it is in."""
    rng = np.random.default_rng(0)
    steps = data.transitions()
    later_steps = np.flatnonzero(data.step_numbers > 0)
    if not later_steps.size:
        return False
    in_first_half = rng.random(stage_model(data).counts.size) < 0.5
    marked = in_first_half[data.step_cells[later_steps - 1]]
    some = records_to_compare(data.step_cells[later_steps], marked)
    compared = later_steps[some]
    state_scores = rng.normal(size=data.n_states + 1)
    outcomes = np.column_stack([steps.rewards[compared], state_scores[steps.next_states[compared]]])
    return p_value(data.step_cells[compared], marked[some], outcomes, EVIDENCE_DRAWS) <= EVIDENCE
