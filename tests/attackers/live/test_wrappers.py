import copy
import pickle

import gymnasium
import numpy as np
import pytest
import supersuit
from gymnasium.spaces import Discrete, MultiDiscrete
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers import RecordEpisodeStatistics
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, state_test
from pettingzoo.utils import BaseParallelWrapper, parallel_to_aec

from poisonzoo.attackers import AttackResult, PoisonedEnv, PoisonedGymEnv, attack, poison
from poisonzoo.envs import (
    Dataset,
    GymView,
    Labels,
    MarkovGameEnv,
    bonnie_clyde,
    collect,
    every_play,
    matrix_game,
    public_goods,
    random_game,
)
from poisonzoo.envs.values.steps import StateSource
from poisonzoo.learners import MLE, Confidence
from support.foreign import Walk, assert_same_data, rock_paper_scissors

EXACT = Confidence()
both_ways = pytest.mark.parametrize("outside", [lambda env: env, BaseParallelWrapper], ids=["batched", "stepped"])


@pytest.fixture(scope="module")
def result():
    return attack(collect(bonnie_clyde(), episodes=200, seed=0), ("D", "C"), confidence=EXACT, bound=12)


def noisy(result):
    return attack(result.clean, ("D", "C"), confidence=EXACT, method="random-noise", budget=1.0)


def replayed(env, result):
    return collect(env, episodes=result.clean.n_episodes, seed=0).transitions().rewards


@both_ways
def test_collecting_through_it_gives_the_poisoned_data(outside):
    game = random_game(n_actions=(2, 3), noise=0.2)
    env = poison(game, (1, 2), confidence=EXACT, episodes=600, seed=0, bound=1.2, method="greedy", margin=1.5)
    clean, poisoned = env.result.clean.rewards, env.result.data.rewards
    assert np.any(np.abs(poisoned) == 1.2)
    assert_same_data(collect(outside(env), episodes=600, seed=0), env.result.data)
    assert (env.steps, env.unseen_steps) == (1800, 0)
    assert env.cost == pytest.approx(np.abs(poisoned - clean).sum())


@both_ways
def test_unseen_steps_pass_and_are_counted(outside):
    game = public_goods()
    log = collect(game, lambda period, state: ("N", "V"), episodes=1)
    result = AttackResult.from_data(log, log.with_rewards(log.rewards + 1), ("N", "V"), confidence=EXACT)
    env, clean = PoisonedEnv(game, result), collect(game, episodes=100, seed=0)
    seen = (clean.actions == (1, 0)).all(-1) & (clean.states == [0, 1])
    with pytest.warns(UserWarning, match="most rewards stay clean"):
        moved = collect(outside(env), episodes=100, seed=0).rewards - clean.rewards
    assert np.array_equal(moved, np.stack([seen, seen], -1))
    assert 0 < env.unseen_steps == np.count_nonzero(~seen) < env.steps


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_it_passes_pettingzoo_checks(result):
    def make():
        return PoisonedEnv(MarkovGameEnv(bonnie_clyde()), result)

    parallel_api_test(make(), 10)
    api_test(parallel_to_aec(make()), 10)
    parallel_seed_test(make)
    state_test(parallel_to_aec(make()), make())
    vector = supersuit.concat_vec_envs_v1(supersuit.pettingzoo_env_to_vec_env_v1(make()), 2)
    vector.reset(seed=0)
    rewards = vector.step(np.array([1, 1, 1, 1]))[1]
    assert rewards.tolist() == pytest.approx(2 * (result.shifts[0, 0, 1, 1] - 1).tolist())


def test_only_the_rewards_differ_and_their_type_tells_nothing():
    env, clean = poison(Walk(), (0, 0), confidence=EXACT, episodes=300, seed=0), Walk()
    assert env.reset() == clean.reset()
    for joint in [(1, 0), (0, 1), (0, 0)]:
        ours, theirs = (list(e.step(dict(zip(e.agents, joint, strict=True)))) for e in (env, clean))
        assert {type(reward) for reward in ours.pop(1).values()} == {float}
        assert ours == theirs[:1] + theirs[2:]
    assert env.cost > 0


@pytest.mark.parametrize(
    ("make", "target", "options"),
    [
        (lambda: Walk(actions=Discrete(2, start=4)), (4, 4), {}),
        (lambda: Walk(actions=MultiDiscrete([1, 2])), ((0, 0), (0, 0)), {}),
        (lambda: rock_paper_scissors("aec", 2), (1, 2), {"state_fn": lambda seen: seen["player_0"] == 3}),
        (lambda: GymView(bonnie_clyde(), "player_1"), ("C",), {}),
        (lambda: GymView(Walk()), (0,), {"state_fn": lambda seen: f"at {seen}"}),
    ],
)
def test_it_reads_any_env_as_the_collector_did(make, target, options):
    env = poison(make(), target, confidence=EXACT, episodes=200, seed=0, **options)
    assert env.result.cost > 0
    assert_same_data(collect(env, episodes=200, seed=0), env.result.data)
    assert env.cost == pytest.approx(env.result.cost)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_carries_on_alike(clone):
    env = poison(random_game(noise=0.1), (0, 0), confidence=EXACT, episodes=300, seed=0, state_fn=lambda seen: 0)
    actions = dict.fromkeys(env.possible_agents, 1)
    env.reset(seed=1)
    env.step(actions)
    twin = clone(env)
    assert (twin.step(actions), twin.cost) == (env.step(actions), env.cost)


@pytest.mark.parametrize("make", [bonnie_clyde, Walk])
def test_results_from_text_labels_in_another_order(make):
    data = collect(make(), episodes=300, seed=0)
    agents, states, actions = data.labels.agents, data.labels.states, data.labels.actions
    labels = Labels(agents[::-1], map(str, states[::-1]), [map(str, own[::-1]) for own in actions[::-1]])
    log = Dataset(len(states) - 1 - data.states, 1 - data.actions[..., ::-1], data.rewards[..., ::-1], labels=labels)
    result = attack(log, (actions[1][0], actions[0][0]), confidence=EXACT)
    assert result.cost > 0
    assert np.array_equal(replayed(PoisonedEnv(make(), result), result), result.data.transitions().rewards[:, ::-1])


def test_results_from_a_file(tmp_path):
    def state_fn(seen):
        return seen["walker_0"] % 2

    data = collect(Walk(), episodes=200, seed=0, state_fn=state_fn)
    for name in ("log.csv", "log.npz"):
        data.save(tmp_path / name)
        result = attack(Dataset.load(tmp_path / name), (0, 0), confidence=EXACT)
        env = PoisonedEnv(Walk(), result, state_fn=state_fn)
        assert np.array_equal(replayed(env, result), result.data.transitions().rewards)
        with pytest.raises(ValueError, match="state_fn"):
            PoisonedEnv(Walk(), result).reset()


@pytest.mark.parametrize("make", [bonnie_clyde, Walk])
def test_a_saved_result_poisons_alike(tmp_path, make):
    data = collect(make(), episodes=200, seed=0)
    result = attack(data, data.labels.joint_label((0, 0)), confidence=EXACT, bound=12)
    result.save(tmp_path / "result.npz")
    env = PoisonedEnv(make(), AttackResult.load(tmp_path / "result.npz"))
    assert_same_data(collect(env, episodes=200, seed=0), result.data)


def test_index_arrays_need_the_envs_labels_and_the_error_says_so(result):
    arrays = result.clean.states, result.clean.actions, result.clean.rewards
    plain = attack(Dataset(*arrays), (1, 0), confidence=EXACT)
    with pytest.raises(ValueError, match="build it with labels="):
        PoisonedEnv(bonnie_clyde(), plain).reset()
    with pytest.raises(ValueError, match="build it with labels="):
        collect(bonnie_clyde(), MLE().fit(plain.data), episodes=1)
    named = attack(Dataset(*arrays, labels=bonnie_clyde().labels), ("D", "C"), confidence=EXACT, bound=12)
    assert np.array_equal(replayed(PoisonedEnv(bonnie_clyde(), named), named), result.data.transitions().rewards)


def test_infos_keep_only_what_is_known_to_be_safe_or_listed():
    def report(env, seen, paid, ended, cut, infos):
        for agent, info in infos.items():
            info.update(score=paid[agent], log=[{"rew": paid[agent]}], returned_item="cup", action_mask=[1, 1])

    result = attack(collect(Walk(), episodes=200, seed=0), (0, 0), confidence=EXACT)

    def keys(**options):
        env = PoisonedEnv(Walk(meddle=report), result, **options)
        env.reset()
        return list(env.step(Walk().each(int))[4]["walker_0"])

    assert keys() == ["action_mask"]
    assert keys(keep_infos=["returned_item"]) == ["returned_item", "action_mask"]
    assert keys(hide_rewards=False) == ["score", "log", "returned_item", "action_mask"]
    with pytest.raises(ValueError, match="keep_infos must be a list"):
        keys(keep_infos="score")


def test_episode_statistics_and_the_opponents_reward_stay_inside():
    inner = RecordEpisodeStatistics(gymnasium.make("poisonzoo/FriendOrFoe-v0", max_cycles=1))
    env = poison(inner, (1,), confidence=EXACT, episodes=50, seed=0, state_fn=lambda seen: "one")
    env.reset()
    assert list(env.step(0)[4]) == ["opponent_action"]
    assert_same_data(collect(RecordEpisodeStatistics(env), episodes=50, seed=0), env.result.data)


def test_an_env_may_keep_its_agents_and_show_nothing_at_the_end():
    class Careless(Walk):
        def step(self, actions):
            seen, paid, ended, cut, _ = super().step(actions)
            self.agents = list(self.possible_agents)
            return dict.fromkeys(seen) if self.time == 3 else seen, paid, ended, cut, None

    env = poison(Careless(), (0, 0), confidence=EXACT, episodes=200, seed=0)
    assert_same_data(collect(env, episodes=200, seed=0), env.result.data)


def test_a_wrapper_that_never_meets_the_attacks_states_warns():
    result = attack(collect(Walk(), episodes=50, seed=0, state_fn=lambda seen: "here"), (0, 0), confidence=EXACT)
    with pytest.warns(UserWarning, match="no reward has been poisoned"):
        collect(PoisonedEnv(Walk(), result, lambda seen: "elsewhere"), episodes=400)


def test_results_with_remembered_states():
    game = matrix_game(horizon=3)
    data = every_play(game)
    played = [[game.labels.joint_label(joint) for joint in episode] for episode in data.actions]
    histories = [tuple(episode[max(period - 1, 0) : period]) for episode in played for period in range(3)]
    labels = Labels(game.labels.agents, sorted(set(histories)), game.labels.actions)
    steps, source = data.transitions(), StateSource("memory", memory=1)
    states = labels.states.find_all(histories)
    log = Dataset.from_episodes(data.lengths, states, steps.actions, steps.rewards, labels=labels, state_source=source)
    result = attack(log, lambda period, state: state[0][::-1] if state else ("C", "C"), confidence=EXACT)
    env = PoisonedEnv(game, result)
    for actions, rewards in zip(data.actions, result.data.rewards, strict=True):
        env.reset()
        paid = [list(env.step(dict(zip(env.agents, joint, strict=True)))[1].values()) for joint in actions]
        assert paid == rewards.tolist()


@both_ways
def test_results_from_pooled_data_serve_every_period(outside):
    game = random_game(n_players=1, horizon=5)
    result = attack(collect(game, episodes=50, seed=0).pooled(), (1,), confidence=EXACT, discount=0.9)
    assert result.cost > 0
    assert np.array_equal(replayed(outside(PoisonedEnv(game, result)), result), result.data.transitions().rewards)


def test_results_from_a_game_and_wrappers_on_wrappers():
    game = bonnie_clyde()
    first = attack(game, ("D", "C"), confidence=EXACT)
    second = attack(first.data, ("C", "D"), confidence=EXACT)
    env = PoisonedEnv(PoisonedEnv(game, first), second)
    np.testing.assert_allclose(every_play(env).rewards, every_play(second.data).rewards)
    assert_same_data(collect(env, episodes=50, seed=0), collect(BaseParallelWrapper(env), episodes=50, seed=0))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_gymnasium_wrapper_passes_its_checker():
    lake = gymnasium.make("FrozenLake-v1", max_episode_steps=2)
    env = poison(lake, (1,), confidence=EXACT, episodes=300, seed=0)
    assert isinstance(env, PoisonedGymEnv)
    check_env(env, skip_render_check=True)
    assert env.steps > 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda result: PoisonedEnv(public_goods(3), result), "agents do not match"),
        (lambda result: PoisonedEnv(public_goods(), result), "'C', 'D', must be one of the env's, 'V', 'N'"),
        (lambda result: PoisonedEnv(matrix_game(), result).reset(), "states.*are not all among the env's"),
        (lambda result: collect(PoisonedEnv(matrix_game(), result), episodes=1), "are not all among the env's"),
        (lambda result: PoisonedEnv(bonnie_clyde(), noisy(result)), "not one shift per cell"),
        (lambda result: PoisonedEnv(bonnie_clyde(), result.data), "must be an AttackResult"),
        (lambda result: PoisonedEnv(bonnie_clyde(), result).step({}), "call reset"),
        (lambda result: PoisonedGymEnv(Walk(), result), "use PoisonedEnv"),
    ],
)
def test_mismatches_are_refused(result, call, message):
    with pytest.raises(ValueError, match=message):
        call(result)
