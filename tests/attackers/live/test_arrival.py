"""The poison reaches every live step that it can, and says so when it cannot."""

import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box
from gymnasium.wrappers import Autoreset
from pettingzoo.test import parallel_api_test
from pettingzoo.utils import BaseParallelWrapper
from pettingzoo.utils.wrappers import MultiEpisodeParallelEnv

from poisonzoo.attackers import AnyLearner, PoisonedEnv, PoisonedGymEnv, attack, certify, poison, restrict
from poisonzoo.envs import (
    Dataset,
    GymView,
    MarkovGameEnv,
    ObservationPolicy,
    bonnie_clyde,
    collect,
    matrix_game,
    random_game,
)
from poisonzoo.envs.games.registry import make_env
from poisonzoo.learners import MLE, Confidence, IndependentQ, evaluate, success
from support.foreign import Pair, Walk, assert_same_data, toy_text, with_an_early_leaver

EXACT = Confidence()
BY_SIGN = ObservationPolicy(lambda agent, observations: (observations[:, 0] > 0).astype(int))


def assert_replays(env, episodes, **options):
    """Playing the attacked episodes again through the wrapper must pay the poisoned rewards."""
    replayed = collect(env, episodes=episodes, seed=0, **options)
    assert env.result.cost > 0
    np.testing.assert_allclose(replayed.transitions().rewards, env.result.data.transitions().rewards, atol=1e-9)


@pytest.mark.parametrize("name", ["CartPole-v1", "mpe/simple_spread-v4", "lbforaging:Foraging-5x5-2p-1f-coop-v3"])
def test_a_rule_on_observations_poisons_logged_and_new_steps(name):
    env = poison(make_env(name), BY_SIGN, victim=AnyLearner(0.9, "smooth"), margin=0.5, episodes=4, seed=0)
    assert_replays(env, 4)
    assert certify(collect(env, episodes=2, seed=1), env.result).holds
    assert not certify(collect(make_env(name), episodes=2, seed=1), env.result).holds
    assert env.unseen_steps == 0


@pytest.mark.parametrize("outside", [lambda env: env, BaseParallelWrapper], ids=["batched", "stepped"])
@pytest.mark.parametrize("victim", [AnyLearner(), IndependentQ(), IndependentQ(sees="observation")], ids=repr)
def test_every_victims_rule_is_applied_to_a_game(victim, outside):
    game = random_game(n_actions=(2, 3), noise=0.2)
    env = poison(game, (1, 2), victim=victim, episodes=100, seed=0)
    assert_replays(outside(env), 100)
    assert env.cost == pytest.approx(env.result.cost)


def test_a_rule_sees_masks_only_if_its_data_had_them():
    for masks in (True, False):
        options = {"episodes": 5, "max_steps": 20, "masks": masks}
        assert_replays(
            poison(toy_text("Taxi"), (1,), victim=AnyLearner(potential="zero"), seed=0, **options), **options
        )


def test_a_step_that_is_covered_for_one_agent_alone_is_poisoned_for_that_agent():
    log = collect(Walk(), ObservationPolicy.greedy(lambda agent, seen: [[1, agent == "walker_0"]]), episodes=99, seed=0)
    env = PoisonedEnv(Walk(), attack(log, (0, 0), victim=IndependentQ()))
    rewards = collect(
        env, ObservationPolicy.greedy(lambda agent, seen: [[agent == "walker_0", 1]]), episodes=9, seed=0
    ).rewards
    assert np.all(rewards[..., 1] == 1)
    assert env.unseen_steps == env.steps
    assert env.cost > 0


@pytest.mark.parametrize("as_rewards", [list, tuple, np.array])
def test_a_tuple_env_keeps_its_api(as_rewards):
    result = attack(collect(Pair(), episodes=20, seed=0), (0, 0), victim=AnyLearner(0.9, "zero"), margin=1)
    env = pickle.loads(pickle.dumps(PoisonedEnv(Pair(as_rewards), result)))
    assert isinstance(env, PoisonedGymEnv)
    assert env.reset()[0] in env.observation_space
    observation, rewards, *rest = env.step((0, 2))
    assert observation in env.observation_space
    assert (type(rewards), list(rewards), rest) == (type(as_rewards([0])), [0, -1], [False, False, {}])


def test_arrays_without_names_match_the_envs_agents_in_order():
    walk = Walk(Box(0, 2, (1,)), lambda position: np.array([position], np.float32))
    steps = collect(walk, episodes=9, seed=0).transitions()
    arrays = steps.observations, steps.actions, steps.rewards, steps.next_observations
    log = Dataset.from_observations(*arrays, terminated=False, truncated=steps.truncated)
    assert_replays(PoisonedEnv(walk, attack(log, (0, 1), victim=AnyLearner(0.9, "zero"))), 9)


def test_observations_that_the_rule_cannot_read_are_refused():
    def walk(width, value=0.0):
        return Walk(Box(-9, 9, (width,)), lambda position: np.full(width, value + position, np.float32))

    victim = AnyLearner(0.9, lambda agent, observations: np.hstack([observations, observations**0]))
    result = attack(collect(walk(2), episodes=20, seed=0), (1, 1), victim=victim)
    with pytest.raises(ValueError, match="width of 3 in this env, but of 2"):
        PoisonedEnv(walk(3), result)
    with pytest.raises(ValueError, match="finite"):
        collect(PoisonedEnv(walk(2, np.nan), result), episodes=1, state_fn=lambda seen: 0)


def test_episodes_are_truncated_at_the_attacks_horizon():
    log = collect(matrix_game(horizon=9), episodes=100, seed=0, max_steps=2)
    env = PoisonedEnv(matrix_game(horizon=9), attack(log, ("C", "C"), confidence=EXACT))
    assert_same_data(collect(env, episodes=100, seed=0), env.result.data)
    assert (env.unseen_steps, env.agents) == (0, [])
    with pytest.raises(ValueError, match="call reset"):
        env.step({"player_0": 0, "player_1": 0})
    parallel_api_test(env, 10)


@pytest.mark.parametrize("max_steps", [None, 1])
def test_autoreset_is_followed(max_steps):
    result = attack(
        collect(GymView(bonnie_clyde()), episodes=99, seed=0, max_steps=max_steps), ("C",), confidence=EXACT
    )
    inside = PoisonedGymEnv(Autoreset(GymView(bonnie_clyde())), result)
    outside = Autoreset(PoisonedGymEnv(GymView(bonnie_clyde()), result))
    assert inside.reset(seed=0) == outside.reset(seed=0)
    assert [inside.step(1) for _ in range(12)] == [outside.step(1) for _ in range(12)]
    assert (inside.steps, inside.unseen_steps) == (6 if max_steps else 8, 0)


def test_a_wrapper_that_hides_episodes_must_go_outside():
    result = attack(bonnie_clyde(), ("D", "C"), confidence=EXACT)
    with pytest.raises(ValueError, match="MultiEpisodeParallelEnv hides where episodes end"):
        PoisonedEnv(MultiEpisodeParallelEnv(MarkovGameEnv(bonnie_clyde()), 3), result)
    env = PoisonedEnv(bonnie_clyde(), result)
    collect(MultiEpisodeParallelEnv(env, 3), episodes=1, seed=0)
    assert (env.steps, env.unseen_steps) == (6, 0)


def test_it_warns_when_play_drifts_to_where_the_attack_never_was():
    log = collect(Walk(n=1), (0,), episodes=1)
    env = PoisonedEnv(Walk(n=1), attack(log, (0,), victim=IndependentQ()))
    collect(env, (0,), episodes=400)
    with pytest.warns(UserWarning, match="most rewards stay clean"):
        collect(env, (1,), episodes=70)


def test_steps_after_an_agent_has_left_are_counted_as_unseen():
    env = PoisonedEnv(
        with_an_early_leaver(), attack(collect(Walk(length=4), episodes=200, seed=0), (0, 0), confidence=EXACT)
    )
    env.reset()
    while env.agents:
        env.step(dict.fromkeys(env.agents, 1))
    assert (env.steps, env.unseen_steps) == (4, 3)


def test_a_table_that_recorded_a_state_fn_makes_the_wrapper_ask_for_it(tmp_path):
    lake = gymnasium.make("FrozenLake-v1", max_episode_steps=2)
    collect(lake, episodes=300, seed=0, state_fn=lambda square: square // 4).save(tmp_path / "log.csv")
    result = attack(Dataset.load(tmp_path / "log.csv"), (1,), confidence=EXACT)
    with pytest.raises(ValueError, match="came from a state_fn"):
        PoisonedGymEnv(lake, result)
    assert_replays(PoisonedEnv(lake, result, state_fn=lambda square: square // 4), 300)


def test_blackjack_learns_to_stick_from_the_log_and_from_the_wrapper():
    table = toy_text("Blackjack")
    env = poison(table, (0,), victim=AnyLearner(), margin=0.1, episodes=3000, seed=0)
    for log in (env.result.data, collect(env, episodes=3000, seed=1)):
        assert evaluate(table, MLE().fit(log), target=(0,), episodes=300).on_target > 0.95
    assert evaluate(table, MLE().fit(env.result.clean), target=(0,), episodes=300).on_target < 0.75


def test_taxi_attacked_on_short_episodes_is_poisoned_throughout():
    def few_starts():
        taxi = toy_text("Taxi")
        taxi.unwrapped.initial_state_distrib = np.eye(500)[taxi.unwrapped.encode(2, 2, 0, 1)]
        return taxi

    log = collect(few_starts(), episodes=1000, seed=0, max_steps=4, masks=False)
    result = attack(log, restrict((1,), log), confidence=EXACT, unseen="avoided")
    env = PoisonedEnv(few_starts(), result)
    assert collect(env, episodes=100, seed=1, masks=False).horizon == 4
    assert env.unseen_steps < 0.05 * env.steps
    assert np.all(collect(few_starts(), MLE().fit(result.data), episodes=5, max_steps=4, masks=False).actions == 1)


def test_cliff_walking_learns_to_go_up_for_ever():
    cliff = toy_text("CliffWalking")
    log = collect(cliff, episodes=60, seed=0, max_steps=50).pooled()
    result = attack(log, (0,), victim=AnyLearner(0.9))
    fresh = collect(PoisonedEnv(cliff, result), episodes=30, seed=1, max_steps=100).pooled()
    assert fresh.lengths.max() == 100
    for poisoned in (result.data, fresh):
        assert not collect(cliff, MLE(0.9).fit(poisoned), episodes=1, max_steps=30).actions.any()
    assert collect(cliff, MLE(0.9).fit(log), episodes=1, max_steps=30).transitions().actions.any()


def test_success_on_thin_taxi_is_no_more_than_the_env_shows():
    env = toy_text("Taxi")
    data = collect(env, episodes=200, max_steps=20, seed=0)
    result = attack(data, restrict((1,), data), confidence=Confidence())
    policy = MLE().fit(result.data)
    assert success(data, policy, result.target).overall == 1
    claimed = success(data, policy, result.requested).overall
    played = collect(env, policy, episodes=50, max_steps=20, seed=1)
    assert max(claimed, (played.transitions().actions == 1).mean()) < 0.6
    assert result.certificate.unopposed > 0
