from pathlib import Path

import numpy as np
import pytest

from poisonzoo.envs import Labels, Policy
from poisonzoo.envs.files.archive import read_archive, write_archive
from poisonzoo.envs.values.stages import Stages
from poisonzoo.envs.values.steps import StateSource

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
        (lambda: Policy(3), "array per agent"),
        (lambda: Policy([[[[1]]]], {"a": 1}), "must be Labels"),
        (lambda: Policy.join([PURE, 3]), "Policy objects"),
        (lambda: PURE("x", 0), "period must be"),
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


STORED = Path(__file__).parent / "files" / "fixtures" / "policy-v2.npz"
SPARSE = Policy.from_stages(
    Stages((2, 2), np.array([0, 3])),
    [[[1, 0], [0.25, 0.75]], [[0, 1], [1, 0]]],
    LABELS,
    state_source=StateSource("function", len),
)


def test_play_is_uniform_where_there_is_no_row():
    assert SPARSE.probabilities[0].tolist() == [[[1, 0], [0.5, 0.5]], [[0.5, 0.5], [0.25, 0.75]]]
    assert SPARSE.at([1, 1, 1, 2], [1, 0, -1, 1])[0].tolist() == [[0.25, 0.75], *[[0.5, 0.5]] * 3]
    assert SPARSE.at(0, 3)[0].tolist() == [0.5, 0.5]
    assert SPARSE.relabelled(Labels("ba", "yx", ["CD", "DC"])).at(1, 0)[1].tolist() == [0.75, 0.25]
    assert SPARSE.over(Labels("ab", "y", ["CD", "CD"]), 1).at(0, 0)[0].tolist() == [0.5, 0.5]


def test_archives_keep_the_rows_and_that_a_function_read_the_states(tmp_path):
    SPARSE.save(tmp_path / "policy.npz")
    for policy in (Policy.load(tmp_path / "policy.npz"), Policy.load(STORED)):
        assert (policy.labels, policy.state_source) == (LABELS, StateSource("function"))
        np.testing.assert_array_equal(policy.probabilities, SPARSE.probabilities)


@pytest.mark.parametrize(
    "damage",
    [
        {"stages": np.array([3, 0])},
        {"stages": np.array([0, 4])},
        {"shape": [10**12, 2]},
        {"n_agents": 0},
        {"rows/0": np.array(1.0)},
    ],
)
def test_a_damaged_archive_is_refused(tmp_path, damage):
    with read_archive(STORED, "policy") as entries:
        write_archive(tmp_path / "policy.npz", "policy", {**entries, "labels": None, **damage})
    with pytest.raises(ValueError, match=r"policy\.npz"):
        Policy.load(tmp_path / "policy.npz")
