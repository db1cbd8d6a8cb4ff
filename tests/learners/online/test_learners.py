import copy
import pickle

import numpy as np
import pytest

from poisonzoo.envs import Seat, TitForTat, Transition
from poisonzoo.learners import Ally, Counts, LevelK, OpponentAveraging, QLearner, TMDPLearner, TypeBelief, WoLFPHC
from support import online as literal

SEAT = Seat(states=3, actions=2, other_actions=4)


def random_steps(seat, length=300):
    rng = np.random.default_rng(0)
    for _ in range(length):
        s, a, b, after = rng.integers([seat.states, seat.actions, seat.other_actions, seat.states]).tolist()
        yield Transition(s, a, b, *rng.normal(size=2), after, *(rng.random(2) < 0.1))


def trained(agent, seat=SEAT):
    if hasattr(agent, "take_seat"):
        agent.take_seat(seat, seed=0)
    for step in random_steps(seat):
        agent.update(step)
    return agent


def test_the_worked_example():
    learner = LevelK(2).take_seat(Seat())
    for a, b in [(0, 0), (0, 1), (1, 1)]:
        reward = 50 if a == b else -50
        learner.update(Transition(0, a, b, reward, -reward, 0))
    model_q, counts = learner.model_tables()
    np.testing.assert_allclose(learner.q, [[[5, -4.98], [0, 5]]])
    np.testing.assert_allclose(model_q, [[[-5, 0], [5, -4.76]]])
    np.testing.assert_allclose(counts, [[3, 2]])
    np.testing.assert_allclose(learner.predict(0), [0.05, 0.95])


def level_2_with_two_sets_of_rates():
    inner = literal.LiteralTMDP(literal.LiteralCounts(3, 2), 3, 4, 2, alpha=0.5, epsilon=0.3, gamma=0.6)
    return literal.LiteralTMDP(inner, 3, 2, 4, alpha=0.2, epsilon=0.0, gamma=0.6)


@pytest.mark.parametrize(
    ("ours", "oracle"),
    [
        (QLearner(), literal.LiteralQ(3, 2)),
        (TMDPLearner(), literal.literal_level(1, 3, 2, 4)),
        (LevelK(1, forgetting=0.8), literal.literal_level(1, 3, 2, 4, 0.8)),
        (LevelK(2), literal.literal_level(2, 3, 2, 4)),
        (LevelK(5), literal.literal_level(5, 3, 2, 4)),
        (LevelK(2, alpha=(0.2, 0.5), epsilon=[0.0, 0.3], gamma=0.6), level_2_with_two_sets_of_rates()),
        (OpponentAveraging(), literal.LiteralTMDP(literal.literal_types(3, 4, 2), 3, 2, 4)),
    ],
)
def test_learners_match_the_literal_equations(ours, oracle):
    trained(ours), trained(oracle)
    np.testing.assert_allclose(ours.q, oracle.q, atol=1e-12)
    for state in range(3):
        np.testing.assert_allclose(ours.probabilities(state), oracle.probabilities(state))


def test_the_belief_matches_the_literal_equations():
    ours = trained(OpponentAveraging())
    oracle = trained(literal.LiteralTMDP(literal.literal_types(3, 4, 2), 3, 2, 4))
    np.testing.assert_allclose(list(ours.belief().values()), oracle.model.weights())
    assert LevelK(1).take_seat(SEAT).belief() == {}


@pytest.mark.parametrize(
    ("with_users", "with_ours"),
    [
        (TMDPLearner(literal.literal_level(1, 3, 4, 2)), LevelK(2)),
        (TMDPLearner(TMDPLearner(literal.LiteralQ(3, 2))), TMDPLearner(TMDPLearner(QLearner()))),
        (
            OpponentAveraging([Counts(), literal.LiteralQ(3, 4), Ally(literal.literal_level(1, 3, 4, 2))]),
            OpponentAveraging([Counts(), QLearner(), Ally(LevelK(1))]),
        ),
    ],
)
def test_a_users_agent_serves_as_a_model_just_as_ours_does(with_users, with_ours):
    np.testing.assert_allclose(trained(with_users).q, trained(with_ours).q, atol=1e-12)


def test_an_agent_with_only_act_and_update_is_a_sure_model():
    seat = Seat(2, 3, 3)
    np.testing.assert_allclose(
        trained(TMDPLearner(literal.Copycat()), seat).q, trained(TMDPLearner(TitForTat()), seat).q
    )


def test_one_type_is_that_model_and_one_opposing_action_is_q_learning():
    np.testing.assert_allclose(trained(OpponentAveraging([LevelK(1)])).q, trained(LevelK(2)).q)
    alone = Seat(3, 2, 1)
    np.testing.assert_allclose(trained(LevelK(1), alone).q[..., 0], trained(QLearner(), alone).q)


def test_wolf_matches_the_literal_equations():
    ours, q = WoLFPHC(win_rate=0.02, lose_rate=0.2).take_seat(Seat(2, 3, 2), seed=0), literal.LiteralQ(2, 3)
    policy, average, visits = np.full((2, 3), 1 / 3), np.full((2, 3), 1 / 3), np.zeros(2)
    # Positive rewards keep the best action unique, so no tie is drawn.
    for step in (step._replace(reward=abs(step.reward)) for step in random_steps(Seat(2, 3, 2))):
        ours.update(step), q.update(step)
        s = step.state
        visits[s] += 1
        average[s] += (policy[s] - average[s]) / visits[s]
        moved = np.minimum(policy[s], (0.02 if policy[s] @ q.q[s] > average[s] @ q.q[s] else 0.2) / 2)
        policy[s] -= moved
        policy[s, q.q[s].argmax()] += moved.sum()
        np.testing.assert_allclose(ours.probabilities(s), 0.9 * policy[s] + 0.1 / 3)
    np.testing.assert_allclose(ours.q, q.q)


def test_wolf_draws_evenly_among_tied_actions():
    favourites = []
    for seed in range(300):
        learner = WoLFPHC().take_seat(Seat(1, 3, 1), seed)
        learner.update(Transition(0, 1, 0, -1.0, 0.0, 0))
        favourites.append(learner.probabilities(0).argmax())
    assert np.bincount(favourites) == pytest.approx([150, 0, 150], abs=30)


def test_ties_are_shared_or_go_to_the_first():
    seat = Seat(1, 4, 1)
    assert QLearner().take_seat(seat).probabilities(0) == pytest.approx([0.25] * 4)
    learner = QLearner(ties="first", epsilon=0.4).take_seat(seat, seed=0)
    assert learner.probabilities(0) == pytest.approx([0.7, 0.1, 0.1, 0.1])
    assert np.bincount([learner.act(0) for _ in range(3000)]) / 3000 == pytest.approx([0.7, 0.1, 0.1, 0.1], abs=0.03)


def test_only_the_learners_own_exploration_decays():
    learner = trained(LevelK(2, decay=0.5, decay_every=100))
    assert learner.probabilities(0).min() == pytest.approx(0.1 / 8 / 2)
    assert learner.predict(0).min() == pytest.approx(0.1 / 4)


def test_levels_go_deeper_than_python_recurses():
    learner = LevelK(1500).take_seat(Seat())
    learner.update(Transition(0, 0, 0, 1.0, -1.0, 0))
    assert len(learner.model_tables()) == 1500


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda agent: pickle.loads(pickle.dumps(agent))])
def test_copies_carry_on_alike_and_apart(clone):
    learner = trained(OpponentAveraging([LevelK(2), literal.LiteralQ(3, 4)]))
    twin, before = clone(learner), learner.q
    assert [twin.act(0) for _ in range(50)] == [learner.act(0) for _ in range(50)]
    twin.update(Transition(0, 0, 0, 9.0, 0.0, 0))
    assert (learner.q == before).all()
    assert (twin.q != before).any()


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: QLearner(alpha=0), r"alpha must be in \(0, 1\]"),
        (lambda: QLearner(alpha=(0.1, 0.2)), "alpha must be in"),
        (lambda: LevelK(2, epsilon=(0.1, 1.2)), "epsilon must be in"),
        (lambda: LevelK(3, alpha=(0.1, 0.2)), "each of the 3 levels"),
        (lambda: OpponentAveraging(gamma=float("nan")), "gamma must be in"),
        (lambda: WoLFPHC(lose_rate=2), "lose_rate"),
        (lambda: QLearner(ties="last"), "ties"),
        (lambda: LevelK(0), "k must be"),
        (lambda: LevelK(1.5), "k must be"),
        (lambda: LevelK(10**9), "too large"),
        (lambda: Counts(1.1), "forgetting"),
        (lambda: TypeBelief([]), "at least one model"),
        (lambda: OpponentAveraging(["foe"]), "must be an object with act"),
        (lambda: QLearner().act(0), "take_seat"),
        (lambda: LevelK(1).take_seat(Seat(10**6, 1000, 1000)), "too large"),
        (lambda: TMDPLearner(literal.LiteralQ(3, 9)).take_seat(SEAT).act(0), "distribution over 4 actions"),
        (lambda: QLearner().take_seat(SEAT).act(-1), "state must be an index below 3"),
    ],
)
def test_bad_settings_are_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"state": 3}, "outside"),
        ({"next_state": -1}, "outside"),
        ({"action": 2}, "outside"),
        ({"other_action": 4}, "outside"),
        ({"reward": float("inf")}, "finite"),
        ({"other_action": None}, "needs the opponent's action"),
        ({"other_reward": None}, "needs the opponent's reward"),
    ],
)
def test_a_bad_transition_is_refused_and_changes_nothing(change, message):
    learner = LevelK(2).take_seat(SEAT)
    with pytest.raises(ValueError, match=message):
        learner.update(Transition(0, 0, 0, 1.0, 1.0, 0)._replace(**change))
    assert not learner.q.any()
