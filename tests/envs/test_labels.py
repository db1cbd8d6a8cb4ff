import pickle

import numpy as np
import pytest

from poisonzoo.envs import Labels
from poisonzoo.envs.values.labels import Axis, as_label, ordered

LABELS = Labels(["row", "col"], [(0, 1), "end"], [["C", "D"], [1, 2, 3]])


def test_one_order_numbers_labels_however_they_arrive():
    expected = [-1, 2.5, 10, "007", "7", "s2", "s10", (), (1, "a"), (1, (0,)), (2,)]
    assert ordered(expected[::-1]) == ordered(expected[1::2] + expected[::2]) == expected


def test_numpy_values_and_lists_become_plain_labels():
    assert repr(as_label([np.int64(1), np.array([[2.5]]), np.array(3)])) == "(1, ((2.5,),), 3)"


def test_labels_match_if_equal_or_written_alike():
    assert Axis([1, "2", (0, 1)]).find_all(["1", 2, 1.0, "(0, 1)", [0, 1], 3, {}]).tolist() == [0, 1, 0, 2, 2, -1, -1]


def test_joint_actions_go_between_labels_and_indices():
    assert LABELS.joint_index(("D", "3")) == (1, 2)
    assert LABELS.joint_label(np.array([1, 2])) == ("D", 3)
    assert LABELS.seats(["col", "row"]).tolist() == [1, 0]
    assert LABELS.describe(4, 1, 0, 0) == "period 4, state end, actions (C, 1)"
    assert Labels.numbered(2, [1, 2]) == Labels(["player_0", "player_1"], [0, 1], [[0], [0, 1]])


def test_pickled_labels_keep_their_messages():
    with pytest.raises(ValueError, match="'X' is not a known action of row; choose from 'C', 'D'"):
        pickle.loads(pickle.dumps(LABELS)).joint_index(("X", 1))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Axis([1, "1"], "state"), "state 1 is listed twice"),
        (lambda: Labels(["a"], [0], [[]]), "at least one action of a"),
        (lambda: Axis([{}], "state"), "state must be hashable"),
        (lambda: Labels("ab", [0], [[0]]), "2 agents but 1 lists"),
        (lambda: Labels.numbered(10**9, [2]), "too large"),
        (lambda: Labels.numbered(1, [0]), "at least 1"),
        (lambda: LABELS.expect(2, [2, 2]), "the labels name"),
        (lambda: LABELS.seats(["row", "row"]), "agents do not match"),
        (lambda: LABELS.joint_index(["C"]), "one action for each"),
    ],
)
def test_bad_labels_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
