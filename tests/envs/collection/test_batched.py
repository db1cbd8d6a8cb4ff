"""Collecting from our own games."""

import numpy as np
import pettingzoo
import pytest
import supersuit
from hypothesis import given
from hypothesis import strategies as st
from pettingzoo.utils.wrappers import BaseParallelWrapper

from poisonzoo.envs import MarkovGame, MarkovGameEnv, Policy, bonnie_clyde, collect, every_play, random_game, worst_case
from poisonzoo.learners import estimate
from support.foreign import assert_same_data


def random_policy(game, seed):
    rng = np.random.default_rng(seed)
    weights = [rng.integers(3, size=(*game.shape[:2], size)) + np.eye(size)[-1] for size in game.n_actions]
    return Policy([own / own.sum(-1, keepdims=True) for own in weights])


@given(
    game=st.builds(
        random_game,
        n_actions=st.lists(st.integers(1, 4), min_size=1, max_size=3),
        n_states=st.integers(1, 7),
        horizon=st.integers(1, 4),
        successors=st.integers(1, 7),
        noise=st.sampled_from([0, 0.3]),
        seed=st.integers(0, 99),
    ),
    seed=st.integers(0, 3),
    uniform=st.booleans(),
    max_cycles=st.none() | st.integers(1, 4),
    max_steps=st.none() | st.integers(1, 4),
)
def test_arrays_and_steps_give_the_same_data(game, seed, uniform, max_cycles, max_steps):
    policy = None if uniform else random_policy(game, seed)
    batched, stepped = (MarkovGameEnv(game, max_cycles=max_cycles) for _ in range(2))
    options = {"episodes": 40, "seed": seed, "max_steps": max_steps}
    assert_same_data(collect(batched, policy, **options), collect(BaseParallelWrapper(stepped), policy, **options))
    assert batched.reset() == stepped.reset()


def test_blocks_join_up_and_report_progress():
    env, finished = MarkovGameEnv(random_game(noise=0.1)), []
    data = collect(env, episodes=6000, seed=0, progress=finished.append)
    assert len(finished) > 1
    assert_same_data(data, collect(BaseParallelWrapper(env), episodes=6000, seed=0, progress=finished.append))
    assert sum(finished) == 12_000


def test_the_data_follows_the_game_and_the_policy():
    game = random_game(n_actions=(2, 3), n_states=5, horizon=2, noise=0.2)
    model = estimate(collect(game, episodes=300_000, seed=0))
    np.testing.assert_allclose(model.rewards, game.rewards, atol=0.01)
    np.testing.assert_allclose(model.period_successors(0).toarray()[:, :5], game.transitions.reshape(-1, 5), atol=0.02)
    policy = random_policy(game, 0)
    model = estimate(collect(game, policy, episodes=100_000, seed=0))
    expected = policy.probabilities[0][..., None] * policy.probabilities[1][..., None, :]
    np.testing.assert_allclose(model.counts / model.visits[..., None, None], expected, atol=0.02)


def doubled(step):
    observations, rewards, *rest = step
    return observations, {agent: 2 * reward for agent, reward in rewards.items()}, *rest


def test_no_wrapper_subclass_or_replaced_method_is_bypassed():
    class Wrapper(BaseParallelWrapper):
        def step(self, actions):
            return doubled(super().step(actions))

    class Subclass(MarkovGameEnv):
        def step(self, actions):
            return doubled(super().step(actions))

    game = bonnie_clyde()
    patched = MarkovGameEnv(game)
    patched.step = lambda actions: doubled(MarkovGameEnv.step(patched, actions))
    for env in (Wrapper(MarkovGameEnv(game)), Subclass(game), patched):
        assert np.array_equal(collect(env, episodes=9, seed=0).rewards, 2 * collect(game, episodes=9, seed=0).rewards)
        with pytest.raises(ValueError, match="without other wrappers"):
            every_play(env)


@pytest.mark.parametrize(
    "wrap",
    [
        pettingzoo.utils.parallel_to_aec,
        lambda env: pettingzoo.utils.wrappers.BaseWrapper(pettingzoo.utils.parallel_to_aec(env)),
        lambda env: supersuit.frame_stack_v1(supersuit.agent_indicator_v0(env), 2),
        lambda env: supersuit.clip_reward_v0(env, -20, 20),
    ],
)
def test_labels_survive_wrappers(wrap):
    game = bonnie_clyde()
    data, bare = collect(wrap(MarkovGameEnv(game)), episodes=30, seed=0), collect(game, episodes=30, seed=0)
    assert data.labels == game.labels
    assert np.array_equal(data.step_cells, bare.step_cells)


def test_a_changed_action_space_loses_its_names():
    game = bonnie_clyde()
    labels = type(game.labels)(game.labels.agents, [0], ["xy", "abc"])
    uneven = MarkovGame(np.zeros((1, 1, 2, 3, 2)), [], [1], labels=labels)
    data = collect(supersuit.pad_action_space_v0(MarkovGameEnv(uneven)), episodes=1)
    assert data.labels.actions == ((0, 1, 2), ("a", "b", "c"))


def test_functions_see_and_give_labels():
    data = collect(bonnie_clyde(), lambda period, state: ("C", "D") if state == 0 else ("D", "D"), episodes=1)
    assert data.rewards.tolist() == [[[-10, 0], [-2, 0]]]
    with pytest.raises(ValueError, match="1 is not a known action of player_0; choose from 'C', 'D'"):
        collect(bonnie_clyde(), lambda period, state: (1, 0), episodes=1)


def test_every_play_has_each_sequence_once():
    data = every_play(pettingzoo.make("aec", "poisonzoo/BonnieClyde-v0"))
    assert data.n_episodes == len(np.unique(data.actions, axis=0)) == 16
    assert every_play(worst_case(2, 3, 2, 2)).n_episodes == (2 * 9) ** 2


def test_every_play_estimates_uneven_branching_exactly():
    shape = random_game(n_actions=[2], n_states=3, horizon=3)
    possible = np.tri(3)[[[[0, 1], [2, 2], [1, 1]], [[0, 0], [1, 2], [2, 2]]]]
    game = MarkovGame(shape.rewards, possible / possible.sum(-1, keepdims=True), shape.initial)
    model = estimate(every_play(game))
    np.testing.assert_allclose(model.successors.toarray()[:12, :3], game.transitions.reshape(-1, 3))
    assert np.array_equal(model.rewards, game.rewards)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: every_play(random_game()), "equally likely"),
        (lambda: every_play(worst_case(horizon=50)), "too large"),
        (lambda: every_play(worst_case(n_states=200, horizon=4)), "too large"),
        (lambda: collect(bonnie_clyde(), episodes=10**8), "too large"),
        (lambda: collect(bonnie_clyde(), episodes=0), "episodes"),
        (lambda: collect(bonnie_clyde(), episodes=1, seed=-1), "seed"),
        (lambda: collect(bonnie_clyde(), "DC", episodes=1), "policy must be"),
        (lambda: collect(worst_case(horizon=3), random_policy(worst_case(), 0), episodes=1), "covers 2 periods"),
        (lambda: collect("BonnieClyde-v0", episodes=1), "env must be"),
    ],
)
def test_bad_calls_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_every_play_covers_a_large_game_of_one_period():
    game = worst_case(8, 3, horizon=1)
    assert np.array_equal(np.sort(every_play(game).step_cells), np.arange(np.prod(game.shape)))
