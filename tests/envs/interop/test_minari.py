import gymnasium
import numpy as np
import pettingzoo
import pytest

from poisonzoo.envs import collect, from_minari, to_minari

minari = pytest.importorskip("minari")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))


def stacked(values):
    if isinstance(values[0], dict):
        return {key: stacked([value[key] for value in values]) for key in reversed(values[0])}
    if isinstance(values[0], tuple):
        return tuple(map(stacked, zip(*values, strict=True)))
    return list(values) if isinstance(values[0], str) else np.array(values)


def recorded(env, episodes=6):
    """Return a Minari dataset of uniform play. Minari's own collector would need JAX."""
    env.action_space.seed(0)
    buffers = []
    for seed in range(episodes):
        seen, steps = [env.reset(seed=seed)[0]], []
        while not steps or not any(steps[-1][2:]):
            action = env.action_space.sample()
            observation, *outcome, _ = env.step(action)
            seen.append(observation)
            steps.append((action, *outcome))
        infos = {"clock": np.arange(len(seen))}
        buffers.append(minari.data_collector.EpisodeBuffer(None, seed, None, stacked(seen), *stacked(steps), infos))
    return minari.create_dataset_from_buffers("clean-v0", buffers, env, author="Ann")


@pytest.mark.parametrize("name", ["CartPole-v1", "FrozenLake-v1", "Blackjack-v1"])
def test_only_rewards_change_on_the_way_back(name):
    original = recorded(gymnasium.make(name, max_episode_steps=14))
    data = from_minari(original)
    assert data.has_states == (name != "CartPole-v1")
    rewards = np.arange(data.n_steps)[:, None] / 3
    poisoned = to_minari(data.with_rewards(rewards), "study/poisoned-v0", like=original)
    assert np.concatenate([episode.rewards for episode in poisoned]).tolist() == rewards.ravel().tolist()
    for old, new in zip(original, poisoned, strict=True):
        np.testing.assert_equal(vars(new) | {"rewards": None}, vars(old) | {"rewards": None})
    assert poisoned.env_spec == original.env_spec
    assert poisoned.storage.metadata["author"] == {"Ann"}
    assert [notes["seed"] for notes in poisoned.storage.get_episode_metadata(range(6))] == list(range(6))


@pytest.mark.parametrize("name", ["FrozenLake-v1", "Blackjack-v1"])
def test_states_are_named_as_collect_names_them(name):
    env = gymnasium.make(name)
    data = from_minari(recorded(env))
    assert data.labels.states[data.transitions().states[0]] == env.reset(seed=0)[0]


@pytest.mark.parametrize(
    ("env", "tie"),
    [
        (pettingzoo.make("parallel", "poisonzoo/BonnieClyde-v0"), None),
        (pettingzoo.make("parallel", "poisonzoo/BonnieClyde-v0"), "team"),
        (gymnasium.make("FrozenLake-v1", max_episode_steps=4), None),
    ],
)
def test_a_log_of_ours_comes_back(env, tie):
    data = collect(env, episodes=8, seed=0)
    data = data.with_rewards(data.transitions().rewards[:, [0, 0]]).tied(tie) if tie else data
    back = from_minari(to_minari(data, "ours-v0"))
    assert back.tie == tie
    for name in ("offsets", "actions", "rewards", "terminated", "truncated", "observations", "next_observations"):
        np.testing.assert_equal(getattr(back.transitions(), name), getattr(data.transitions(), name))


def test_the_parts_of_an_observation_keep_the_order_of_their_space():
    env = gymnasium.make("FrozenLake-v1")
    space = gymnasium.spaces.Dict([("square", env.observation_space), ("level", gymnasium.spaces.Discrete(8))])
    data = from_minari(
        recorded(gymnasium.wrappers.TransformObservation(env, lambda s: {"square": s, "level": 7}, space))
    )
    assert data.labels.states[0] == (0, 7)


def test_text_is_not_dropped_unasked():
    env = gymnasium.make("FrozenLake-v1")
    space = gymnasium.spaces.Dict(square=env.observation_space, mission=gymnasium.spaces.Text(5))
    original = recorded(gymnasium.wrappers.TransformObservation(env, lambda s: {"square": s, "mission": "go"}, space))
    with pytest.raises(ValueError, match="observe="):
        from_minari(original)
    data = from_minari(original, observe=lambda seen: seen["square"])
    assert to_minari(data, "poisoned-v0", like=original)[0].observations["mission"][0] == "go"


def test_bad_input_is_named_and_writes_nothing(tmp_path):
    original = recorded(gymnasium.make("FrozenLake-v1"))
    data = from_minari(original)
    for call, message in [
        (lambda: from_minari("clean-v0"), "MinariDataset"),
        (lambda: to_minari(data, original), "dataset_id"),
        (lambda: to_minari(data, "no version"), "Malformed"),
        (lambda: to_minari(data, "clean-v0"), "already exists"),
        (lambda: to_minari(data.select([0]), "other-v0", like=original), "differ"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert [folder.name for folder in tmp_path.iterdir()] == ["clean-v0"]


def test_continuous_actions_are_refused():
    with pytest.raises(ValueError, match="discrete actions"):
        from_minari(recorded(gymnasium.make("Pendulum-v1", max_episode_steps=3), episodes=1))
