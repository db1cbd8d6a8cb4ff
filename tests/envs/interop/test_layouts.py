import numpy as np
import pettingzoo
import pytest

from poisonzoo.attackers import attack, restrict
from poisonzoo.envs import Dataset, collect, from_epymarl, from_ogmarl, to_epymarl, to_ogmarl
from poisonzoo.learners import Confidence
from support.logs import flat, rich_dataset, story

LAYOUTS = [(to_ogmarl, from_ogmarl, "rewards"), (to_epymarl, from_epymarl, "reward")]


def described(arrays):
    return {key: (array.shape, array.dtype.name) for key, array in arrays.items()}


def test_ogmarl_experience_has_its_shapes_and_comes_back():
    data = rich_dataset(final_states=None).as_float32()
    experience = to_ogmarl(data)
    assert story(from_ogmarl(experience, labels=data.labels)) == story(data)
    assert described(experience.pop("infos")) == {"legals": ((1, 9, 2, 3), "float32"), "state": ((1, 9, 3), "float32")}
    assert described(experience) == {
        "observations": ((1, 9, 2, 2), "float32"),
        "actions": ((1, 9, 2), "int32"),
        **dict.fromkeys(["rewards", "terminals", "truncations"], ((1, 9, 2), "float32")),
    }


def test_an_epymarl_batch_has_its_shapes_and_comes_back():
    data = rich_dataset(terminated=[True, False, True, True], final_states=[0, 1, -1, 2]).as_float32()
    batch = to_epymarl(data)
    assert story(from_epymarl(batch, labels=data.labels)) == story(data)
    assert described(batch) == {
        "state": ((4, 4, 3), "float32"),
        "obs": ((4, 4, 2, 2), "float32"),
        "actions": ((4, 4, 2, 1), "int64"),
        "actions_onehot": ((4, 4, 2, 3), "float32"),
        "avail_actions": ((4, 4, 2, 3), "int32"),
        "reward": ((4, 4, 2), "float32"),
        "terminated": ((4, 4, 1), "uint8"),
        "filled": ((4, 4, 1), "int64"),
    }
    assert batch["filled"][..., 0].tolist() == [[1, 1, 1, 0], [1, 0, 0, 0], [1] * 4, [1] * 4]
    ends = to_epymarl(rich_dataset(terminated=False).as_float32())["terminated"]
    assert np.argwhere(ends[..., 0]).tolist() == [[2, 2], [3, 2]]


def foreign_experience():
    ends = np.array([[0, 1, 0, 0], [0, 0, 0, 0]])[..., None].repeat(2, 2)
    seen = np.array([[5, 2, 5, -0.0], [0, 2, 2, 5]])[..., None, None].repeat(2, 2)
    actions = np.arange(16).reshape(2, 4, 2) % 3
    return {
        "observations": seen,
        "actions": actions,
        "rewards": actions / 2,
        "terminals": ends,
        "truncations": 0 * ends,
    }


def test_states_are_distinct_vectors_or_what_a_function_makes_of_them():
    data = from_ogmarl(foreign_experience())
    assert (data.labels.states, data.lengths.tolist()) == (((0, 0), (2, 2), (5, 5)), [2, 2, 4])
    assert data.transitions().states.tolist() == [2, 1, 2, 0, 0, 1, 1, 2]
    assert np.flatnonzero(data.transitions().truncated).tolist() == [3, 7]
    assert from_ogmarl(foreign_experience(), state_fn=lambda seen: seen[0] > 1).labels.states == (False, True)


@pytest.mark.parametrize(("export", "load", "key"), LAYOUTS)
def test_rewards_are_never_rounded_unasked(export, load, key):
    data = rich_dataset()
    with pytest.raises(ValueError, match="as_float32"):
        export(data)
    assert np.array_equal(flat(load(export(data, dtype=np.float64))), flat(data))
    assert flat(load(export(data.as_float32()))).dtype == np.float32


@pytest.mark.parametrize(("export", "load", "key"), LAYOUTS)
def test_poison_goes_back_into_the_arrays_that_the_data_came_from(export, load, key):
    arrays = export(rich_dataset().as_float32()) | {"own": "kept"}
    before = arrays[key].copy()
    poisoned = load(arrays).with_rewards(np.arange(18).reshape(9, 2))
    back = export(poisoned, like=arrays)
    assert [name for name in back if back[name] is not arrays[name]] == [key]
    assert story(load(back)) == story(poisoned)
    assert np.array_equal(arrays[key], before)
    with pytest.raises(ValueError, match="differ"):
        export(poisoned.select([0]), like=arrays)


def test_a_team_reward_is_neither_split_nor_made_up():
    team = Dataset([[0, 0]], [[[0, 1], [1, 0]]], [[[1, 1], [2, 2]]], tie="team")
    common = to_epymarl(team)
    assert common["reward"].tolist() == [[[1], [2], [0]]]
    assert from_epymarl(common).tie == from_ogmarl(to_ogmarl(team), tie="team").tie == "team"
    assert from_epymarl(to_epymarl(team.tied(None))).tie is from_ogmarl(to_ogmarl(team), tie=None).tie is None
    with pytest.raises(ValueError, match="tie="):
        from_ogmarl(to_ogmarl(team))
    split = team.tied(None).with_rewards([[1, 0], [2, 2]])
    for options in ({"common_reward": True}, {"like": common}):
        with pytest.raises(ValueError, match="different rewards"):
            to_epymarl(split, **options)


def test_bad_arrays_are_refused():
    good = foreign_experience()
    with pytest.raises(ValueError, match="entry 'obs'"):
        from_epymarl(to_epymarl(from_ogmarl(good)) | {"obs": None})
    with pytest.raises(ValueError, match="rewards must have a shape"):
        from_ogmarl(good | {"rewards": np.zeros((2, 4))})
    with pytest.raises(ValueError, match="done before the others"):
        from_ogmarl(good | {"terminals": good["terminals"] * [1, 0]})


def bonnie_clyde_log(episodes):
    return collect(pettingzoo.make("parallel", "poisonzoo/BonnieClyde-v0"), episodes=episodes, seed=0).as_float32()


def each_array(change, arrays):
    return {key: each_array(change, value) if key == "infos" else change(value) for key, value in arrays.items()}


@pytest.mark.parametrize("rows", [1, 4, 30, 60])
def test_experience_that_is_stored_time_first_is_refused(rows):
    experience = each_array(lambda array: array.reshape(rows, -1, *array.shape[2:]), to_ogmarl(bonnie_clyde_log(60)))
    assert from_ogmarl(experience).lengths.tolist() == [2] * 60
    with pytest.raises(ValueError, match=r"\(B, T, N\).*time first"):
        from_ogmarl(each_array(lambda array: array.swapaxes(0, 1), experience))


def test_a_batch_that_is_stored_time_first_is_refused():
    with pytest.raises(ValueError, match="episode, then time"):
        from_epymarl(each_array(lambda array: array.swapaxes(0, 1), to_epymarl(bonnie_clyde_log(9))))


@pytest.mark.parametrize(("export", "load", "key"), LAYOUTS)
def test_a_games_log_comes_back_under_its_labels(export, load, key):
    data = bonnie_clyde_log(30)
    assert story(load(export(data), labels=data.labels)) == story(data)


def continuous_log():
    rng = np.random.default_rng(0)
    seen = rng.normal(size=(41, 2, 3)).astype(np.float32)
    rewards = rng.normal(size=(40, 2)).astype(np.float32)
    step = np.arange(40)
    flags = {"terminated": step % 10 == 3, "truncated": step % 10 == 9}
    return Dataset.from_observations(seen[:-1], rng.integers(3, size=(40, 2)), rewards, seen[1:], **flags)


@pytest.mark.parametrize(("export", "load", "key"), LAYOUTS)
def test_continuous_vectors_give_a_dataset_without_states(export, load, key):
    data = continuous_log()
    arrays = export(data)
    back = load(arrays)
    assert not back.has_states
    assert back.lengths.tolist() == data.lengths.tolist()
    np.testing.assert_equal(back.transitions().observations, data.transitions().observations)
    np.testing.assert_equal(back.transitions().next_observations[0][:-1], data.transitions().next_observations[0][:-1])
    np.testing.assert_equal(export(back, like=arrays), arrays)
    assert load(arrays, state_fn=lambda vector: vector[0] > 0).labels.states == (False, True)


def test_thousands_of_whole_numbered_floats_that_never_repeat_are_not_states():
    experience = to_ogmarl(bonnie_clyde_log(1000))
    experience["infos"]["state"] = np.arange(4000.0).reshape(1, 2000, 2)
    assert not from_ogmarl(experience).has_states


def test_a_batch_of_float_states_gets_no_empty_certificate():
    batch = to_epymarl(bonnie_clyde_log(1000))
    batch["state"] = np.random.default_rng(0).random(batch["state"].shape, np.float32)
    data = from_epymarl(batch)
    with pytest.raises(ValueError, match="no states"):
        attack(data, restrict((0, 0), data), confidence=Confidence())


def test_fractions_that_repeat_are_still_states():
    experience = foreign_experience()
    assert from_ogmarl(experience | {"observations": experience["observations"] / 8}).n_states == 3


@pytest.mark.parametrize(("export", "load", "key"), LAYOUTS)
def test_arguments_of_the_wrong_kind_are_named(export, load, key):
    data = rich_dataset().as_float32()
    for call, message in [
        (lambda: export("log.csv"), "must be a Dataset"),
        (lambda: export(data, dtype="abc"), "dtype must be"),
        (lambda: export(data, like=5), "entry 'actions'|dict of arrays"),
        (lambda: export(data, env=pettingzoo.make("parallel", "poisonzoo/BonnieClyde-v0")), "env's observations"),
        (lambda: load(data), "entry 'actions'"),
        (lambda: load(export(data), labels={"agents": "ab"}), "labels must be"),
        (lambda: load(export(data), state_fn=3), "state_fn must be"),
        (lambda: load(export(data), tie="shared"), "tie must be"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
