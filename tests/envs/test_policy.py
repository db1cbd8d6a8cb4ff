import numpy as np
import pytest

from poisonzoo.envs import Labels, Policy

LABELS = Labels(["a", "b"], ["x", "y"], ["CD", "CD"])
PURE = Policy.from_actions([[[0, 1], [1, 1]]], labels=LABELS)
TWO_PERIODS = Policy.from_actions(np.zeros((2, 2, 2), int), [2, 2])


def test_a_policy_answers_by_label_and_one_period_serves_all():
    assert (PURE(0, "x"), PURE(7, "y")) == (("C", "D"), ("D", "D"))
    assert PURE.actions.tolist() == [[[0, 1], [1, 1]]]
    assert Policy([[[[0.2, 0.4, 0.4]]]])(0, 0) == (1,)
    assert repr(PURE) == "Policy(1 periods, 2 states, actions 2 x 2)"


def test_over_renumbers_by_label_and_plays_uniformly_in_new_states():
    policy = PURE.over(Labels(["b", "a"], ["y", "new", "x"], ["DEC", "DC"]), 2)
    assert policy.probabilities[0].tolist() == [[[1, 0, 0], [1 / 3] * 3, [1, 0, 0]]] * 2
    assert policy.probabilities[1].tolist() == [[[1, 0], [0.5, 0.5], [0, 1]]] * 2


def test_join_takes_each_seat_from_its_own_policy():
    assert Policy.join([TWO_PERIODS, PURE]).actions.tolist() == [[[0, 1], [0, 1]]] * 2
    assert Policy.join([PURE, TWO_PERIODS])(1, "y") == ("D", "C")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Policy([]), "one .* array per agent"),
        (lambda: Policy([np.ones((1, 1, 1)), np.ones((2, 1, 1))]), "got shapes"),
        (lambda: Policy([[[[0.5, 0.6]]]]), "sums"),
        (lambda: Policy([[[[1.5, -0.5]]]]), "non-negative"),
        (lambda: Policy([[[[1]]]], LABELS), "the labels name"),
        (lambda: Policy.from_actions([0, 1]), r"\(H, S, n\)"),
        (lambda: Policy.from_actions([[[2]]], [2]), "indices below"),
        (lambda: Policy.from_actions([[[0]]], [10**9]), "too large"),
        (lambda: Policy.join([PURE]), "one policy for each agent"),
        (lambda: PURE(0, "z"), "not a known state"),
        (lambda: TWO_PERIODS(2, 0), "periods 0 to 1"),
        (lambda: TWO_PERIODS.over(LABELS, 3), "covers 2 periods"),
        (lambda: TWO_PERIODS.over(Labels.numbered(3, [2, 2]), 2), "2 states"),
        (lambda: PURE.over(Labels("ab", "xz", ["CD", "CD"]), 1), "states do not match"),
        (lambda: PURE.over(Labels("ac", "xy", ["CD", "CD"]), 1), "agents do not match"),
        (lambda: PURE.over(Labels("ab", "xy", ["CD", "CE"]), 1), "'D' is not a known action of b"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
