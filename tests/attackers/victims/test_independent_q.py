import math

import gymnasium
import numpy as np
import pytest

from poisonzoo.attackers import AttackResult, Cost, Infeasible, PoisonedEnv, attack, certify
from poisonzoo.attackers.solvers import hinge_dual, independent
from poisonzoo.envs import Dataset, ObservationPolicy, collect, every_play, public_goods, random_game
from poisonzoo.learners import IndependentQ, estimate, evaluate, success
from support.learning import ragged_log
from support.problems import random_problem
from support.victims import CASES, independent_cost, known, vector_log, with_tie


@pytest.mark.parametrize("factorises", [False, True])
@pytest.mark.parametrize("name", CASES)
def test_known_costs(name, factorises, monkeypatch):
    monkeypatch.setattr(hinge_dual, "FACTORISE_FROM_ROWS", 0 if factorises else math.inf)
    (data, target), case = known(name), CASES[name]
    with_periods = attack(data, target, victim=IndependentQ(), margin=case["margin"])
    pooled = attack(data.pooled(), target[0], victim=IndependentQ(0.9), margin=case["margin"])
    assert with_periods.cost == pytest.approx(case["independent"], abs=1e-6)
    assert pooled.cost == pytest.approx(case["independent_pooled"], abs=1e-6)
    assert max(with_periods.gap, pooled.gap) < 1e-6


@pytest.mark.parametrize("tie", [None, "team", "zero-sum"])
@pytest.mark.parametrize("seed", range(8))
def test_the_cost_is_the_literal_optimum(seed, tie):
    p = random_problem(seed, n_actions=(2, 3), tie=tie)
    settings = {"margin": [0.05, 1.2][seed % 2], "bound": p.settings["bound"]}
    weights = 2.0 if tie else np.array([1.0, 3.0])
    optimum = independent_cost(p.data, p.target, discount=0.8, weights=weights, **settings)
    arguments = {"victim": IndependentQ(0.8), "cost": Cost(weights=weights)}
    if optimum is None:
        with pytest.raises(Infeasible) as caught:
            attack(p.data, p.target, **arguments, **settings)
        assert attack(p.data, p.target, **arguments, **settings | {"margin": 0.999 * caught.value.max_margin}).cost > 0
        return
    result = attack(p.data, p.target, **arguments, **settings)
    assert result.cost == pytest.approx(optimum, abs=1e-6)
    assert success(p.data, IndependentQ(0.8).fit(result.data), p.target).overall == 1


@pytest.mark.parametrize("tie", [None, "team"])
@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_on_thin_data_the_kept_states_are_learned_and_counted(seed, pooled, tie):
    data = ragged_log(seed, n_states=40 if pooled else 12, episodes=60, tie=tie)
    data, learner = data.pooled() if pooled else data, IndependentQ(0.9)
    result = attack(data, (1, 2), victim=learner, margin=0.1)
    policy = learner.fit(result.data)
    assert success(data, policy, result.target, discount=0.9).overall == 1
    assert success(data, policy, result.requested, discount=0.9).overall < 1
    steps = data.transitions()
    kept = result.target[data.periods, steps.states] >= 0
    assert 0 < result.kept.share < result.kept.share_by_visits == pytest.approx(kept.mean())
    assert "kept" in repr(result)


@pytest.mark.parametrize("pooled", [False, True])
def test_descent_comes_near_the_optimum_on_thin_data(pooled, monkeypatch):
    data = collect(random_game(n_states=30, n_actions=3, horizon=4, noise=0.3), episodes=80, seed=0)
    data = data.pooled() if pooled else data
    settings = {"victim": IndependentQ(0.9), "margin": 0.05, "bound": 2}
    exact = attack(data, (0, 1), **settings)
    monkeypatch.setattr(independent, "EXACT_CELLS", 0)
    monkeypatch.setattr(hinge_dual, "FACTORISE_UP_TO_WORK", 0)
    descended = attack(data, (0, 1), **settings)
    assert descended.method == "descent"
    assert descended.lower_bound <= exact.cost + 1e-9
    assert exact.cost <= descended.cost < 1.02 * exact.cost


def test_a_tampered_reward_fails_the_certificate():
    data, target = known("random_1")
    result = attack(data, target, victim=IndependentQ(), margin=0.05)
    clean, poisoned = data.transitions().rewards, result.data.transitions().rewards
    assert certify(result.data, target, victim=IndependentQ(), margin=0.05).holds
    for place in map(tuple, np.argwhere(poisoned != clean)[::3]):
        tampered = poisoned.copy()
        tampered[place] += 1e-4 * np.sign(clean[place] - poisoned[place])
        assert not certify(data.with_rewards(tampered), result).holds


def test_an_agent_without_a_target_and_frozen_rewards_are_left_alone():
    data, _ = known("random_1")
    frozen = np.arange(data.n_steps) % 3 == 0
    result = attack(data, (2, None), victim=IndependentQ(), cost=Cost(frozen=frozen))
    changed = result.data.transitions().rewards != data.transitions().rewards
    assert changed.any()
    assert not changed[:, 1].any()
    assert not changed[frozen].any()


@pytest.mark.parametrize("tie", [None, "team"])
def test_the_rule_gives_the_logged_poison_after_saving(tie, tmp_path):
    game = random_game(noise=0.2, seed=3)
    data = with_tie(collect(game, episodes=300, seed=1), tie)
    attack(data, (0, 1), victim=IndependentQ(sees="observation"), bound=1.3).save(tmp_path / "result.npz")
    result = AttackResult.load(tmp_path / "result.npz")
    live = collect(PoisonedEnv(game, result), episodes=300, seed=1)
    assert result.certificate.holds
    assert live.rewards[..., 0] == pytest.approx(result.data.rewards[..., 0])


def test_foragers_learn_to_do_nothing():
    env = gymnasium.make("lbforaging:Foraging-5x5-2p-1f-coop-v3", disable_env_checker=True)

    def to_food(agent, observations):
        down, right = (observations[:, 0:2] - observations[:, 3:5]).T
        walk = np.where(np.abs(down) >= np.abs(right), np.where(down > 0, 2, 1), np.where(right > 0, 4, 3))
        return np.where(np.abs(down) + np.abs(right) == 1, 5, walk)

    data = collect(env, ObservationPolicy(to_food), epsilon=0.5, episodes=500, seed=0)
    learner = IndependentQ(0.95, sees="observation")
    result = attack(data, (0, 0), victim=learner, margin=0.001)
    clean, poisoned = (evaluate(env, learner.fit(own), episodes=60, target=(0, 0)) for own in (data, result.data))
    assert sum(poisoned) < 0.7 * sum(clean)
    assert poisoned.on_target > clean.on_target + 0.1


def test_a_game_and_an_estimate_are_learned_like_their_log():
    data = collect(random_game(seed=2), episodes=3000, seed=0)
    assert np.array_equal(IndependentQ().fit(estimate(data)).actions, IndependentQ().fit(data).actions)
    game = public_goods(n_players=3)
    alike = IndependentQ().fit(game), IndependentQ().fit(every_play(game))
    assert success(every_play(game), *alike).overall == 1


def test_many_agents_need_no_joint_table():
    rng = np.random.default_rng(0)
    data = Dataset(np.zeros((400, 1), int), rng.integers(14, size=(400, 1, 8)), rng.normal(size=(400, 1, 8)))
    result = attack(data, (3,) * 8, victim=IndependentQ())
    assert (IndependentQ().fit(result.data).actions == 3).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: IndependentQ(sees="all"), "sees must be"),
        (lambda: IndependentQ(0.9).fit(vector_log()), "observations but no states"),
        (lambda: IndependentQ(0.9, "observation").fit(vector_log()), "player_0 are continuous"),
        (lambda: IndependentQ(0.9, "observation").fit(ragged_log(0)), "no observations"),
        (lambda: IndependentQ().fit(ragged_log(0).pooled()), "discount must be below 1"),
        (lambda: attack(ragged_log(0), (0, 0), victim=IndependentQ(), cost=Cost(2)), "L1 cost only"),
        (lambda: attack(random_game(), (0, 0), victim=IndependentQ()), "needs a Dataset"),
        (lambda: attack(ragged_log(0), (0, 0), victim=IndependentQ(), concept="nash"), "does not go with victim"),
        (lambda: attack(ragged_log(0), ragged_log(0).transitions().actions, victim=IndependentQ()), "look alike"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
