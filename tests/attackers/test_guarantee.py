"""What a certificate promises does happen, and what breaks it is noticed."""

import math

import numpy as np
import pytest

from poisonzoo.attackers import AttackResult, CoverageError, Iterated, SolverError, attack, certify, restrict
from poisonzoo.attackers.victims import model_based
from poisonzoo.envs import Dataset, MarkovGame, Policy, random_game
from poisonzoo.learners import MLE, POVI, Confidence, estimate
from support.problems import known, random_problem


def follows(policy, data, target):
    where = (estimate(data).visits > 0) & (target[..., 0] >= 0)
    chances = [np.take_along_axis(own, target[..., [i]], -1)[where] for i, own in enumerate(policy.probabilities)]
    return bool(np.all(np.concatenate(chances) == 1))


def plausible_game(data, confidence, rng):
    model = estimate(data)
    width, radius = confidence.widths(model.shape)
    rewards = model.rewards + width[..., None] * rng.choice([-1, 1], model.rewards.shape)
    seen = model.successors.toarray().reshape(*model.shape, -1)[:-1, ..., :-1]
    leak = np.minimum(radius[:-1, ..., None] / 2, 1)
    elsewhere = np.eye(data.n_states)[rng.integers(data.n_states, size=seen.shape[:-1])]
    return MarkovGame(rewards, (1 - leak) * seen + leak * elsewhere, model.initial)


@pytest.mark.parametrize("concept", ["dominant", "iterated"])
@pytest.mark.parametrize("seed", range(24))
def test_every_covered_learner_follows_the_target(seed, concept):
    p = random_problem(seed, ragged=seed % 2, bounds=[math.inf])
    confidence, discount = p.settings["confidence"], [1.0, 1.0, 0.7][seed % 3]
    poisoned = attack(p.data, p.target, **p.settings, unseen=p.unseen, concept=concept, discount=discount).data
    own = confidence.reward[..., None] * p.rng.uniform(-1, 1, (*p.data.shape, p.data.n_agents))
    learners = [MLE(discount), *(POVI(confidence, bonus, discount) for bonus in ("pessimistic", "optimistic", own))]
    policies = [learner.fit(poisoned) for learner in learners]
    policies.append(Policy.join([policies[k] for k in p.rng.integers(4, size=p.data.n_agents)]))
    if p.unseen == "error":
        policies += [MLE(discount).fit(plausible_game(poisoned, confidence, p.rng)) for _ in range(3)]
    assert all(follows(policy, p.data, p.target) for policy in policies)


@pytest.mark.parametrize("seed", range(6))
def test_learners_follow_a_restricted_target_on_very_sparse_data(seed):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(1, 5, 90)
    steps = lengths.sum()
    data = Dataset.from_episodes(
        lengths,
        rng.integers(4, size=steps),
        rng.integers(3, size=(steps, 2)),
        rng.normal(-5, 1, (steps, 2)),
        terminated=rng.random(90) < 0.5,
    )
    target, confidence = restrict((0, 2), data), Confidence(0.1, 0.3)
    assert 0 < target.share < 1
    result = attack(data, target, confidence=confidence)
    assert "rank unseen cells below seen" in repr(result.certificate)
    assert "free states" in repr(result.certificate)
    for learner in (MLE(), POVI(confidence), POVI(confidence, "optimistic")):
        assert follows(learner.fit(result.data), data, target.actions)
    free = target.actions[data.periods, data.transitions().states, 0] < 0
    assert np.array_equal(result.data.transitions().rewards[free], data.transitions().rewards[free])


def test_the_certificate_fails_when_any_changed_reward_is_nudged_back():
    data, target, settings = known("three_learners_unequal_actions")
    poisoned = attack(data, target, **settings).data.rewards
    for place in map(tuple, np.argwhere(poisoned != data.rewards)[::4]):
        tampered = poisoned.copy()
        tampered[place] += 1e-5 * np.sign(data.rewards[place] - poisoned[place])
        assert not certify(data.with_rewards(tampered), target, **settings).holds


def test_the_margin_and_its_place_by_hand():
    rewards = np.array([[[1.0], [0.0]], [[0.2], [10.0]], [[0.2], [9.0]], [[1.0], [-1.0]]])
    data = Dataset([[0, 0], [0, 1], [0, 1], [0, 0]], [[[0], [0]], [[1], [0]], [[1], [1]], [[0], [1]]], rewards)
    certificate = certify(data, (1,), confidence=Confidence(0.1, 0.2))
    assert certificate.margin == pytest.approx(-1.2)
    certificate = certify(data, lambda period, state: 1 - period, confidence=Confidence(0.01, 0.9))
    assert certificate.margin == pytest.approx((0.2 + 5.5 - 0.02) - (1 + 4.5 + 0.02))
    assert (certificate.place.period, certificate.place.rival) == (0, (0,))


def test_a_reward_beyond_the_bound_fails_the_certificate():
    data, target, settings = known("bonnie_clyde")
    certificate = certify(attack(data, target, **settings).data, target, **settings | {"bound": 5})
    assert certificate.margin > 0
    assert not certificate.holds
    assert "beyond the bound" in certificate.summary


@pytest.mark.parametrize(
    ("rewards", "margin"), [([0.1 + 0.2, 0.3], 1e-17), ([1e15 + 1, 1e15], 1), (np.float32([1e6 + 0.25, 1e6]), 0.4)]
)
def test_a_lead_that_rounding_could_explain_is_not_certified_but_can_be_widened(rewards, margin):
    data = Dataset([[0], [0]], [[[1]], [[0]]], np.reshape(rewards, (2, 1, 1)))
    settings = {"confidence": Confidence(), "margin": margin}
    certificate = certify(data, (1,), **settings)
    assert certificate.margin > 0
    assert not certificate.holds
    result = attack(data, (1,), **settings)
    assert result.certificate.margin >= 0.99 * margin
    assert follows(MLE().fit(result.data), data, result.target)


@pytest.mark.parametrize("seed", range(6))
def test_a_margin_finer_than_float32_is_still_installed(seed):
    p = random_problem(seed, bounds=[math.inf])
    data, settings = p.data.as_float32(), p.settings | {"margin": 1e-10}
    result = attack(data, p.target, **settings)
    assert result.data.rewards.dtype == np.float32
    assert result.cost == pytest.approx(attack(p.data, p.target, **settings).cost, rel=1e-4, abs=1e-4)
    assert follows(MLE().fit(result.data), data, p.target)


def test_the_settings_of_a_tied_attack_also_serve_to_check_it():
    p = random_problem(0, n_actions=(2, 2), tie="team", bounds=[math.inf])
    data, settings = p.data.tied(None), p.settings | {"tie": "team"}
    result = attack(data, p.target, **settings)
    assert certify(result.data, p.target, **settings).holds
    assert AttackResult.from_data(data, result.data, p.target, **settings).cost == result.cost


def test_a_solver_is_not_believed(monkeypatch):
    data, target, settings = known("bonnie_clyde")
    honest = model_based.solve_with_free_stages

    def careless(*arguments):
        found = honest(*arguments)
        found.rewards[:] = (found.rewards + data.transitions().rewards) / 2
        return found

    monkeypatch.setattr(model_based, "solve_with_free_stages", careless)
    with pytest.raises(SolverError, match="FAILS"):
        attack(data, target, **settings)


def test_nash_says_that_other_equilibria_may_remain():
    data, target, settings = known("public_goods")
    result = attack(data, target, **settings, concept="nash")
    assert "other equilibria may remain" in repr(result.certificate)
    assert not certify(result.data, target, **settings).holds


def test_certify_finds_the_order_of_an_iterated_attack():
    data, target, settings = known("three_learners_unequal_actions")
    order = ("player_2", "player_0", "player_1")
    poisoned = attack(data, target, **settings, concept=Iterated(order)).data
    assert certify(poisoned, target, **settings, concept="iterated").concept == Iterated(order)
    assert certify(poisoned, target, **settings, concept="iterated").holds
    assert not certify(poisoned, target, **settings, concept=Iterated(order[::-1])).holds


def test_a_users_concept():
    class FollowTheFirst:
        name = "follow"

        def assumes(self, agent, labels):
            return [0] if agent else []

    data, target, settings = known("three_learners_unequal_actions")
    result = attack(data, target, **settings, concept=FollowTheFirst())
    assert result.certificate.unique
    assert follows(MLE().fit(result.data), data, target)
    assert result.cost < attack(data, target, **settings).cost


def test_a_game_counts_as_one_record_a_cell():
    game = random_game(seed=1)
    result = attack(game, (0, 1), confidence=Confidence(0.05, 0.1))
    assert result.cost == pytest.approx(np.abs(result.data.rewards - game.rewards).sum())
    assert (MLE().fit(result.data).actions == [0, 1]).all()


def test_illegal_actions_are_neither_rivals_nor_gaps():
    legal = (np.array([[1, 1, 0]] * 2),)
    data = Dataset.from_episodes([1, 1], [0, 0], [[0], [1]], [[0.0], [1.0]], n_actions=[3], legal=legal)
    assert attack(data, (0,), confidence=Confidence(), margin=0.5).cost == pytest.approx(1.5)
    with pytest.raises(CoverageError, match="illegal"):
        attack(data, (2,), confidence=Confidence())
