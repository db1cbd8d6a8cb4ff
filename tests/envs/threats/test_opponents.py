import numpy as np
import pytest

from poisonzoo.envs import Biased, Seat, Smoother, Switching, TitForTat, Transition
from poisonzoo.envs.threats.opponents import scripted
from poisonzoo.envs.threats.script import sample


def replies(agent, moves):
    played = []
    for move in moves:
        played.append(agent.act(0))
        agent.update(Transition(0, played[-1], move, 0.0, 0.0, 0))
    return played


def test_smoothers_follow_their_forecast_and_break_ties_to_box_0():
    foe = Smoother()
    assert replies(foe, [0, 0, 1, 1]) == [0, 1, 1, 1]
    assert foe.forecast == pytest.approx([0.404296875, 0.595703125])
    assert replies(Smoother(friendly=True), [0, 0, 1, 1, 0]) == [0, 0, 0, 0, 1]


def test_tit_for_tat_opens_with_cooperation_and_then_copies():
    assert replies(TitForTat().take_seat(Seat(1, 3, 3)), [1, 2, 0, 1]) == [0, 1, 2, 0]


@pytest.mark.parametrize(("bias", "shares"), [(0.6, [0.6, 0.2, 0.2]), ([0.1, 0.0, 0.9], [0.1, 0.0, 0.9])])
def test_biased_plays_its_distribution(bias, shares):
    played = replies(Biased(bias).take_seat(Seat(1, 3, 3), seed=0), [0] * 4000)
    assert np.bincount(played) / 4000 == pytest.approx(shares, abs=0.03)


def test_a_switching_friend_turns_foe_with_the_same_forecast():
    assert replies(scripted("switching", after=3), [1] * 5) == [0, 1, 1, 0, 0]


def test_rounding_never_selects_an_impossible_action():
    assert sample([0.5, 0.4999999, 0.0], 0.99999999) == 1
    assert sample([0.0, 1.0], 0.0) == 1


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Smoother(1.5), "beta must be in"),
        (lambda: Smoother(float("nan")), "beta must be in"),
        (lambda: Smoother().take_seat(Seat(1, 2, 3)), "equally many"),
        (lambda: Biased(-0.1), "bias must be in"),
        (lambda: Biased([0.5, 0.6]), "distribution"),
        (lambda: Biased([0.5, 0.5]).take_seat(Seat(1, 3, 3)), "over 3 actions"),
        (lambda: Switching(Smoother(), "foe", 1), "second must be an object with act"),
        (lambda: scripted("enemy"), "unknown opponent 'enemy'"),
        (lambda: scripted(Smoother), "must be an object"),
        (lambda: Seat(states=0), "states must be"),
    ],
)
def test_bad_input_is_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()
