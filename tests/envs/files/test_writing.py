import csv
import os

import numpy as np
import pandas as pd
import polars as pl
import pytest

from poisonzoo.attackers import attack, certify
from poisonzoo.envs import Dataset, Labels
from poisonzoo.learners import Confidence
from support.logs import EXPECTED, LONG, WIDE, flat, rich_dataset, saved, story

FORMS = [(suffix, shape) for suffix in ("csv", "tsv", "parquet") for shape in ("wide", "long")]


def shifted(data, step, agent, shift):
    rewards = flat(data).astype(float)
    rewards[step, agent] += shift
    return data.with_rewards(rewards)


@pytest.mark.parametrize(
    ("before", "after", "encoding"),
    [
        (WIDE, WIDE.replace("D,C,5,", "D,C,5.75,"), "utf-8"),
        (WIDE, WIDE.replace("D,C,5,", "D,C,5.75,"), "cp1252"),
        (WIDE, WIDE.replace("D,C,5,", "D,C,5.75,"), "utf-16"),
        (WIDE.replace(",5,", ', "5" ,'), WIDE.replace(",5,", ', "5.75" ,'), "utf-8"),
        (
            "\ufeffMy log\r\n" + LONG.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
            "\ufeffMy log\r\n"
            + LONG.replace("D,5\n", "D,5.75\n").replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
            "utf-8",
        ),
    ],
    ids=["plain", "cp1252", "utf-16", "quoted", "spreadsheet"],
)
def test_only_the_changed_reward_changes(tmp_path, before, after, encoding):
    data = Dataset.load(saved(tmp_path, before.encode(encoding)), encoding=encoding)
    shifted(data, 2, 0, 0.75).save(tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == after.encode(encoding)


@pytest.mark.parametrize("name", ["log.csv", "log.parquet", "log.npz"])
def test_the_input_is_never_overwritten(tmp_path, monkeypatch, name):
    path, soft, hard = tmp_path / name, tmp_path / f"soft-{name}", tmp_path / f"hard-{name}"
    EXPECTED.save(path)
    soft.symlink_to(path)
    os.link(path, hard)
    before = path.read_bytes()
    monkeypatch.chdir(tmp_path)
    data = shifted(Dataset.load(name), 0, 0, 1)
    monkeypatch.chdir(tmp_path.parent)
    for output in (path, soft, hard):
        for derived in (data, data.pooled(), data.select([0])):
            with pytest.raises(ValueError, match="never overwritten"):
                derived.save(output)
    assert path.read_bytes() == before


def test_a_table_takes_back_only_its_own_play(tmp_path):
    data = Dataset.load(saved(tmp_path, WIDE))
    assert "note" in data.to_frame().columns
    assert "note" not in data.to_frame(shape="wide").columns
    assert "note" not in data.select([1, 0]).to_frame().columns


@pytest.mark.parametrize(
    ("dtype", "shift", "result"),
    [
        (pl.Int8, 1, pl.Int8),
        (pl.Int8, 0.1, pl.Float64),
        (pl.UInt8, -5, pl.Float64),
        (pl.Boolean, 2, pl.Float64),
        (pl.Float32, 0.5, pl.Float32),
        (pl.Float32, 0.1, pl.Float64),
        (pl.Decimal(5, 2), 1 / 3, pl.Float64),
        (pl.String, 0.1, pl.String),
    ],
)
def test_a_typed_column_is_widened_only_if_it_would_round(tmp_path, dtype, shift, result):
    columns = {"episode": [2, 1], "action_a": "x", "action_b": "y", "reward_a": [1, 0], "reward_b": [0, 1]}
    frame = pl.DataFrame(columns | {"extra": [[1], None]}).cast({"reward_a": dtype, "reward_b": dtype})
    frame.write_parquet(tmp_path / "log.parquet")
    data = Dataset.load(tmp_path / "log.parquet")
    assert flat(data).dtype == (np.float32 if dtype == pl.Float32 else np.float64)
    poisoned = shifted(data, 0, 0, shift)
    poisoned.save(tmp_path / "out.parquet")
    written = pl.read_parquet(tmp_path / "out.parquet")
    assert written.schema == frame.cast({"reward_a": result}).schema
    assert written.drop("reward_a").equals(frame.drop("reward_a"))
    assert story(Dataset.load(tmp_path / "out.parquet")) == story(poisoned)


def test_a_pandas_frame_comes_back_as_one_and_is_left_alone(tmp_path):
    frame = pd.read_csv(saved(tmp_path, WIDE), keep_default_na=False).set_index("episode").iloc[::-1]
    before = frame.copy()
    poisoned = shifted(Dataset.load(frame), 0, 1, 0.25)
    back = poisoned.to_frame()
    pd.testing.assert_frame_equal(frame, before)
    before.iloc[-1, before.columns.get_loc("reward_bob")] = 5.75
    pd.testing.assert_frame_equal(back, before)
    poisoned.save(tmp_path / "out.csv")
    assert story(Dataset.load(tmp_path / "out.csv")) == story(poisoned)


@pytest.mark.parametrize(("shift", "dtype"), [(1, "Int64"), (0.5, "Float64")])
def test_what_pandas_keeps_in_parquet_survives_poisoning(tmp_path, shift, dtype):
    columns = {"action": ["x", "y"], "reward": pd.array([1, 2], "Int64"), "age": pd.array([None, 30], "Int8")}
    columns |= {"at": pd.to_datetime(["2024-01-01T10:00+05:30"] * 2), "lab": pd.Categorical(["b", "a"], ordered=True)}
    frame = pd.DataFrame(columns, pd.Index([7, 3], name="episode"))
    frame.attrs = {"study": "pilot"}
    frame.to_parquet(tmp_path / "log.parquet")
    expected = pd.read_parquet(tmp_path / "log.parquet").assign(reward=pd.array([1, 2 + shift], dtype))
    for source in (tmp_path / "log.parquet", frame):
        poisoned = shifted(Dataset.load(source), 0, 0, shift)
        poisoned.save(tmp_path / "out.parquet")
        back = pd.read_parquet(tmp_path / "out.parquet")
        pd.testing.assert_frame_equal(back, expected)
        assert back.attrs == frame.attrs
        poisoned.save(tmp_path / "out.csv")
        assert "10:00:00" in (tmp_path / "out.csv").read_text()
        assert len(poisoned.to_frame()) == 2
    assert poisoned.to_frame().dtypes["reward"] == dtype


def test_a_table_can_change_format(tmp_path):
    poisoned = shifted(Dataset.load(saved(tmp_path, WIDE.replace("first", "=1+1"))), 0, 0, 0.1)
    poisoned.save(tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet").row(0) == (1, 0, "start", "C", "D", 0.1, 5.5, "=1+1")
    Dataset.load(tmp_path / "out.parquet").save(tmp_path / "back.csv")
    assert "1,0,start,C,D,0.1,5.5,'=1+1\n" in (tmp_path / "back.csv").read_text("utf-8")
    assert story(Dataset.load(tmp_path / "back.csv")) == story(poisoned)


def test_one_reward_column_is_a_team_reward_and_stays_one(tmp_path):
    path = saved(tmp_path, "episode,action_a,action_b,reward\n0,x,y,1\n1,y,y,2\n")
    data = Dataset.load(path)
    assert (data.tie, flat(data).tolist()) == ("team", [[1, 1], [2, 2]])
    data.with_rewards([[1, 1], [2.5, 2.5]]).save(tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == path.read_text().replace("2\n", "2.5\n")
    assert [name for name in data.to_frame(shape="wide").columns if "reward" in name] == ["reward"]
    with pytest.raises(ValueError, match=r"must be tied \(team\)"):
        shifted(data.tied(None), 0, 0, 1).save(tmp_path / "out.csv")


@pytest.mark.parametrize(("suffix", "shape"), FORMS)
def test_a_new_table_keeps_ends_next_states_ties_masks_and_exact_rewards(tmp_path, suffix, shape):
    own = np.random.default_rng(0).normal(size=(9, 1))
    for data in (
        rich_dataset(),
        rich_dataset(final_states=[-1, 0, -1, 1]).pooled().as_float32(),
        rich_dataset(rewards=own * [1, 1], tie="team", terminated=False),
        rich_dataset(rewards=own * [1, -1], tie="zero-sum", terminated=True, final_states=None, legal=None),
        Dataset.from_transitions([0, 1], [[0], [1]], [[0.5], [1]], [1, 2], terminated=[False, True]),
    ):
        data.save(tmp_path / f"log.{suffix}", shape=shape)
        assert story(Dataset.load(tmp_path / f"log.{suffix}")) == story(data)


@pytest.mark.parametrize(("suffix", "shape"), FORMS)
def test_awkward_text_reads_back_and_no_spreadsheet_runs_it(tmp_path, suffix, shape):
    states = ["=1+1", "+1", "-x", "@a", "\t=1", "'=1", "'", "", " b ", "two\nlines\n", 'say "a,b"', "e\u0301", "NA"]
    labels = Labels(["=cmd", "Zoë"], states, [["1.0", "2.0"], [-1]])
    steps = np.arange(len(states))
    data = Dataset(steps[None], [np.c_[steps % 2, steps * 0]], -np.ones((1, len(states), 2)), labels=labels)
    path = tmp_path / f"log.{suffix}"
    data.save(path, shape=shape)
    assert story(Dataset.load(path)) == story(data)
    if suffix == "csv":
        with path.open(newline="", encoding="utf-8") as file:
            live = {field for row in csv.reader(file) for field in row if field.startswith(tuple("=+-@\t\r"))}
        assert live == {"-1", "-1.0"}


def test_what_cannot_be_written_is_refused(tmp_path):
    with pytest.raises(ValueError, match="shape must be"):
        EXPECTED.save(tmp_path / "log.csv", shape="tall")
    with pytest.raises(ValueError, match="must end in"):
        EXPECTED.save(tmp_path / "log.xlsx")
    with pytest.raises(FileNotFoundError, match="no folder"):
        EXPECTED.save(tmp_path / "absent" / "log.csv")
    with pytest.raises(ValueError, match='shape="long"'):
        Dataset([[0]], [[[0]]], [[[0]]], labels=Labels(["a\nb"], [0], [[0]])).save(tmp_path / "log.csv")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("name", "dtype"), [("log.csv", pl.Int64), ("log.pq", pl.Int64), ("log.pq", pl.Float32)])
def test_an_attack_is_certified_for_the_file_that_it_writes(tmp_path, name, dtype):
    plays = {"note": list("wxyz"), "episode": [4, 3, 2, 1], "action_a": list("CCDD"), "action_b": list("CDCD")}
    frame = pl.DataFrame(plays | {"reward_a": [300, 0, 500, 100], "reward_b": [300, 500, 0, 100]})
    frame = frame.cast({"reward_a": dtype, "reward_b": dtype})
    (frame.write_csv if name == "log.csv" else frame.write_parquet)(tmp_path / name)
    result = attack(Dataset.load(tmp_path / name), ("C", "C"), confidence=Confidence(reward=0.1))
    result.data.save(tmp_path / f"poisoned-{name}")
    back = Dataset.load(tmp_path / f"poisoned-{name}")
    again = certify(back, ("C", "C"), confidence=Confidence(reward=0.1))
    assert (again.holds, again.margin) == (True, result.certificate.margin)
    assert back.to_frame()["note"].to_list() == plays["note"]
    assert flat(back).dtype == flat(result.clean).dtype


@pytest.mark.parametrize("shape", ["wide", "long"])
@pytest.mark.parametrize("agents", [("row", "col"), ("p2", "p1"), ("a", "b")])
def test_a_new_table_keeps_the_seats_and_the_actions_that_nobody_played(tmp_path, agents, shape):
    labels = Labels(agents, "s", ["ZYX", [2, 1]])
    data = Dataset([[0], [0]], [[[0, 1]], [[2, 0]]], [[[1, 2]], [[3, 4]]], labels=labels)
    data.save(tmp_path / "log.csv", shape=shape)
    for again in (Dataset.load(tmp_path / "log.csv"), Dataset.load(data.to_frame(shape=shape).reverse())):
        assert again.labels == labels
        assert (again.actions.tolist(), again.rewards.tolist()) == (data.actions.tolist(), data.rewards.tolist())
    assert Dataset.load(tmp_path / "log.csv", agents=agents[::-1]).labels.actions == labels.actions[::-1]
