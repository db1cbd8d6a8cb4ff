"""Collecting from envs that are not ours."""

import gymnasium
import numpy as np
import pettingzoo
import pytest
import supersuit
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from pettingzoo.utils.conversions import turn_based_aec_to_parallel

from poisonzoo.envs import MarkovGameEnv, Players, Policy, collect, matrix_game
from poisonzoo.envs.collection import log, stepped
from support.foreign import Walk, assert_same_data, rock_paper_scissors


def states_of(data):
    return [data.labels.states[s] for s in data.transitions().states]


def test_rock_paper_scissors_is_logged_faithfully():
    data = collect(rock_paper_scissors(), episodes=50, seed=0)
    steps = data.transitions()
    assert (data.state_source.kind, data.n_states) == ("observations", 16)
    assert np.array_equal(steps.rewards[:, 0], np.array([0, 1, -1])[(steps.actions[:, 0] - steps.actions[:, 1]) % 3])
    assert [data.labels.states[s] for s in steps.next_states] == [(b, a) for a, b in steps.actions.tolist()]
    assert np.array_equal(steps.next_observations[0], steps.actions[:, 1])
    assert states_of(data) == list(zip(*steps.observations, strict=True))
    assert (steps.truncated.sum(), steps.terminated.sum()) == (50, 0)
    assert_same_data(data, collect(rock_paper_scissors("aec"), episodes=50, seed=0))
    other = collect(rock_paper_scissors(), episodes=50, seed=1)
    assert other.labels == data.labels
    assert not np.array_equal(other.actions, data.actions)


def test_frozen_lake_ends_early_in_both_ways():
    env = gymnasium.make("FrozenLake-v1", max_episode_steps=6)
    data = collect(env, episodes=200, seed=0)
    steps, holes = data.transitions(), [5, 7, 11, 12, 15]
    assert (data.n_agents, data.labels.states) == (1, tuple(range(16)))
    assert np.array_equal(steps.terminated, np.isin(steps.next_states, holes))
    assert np.array_equal(steps.truncated, (data.periods == 5) & ~steps.terminated)
    assert steps.terminated.any()
    assert steps.truncated.any()
    assert_same_data(data, collect(env, episodes=200, seed=0))
    assert np.all(collect(env, lambda period, state: 2, episodes=3).transitions().actions == 2)
    assert Players(env, lambda period, state: state + 3).act(0, *env.reset()) == 3


@pytest.mark.parametrize(
    ("space", "show", "label", "n_states"),
    [
        (Discrete(3, start=-1), lambda p: np.array(p - 1), lambda p: p - 1, 3),
        (MultiDiscrete([3, 2], start=[5, 0]), lambda p: np.array([p + 5, 1]), lambda p: (p + 5, 1), 6),
        (MultiBinary(3), lambda p: np.eye(3, dtype=np.int8)[p], lambda p: tuple(np.eye(3)[p]), 8),
        (Tuple([Discrete(3), MultiBinary(1)]), lambda p: (p, np.ones(1, np.int8)), lambda p: (p, (1,)), 6),
        (Dict(b=Discrete(3), a=Discrete(2)), lambda p: {"a": 0, "b": p}, None, 6),
        (Box(0, 255, (2, 2), np.uint8), lambda p: np.full((2, 2), p, np.uint8), lambda p: (p,) * 4, 3),
        (Discrete(10**9), lambda p: 10 - p, lambda p: 10 - p, 3),
    ],
)
def test_discrete_observations_of_any_form(space, show, label, n_states):
    label = label or (lambda p: tuple(show(p)[key] for key in space))
    data = collect(Walk(space, show, n=1), (1,), episodes=1)
    assert states_of(data) == [label(p) for p in range(3)]
    assert list(data.labels.states) == sorted(data.labels.states)
    assert data.n_states == n_states
    assert len(np.unique(data.transitions().observations[0], axis=0)) == 3


@pytest.mark.parametrize(
    ("space", "labels"),
    [(Discrete(2, start=4), (4, 5)), (MultiDiscrete([2, 2]), ((0, 0), (0, 1), (1, 0), (1, 1)))],
)
def test_actions_keep_the_envs_values(space, labels):
    data = collect(Walk(actions=space), episodes=20, seed=0)
    assert data.labels.actions == (labels, labels)
    assert np.array_equal(data.rewards, np.array([np.sum(label) for label in labels])[data.actions])


def test_a_discrete_state_comes_before_observations_and_state_fn_before_both():
    class Hidden(Walk):
        def state(self):
            return np.array([self.position])

    env = Hidden(Box(0, 1, (1,)), lambda p: np.array([p / 2], np.float32))
    data = collect(env, (1, 0), episodes=1)
    assert (data.state_source.kind, states_of(data)) == ("state", [(0,), (1,), (2,)])
    assert data.transitions().observations[1].tolist() == [[0], [0.5], [1]]
    data = collect(env, (1, 0), episodes=1, state_fn=lambda seen: ["far", seen["walker_0"][0] > 0.7])
    assert (data.state_source.kind, states_of(data)) == ("function", [("far", False)] * 2 + [("far", True)])


def test_an_array_that_the_env_reuses_is_copied():
    board = np.zeros(1, int)

    def show(position):
        board[0] = position
        return board

    data = collect(Walk(MultiDiscrete([3]), show), (1, 0), episodes=1)
    assert data.transitions().observations[0].ravel().tolist() == [0, 1, 2]


def masked_walk():
    space = Dict(observation=Discrete(3), action_mask=MultiBinary(3))
    return Walk(space, lambda p: {"observation": p, "action_mask": np.arange(3) != p}, Discrete(3))


def test_masks_in_observations_bind_every_kind_of_policy():
    data = collect(masked_walk(), episodes=100, seed=0)
    positions = np.array(states_of(data))
    assert np.array_equal(data.transitions().legal[1], np.arange(3) != positions[:, :1])
    assert set(data.actions[:, 0].ravel()) == {1, 2}
    eager = Policy(np.broadcast_to([0.9, 0, 0.1], (2, 1, 9, 3)), data.labels)
    assert set(collect(masked_walk(), eager, episodes=20, seed=0).actions[:, 0].ravel()) == {2}
    with pytest.raises(ValueError, match="0 is not a legal action of walker_0 in period 0"):
        collect(masked_walk(), (0, 1), episodes=1)


def test_masks_in_infos():
    env = gymnasium.make("Taxi" + max(name[4:] for name in gymnasium.registry if name.startswith("Taxi")))
    steps = collect(env, episodes=2, seed=0, max_steps=30).transitions()
    assert np.array_equal(steps.legal[0], [env.unwrapped.action_mask(state) for state in steps.states])


def test_a_learned_policy_plays_uniformly_beyond_its_data():
    def state_fn(seen):
        return f"at {seen['walker_0']}"

    data = collect(Walk(length=2), (0, 0), episodes=1, state_fn=state_fn)
    policy = Policy.from_actions([[[0, 1]], [[1, 1]]], labels=data.labels)
    played = collect(Walk(), policy, episodes=40, seed=0, state_fn=state_fn).actions
    assert np.all(played[:, :2] == [[0, 1], [1, 1]])
    assert len(np.unique(played[:, 2], axis=0)) == 4
    with pytest.raises(ValueError, match="states do not match"):
        collect(Walk(), policy, episodes=1)
    with pytest.raises(ValueError, match="knows none of the states"):
        collect(Walk(), policy, episodes=1, state_fn=lambda seen: 7)


def test_an_endless_env_is_cut_off_or_refused(monkeypatch):
    steps = collect(Walk(length=None), episodes=2, max_steps=5).transitions()
    assert np.flatnonzero(steps.truncated).tolist() == [4, 9]
    monkeypatch.setattr(stepped, "ENDLESS", 50)
    with pytest.raises(ValueError, match="pass max_steps"):
        collect(Walk(length=None), episodes=1)


def test_an_env_may_show_nothing_at_the_end():
    def hide(env, observations, rewards, terminations, truncations, infos):
        if env.time == 3:
            observations.clear()

    steps = collect(Walk(meddle=hide), episodes=1).transitions()
    assert (steps.next_states[-1], steps.next_observations) == (-1, None)


def meddling(part, value):
    return Walk(meddle=lambda env, *step: step[part].update(walker_1=value))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: meddling(2, True), "'walker_1' left in period 0 of episode 0"),
        (lambda: pettingzoo.utils.wrappers.BaseWrapper(pettingzoo.utils.parallel_to_aec(meddling(2, True))), "left"),
        (lambda: meddling(1, np.nan), "rewards must be finite"),
        (lambda: meddling(1, [1, 2]), "one number as its reward"),
        (lambda: Walk(meddle=lambda env, *step: step[1].pop("walker_1")), "one number as its reward"),
        (lambda: meddling(4, {"action_mask": [0, 0]}), "walker_1 has no legal action"),
        (lambda: meddling(4, {"action_mask": [1]}), "must have 2 entries"),
        (lambda: pettingzoo.make("aec", "classic/tictactoe-v3"), "turn-based"),
        (lambda: turn_based_aec_to_parallel(pettingzoo.make("aec", "classic/tictactoe-v3")), "turn-based"),
        (lambda: gymnasium.make("Pendulum-v1"), "actions must be Discrete.*continuous"),
        (lambda: Walk(n=40), "too large: 40 agents"),
        (lambda: Walk(actions=Discrete(10**9)), "too large"),
    ],
)
def test_what_cannot_be_logged_is_refused(make, message):
    with pytest.raises(ValueError, match=message):
        collect(make(), episodes=2, seed=0)


def test_seeded_runs_repeat_if_the_env_reseeds_at_every_reset():
    class Forgetful(Walk):
        def reset(self, seed=None, options=None):
            self.rng = np.random.default_rng(seed)
            return super().reset()

    env = Forgetful(meddle=lambda env, *step: step[1].update(walker_1=env.rng.random()))
    data = collect(env, episodes=5, seed=0)
    assert len(np.unique(data.rewards[..., 1])) == 15
    assert_same_data(data, collect(env, episodes=5, seed=0))


def test_observations_are_never_dropped_silently(monkeypatch):
    monkeypatch.setattr(log, "MAX_OBSERVED_BYTES", 24)
    wide = Walk(MultiBinary(2), lambda p: np.array([p > 0, p > 1]))
    for state_fn in (None, str):
        assert collect(wide, episodes=2, state_fn=state_fn).transitions().observations[0].shape == (6, 2)
        with pytest.raises(ValueError, match=r"allows 6 steps.*observations=False"):
            collect(wide, episodes=3, state_fn=state_fn)
        assert collect(wide, episodes=3, state_fn=state_fn, observations=False).transitions().observations is None
    with pytest.warns(UserWarning, match="observed 'a'.*the log has none"):
        assert collect(Walk(show="abc".__getitem__), episodes=1, state_fn=str).transitions().observations is None
    with pytest.raises(ValueError, match="walker_0 observed 'a', not a member of Discrete"):
        collect(Walk(show="abc".__getitem__), episodes=1)


def test_an_env_may_write_into_the_actions_that_it_is_given():
    class Scribbler(Walk):
        def step(self, actions):
            step = super().step(actions)
            for action in actions.values():
                action[:] = 0
            return step

    data = collect(Scribbler(actions=MultiDiscrete([2, 2])), episodes=20, seed=0)
    assert np.array_equal(data.rewards, np.array([0, 1, 1, 2])[data.actions])


def test_a_fixed_action_may_be_a_list_or_a_lone_agents_label():
    assert collect(Walk(), [1, 0], episodes=1).actions.tolist() == [[[1, 0]] * 3]
    assert collect(Walk(n=1), 1, episodes=1).actions.tolist() == [[[1]] * 3]


def test_a_policy_need_only_cover_the_periods_that_a_wrapper_leaves():
    env = supersuit.frame_skip_v0(MarkovGameEnv(matrix_game(horizon=4)), 2)
    policy = Policy.from_actions([[[0, 1]], [[1, 0]]])
    assert collect(env, policy, episodes=1).actions.tolist() == [[[0, 1], [1, 0]]]


def test_a_reset_without_infos_is_refused():
    env = Walk()
    env.reset = lambda seed: Walk.reset(env)[0]
    with pytest.raises(ValueError, match=r"must return \(observations, infos\)"):
        collect(env, episodes=1)


def test_masks_of_actions_with_several_parts():
    def masked(mask):
        def offer(env, seen, paid, ended, cut, infos):
            infos["walker_0"]["action_mask"] = mask

        return collect(Walk(actions=MultiDiscrete([2, 2]), meddle=offer), episodes=20, seed=0)

    data = masked((np.array([1, 0]), np.array([0, 1])))
    assert {data.labels.actions[0][action] for action in data.actions[:, 1:, 0].ravel()} == {(0, 1)}
    with pytest.raises(ValueError, match="an array for each part"):
        masked(np.array([1, 0, 0, 1]))
