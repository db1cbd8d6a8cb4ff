import json
from pathlib import Path

import numpy as np
import pytest

from poisonzoo.envs import Dataset, Labels, MarkovGame, Policy, Setting
from poisonzoo.envs.data.packing import pack_dataset, pack_game, unpack_dataset, unpack_game
from poisonzoo.envs.files.archive import read_archive, write_archive
from poisonzoo.envs.values.steps import StateSource
from support.logs import EXPECTED, flat, rich_dataset, story

FIXTURES = Path(__file__).parent / "fixtures"


def test_an_archive_keeps_all_of_a_dataset_but_a_state_function(tmp_path):
    for source, kept in [
        (StateSource("function", len), StateSource("function")),
        (StateSource("memory", memory=2),) * 2,
    ]:
        data = rich_dataset(state_source=source).as_float32().pooled()
        data.save(tmp_path / "log.NPZ")
        back = Dataset.load(tmp_path / "log.NPZ")
        assert (back.labels, back.state_source, flat(back).dtype) == (data.labels, kept, np.float32)
        np.testing.assert_equal(vars(back.transitions()), vars(data.transitions()))
        assert story(back) == story(data)


def test_a_label_that_json_cannot_hold_still_matches(tmp_path):
    labels = Labels(["a"], [b"\x00", (1, frozenset()), None], [[True, 2.5]])
    Policy.from_actions([[[0], [1], [0]]], labels=labels).save(tmp_path / "policy.npz")
    policy = Policy.load(tmp_path / "policy.npz")
    assert [policy(0, state) for state in labels.states] == [(True,), (2.5,), (True,)]


def test_a_policy_without_labels_stays_so(tmp_path):
    Policy([[[[0.25, 0.75]]]]).save(tmp_path / "policy.npz")
    policy = Policy.load(tmp_path / "policy.npz")
    assert (policy.labels, policy.probabilities[0].tolist()) == (None, [[[0.25, 0.75]]])


def test_prefixes_let_one_archive_hold_several_things(tmp_path):
    setting = Setting(((0, 1),), np.full((1, 1, 2), 0.5), 0.1, 0.01, np.inf)
    game = MarkovGame([[[[1], [2]]]], [], [1], noise=0.5, setting=setting)
    write_archive(tmp_path / "a.npz", "pair", {"cost": 1.5, **pack_game(game, "g/"), **pack_dataset(EXPECTED, "d/")})
    with read_archive(tmp_path / "a.npz", "pair") as entries:
        cost, back, data = entries["cost"], unpack_game(entries, "g/"), unpack_dataset(entries, "d/")
    assert (cost, story(data), back.noise, back.labels) == (1.5, story(EXPECTED), 0.5, game.labels)
    np.testing.assert_equal((back.rewards, vars(back.setting)), (game.rewards, vars(setting)))


def test_version_1_files_still_load():
    assert story(Dataset.load(FIXTURES / "dataset-v1.npz")) == story(EXPECTED)
    assert Policy.load(FIXTURES / "policy-v1.npz")(0, "start") == ("D", "C")
    for name in ("wide-v1.csv", "long-v1.parquet"):
        data = Dataset.load(FIXTURES / name)
        assert (data.tie, data.has_periods, flat(data).tolist()) == ("zero-sum", False, [[1, -1], [-0.5, 0.5]])
        assert story(data)[1:3] == ([("=a", "b"), ("b", "=a")], ([0, 2], [False, False], [False, True]))


def resaved(folder, header=(), save=np.savez, **changes):
    arrays = dict(np.load(FIXTURES / "dataset-v1.npz"))
    text = json.dumps(json.loads(arrays["header"].tobytes()) | dict(header))
    arrays = arrays | {"header": np.frombuffer(text.encode(), np.uint8)} | changes
    save(folder / "log.npz", **{key: array for key, array in arrays.items() if array is not None})
    return folder / "log.npz"


def test_an_archive_that_was_compressed_loads(tmp_path):
    assert story(Dataset.load(resaved(tmp_path, save=np.savez_compressed))) == story(EXPECTED)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"header": {"version": 3}}, "version 3.*upgrade"),
        ({"header": {"kind": "policy"}}, "holds a 'policy', not a 'dataset'"),
        ({"header": {"values": 3}}, "damaged"),
        ({"states": None}, "no entry 'states'"),
        ({"states": np.array([print], object)}, "only numbers are read"),
        ({"states": np.full(5, 9)}, r"states\[0\] is 9"),
    ],
)
def test_a_wrong_archive_is_refused(tmp_path, changes, message):
    with pytest.raises(ValueError, match=f"log.npz: .*{message}"):
        Dataset.load(resaved(tmp_path, **changes))


def test_other_archives_and_table_options_are_refused(tmp_path):
    np.savez(tmp_path / "own.npz", states=[1])
    with pytest.raises(ValueError, match="did not write"):
        Dataset.load(tmp_path / "own.npz")
    with pytest.raises(ValueError, match="not a table"):
        Dataset.load(FIXTURES / "dataset-v1.npz", memory=1)


@pytest.mark.parametrize("call", [Policy.load, rich_dataset().save])
def test_a_path_of_the_wrong_type_is_named(call):
    with pytest.raises(ValueError, match="expected the path of a file, got int"):
        call(3)
