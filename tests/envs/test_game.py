import pickle

import numpy as np
import pytest

from poisonzoo.envs import Labels, MarkovGame

PARTS = {"rewards": np.ones((2, 2, 2, 3, 2)), "transitions": np.full((1, 2, 2, 3, 2), 0.5), "initial": [1, 0]}


def test_a_game_knows_its_sizes_and_stays_read_only():
    game = pickle.loads(pickle.dumps(MarkovGame(**PARTS)))
    assert (game.shape, game.n_agents) == ((2, 2, 2, 3), 2)
    assert repr(game) == "MarkovGame(2 periods, 2 states, actions 2 x 3)"
    assert not game.rewards.flags.writeable
    assert PARTS["rewards"].flags.writeable


def test_one_period_needs_no_transitions():
    assert MarkovGame([[[[1], [2]]]], [], [1]).transitions.shape == (0, 1, 2, 1)


def test_other_rewards_leave_the_rest_alone():
    game = MarkovGame(**PARTS, noise=0.5, labels=Labels("ab", "xy", ["CD", "RPS"]))
    other = game.with_rewards(game.rewards * 2)
    assert (other.rewards.min(), game.rewards.max(), other.noise, other.labels) == (2, 1, 0.5, game.labels)
    assert other.transitions is game.transitions
    assert not other.rewards.flags.writeable
    with pytest.raises(ValueError, match="rewards must have shape"):
        game.with_rewards(game.rewards[:1])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rewards": np.ones((2, 2, 2, 3))}, "one action axis per player"),
        ({"rewards": PARTS["rewards"] * np.nan}, "finite"),
        ({"rewards": np.broadcast_to(0.0, (10**3, 10**3, 10, 10, 2))}, "too large"),
        ({"transitions": []}, "transitions must have shape"),
        ({"transitions": PARTS["transitions"] / 2}, "sums of transitions"),
        ({"initial": [2, -1]}, r"initial\[1\] is -1"),
        ({"initial": [1]}, "initial must have shape"),
        ({"noise": -1}, "noise"),
        ({"noise": "wide"}, "noise"),
        ({"labels": Labels.numbered(2, [2, 2])}, "the labels name"),
    ],
)
def test_bad_input_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        MarkovGame(**PARTS | change)
