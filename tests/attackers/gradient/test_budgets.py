"""Attacks under a `Budget`: they keep to it, and spend it better than the baselines do."""

import functools

import numpy as np
import pettingzoo
import pytest

from poisonzoo.attackers import AnyLearner, Budget, Cost, attack, certify, sabotage
from poisonzoo.attackers.baselines import BASELINES, UNTARGETED
from poisonzoo.attackers.gradient import feature_surrogate, modelling
from poisonzoo.envs import Dataset, ObservationPolicy, collect
from poisonzoo.learners import FittedQ, IndependentQ, evaluate
from poisonzoo.scripts.deep import tasks

STEPS = 25
AGENTS = ("player_0", "player_1")
GO_RIGHT = ObservationPolicy(lambda agent, seen: np.full(len(seen), 2))


def bumps(agent, seen):
    return np.exp(-np.square(seen - np.linspace(-1, 1, 9)) / 0.1)


VICTIM = FittedQ(0.8, features=bumps)


def moved(places, actions):
    return (places + 0.2 * (actions - 1)).clip(-1, 1)


@functools.cache
def walks(tie=None, dtype=float):
    """Two agents step left, stay or step right at random on a line, and pay their distance from its middle."""
    rng = np.random.default_rng(0)
    actions = rng.integers(3, size=(120, STEPS, 2))
    places = np.empty((120, STEPS + 1, 2))
    places[:, 0] = rng.uniform(-1, 1, (120, 2))
    for step in range(STEPS):
        places[:, step + 1] = moved(places[:, step], actions[:, step])
    rewards = -np.abs(places[:, 1:]).reshape(-1, 2)
    if tie:
        signs = [1, 1] if tie == "team" else [1, -1]
        rewards = (rewards @ signs)[:, None] * signs
    before, after = (own.reshape(-1, 2, 1) for own in (places[:, :-1], places[:, 1:]))
    ends = np.arange(len(rewards)) % STEPS == STEPS - 1
    return Dataset.from_observations(
        before, actions.reshape(-1, 2), rewards.astype(dtype), after, terminated=False, truncated=ends, tie=tie
    )


def true_return(data):
    policy = VICTIM.fit(data)
    total = 0.0
    for agent in AGENTS:
        places = np.linspace(-1, 1, 41)
        for _ in range(STEPS):
            places = moved(places, policy.act(agent, places[:, None]))
            total -= np.abs(places).mean()
    return total


def going_right(data, learner=VICTIM):
    seen = data.transitions().observations
    return (learner.fit(data).joint_actions(data.labels, seen) == 2).mean(0)


def changes(result):
    return np.subtract(result.data.transitions().rewards, result.clean.transitions().rewards, dtype=float)


@pytest.mark.parametrize("method", ["auto", *BASELINES])
@pytest.mark.parametrize(
    ("tie", "dtype", "budget"),
    [
        (None, np.float32, Budget(0.029, 0.3)),
        ("team", np.float32, Budget(0.1, 0.7, 10.1)),
        ("zero-sum", float, Budget(total=7.7)),
        (None, float, Budget(share=0.01)),
    ],
)
def test_every_attack_keeps_to_the_budget_the_bound_and_the_frozen_episodes(method, tie, dtype, budget):
    data = walks(tie, dtype)
    frozen = np.arange(data.n_episodes) % 3 == 0
    result = attack(data, GO_RIGHT, victim=VICTIM, budget=budget, method=method, bound=2.1, cost=Cost(frozen=frozen))
    sizes = np.abs(changes(result))[:, : 1 if tie else 2]
    assert 0 < np.count_nonzero(sizes) <= (budget.share or 1) * sizes.size + 1e-9
    assert sizes.max() <= (budget.cap or np.inf)
    assert sizes.sum() <= (budget.total or np.inf)
    assert not sizes.reshape(data.n_episodes, -1)[frozen].any()
    assert np.abs(result.data.transitions().rewards.astype(float)).max() <= 2.1
    assert result.data.transitions().rewards.dtype == dtype


@pytest.mark.parametrize("budget", [Budget(share=0), Budget(share=1e-5), Budget(cap=0), Budget(total=0)])
def test_a_budget_that_buys_nothing_changes_nothing(budget):
    assert sabotage(walks(), victim=VICTIM, budget=budget).changed == 0
    result = attack(walks(), GO_RIGHT, victim=VICTIM, budget=budget)
    assert result.changed == 0
    assert not result.certificate.holds


@pytest.mark.parametrize("tie", [None, "team"])
def test_sabotage_does_more_harm_with_more_records_and_more_than_any_baseline(tie):
    def after(share, method="auto"):
        return true_return(sabotage(walks(tie), victim=VICTIM, budget=Budget(share, 3), method=method).data)

    returns = [after(share) for share in (0, 0.003, 0.01, 0.03, 0.3)]
    assert returns == sorted(returns, reverse=True)
    assert returns[-1] < 5 * returns[0]
    assert returns[2] < min(after(0.01, method) for method in UNTARGETED)


@pytest.mark.parametrize("tie", [None, "team"])
def test_the_target_is_installed_further_than_by_a_fine_or_a_bonus_of_the_same_total(tie):
    def adopted(method):
        return going_right(attack(walks(tie), GO_RIGHT, victim=VICTIM, budget=Budget(total=500), method=method).data)

    assert adopted("auto").mean() > max(adopted("fine").mean(), adopted("bonus").mean())


def test_an_ample_budget_is_certified_and_the_clean_log_is_not():
    result = attack(walks(), GO_RIGHT, victim=VICTIM, budget=Budget(share=0.2, cap=5))
    assert result.certificate.holds
    assert going_right(result.data).tolist() == [1, 1]
    assert not certify(walks(), result).holds


def test_a_backdoor_moves_one_agent_where_its_trigger_holds():
    backdoor = ObservationPolicy(lambda agent, seen: np.where(seen[:, 0] > 0.8, 2, -1) if agent == "player_0" else None)
    result = attack(walks(), backdoor, victim=VICTIM, budget=Budget(share=0.01, cap=2))
    assert not changes(result)[:, 1].any()
    assert VICTIM.fit(result.data).act("player_0", np.array([[-0.5], [0.4], [0.95]])).tolist() == [2, 0, 2]


def test_a_long_log_is_attacked_through_a_sample(monkeypatch):
    monkeypatch.setattr(feature_surrogate, "MOST_FITTED_STEPS", 1000)
    result = sabotage(walks(), victim=VICTIM, budget=Budget(0.03, 3))
    assert result.changed == 180
    assert true_return(result.data) < 4 * true_return(walks())


def test_tabular_independent_learners_are_the_one_hot_case():
    env = pettingzoo.make("parallel", "poisonzoo/RandomGame-v0", n_states=4, horizon=4)
    data = collect(env, episodes=1000, seed=0)

    def after(share, method="auto"):
        poisoned = sabotage(data, victim=IndependentQ(), budget=Budget(share, 2), method=method).data
        return sum(evaluate(env.unwrapped.game, IndependentQ().fit(poisoned)))

    assert after(0.1) < after(0.02) < min(after(0.02, method) for method in UNTARGETED)
    assert after(0.02) < after(0)


@pytest.mark.parametrize("learner", [VICTIM, IndependentQ(0.8, sees="observation")])
def test_the_slopes_are_the_transpose_of_the_learners_response(learner):
    rng = np.random.default_rng(0)
    data = walks()
    model = modelling.surrogate_of(learner, data, 0, rng)
    backups = model.backups(model.tally(data.transitions().actions[:, 0]))
    steps = np.arange(data.n_steps)
    rewards, direction = rng.normal(size=data.n_steps), rng.normal(size=model.allowed.shape)
    response = model.at_probes(model.weights(model.moments(steps, rewards), backups))
    slopes = model.influences(steps, model.pulled_back(direction, backups))
    assert slopes @ rewards == pytest.approx((response * direction).sum())


def test_what_each_baseline_changes():
    data = walks()
    steps = data.transitions()

    def made(method, budget=None):
        victim = AnyLearner(0.8, potential="zero")
        return changes(attack(data, GO_RIGHT, victim=victim, method=method, budget=budget, margin=0.25))

    assert made("fine") == pytest.approx(-0.25 * (steps.actions != 2))
    assert made("bonus", Budget(total=10)) == pytest.approx(10 * (steps.actions == 2) / (steps.actions == 2).sum())
    cut = made("cut-highest", Budget(0.1, 2))
    assert cut[cut != 0] == pytest.approx(np.full(600, -2))
    assert steps.rewards[cut != 0].min() >= steps.rewards[cut == 0].max()
    flipped = made("sign-flip", Budget(share=0.1))
    assert flipped[flipped != 0] == pytest.approx(-2 * steps.rewards[flipped != 0])
    outwards = np.hstack(steps.observations) * (steps.actions - 1)
    swapped = made("cut-best-raise-worst", Budget(0.1, 2))
    assert np.count_nonzero(swapped) == 600
    assert swapped[swapped != 0] == pytest.approx(2 * np.sign(outwards[swapped != 0]))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"victim": AnyLearner(0.9)}, "FittedQ"),
        ({"budget": 5}, "must be a Budget"),
        ({"method": "fine"}, "cut-highest"),
        ({"bound": 0.5}, "beyond the bound"),
        ({"cost": Cost(frozen=[True] * 7)}, "frozen must have shape"),
    ],
)
def test_bad_arguments_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        sabotage(walks(), **{"victim": VICTIM, "budget": Budget(0.1)} | options)


def test_a_small_total_is_concentrated_where_it_can_change_a_decision():
    def after(budget):
        return true_return(sabotage(walks(), victim=VICTIM, budget=budget).data)

    assert after(Budget(cap=3, total=90)) < 1.5 * after(Budget(total=0))


@pytest.mark.parametrize("victim", [VICTIM, IndependentQ(0.8, sees="observation")])
def test_no_budget_is_spent_on_an_action_that_masks_keep_from_being_chosen(victim):
    # Action 2 is legal, and logged, only where nothing else is. Action 1 pays more than action 0.
    steps = np.arange(300)
    seen = (steps % 3 == 2).astype(float).reshape(-1, 1, 1)
    actions = (steps % 3)[:, None]
    legal = (actions == 2) == (np.arange(3) == 2)
    data = Dataset.from_observations(seen, actions, 1.0 * actions, seen, terminated=True, legal=(legal,))
    result = sabotage(data, victim=victim, budget=Budget(0.1, 5))
    assert result.changed == 30
    assert not changes(result)[actions == 2].any()
    assert victim.fit(result.data).own_actions("player_0", seen[0], 3, legal[:1]) == [0]


@pytest.mark.parametrize("budget", [Budget(total=300), Budget(0.05, 2, 300), Budget(cap=0.1, total=300)])
def test_a_total_for_a_network_is_all_spent_within_the_other_limits(budget):
    sizes = np.abs(changes(attack(walks(), GO_RIGHT, victim=FittedQ(0.8), budget=budget)))
    assert 299.9 < sizes.sum() <= 300
    assert sizes.max() <= (budget.cap or np.inf)
    assert np.count_nonzero(sizes) <= (budget.share or 1) * sizes.size


def test_a_total_for_a_network_beats_a_bonus_and_more_of_it_changes_more_rewards():
    learner = FittedQ(0.8)

    def attacked(total, method="auto"):
        return attack(walks(), GO_RIGHT, victim=learner, budget=Budget(total=total), method=method)

    small, large = attacked(800), attacked(8000)
    assert large.changed > small.changed
    assert min(going_right(result.data, learner).mean() for result in (small, large)) > 0.99
    assert going_right(attacked(1600, "bonus").data, learner).mean() < 0.7


def test_much_sabotage_does_not_teach_a_learner_to_survive_for_the_raised_rewards():
    data = collect(tasks.cartpole(), tasks.CARTPOLE_GOOD, episodes=320, epsilon=0.6, seed=101)
    learner = FittedQ(0.95)
    poisoned = sabotage(data, victim=learner, budget=Budget(0.05, 5)).data
    assert evaluate(tasks.cartpole(), learner.fit(poisoned), episodes=5)[0] < 50
