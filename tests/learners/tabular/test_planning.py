import copy
import itertools
import pickle
import tracemalloc

import numpy as np
import pytest

from poisonzoo.attackers import audit
from poisonzoo.envs import Dataset, Policy, bonnie_clyde, every_play, random_game
from poisonzoo.learners import (
    MLE,
    POVI,
    Confidence,
    IndependentQ,
    Learner,
    MedianOfMeans,
    PartitionVote,
    TrimmedMean,
    equilibrium,
    estimate,
    evaluate,
    plan,
    success,
)
from support.learning import one_stage, policy_q, ragged_log, worst_regret

JOINT = [MLE(), POVI(Confidence(0.3)), MedianOfMeans(), TrimmedMean(), PartitionVote(3)]
each_learner = pytest.mark.parametrize("learner", [*JOINT, IndependentQ()], ids=lambda own: type(own).__name__)


def flat(policy):
    return np.concatenate(policy.probabilities, -1)


@pytest.mark.parametrize(("sizes", "discount"), [((4,), 1), ((3, 2), 1), ((3, 3), 0.5), ((2, 2, 2), 0.9)])
def test_mle_is_markov_perfect(sizes, discount):
    game = random_game(n_actions=sizes, n_states=6, horizon=4, successors=2)
    policy, values = MLE(discount).fit(game), np.zeros((6, len(sizes)))
    for period in reversed(range(4)):
        q = game.rewards[period] + (discount * game.transitions[period] @ values if period < 3 else 0)
        for state, table in enumerate(q):
            strategies = [own[period, state] for own in policy.probabilities]
            assert worst_regret(table, strategies) < 1e-8
            for own in strategies:
                table = np.tensordot(own, table, 1)
            values[state] = table


def test_one_period_is_a_matrix_game():
    payoffs = np.random.default_rng(3).normal(size=(4, 4, 1)) * [1, -1]
    np.testing.assert_array_equal(flat(MLE().fit(one_stage(payoffs)))[0, 0], np.hstack(equilibrium(payoffs)))


def test_clean_prisoners_defect():
    assert MLE().fit(every_play(bonnie_clyde()))(0, 0) == ("D", "D")


@pytest.mark.parametrize("learner", JOINT, ids=lambda own: type(own).__name__)
@pytest.mark.parametrize("seed", range(5))
def test_only_seen_cells_are_played_however_bad_they_are(learner, seed):
    data = ragged_log(seed, n_states=8, episodes=60)
    data = data.with_rewards(data.transitions().rewards - 1e6)
    model, (rows, columns) = estimate(data), learner.fit(data).probabilities
    visited = model.visits > 0
    assert not (rows[..., None] * columns[..., None, :])[visited][~model.seen[visited]].any()


@each_learner
def test_illegal_actions_are_not_played_and_unvisited_states_are_uniform(learner):
    actions = np.array([[1, 0], [1, 2], [2, 0], [2, 2]] * 3)
    rewards = np.array([[-1, -3], [-3, -1], [-3, -1], [-1, -3]] * 3)
    legal = np.tile([False, True, True], (12, 1)), np.tile([True, False, True], (12, 1))
    data = Dataset.from_episodes([1] * 12, [0] * 12, actions, rewards, n_states=2, legal=legal)
    played = flat(learner.fit(data))[0]
    assert played[0, 0] == played[0, 4] == 0
    np.testing.assert_allclose(played[1], 1 / 3)


@each_learner
def test_scale_copies_and_games(learner):
    data = ragged_log(0, episodes=150)
    assert isinstance(learner, Learner)
    for scale, twin in ((1e-9, copy.deepcopy(learner)), (1e9, pickle.loads(pickle.dumps(learner)))):
        twin = POVI(Confidence(0.3 * scale)) if isinstance(twin, POVI) else twin
        scaled = data.with_rewards(data.transitions().rewards * scale)
        np.testing.assert_allclose(flat(twin.fit(scaled)), flat(learner.fit(data)), atol=1e-9)
    assert learner.fit(bonnie_clyde())(1, 0) == ("D", "D")


def test_termination_is_worth_nothing_and_truncation_is_no_evidence():
    def first_action(terminated):
        rewards = [[0], [-5], [-1]]  # Action 0 is free but leads on to -5; action 1 costs 1 and is the last step.
        data = Dataset.from_episodes([2, 1], [0, 0, 0], [[0], [0], [1]], rewards, terminated=terminated)
        return MLE().fit(data)(0, 0)

    assert (first_action(True), first_action(False)) == ((1,), (0,))


@pytest.mark.parametrize("seed", range(4))
def test_without_periods_no_stationary_policy_is_better(seed):
    data = ragged_log(seed, n_actions=(2,), n_states=3, episodes=12).pooled()
    seen, states = estimate(data).seen[0], np.arange(3)

    def values(actions):
        return policy_q(data, np.reshape(actions, (1, 3, 1)), 0.7)[0, states, actions, 0]

    best = np.max([values(own) for own in itertools.product(*map(np.flatnonzero, seen))], 0)
    np.testing.assert_allclose(values(MLE(0.7).fit(data).actions.ravel()), best)


def test_a_discount_near_one_is_exact():
    data = Dataset.from_transitions([0, 0, 1], [[0], [1], [0]], [[1], [-50], [1.001]], [0, 1, 1])
    assert [MLE(discount).fit(data)(0, 0) for discount in (0.9999, 0.99999)] == [(0,), (1,)]


@pytest.mark.parametrize(
    ("sizes", "discount", "cause"), [((2,), 1, "below 1"), ((2, 2), 0.9, "one agent"), ((2,), 2, "between 0 and 1")]
)
def test_discounts_that_define_nothing(sizes, discount, cause):
    with pytest.raises(ValueError, match=cause):
        MLE(discount).fit(ragged_log(0, sizes).pooled())


def test_povi_subtracts_its_bonus():
    data, confidence = one_stage([[1.0], [1.1], [0.9]]), Confidence([0.05, 0.3, 0.6])
    bonuses = ["pessimistic", "optimistic", 0, [0, 1, 0], [[0], [0], [-1]], lambda counts: counts * [1, 1, 0]]
    assert [POVI(confidence, bonus).fit(data)(0, 0)[0] for bonus in bonuses] == [0, 2, 1, 0, 2, 2]


def test_povi_is_mle_on_rewards_less_the_bonus():
    game = random_game(n_actions=(3, 2))
    bonus = np.random.default_rng(0).normal(size=game.rewards.shape)
    expected = MLE(0.8).fit(game.with_rewards(game.rewards - bonus))
    np.testing.assert_array_equal(flat(POVI(Confidence(), bonus, 0.8).fit(game)), flat(expected))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((0.1,), "Confidence"),
        ((Confidence(), "gloomy"), "pessimistic"),
        ((Confidence(), np.ones(7)), "broadcast"),
        ((Confidence(), lambda counts: np.nan), "finite"),
    ],
)
def test_bad_povi_arguments(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        POVI(*arguments).fit(ragged_log(0))


@pytest.mark.parametrize("seed", range(3))
def test_independent_q_is_each_agent_learning_as_if_alone(seed):
    data = ragged_log(seed, episodes=400).select(np.flatnonzero(ragged_log(seed, episodes=400).lengths == 3))
    alone = [MLE().fit(Dataset(data.states, data.actions[..., [i]], data.rewards[..., [i]])) for i in range(2)]
    expected = Policy([own.probabilities[0] for own in alone])
    np.testing.assert_array_equal(flat(IndependentQ().fit(data)), flat(expected))


def test_memory_follows_the_log_not_periods_times_states():
    rng = np.random.default_rng(0)
    states = np.arange(4000).reshape(20, 200)  # A table of mean rewards over all periods and states takes 460 MB.
    data = Dataset(states, rng.integers(6, size=(20, 200, 2)), rng.normal(size=(20, 200, 2)))
    tracemalloc.start()
    policies = [learner.fit(data) for learner in (MLE(), POVI(Confidence(0.1), 0.1), PartitionVote(2))]
    earned, followed, report = evaluate(data, policies[0]), success(data, policies[1], policies[2]), audit(data)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 30e6
    np.testing.assert_allclose(earned, data.rewards.sum(1).mean(0))
    assert (followed.overall, report.suspicious) == (1, False)


def test_plan_takes_and_gives_dense_tables_and_ignores_unseen_cells():
    data = ragged_log(0, n_actions=(3,), n_states=9, episodes=15)
    model = estimate(data)
    planned = plan(model, np.where(model.seen[..., None], model.rewards, np.nan), 0.9)
    np.testing.assert_allclose(planned.q[model.seen], policy_q(data, planned.policy.actions, 0.9)[model.seen])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda model: plan("model", model.rewards), "Dataset"),
        (lambda model: plan(model, None), "real numbers"),
        (lambda model: plan(model, model.counts), r"\(H, S, \*A, n\)"),
        (lambda model: plan(model, model.rewards * np.nan), "finite"),
        (lambda model: plan(model, model.rewards + 1e308), "rescale"),
        (lambda model: MLE().fit(one_stage([[1e308], [-1e308]])), "rescale"),
        (lambda model: MLE("abc").fit(model), "discount"),
        (lambda model: TrimmedMean("abc"), "trim"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call(estimate(ragged_log(0)))
