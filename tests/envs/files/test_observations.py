from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from poisonzoo.envs import Dataset, Labels
from support.logs import flat, rich_dataset, saved, stateless_dataset

FIXTURES = Path(__file__).parent / "fixtures"
FORMS = [(f"log.{suffix}", shape) for suffix in ("csv", "parquet") for shape in ("wide", "long")]
SEEN = np.arange(24).reshape(4, 2, 3) / 4
"""(T, n, d)"""


def assert_same(one, other):
    assert (one.labels, one.has_periods, one.tie) == (other.labels, other.has_periods, other.tie)
    np.testing.assert_equal(vars(one.transitions()), vars(other.transitions()))
    assert [own.dtype for own in one.transitions().observations] == [
        own.dtype for own in other.transitions().observations
    ]


@pytest.mark.parametrize(("name", "shape"), [*FORMS, ("log.npz", None)])
def test_files_keep_observations_with_or_without_states(tmp_path, name, shape):
    numbered = stateless_dataset(labels=Labels([1, 10], [], ["ab", "ab"]))
    for data in (stateless_dataset(), numbered, rich_dataset(), rich_dataset(next_observations=None)):
        data.save(tmp_path / name, shape=shape)
        assert_same(Dataset.load(tmp_path / name), data)


@pytest.mark.parametrize("name", ["dataset-v2.npz", "wide-v2.csv", "long-v2.parquet"])
def test_version_2_files_still_load(name):
    assert_same(Dataset.load(FIXTURES / name), stateless_dataset())


def long_frame(**columns):
    keys = {"episode": np.repeat([0, 1], 4), "agent": ["a", "b"] * 4, "action": 0, "reward": 1.0, "truncated": False}
    return pd.DataFrame(keys | columns)


def wide_frame(**columns):
    return pd.DataFrame(
        {"episode": [0, 0, 1, 1], "action_a": 0, "action_b": 1, "reward": 1.0, "truncated": False} | columns
    )


ROWS = SEEN.reshape(8, 3)
TABLES = {
    "numbered": long_frame(**{f"obs_{k}": ROWS[:, k] for k in (2, 0, 1)}),
    "bracketed": long_frame(**{f"Observation[{k}]": ROWS[:, k] for k in range(3)}),
    "lists": long_frame(obs=ROWS.tolist()),
    "arrays": long_frame(observations=list(ROWS)),
    "tuples": long_frame(observation=list(map(tuple, ROWS))),
    "wide, numbered": wide_frame(**{f"obs_{a}_{k}": SEEN[:, i, k] for i, a in enumerate("ab") for k in range(3)}),
    "wide, lists": wide_frame(obs_b=SEEN[:, 1].tolist(), obs_a=SEEN[:, 0].tolist()),
}


@pytest.mark.parametrize("table", TABLES)
def test_observations_are_read_as_people_write_them(tmp_path, table):
    frame = TABLES[table]
    frame.to_csv(tmp_path / "log.csv")
    frame.to_parquet(tmp_path / "log.parquet")
    for source in (frame, tmp_path / "log.csv", tmp_path / "log.parquet"):
        data = Dataset.load(source)
        assert (data.has_states, data.has_periods, data.lengths.tolist()) == (False, False, [2, 2])
        np.testing.assert_equal(np.stack(data.transitions().observations, 1), SEEN)
    Dataset.load(tmp_path / "log.csv").save(tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == (tmp_path / "log.csv").read_bytes()


def test_options_name_other_columns_and_flags_mark_the_episodes():
    columns = {"x": [0.5, 1.5, 2.5], "v": [1, 2, 3], "next_x": [1.5, 2.5, 9], "next_v": [2, 3, 9]}
    frame = pd.DataFrame(columns | {"action": 0, "reward": 0, "done": [0, 1, 0]})
    steps = Dataset.load(frame, observation=["x", "v"]).transitions()
    assert steps.next_observations[0].tolist() == [[1.5, 2], [2.5, 3], [9, 9]]
    assert (steps.terminated.tolist(), steps.truncated.tolist()) == ([False, True, False], [False, False, True])


def test_observations_without_flags_need_to_be_told_how_episodes_end():
    frame = TABLES["lists"].drop(columns="truncated")
    with pytest.raises(ValueError, match='ends="terminated" or ends="truncated"'):
        Dataset.load(frame)
    assert Dataset.load(frame, ends="truncated").transitions().truncated.tolist() == [False, True] * 2


def test_observations_that_are_not_read_are_named():
    with pytest.warns(UserWarning, match="'obs' will not be read as observations"):
        assert Dataset.load(long_frame(state=0, obs="dark")).transitions().observations is None
    with pytest.raises(ValueError, match=r"observation=\['obs_x', 'obs_y'\]"):
        Dataset.load(long_frame(obs_x=ROWS[:, 0], obs_y=ROWS[:, 1]))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"obs_0": 1.0, "obs_1": [0, 1, 2, np.nan, 4, 5, 6, 7]}, "row 5, column 'obs_1': the observation is empty"),
        ({"obs": [[0, 1]] * 6 + [[0, np.inf]] * 2}, "row 8, column 'obs': .*entry 1 is 'inf'"),
        ({"obs": [[0, 1]] * 7 + [[0]]}, "row 9, column 'obs': .*width of 1 numbers, but most have 2"),
        ({"obs": [[0, 1]] * 7 + [None]}, "row 9, column 'obs': the observation is empty"),
        ({"obs": [[0, 1]] * 8, "next_obs": [[0]] * 8}, "column 'next_obs': .*width of 1 numbers"),
        ({"obs": ["[0 1 ... 8 9]"] * 8}, r"row 2, column 'obs': .*entry 2 is '\.\.\.'"),
    ],
)
def test_a_bad_observation_is_named_with_its_place(tmp_path, columns, message):
    with pytest.raises(ValueError, match=f"log.csv, .*{message}"):
        Dataset.load(saved(tmp_path, long_frame(**columns).to_csv(index=False)))


def from_arrays(**changes):
    arguments = {"observations": SEEN, "actions": np.zeros((4, 2), int), "rewards": np.ones((4, 2))}
    arguments |= {"next_observations": SEEN + 1, "terminated": [0, 1, 0, 0]}
    return Dataset.from_observations(**arguments | changes)


def test_arrays_make_a_log_with_the_episodes_that_the_flags_mark():
    given = SEEN.copy()
    data = from_arrays(observations=given, truncated=[1, 0, 0, 0], n_actions=[2, 3], tie="team")
    given[:] = 0
    steps = data.transitions()
    assert (data.lengths.tolist(), steps.truncated.tolist()) == ([1, 1, 2], [True, False, False, True])
    assert (data.n_actions, data.tie, data.has_states, data.has_periods) == ((2, 3), "team", False, False)
    assert_same(from_arrays(observations=[SEEN[:, 0], SEEN[:, 1]]), from_arrays())
    np.testing.assert_equal((steps.observations[1], flat(data)), (SEEN[:, 1], 1))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"observations": np.where(SEEN == 4, np.nan, SEEN)}, r"observations of player_1\[2, 1\] is nan"),
        ({"next_observations": SEEN[..., :2]}, "player_0 change their width"),
        ({"observations": [[[0, 1], [0, 1]]] * 3 + [[[0, 1], [0]]]}, r"observations\[3\]\[1\] has shape \(1,\)"),
        ({"observations": SEEN[:, 0]}, r"shape \(T, n, d\)"),
        ({"terminated": [0, 1]}, "terminated must have shape"),
        ({"labels": {"agents": "ab"}}, "labels must be Labels"),
    ],
)
def test_bad_arrays_are_named_with_their_place(changes, message):
    with pytest.raises(ValueError, match=message):
        from_arrays(**changes)
