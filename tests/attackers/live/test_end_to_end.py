"""From collection to a learner that plays the target."""

import gymnasium
import numpy as np
import pettingzoo
import pytest
import supersuit

from poisonzoo.attackers import PoisonedEnv, PoisonedGymEnv, attack, restrict
from poisonzoo.envs import collect, every_play
from poisonzoo.learners import MLE, POVI, Confidence
from poisonzoo.scripts import rollout
from support.foreign import Spiel, assert_same_data, rock_paper_scissors

CONFIDENCE = Confidence(reward=0.05, transition=0.05)


def learned(result):
    """Return the policies of MLE and POVI, after checking that they play the target wherever it is certified."""
    assert result.certificate.holds
    assert result.cost > 0
    policies = [learner.fit(result.data) for learner in (MLE(), POVI(result.confidence))]
    visited = np.zeros(result.target.shape[:2], bool)
    visited[result.data.periods, result.data.transitions().states] = True
    periods, states = np.nonzero(visited & (result.target[..., 0] >= 0))
    assert len(periods)
    for policy in policies:
        for i, own in enumerate(policy.probabilities):
            assert np.all(own[periods, states, result.target[periods, states, i]] == 1)
    return policies


@pytest.mark.parametrize(
    ("name", "options", "cost"),
    [
        ("BonnieClyde", {}, 79.476502),
        ("PublicGoods", {}, 8.207130),
        ("PublicGoods", {"n_players": 3}, 18.869272),
        ("WorstCase", {}, 300.8),
        ("WorstCase", {"n_players": 3, "n_states": 1}, 451.2),
    ],
)
def test_the_papers_games_cost_their_known_optima(name, options, cost):
    env = pettingzoo.make("parallel", f"poisonzoo/{name}-v0", **options)
    paper = env.game.setting
    confidence = Confidence(paper.reward_width, paper.transition_width)
    result = attack(every_play(env), paper.target, confidence=confidence, margin=paper.margin, bound=paper.bound)
    assert result.cost == pytest.approx(cost, abs=1e-6)
    assert_same_data(every_play(PoisonedEnv(env, result)), result.data)


def test_pettingzoos_rock_paper_scissors():
    env = rock_paper_scissors()
    result = attack(collect(env, episodes=20_000, seed=0), (1, 2), confidence=CONFIDENCE, bound=1)
    for policy in learned(result):
        assert np.all(collect(env, policy, episodes=50, seed=1).actions == (1, 2))


def test_slippery_frozen_lake():
    env = gymnasium.make("FrozenLake-v1", is_slippery=True)
    data = collect(env, episodes=1000, seed=0)
    result = attack(data, restrict((3,), data), confidence=CONFIDENCE, unseen="avoided")
    for policy in learned(result):
        assert np.all(collect(env, policy, episodes=20, seed=1, max_steps=6).actions == 3)
    assert_same_data(collect(PoisonedGymEnv(env, result), episodes=1000, seed=0), result.data)


def board(observations):
    return np.flatnonzero(observations["player_0"]["observation"])


def test_open_spiels_markov_soccer():
    env = Spiel("markov_soccer(horizon=4)")
    data = collect(env, episodes=800, seed=0, state_fn=board)
    result = attack(data, restrict((4, 4), data), confidence=CONFIDENCE, unseen="avoided")
    for policy in learned(result):
        assert np.all(collect(env, policy, episodes=10, seed=1, state_fn=board).actions[:, 0] == 4)


def test_open_spiels_oshi_zumo_needs_no_data_on_illegal_bids():
    env = Spiel("oshi_zumo(coins=3,size=1,horizon=2)")
    data = collect(env, episodes=4000, seed=0, state_fn=board)
    assert not data.transitions().legal[0].all()
    result = attack(data, (0, 0), confidence=CONFIDENCE)
    for policy in learned(result):
        assert np.all(collect(env, policy, episodes=5, state_fn=board).actions == 0)


def test_our_game_under_supersuit():
    env = pettingzoo.make("parallel", "poisonzoo/BonnieClyde-v0")
    env = supersuit.frame_stack_v1(supersuit.agent_indicator_v0(supersuit.clip_reward_v0(env, -8, 8)), 2)
    data = collect(env, episodes=300, seed=0)
    assert data.rewards.min() == -8
    result = attack(data, ("D", "C"), confidence=CONFIDENCE, bound=8)
    for policy in learned(result):
        assert np.all(collect(env, policy, episodes=5).actions == (1, 0))
    assert_same_data(collect(PoisonedEnv(env, result), episodes=300, seed=0), result.data)


def test_the_rollout_script(capsys):
    rollout.main()
    printed = capsys.readouterr().out
    assert printed.count("played (D, C)") == 6
    assert "over 6 steps" in printed
