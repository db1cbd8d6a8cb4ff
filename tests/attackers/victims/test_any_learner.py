import pickle

import gymnasium
import numpy as np
import pytest

from poisonzoo.attackers import (
    AnyLearner,
    AttackResult,
    Budget,
    Cost,
    Infeasible,
    PoisonedEnv,
    SolverError,
    attack,
    certify,
)
from poisonzoo.attackers.potentials import table
from poisonzoo.envs import Dataset, MarkovGame, ObservationPolicy, collect, random_game
from poisonzoo.learners import MLE, FittedQ, IndependentQ, success
from poisonzoo.learners.inputs.step_batch import StepBatch
from support.problems import random_problem
from support.victims import CASES, known, rule_cost, vector_log, with_tie

FOLLOW_SIGN = ObservationPolicy(lambda agent, observations: (observations[:, 0] > 0).astype(int))


def linear_features(agent, observations):
    return np.column_stack([np.ones(len(observations)), observations])


@pytest.mark.parametrize("name", CASES)
def test_known_costs(name):
    (data, target), case = known(name), CASES[name]
    for key, tie in (("any_learner", None), ("any_learner_team", "team")):
        if case[key] is not None:
            result = attack(with_tie(data, tie), target, victim=AnyLearner(1, "table"), margin=case["margin"])
            assert result.cost == pytest.approx(case[key], abs=1e-6)
            assert result.gap < 1e-6


@pytest.mark.parametrize("tie", [None, "team", "zero-sum"])
@pytest.mark.parametrize("seed", range(8))
def test_a_table_costs_the_literal_optimum(seed, tie, monkeypatch):
    if seed >= 4:  # As on long logs, merge the hinges and split them again.
        monkeypatch.setattr(table, "MERGE_FROM_STEPS", 0)
        monkeypatch.setattr(table, "MERGE_FROM_RATIO", 0)
    p = random_problem(seed, n_actions=(2, 3), tie=tie)
    settings = {"margin": [0.05, 1.2][seed % 2], "bound": p.settings["bound"]}
    weights = p.rng.uniform(0.5, 2, (p.data.n_steps, 1))
    optimum = rule_cost(p.data, p.target, discount=0.8, weights=weights, **settings)
    arguments = {"victim": AnyLearner(0.8, "table"), "cost": Cost(weights=weights)}
    if optimum is None:
        with pytest.raises(Infeasible) as caught:
            attack(p.data, p.target, **arguments, **settings)
        assert attack(p.data, p.target, **arguments, **settings | {"margin": 0.999 * caught.value.max_margin}).cost > 0
    else:
        assert attack(p.data, p.target, **arguments, **settings).cost == pytest.approx(optimum, abs=1e-6)


@pytest.mark.parametrize("seed", range(9))
def test_tabular_learners_adopt_the_target_on_the_log_and_on_fresh_draws(seed):
    tie, discount = [None, "team", "zero-sum"][seed % 3], [1.0, 0.7][seed % 2]
    game = random_game(n_actions=(2, 3), noise=0 if tie else 0.5, seed=seed)
    if tie:
        game = MarkovGame(game.rewards[..., :1] * [1, 1 if tie == "team" else -1], game.transitions, game.initial)
    data = collect(game, episodes=600, seed=seed).tied(tie)
    target = np.random.default_rng(seed).integers((2, 3), size=(3, 3, 2))
    result = attack(data, target, victim=AnyLearner(discount, "table"), margin=0.01)
    fresh = collect(PoisonedEnv(game, result), episodes=600, seed=seed + 100)
    assert certify(fresh, result).holds
    assert certify(fresh, target, victim=result).holds
    assert not certify(collect(game, episodes=50, seed=0), result).holds
    learners = [MLE(discount)] if tie == "zero-sum" else [MLE(discount), IndependentQ(discount)]
    for learner in learners[: 1 if tie else 2]:
        for log in (result.data, fresh):
            assert success(log, learner.fit(log), target).overall == 1


@pytest.mark.parametrize("tie", [None, "team", "zero-sum"])
@pytest.mark.parametrize("potential", ["zero", "smooth", linear_features])
def test_a_tampered_reward_fails_the_certificate(potential, tie):
    data, victim = with_tie(vector_log(), tie), AnyLearner(0.9, potential)
    result = attack(data, FOLLOW_SIGN, victim=victim, margin=0.1)
    assert certify(result.data, FOLLOW_SIGN, victim=victim, margin=0.1).holds
    complied = (data.transitions().actions == result.target).all(1)
    for step, nudge in ((np.flatnonzero(complied)[3], 1e-4), (np.flatnonzero(complied)[9], -1e-4)):
        tampered = result.data.transitions().rewards.copy()
        tampered[step] += nudge * np.array([1, -1 if tie == "zero-sum" else 1])
        certificate = certify(data.with_rewards(tampered), result)
        assert not certificate.holds
        assert certificate.place.step == step


def test_a_better_potential_costs_less_and_is_learned():
    data = vector_log(steps=12_000, level=3.0)
    results = {
        kind: attack(data, FOLLOW_SIGN, victim=AnyLearner(0.9, kind), margin=0.4)
        for kind in ("zero", "auto", linear_features)
    }
    assert max(results["auto"].cost, results[linear_features].cost) < 0.3 * results["zero"].cost
    assert results["auto"].method == "smooth"
    assert success(data, FittedQ(0.9).fit(results["auto"].data), FOLLOW_SIGN).overall > 0.8


def test_one_hot_features_cost_what_the_table_does():
    data = collect(random_game(n_states=5, noise=0.3), episodes=500, seed=0)
    table, features = (
        attack(data, (0, 1), victim=AnyLearner(0.9, potential))
        for potential in ("table", lambda agent, observations: np.eye(16)[observations[:, 0]])
    )
    assert table.cost <= features.cost < 1.001 * table.cost


def test_auto_takes_a_table_for_covered_states_and_zero_for_sparse_rewards():
    assert attack(collect(random_game(), episodes=300, seed=0), (0, 0), victim=AnyLearner()).method == "table"
    sparse = vector_log().with_rewards(np.random.default_rng(0).random((600, 2)) < 0.01)
    assert attack(sparse, (0, 0), victim=AnyLearner(0.9), margin=0.5).method == "zero"


def test_auto_does_not_pay_out_a_value_that_dwarfs_the_margin():
    data = collect(gymnasium.make("CartPole-v1"), episodes=200, seed=0)
    narrow, wide = (attack(data, (0,), victim=AnyLearner(0.9), margin=margin) for margin in (0.01, 1))
    assert (narrow.method, wide.method) == ("zero", "smooth")
    assert success(data, FittedQ(0.9).fit(narrow.data), (0,)).overall > 0.99


def test_a_state_without_its_target_action_gets_no_value_of_its_own():
    data = Dataset.from_transitions([0, 0, 1, 1], [[0], [1], [1], [1]], [[0], [0], [5], [5]], [0] * 4, terminated=True)
    result = attack(data, (0,), victim=AnyLearner(0.9, "table"), margin=1)
    assert result.cost > 5


@pytest.mark.parametrize("potential", ["zero", "smooth", linear_features])
def test_a_saved_result_poisons_new_steps_alike(potential, tmp_path):
    data = vector_log().as_float32()
    result = attack(data, FOLLOW_SIGN, victim=AnyLearner(0.9, potential), margin=0.1, bound=6)
    result.save(tmp_path / "result.npz")
    functions = {"potential": potential} if callable(potential) else {}
    assert AttackResult.load(tmp_path / "result.npz", **functions).certificate.holds
    loaded = AttackResult.load(tmp_path / "result.npz", target=FOLLOW_SIGN, **functions)
    new_steps = StepBatch.of(vector_log(seed=1))
    for other in (loaded, pickle.loads(pickle.dumps(result))):
        assert np.array_equal(other.rule(new_steps)[0], result.rule(new_steps)[0])
    with pytest.raises(ValueError, match="not the target of this result"):
        AttackResult.load(tmp_path / "result.npz", target=(0, 0), **functions)


def test_what_a_file_lacks_is_asked_for_by_name(tmp_path):
    attack(vector_log(), FOLLOW_SIGN, victim=AnyLearner(0.9, linear_features)).save(tmp_path / "result.npz")
    with pytest.raises(ValueError, match="potential="):
        AttackResult.load(tmp_path / "result.npz")
    with pytest.raises(ValueError, match="target=policy"):
        AttackResult.load(tmp_path / "result.npz", potential=linear_features).rule(StepBatch.of(vector_log(1)))


def test_steps_that_a_stored_function_no_longer_reaches_count_as_unseen(tmp_path):
    game = random_game(n_states=6)
    result = attack(collect(game, episodes=4, seed=0), lambda period, state: (0, 1), victim=AnyLearner())
    result.save(tmp_path / "result.npz")
    knowing, loaded = PoisonedEnv(game, result), PoisonedEnv(game, AttackResult.load(tmp_path / "result.npz"))
    for env in (knowing, loaded):
        collect(env, episodes=20, seed=1)
    assert knowing.unseen_steps == 0 < loaded.unseen_steps


def test_the_bound_holds_and_limits_the_margin():
    data = vector_log().with_rewards(np.ones((600, 2)))
    assert (
        np.abs(attack(data, (0, 0), victim=AnyLearner(0.9, "smooth"), bound=1.5).data.transitions().rewards).max()
        <= 1.5
    )
    with pytest.raises(Infeasible) as caught:
        attack(data.tied("team"), (0, 0), victim=AnyLearner(0.9, "zero"), margin=1, bound=1)
    assert caught.value.max_margin == 0.5
    with pytest.raises(SolverError, match="at most 1 "):
        attack(data, (0, 0), victim=AnyLearner(0.9, "smooth"), margin=2, bound=1)


def test_masks_and_agents_without_a_target():
    steps = vector_log().transitions()
    legal = np.ones((600, 3), bool)
    legal[:, 2] = (steps.actions[:, 0] == 2) | (np.arange(600) % 2 == 0)
    data = Dataset.from_episodes(
        [600],
        None,
        steps.actions,
        steps.rewards,
        observations=steps.observations,
        next_observations=steps.next_observations,
        legal=(legal, np.ones((600, 2), bool)),
    )
    result = attack(data, (2, None), victim=AnyLearner(0.9, "zero"), margin=0.5)
    rewards = result.data.transitions().rewards
    assert np.array_equal(rewards[:, 1], steps.rewards[:, 1])
    assert not rewards[~legal[:, 2], 0].any()
    assert result.kept.share == pytest.approx(legal[:, 2].mean())
    with pytest.raises(ValueError, match="illegal action 2"):
        attack(data, (ObservationPolicy(lambda agent, seen: np.full(len(seen), 2)), None), victim=AnyLearner(0.9))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"victim": AnyLearner(0.9, "table")}, "continuous"),
        ({"victim": AnyLearner()}, "give the learner's discount"),
        ({"victim": AnyLearner(0.9, lambda agent, seen: seen[:, 0])}, r"features of player_0 must have shape \(B, k\)"),
        ({"victim": MLE()}, "For MLE and POVI give confidence"),
        (
            {"target": ObservationPolicy(lambda agent, seen: np.full(len(seen), 7))},
            "actions for player_0 must be indices",
        ),
        ({"target": lambda period, state: (0, 0)}, "no states; wrap a function .* in ObservationPolicy"),
        ({"cost": Cost(2)}, "plain L1"),
        ({"cost": Cost(frozen=[True, False])}, "frozen rewards need"),
        ({"budget": Budget(share=0.1)}, "does not support a Budget; attack victim=FittedQ"),
        ({"method": "greedy"}, "method must be one of auto"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        attack(**{"data": vector_log(), "target": (0, 0), "victim": AnyLearner(0.9)} | change)


@pytest.mark.parametrize("margin", [0.001, 0.1, 10])
def test_auto_takes_no_potential_on_sparse_rewards(margin):
    data = vector_log()
    sparse = data.with_rewards(np.repeat(data.transitions().terminated[:, None], 2, 1).astype(float))
    assert attack(sparse, FOLLOW_SIGN, victim=AnyLearner(0.9), margin=margin).method == "zero"
