import pickle
from contextlib import nullcontext

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete
from pettingzoo.utils import BaseParallelWrapper
from scipy import stats

from poisonzoo.envs import Biased, FriendOrFoeEnv, RepeatedGameEnv, Smoother, Switching, TitForTat
from poisonzoo.learners import Counts, LevelK, OpponentAveraging, QLearner, TMDPLearner, WoLFPHC, duel
from poisonzoo.learners.online import arenas
from support import online as literal

LOPSIDED = np.random.default_rng(0).normal(size=(2, 3, 2))
LEARNERS = [QLearner(), WoLFPHC(), LevelK(3, decay=0.9, decay_every=7), OpponentAveraging()]


def assert_routes_agree(monkeypatch, env, learner, opponent=None):
    wrapped = gymnasium.Wrapper(env) if opponent is None else BaseParallelWrapper(env)
    stepped = duel(wrapped, learner, opponent, length=120, seeds=[3])
    monkeypatch.delattr(arenas.SteppedArena, "play")
    fast = duel(env, learner, opponent, length=120, seeds=[3])
    assert (fast.actions == stepped.actions).all()
    assert (fast.rewards == stepped.rewards).all()
    assert (fast.learners[0].q == stepped.learners[0].q).all()
    np.testing.assert_equal(fast.beliefs, stepped.beliefs)


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(
    ("env", "opponent"),
    [
        (FriendOrFoeEnv(), Smoother(0.6)),
        (FriendOrFoeEnv(), Switching(Smoother(friendly=True), Switching(Smoother(), Biased(0.3), 80), 40)),
        (RepeatedGameEnv(memory=1, max_cycles=7), TitForTat()),
        (RepeatedGameEnv(LOPSIDED, memory=1, max_cycles=11), LevelK(2)),
        (RepeatedGameEnv(LOPSIDED), Biased(0.5)),
    ],
)
def test_compiled_and_stepped_duels_agree_exactly(monkeypatch, env, learner, opponent):
    assert_routes_agree(monkeypatch, env, learner, opponent)


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("FriendOrFoe-v0", {"opponent": WoLFPHC(), "max_cycles": 9}),
        ("FriendOrFoeGrid-v0", {"opponent": LevelK(1), "max_cycles": 15, "prize": 20}),
        ("FriendOrFoeRooms-v0", {}),
        ("FriendOrFoeRooms-v0", {"opponents": [OpponentAveraging(), "biased", WoLFPHC()]}),
    ],
)
def test_routes_agree_with_the_opponent_built_in(monkeypatch, name, options, learner):
    assert_routes_agree(monkeypatch, gymnasium.make(f"poisonzoo/{name}", **options), learner)


class Shadowed:
    """Plays as `learner`, and shows every step to `oracle` too."""

    def __init__(self, learner, oracle):
        self.learner, self.oracle = learner, oracle

    def take_seat(self, seat, seed):
        self.learner.take_seat(seat, seed)

    def act(self, state):
        return self.learner.act(state)

    def update(self, step):
        self.learner.update(step), self.oracle.update(step)


@pytest.mark.parametrize("learner", [OpponentAveraging(), TMDPLearner(literal.literal_types(1, 2, 2))])
def test_in_the_rooms_each_model_matches_the_literal_equations(learner):
    oracle = literal.LiteralWalker([literal.literal_types(1, 2, 2) for _ in range(3)])
    (pair,) = duel("FriendOrFoeRooms-v0", Shadowed(learner, oracle), length=40, seeds=1).learners
    np.testing.assert_allclose(pair.learner.q, pair.oracle.q, atol=1e-10)
    for room, model in enumerate(pair.oracle.models):
        np.testing.assert_allclose(pair.learner.predict(12 * room), model.probabilities(0))


def test_a_users_agent_takes_either_seat_and_is_left_unchanged():
    mine = literal.Copycat()
    first = duel("RepeatedGame-v0", mine, Biased(0.5), length=50, seeds=2).actions
    second = duel("RepeatedGame-v0", QLearner(), mine, length=50, seeds=2).actions
    assert (first[:, 1:, 0] == first[:, :-1, 1]).all()
    assert (second[:, 1:, 1] == second[:, :-1, 0]).all()
    assert vars(mine) == {}


def test_subclasses_and_wrappers_are_never_bypassed():
    class Stubborn(QLearner):
        def act(self, state):
            return 1

    assert (duel("FriendOrFoe-v0", Stubborn(), Stubborn(), length=20, seeds=1).actions == 1).all()

    class Contrary(Smoother):
        def act(self, state):
            return 1

    for opponent in (Contrary(), Switching(Contrary(), Contrary(), 5)):
        assert (duel("FriendOrFoe-v0", QLearner(), opponent, length=20, seeds=1).actions[..., 1] == 1).all()
    env = gymnasium.wrappers.TransformReward(gymnasium.make("poisonzoo/FriendOrFoe-v0"), lambda reward: 3.0)
    assert duel(env, LevelK(2), length=20, seeds=1).mean_reward == 3


def test_averaging_beats_a_biased_player_at_pettingzoos_rock_paper_scissors():
    env = pettingzoo.make("parallel", "classic/rps-v2")
    result = duel(env, OpponentAveraging(), Biased(0.6), length=1200, last=600, seeds=3)
    assert result.interval[0] > 0
    assert result.mean_reward > 0.2  # Paper always would earn 0.4, and 0.36 with this exploration.


def test_averaging_finds_the_type_that_is_playing():
    learner = OpponentAveraging({"habit": Counts(), "copies": literal.Copycat(), "foe": Smoother()})
    for name, opponent in (("copies", TitForTat()), ("foe", Smoother())):
        result = duel("FriendOrFoe-v0", learner, opponent, length=300, seeds=1)
        assert result.beliefs[name][0, -1, 0] == result.learners[0].belief()[name] > 0.9


class Respaced(BaseParallelWrapper):
    """Shows the same game through other spaces."""

    def __init__(self, env, observations, show=lambda seen: seen, actions=None):
        super().__init__(env)
        self.observations, self.show, self.actions = observations, show, actions or Discrete(2, start=5)

    def observation_space(self, agent):
        return self.observations

    def action_space(self, agent):
        return self.actions

    def shown(self, seen, *rest):
        return {agent: self.show(value) for agent, value in seen.items()}, *rest

    def reset(self, seed=None, options=None):
        return self.shown(*self.env.reset(seed, options))

    def step(self, actions):
        return self.shown(*self.env.step({agent: action - 5 for agent, action in actions.items()}))


@pytest.mark.parametrize(
    ("space", "show"),
    [
        (Discrete(5, start=-2), lambda seen: seen - 2),
        (MultiDiscrete([3, 2]), lambda seen: np.array(divmod(seen, 2))),
        (Dict({"last": Discrete(5)}), lambda seen: {"last": seen}),
    ],
)
def test_other_discrete_spaces_give_the_same_play(space, show):
    env = RepeatedGameEnv(memory=1)
    plain, other = (
        duel(game, LevelK(2), QLearner(), length=100, seeds=1) for game in (env, Respaced(env, space, show))
    )
    assert (plain.rewards == other.rewards).all()


def test_q_learning_needs_no_opponent():
    lake = gymnasium.make("FrozenLake-v1", desc=["SG"], is_slippery=False)
    result = duel(lake, QLearner(), length=200, seeds=1)
    assert result.mean_reward > 0.7
    assert np.isnan(result.rewards[..., 1]).all()


def test_the_summary_is_of_the_last_rounds_and_each_seed_stands_alone():
    result = duel("FriendOrFoe-v0", QLearner(), "foe", length=300, last=50, seeds=4)
    means = result.rewards[:, 250:, 0].mean(axis=1)
    assert result.interval == pytest.approx(stats.t.interval(0.95, 3, means.mean(), stats.sem(means)))
    alone = duel("poisonzoo/FriendOrFoe-v0", QLearner(), "foe", length=300, seeds=[2])
    assert (alone.rewards[0] == result.rewards[2]).all()
    assert (result.rewards[0] != result.rewards[1]).any()
    assert alone.interval is None
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


def test_the_players_draw_independently():
    actions = duel("FriendOrFoe-v0", Biased(0.5), Biased(0.5), length=1000, seeds=2).actions
    assert abs(np.corrcoef(actions.transpose(0, 2, 1).reshape(4, -1)) - np.eye(4)).max() < 0.12


def test_progress_counts_every_round_unless_it_is_turned_off(monkeypatch):
    done = []
    monkeypatch.setattr("poisonzoo.learners.online.duels.working", lambda title, total: nullcontext(done.append))
    for shown in (True, False):
        duel("FriendOrFoe-v0", OpponentAveraging(), "foe", length=250, seeds=2, progress=shown)
    assert sum(done) == 500


MASKED = Dict({"observation": Discrete(1), "action_mask": Box(0, 1, (2,), np.int8)})


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("Nowhere-v0", QLearner(), "foe"), {}, "there is no env 'Nowhere-v0'"),
        (("RepeatedGame-v0", QLearner()), {}, "needs an opponent"),
        (("RepeatedGame-v0", QLearner(), "foe"), {"env_options": {"prize": 3}}, "prize"),
        (("FriendOrFoe-v0", QLearner), {}, "learner must be an object"),
        (("FriendOrFoe-v0", QLearner()), {"length": 10, "last": 11}, "last must be at most"),
        (("FriendOrFoe-v0", QLearner()), {"seeds": [1, 1]}, "different"),
        (("FriendOrFoe-v0", QLearner()), {"seeds": 10**12}, "too large"),
        (("FrozenLake-v1", LevelK(1)), {}, "needs the opponent's actions"),
        (("FrozenLake-v1", QLearner(), "foe"), {}, "no second seat"),
        (("CartPole-v1", QLearner()), {}, "need discrete spaces, but observations"),
        (("PublicGoods-v0", QLearner(), QLearner()), {"env_options": {"n_players": 3}}, "two players"),
        ((Respaced(FriendOrFoeEnv(), Discrete(1), actions=Box(0, 1)), QLearner(), "foe"), {}, "actions of player_0"),
        ((Respaced(FriendOrFoeEnv(), MASKED), QLearner(), "foe"), {}, "action mask"),
        ((RepeatedGameEnv(LOPSIDED), literal.Copycat(), Biased([0, 0, 1])), {}, "action index below 2"),
    ],
)
def test_bad_input_is_named(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        duel(*arguments, **options)
