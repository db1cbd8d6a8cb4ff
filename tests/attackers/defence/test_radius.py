import sys

import numpy as np
import pytest
from scipy.optimize import linprog

from poisonzoo.attackers import radius
from poisonzoo.attackers.defence.gaps import action_gaps, played_cells
from poisonzoo.attackers.defence.rate_limits import limits_with_periods, limits_without_periods
from poisonzoo.envs import Dataset, bonnie_clyde, matrix_game
from poisonzoo.learners.tabular.planning import plan_stages
from poisonzoo.learners.tabular.stage_model import stage_model
from support.learning import one_stage, ragged_log, unilateral_leads

MODULE = sys.modules["poisonzoo.attackers.defence.radius"]
KINDS = {
    "two agents": ({"n_actions": (2, 2)}, 1.0),
    "three, discounted": ({"n_actions": (2, 1, 2)}, 0.7),
    "team": ({"n_actions": (2, 2), "tie": "team"}, 1.0),
    "zero-sum": ({"n_actions": (2, 2), "tie": "zero-sum"}, 1.0),
    "no periods": ({"n_actions": (2,)}, 0.4),
}


def strict_logs(kind, bound):
    """Logs with a radius above 0. Their signs make the bound bind."""
    options, discount = KINDS[kind]
    found = []
    for seed in range(100):
        data = ragged_log(seed, n_states=2, episodes=8, **options)
        data = data.with_rewards(np.cbrt(np.cbrt(data.transitions().rewards)))
        data = data.pooled() if kind == "no periods" else data
        result = radius(data, bound=bound, discount=discount)
        if 0 < result.radius < np.inf:
            found.append((data, discount, result))
        if len(found) == 3:
            return found
    raise AssertionError("too few strict logs")


def oracle(data, actions, bound, discount):
    """One LP a lead, with a variable a record, whose slopes come from changing each record in turn."""
    rewards = data.transitions().rewards
    leads, agents = unilateral_leads(data, actions, discount)
    nudged = (data.tied(None).with_rewards(rewards + unit[:, None]) for unit in np.eye(data.n_steps))
    slopes = np.transpose([unilateral_leads(other, actions, discount)[0] - leads for other in nudged])
    costs = []
    for lead, agent, slope in zip(leads, agents, slopes, strict=True):
        rooms = [(0, room) for room in np.r_[bound - rewards[:, agent], bound + rewards[:, agent]]]
        costs.append(linprog(np.ones(len(rooms)), [np.r_[slope, -slope]], [-lead], bounds=rooms).fun)
    return min(costs)


@pytest.mark.parametrize("bound", [1, np.inf])
@pytest.mark.parametrize("kind", KINDS)
def test_is_the_lp_optimum_and_its_perturbation_breaks_the_policy(kind, bound):
    for data, discount, result in strict_logs(kind, bound):
        actions, moved = result.policy.actions, result.data.transitions().rewards
        change = np.abs(moved - data.transitions().rewards)
        assert result.radius == pytest.approx(oracle(data, actions, bound, discount), 1e-6)
        assert change.sum() / (2 if data.tie else 1) == pytest.approx(result.radius, 1e-7)
        assert unilateral_leads(result.data, actions, discount)[0].min() <= 0
        assert np.abs(moved).max() <= bound
        assert result.data.tie == data.tie


@pytest.mark.parametrize("kind", ["two agents", "three, discounted", "no periods"])
def test_the_policy_stays_strict_inside_the_radius(kind):
    rng = np.random.default_rng(0)
    for data, discount, result in strict_logs(kind, np.inf):
        clean = data.transitions().rewards
        sparse = rng.normal(size=(15, *clean.shape)) ** 9
        for change in [result.data.transitions().rewards - clean, *sparse]:
            inside = data.with_rewards(clean + change * 0.999 * result.radius / np.abs(change).sum())
            assert unilateral_leads(inside, result.policy.actions, discount)[0].min() > 0


def test_a_later_reward_can_be_the_cheapest_way():
    # Without periods a rare reward is earned again and again: 0.1 more in state 1 is worth 0.9 in state 0.
    data = Dataset.from_transitions([0, 0, 1, 2], [[0], [1], [0], [0]], [[0.9], [0], [0], [0]], [2, 1, 1, 2])
    assert radius(data, discount=0.9).radius == pytest.approx(0.1)
    # Each action has thirty records, but only one of action 0 goes on, so one later record decides its lead.
    lengths, states = [2] + [1] * 59, [0, 1] + [0] * 59
    actions, rewards = [[0], [0]] + [[k % 2] for k in range(1, 60)], [[0], [3]] + [[0]] * 59
    data = Dataset.from_episodes(lengths, states, actions, rewards, terminated=[True] + [k % 2 for k in range(1, 60)])
    assert radius(data).radius == pytest.approx(3)
    assert np.flatnonzero(radius(data).data.transitions().rewards != rewards).tolist() == [1]


@pytest.mark.parametrize("bound", [1.1, np.inf])
def test_float32_stays_float32_and_still_breaks(bound):
    for data, _, _ in strict_logs("two agents", bound):
        result = radius(data.with_rewards(data.transitions().rewards.astype(np.float32)), bound=bound)
        moved = result.data.transitions().rewards
        assert moved.dtype == np.float32
        assert float(np.abs(moved).max()) <= bound
        assert -1e-5 < unilateral_leads(result.data, result.policy.actions)[0].min() <= 0


def test_zero_and_infinite_radii():
    assert repr(radius(matrix_game("matching-pennies"))) == "Radius(0: play is mixed in period 0, state 0)"
    assert float(radius(one_stage([[0.3], [0.1 + 0.2]]))) == 0
    alone = radius(one_stage([[1], [2]], seen=[True, False]))
    assert (alone.radius, alone.data) == (np.inf, None)


def test_a_game_is_one_record_a_cell():
    game = bonnie_clyde()
    result = radius(game)
    assert np.abs(result.data.rewards - game.rewards).sum() == pytest.approx(result.radius)
    assert result.radius == pytest.approx(unilateral_leads(game, result.policy.actions)[0].min())


def test_rewards_beyond_the_bound_are_refused():
    with pytest.raises(ValueError, match="beyond the bound"):
        radius(one_stage([[1], [2]]), bound=1.5)


def exhaustive_radius(monkeypatch, data, **options):
    """The radius when no gap is skipped."""
    with monkeypatch.context() as patch:
        patch.setattr(MODULE, "BATCH", 10**9)
        patch.setattr(MODULE, "FIRST_GROUPS", 10**9)
        return radius(data, **options).radius


def record_tried_gaps(monkeypatch):
    tried = []
    items = MODULE._Knapsacks._items
    monkeypatch.setattr(MODULE._Knapsacks, "_items", lambda own, some: tried.extend(some) or items(own, some))
    return tried


@pytest.mark.parametrize("pooled", [False, True])
def test_one_thin_state_does_not_make_every_gap_a_candidate(monkeypatch, pooled):
    rng = np.random.default_rng(0)
    states = rng.integers(60, size=(12_000, 3))
    states[0, 1] = 60
    data = Dataset(states, rng.integers(2, size=(12_000, 3, 1)), rng.normal(size=(12_000, 3, 1)))
    data = data.pooled() if pooled else data
    exhaustive = exhaustive_radius(monkeypatch, data, discount=0.5)
    tried = record_tried_gaps(monkeypatch)
    monkeypatch.setattr(MODULE, "BATCH", 1)
    assert radius(data, discount=0.5).radius == pytest.approx(exhaustive, rel=1e-12)
    assert len(tried) <= 2 * MODULE.LEAST_BATCH


@pytest.mark.parametrize("kind", ["uneven counts", "even counts", "a hub"])
def test_equal_gaps_without_periods_are_not_all_tried(monkeypatch, kind):
    rng = np.random.default_rng(0)
    n_states = 200
    n_cells = 4 * n_states
    cells = np.repeat(np.arange(n_cells), rng.integers(10, 30, n_cells) if kind == "uneven counts" else 20)
    successors = rng.integers(n_states, size=(n_cells, 5))
    if kind == "a hub":
        successors[:, :2] = 0
    next_states = successors[cells, np.arange(len(cells)) % 5]
    states, actions = np.divmod(cells, 4)
    data = Dataset.from_transitions(states, actions[:, None], -0.1 * (actions[:, None] > 0), next_states)
    exhaustive = exhaustive_radius(monkeypatch, data, discount=0.9)
    tried = record_tried_gaps(monkeypatch)
    assert radius(data, discount=0.9).radius == pytest.approx(exhaustive, rel=1e-12)
    assert len(tried) <= n_states / 2


@pytest.mark.parametrize("n_groups", [None, 1, 4, 16])
def test_no_rate_exceeds_its_limit(n_groups):
    for seed in range(25):
        data = ragged_log(seed, n_actions=(3,), n_states=8, episodes=40)
        model = stage_model(data.pooled() if n_groups else data)
        learned = plan_stages(model, model.rewards, 0.9)
        played = played_cells(learned)
        gaps = action_gaps(model, learned.stage_q, played, played)
        knapsacks = MODULE._Knapsacks(model, played, gaps, np.inf, 0.9)
        cells, slopes = knapsacks._items(np.arange(len(gaps)))
        if n_groups:
            limits = limits_without_periods(knapsacks.chain, played, gaps, n_groups, batch=3)
        else:
            limits = limits_with_periods(knapsacks.chain, played, gaps)
        assert np.all(np.abs(slopes) / model.counts.ravel()[cells] <= limits[:, None] + 1e-12)


@pytest.mark.parametrize("pooled", [False, True])
def test_skipping_gaps_never_misses_the_cheapest(monkeypatch, pooled):
    logs = [ragged_log(seed, n_actions=(3,), n_states=4, episodes=40) for seed in range(25)]
    logs = [data.pooled() if pooled else data for data in logs]
    exhaustive = [exhaustive_radius(monkeypatch, data, discount=0.9) for data in logs]
    for name in ("BATCH", "LEAST_BATCH", "FIRST_GROUPS"):
        monkeypatch.setattr(MODULE, name, 1)
    assert [radius(data, discount=0.9).radius for data in logs] == pytest.approx(exhaustive)
