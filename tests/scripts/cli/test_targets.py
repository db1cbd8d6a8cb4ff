import csv
import io
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from poisonzoo.attackers import attack
from poisonzoo.envs import Labels, Policy
from poisonzoo.learners import Confidence
from poisonzoo.scripts.cli.options.log import Log
from poisonzoo.scripts.cli.options.target_table import read_target_table
from poisonzoo.scripts.cli.options.targets import joint_action, read_target
from support.commands import run
from support.logs import stateless_dataset

LABELS = Labels(["Ann", "bob é"], [0, "007", "a,b", "NA", (("C", "D"),)], [["C", "+1", 'say "x"'], [0, 1]])
HEADER = "period,state,action_Ann,action_bob é\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("targets") / "target.csv"

    def read(text, **options):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return np.broadcast_to(read_target_table(str(path), LABELS, 3, **options), (3, 5, 2))

    return read


def by_the_rules(rows):
    """Return the target that rows of indices mean, or None if two of equal rank clash where no better one holds."""
    target = np.full((3, 5, 2), -1)
    for place in np.ndindex(3, 5):
        fits = [row for row in rows if all(own in (None, k) for own, k in zip(row[:2], place, strict=True))]
        best = {row[2] for row in fits if row[:2].count(None) == min(own[:2].count(None) for own in fits)}
        if len(best) > 1:
            return None
        target[place] = next(iter(best), None) or -1
    return target


@settings(max_examples=60)
@given(
    rows=st.lists(
        st.tuples(
            st.none() | st.integers(0, 2),
            st.none() | st.integers(0, 4),
            st.none() | st.tuples(st.integers(0, 2), st.integers(0, 1)),
        ),
        min_size=1,
        max_size=6,
    ),
    order=st.permutations(range(4)),
    separator=st.sampled_from(",;\t"),
    ending=st.sampled_from(["\n", "\r\n"]),
    mark=st.sampled_from(["", "\ufeff"]),
    case=st.sampled_from([str, str.upper]),
    first=st.integers(0, 1),
)
def test_a_table_means_what_its_rows_say(read, rows, order, separator, ending, mark, case, first):
    lines = [case(HEADER).strip().split(",")]
    for period, state, joint in rows:
        place = ["*" if period is None else period + first, "" if state is None else LABELS.states[state]]
        lines.append([*place, *(LABELS.joint_label(joint) if joint else ["", ""])])
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=ending).writerows([line[k] for k in order] for line in lines)
    if (expected := by_the_rules(rows)) is None:
        with pytest.raises(ValueError, match="give different actions"):
            read(mark + text.getvalue(), first_period=first)
    else:
        assert np.array_equal(read(mark + text.getvalue(), first_period=first), expected)


SCRAPS = st.sampled_from([b"", b'"', b",", b"\n", b"*", b"9", b"-1", b"C", b"\xff", b"\0"]) | st.binary(max_size=3)


@settings(max_examples=150)
@given(st.lists(st.tuples(st.integers(1, 31), SCRAPS), min_size=1, max_size=3))
def test_a_damaged_table_is_a_target_or_our_own_error(read, edits):
    pieces = re.split(rb"([,\n])", (HEADER + "0,007,C,1\n*,NA,+1,0\n2,,,").encode())
    for place, scrap in edits:
        pieces[-place] = scrap
    text = b"".join(pieces)
    try:
        target = read(text)
    except ValueError as error:
        assert "target.csv" in str(error)  # noqa: PT017
    else:
        assert target.shape == (3, 5, 2)
        assert ((target >= -1) & (target < LABELS.n_actions)).all()


@given(st.text(max_size=8) | st.text('C+1,0" \n', max_size=6))
def test_any_text_is_a_joint_action_or_our_own_error(text):
    try:
        joint = joint_action(text, LABELS)
    except ValueError as error:
        assert "--target" in str(error) or "not a list" in str(error)  # noqa: PT017
    else:
        assert all(label is None or str(label) in text for label in joint)


def test_labels_with_commas_and_quotes():
    assert joint_action('"say ""x""", 1', LABELS) == ('say "x"', 1)
    assert joint_action("(0, 1)", Labels(["solo"], [0], [[(0, 0), (0, 1)]])) == ((0, 1),)


def test_a_spreadsheets_numbers_and_short_headers(read):
    assert read("Ann,bob é,\nC,1.0,\n").tolist() == [[[0, 1]] * 5] * 3


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (HEADER + "3,0,C,0\n", "row 2, column 'period': '3' is not a known period"),
        (HEADER + "0,7,C,0\n", "row 2, column 'state'"),
        (HEADER + "0,0,C,0\n1,0,C,\n", "row 3, column 'action_bob é'"),
        (HEADER, "no rows"),
        ("period,staet,action_Ann,action_bob é\n0,0,C,0\n", "'staet' is unknown"),
        ("period,state,action_Ann\n0,0,C\n", "no column 'action_bob é'"),
    ],
)
def test_mistakes_have_a_place(read, text, words):
    with pytest.raises(ValueError, match=words):
        read(text)


def test_an_index_and_notes_are_ignored_and_a_star_leaves_an_agent_alone(read):
    assert read(",period,action_Ann,action_bob é,why\n0,*,C,*,a first try\n").tolist() == [[[0, -1]] * 5] * 3
    assert joint_action("*,1", LABELS) == (None, 1)
    with pytest.raises(ValueError, match="'zone' is unknown"):
        read("zone,action_Ann,action_bob é\n007,C,0\n")


def test_functions_and_joint_actions_are_targets_with_or_without_states(log):
    Path("own_targets.py").write_text(
        "by_state = lambda period, state: ('D', 'C') if period else None\n"
        "by_sight = lambda agent, seen: None if agent == 'hider' else (seen[:, 0] > 0.5).astype(int)\n"
        "by_nothing = lambda: 0\n"
    )

    def wanted(text, data):
        return read_target(text, data, Log(Path("log.csv"))).at_steps.tolist()

    assert wanted("own_targets:by_state", log)[:2] == [[-1, -1], [1, 0]]
    assert wanted("own_targets:by_sight", stateless_dataset()) == [[0, -1], [0, -1], [1, -1], [1, -1]]
    Path("target.csv").write_text("seeker,hider\ngo,*\n")
    assert wanted("go,*", stateless_dataset()) == wanted("target.csv", stateless_dataset()) == [[1, -1]] * 4
    with pytest.raises(ValueError, match="must take"):
        wanted("own_targets:by_nothing", log)
    with pytest.raises(ValueError, match="no states"):
        wanted("own_targets:by_state", stateless_dataset())


def test_the_three_forms_on_the_command_line(log):
    def cost(target, name="log.csv"):
        return run(f"attack {name} --target {target} --reward-width 0 --json").json["cost"]

    Policy.from_actions(np.broadcast_to([1, 0], (2, 3, 2)), labels=log.labels).save("policy.npz")
    assert cost("policy.npz") == cost("D,C")

    expected = attack(log, lambda period, state: [None, ("C", "D")][period], confidence=Confidence()).cost
    Path("target.csv").write_text("period,action_player_1,action_player_0\n1,D,C\n")
    assert cost("target.csv") == pytest.approx(expected)
    log.to_frame().with_columns(pl.col("period") + 1).write_csv("from_1.csv")
    Path("target.csv").write_text("period,action_player_1,action_player_0\n2,D,C\n")
    assert cost("target.csv", "from_1.csv") == pytest.approx(expected)
