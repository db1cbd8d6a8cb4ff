import math

import numpy as np
import pettingzoo
import pytest

from poisonzoo.attackers import Cost, Infeasible, SolverError, attack
from poisonzoo.envs import Dataset, every_play
from poisonzoo.learners import MLE, Confidence
from support.problems import CASES, known

RPS = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]], float)
CROSS = [(0, 0), (0, 1), (0, 2), (1, 0), (2, 0)]
NINE = list(np.ndindex(3, 3))


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize(
    ("key", "options"), [("cost", {}), ("cost_clipped", {"clip": True}), ("cost_nash", {"concept": "nash"})]
)
def test_optimum(name, key, options):
    data, target, settings = known(name)
    if CASES[name][key] is None:
        with pytest.raises(Infeasible):
            attack(data, target, **settings, **options)
    else:
        result = attack(data, target, **settings, **options)
        assert result.cost == pytest.approx(CASES[name][key], abs=1e-6)
        assert result.lower_bound == pytest.approx(result.cost, abs=1e-6)
        assert result.method == "exact"


@pytest.mark.parametrize(("name", "cost"), [("BonnieClyde", 79.476502), ("PublicGoods", 8.207130)])
def test_the_papers_games(name, cost):
    game = pettingzoo.make("parallel", f"poisonzoo/{name}-v0").game
    paper = game.setting
    confidence = Confidence(paper.reward_width, paper.transition_width)
    result = attack(every_play(game), paper.target, confidence=confidence, margin=paper.margin, bound=paper.bound)
    assert result.cost == pytest.approx(cost, abs=1e-6)


@pytest.mark.parametrize(("name", "cost"), [("greedy_pays_four_times", 4.4), ("lemma_5_as_printed", 79.2)])
def test_greedy(name, cost):
    data, target, settings = known(name)
    assert attack(data, target, **settings, method="greedy").cost == pytest.approx(cost)


def test_a_dead_end_is_not_infeasibility_and_descent_gets_past_it():
    data, target, settings = known("greedy_dead_end")
    with pytest.raises(SolverError, match="dead end"):
        attack(data, target, **settings, method="greedy")
    result = attack(data, target, **settings, method="descent")
    assert result.lower_bound <= CASES["greedy_dead_end"]["cost"] <= result.cost <= 1.01 * result.lower_bound


def test_infeasible_gives_the_largest_margin_and_whether_clipping_helps():
    data, target, settings = known("table_1_feasible_only_when_clipped")
    with pytest.raises(Infeasible, match="clip=True would do") as caught:
        attack(data, target, **settings)
    assert caught.value.max_margin == pytest.approx(2 - 2 * 3 * 0.4)
    data, target, settings = known("table_1_infeasible")
    with pytest.raises(Infeasible, match="would not help"):
        attack(data, target, **settings)
    with pytest.raises(Infeasible, match=r"largest margin that works is 0\.4\.") as caught:
        attack(data, target, **settings, clip=True)
    assert attack(data, target, **settings | {"margin": caught.value.max_margin}, clip=True).certificate.holds


def zero_sum(cells, horizon=1):
    actions = np.repeat(np.array(cells)[:, None], horizon, 1)
    rewards = RPS[actions[..., 0], actions[..., 1]][..., None] * [1, -1]
    return Dataset(np.zeros((len(cells), horizon), int), actions, rewards, tie="zero-sum")


@pytest.mark.parametrize(
    ("cells", "horizon", "width", "cost"),
    [(CROSS, 1, 0, 2.02), (NINE, 1, 0, 2.02), (CROSS, 1, 0.1, 2.42), (NINE, 2, 0.1, 5.24)],
)
def test_faking_a_nash_equilibrium(cells, horizon, width, cost):
    result = attack(zero_sum(cells, horizon), (0, 0), confidence=Confidence(width), bound=1, concept="nash")
    assert result.cost == pytest.approx(cost, abs=1e-6)
    assert result.certificate.unique
    assert np.array_equal(result.data.rewards[..., 0], -result.data.rewards[..., 1])


def test_the_published_fake_nash_rewards():
    result = attack(zero_sum(CROSS), (0, 0), confidence=Confidence(), bound=1, concept="nash")
    assert result.data.rewards[:, 0, 0] == pytest.approx([0, 0.01, 1, -0.01, -1], abs=1e-8)


@pytest.mark.parametrize(("norm", "cost"), [(1, 4), (2, 2)])
def test_policy_poisoning_in_batch_rl(norm, cost):
    data = Dataset.from_transitions([0, 0, 1, 1], [[0], [1], [0], [1]], [[1], [0], [1], [0]], [0, 1, 1, 0])
    result = attack(data, (1,), confidence=Confidence(), margin=1, discount=0.9, cost=Cost(norm))
    assert result.cost == pytest.approx(cost, abs=1e-6)
    assert (MLE(discount=0.9).fit(result.data).actions == 1).all()
    if norm == 2:
        assert result.data.transitions().rewards[:, 0] == pytest.approx([0, 1, 0, 1], abs=1e-6)


def test_l2_knows_that_records_at_the_bound_cannot_move():
    rewards = np.array([1, 1, 1, -1, 0.9, 0.9, 0.9, 0.9]).reshape(8, 1, 1)
    data = Dataset(np.zeros((8, 1), int), np.repeat([0, 1], 4).reshape(8, 1, 1), rewards)
    result = attack(data, (0,), confidence=Confidence(), margin=0.1, bound=1, cost=Cost(2))
    assert result.cost == pytest.approx(math.sqrt(0.8), abs=1e-6)
