import copy
import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo import test as checkers

from poisonzoo.envs import Biased, collect
from support.online import Copycat

PARALLEL = [
    ("FriendOrFoe-v0", {}),
    ("RepeatedGame-v0", {}),
    ("RepeatedGame-v0", {"game": "chicken", "memory": 1}),
    ("RepeatedGame-v0", {"game": np.arange(12).reshape(2, 3, 2), "memory": 1}),
]
SINGLE = ["FriendOrFoe-v0", "FriendOrFoeGrid-v0", "FriendOrFoeRooms-v0"]
UP, RIGHT, DOWN, LEFT = range(4)
TO_LEFT_BOX = [UP, UP, UP, LEFT]


def two_player(name, kind="parallel", **options):
    return pettingzoo.make(kind, f"poisonzoo/{name}", **options)


def single(name, **options):
    return gymnasium.make(f"poisonzoo/{name}", **options)


@pytest.mark.filterwarnings("ignore::UserWarning")  # The checkers prefer arrays to NumPy scalars.
@pytest.mark.parametrize(("name", "options"), PARALLEL)
def test_pettingzoo_checkers(name, options):
    checkers.parallel_api_test(two_player(name, **options), num_cycles=20)
    checkers.api_test(two_player(name, "aec", **options), num_cycles=20)
    checkers.parallel_seed_test(lambda: two_player(name, **options))
    checkers.state_test(two_player(name, "aec", **options), two_player(name, **options))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", SINGLE)
def test_gymnasium_checker(name):
    check_env(single(name).unwrapped)


@pytest.mark.parametrize(
    ("game", "payoffs"),
    [("prisoners_dilemma", [-1, -3, 0, -2]), ("stag_hunt", [2, 0, 1, 1]), ("chicken", [0, -2, 1, -4])],
)
def test_each_player_sees_the_last_round_from_its_own_seat(game, payoffs):
    env = two_player("RepeatedGame-v0", game=game, memory=1, max_cycles=4, render_mode="ansi")
    assert env.reset()[0] == {"player_0": 0, "player_1": 0}
    for a, b in np.ndindex(2, 2):
        seen, rewards, terminated, truncated, _ = env.step({"player_0": a, "player_1": b})
        assert seen == {"player_0": 1 + 2 * a + b, "player_1": 1 + 2 * b + a}
        assert rewards == {"player_0": payoffs[2 * a + b], "player_1": payoffs[2 * b + a]}
        assert (env.state(), terminated["player_0"], truncated["player_1"]) == (1 + 2 * a + b, False, a == b == 1)
    assert env.agents == []
    assert env.render() == "round 4: played (1, 1)"


def test_collect_reads_the_state_and_the_payoffs():
    data = collect(two_player("RepeatedGame-v0", memory=1, max_cycles=3), episodes=50, seed=0)
    assert (data.states[:, 1:] == 1 + data.actions[:, :-1] @ [2, 1]).all()
    data = collect(two_player("FriendOrFoe-v0", prize=7, max_cycles=2), episodes=20, seed=0)
    won = np.where(data.actions[..., 0] == data.actions[..., 1], 7, -7)
    assert (data.rewards == np.stack([won, -won], -1)).all()


def test_the_opponents_memory_outlasts_episodes_until_a_seeded_reset():
    env = single("FriendOrFoe-v0", max_cycles=1)
    env.reset(seed=0)
    assert env.step(0)[1:] == (50, False, True, {"opponent_action": 0, "opponent_reward": -50})
    env.reset()
    assert env.step(0)[1:] == (-50, False, True, {"opponent_action": 1, "opponent_reward": 50})
    env.reset(seed=0)
    assert env.step(0)[1] == 50


def test_a_users_opponent_plays_as_a_copy():
    given = Copycat()
    env = single("FriendOrFoe-v0", opponent=given)
    env.reset(seed=0)
    assert [env.step(box)[4]["opponent_action"] for box in (1, 1, 0)] == [0, 1, 1]
    env.step(1)
    assert given.last == 0


@pytest.mark.parametrize(("name", "options", "missed"), [(SINGLE[1], {}, -51), (SINGLE[2], {"room": "foe"}, -1)])
def test_the_prize_is_revealed_only_when_a_box_is_opened(name, options, missed):
    env = single(name, **options)
    start, info = env.reset(seed=0)
    assert (start % 12, info) == (10, {})
    steps = [env.step(move) for move in TO_LEFT_BOX]
    assert [(step[0] % 12, step[1], step[4]) for step in steps[:3]] == [(7, -1, {}), (4, -1, {}), (1, -1, {})]
    assert steps[3][1:] == (49, True, False, {"opponent_action": 0, "opponent_reward": -50})
    env.reset()
    last = [env.step(move) for move in TO_LEFT_BOX][-1]
    assert last[1:] == (missed, True, False, {"opponent_action": 1, "opponent_reward": 50})


@pytest.mark.parametrize(("name", "limit"), [(SINGLE[1], 50), (SINGLE[2], 100)])
def test_walls_hold_and_a_truncation_teaches_the_opponent_nothing(name, limit):
    env = single(name, **({"room": "friend"} if "Rooms" in name else {}))
    env.reset(seed=0)
    steps = [env.step(move) for move in [DOWN, LEFT, LEFT] + [RIGHT] * (limit - 3)]
    assert [step[0] for step in steps[:6]] == [10, 9, 9, 10, 11, 11]
    assert steps[-1][1:] == (-1, False, True, {"opponent_action": 0, "opponent_reward": 0})
    assert env.opponents[0].forecast == [0.5, 0.5]


def test_mixed_rooms_are_drawn_evenly_and_only_their_own_opponent_learns():
    env = single(SINGLE[2])
    env.reset(seed=0)
    assert np.bincount([env.reset()[0] // 12 for _ in range(900)]) == pytest.approx([300] * 3, abs=50)
    while env.reset()[0] != 34:
        pass
    for move in TO_LEFT_BOX:
        env.step(move)
    assert (env.opponents[0].forecast, env.opponents[2].forecast) == ([0.5, 0.5], [0.625, 0.375])


def test_pictures_keep_the_secret_until_the_end():
    frames = []
    for bias in (0.0, 1.0):
        env = single(SINGLE[1], opponent=Biased(bias), render_mode="rgb_array")
        env.reset(seed=0)
        first = env.render()
        for move in TO_LEFT_BOX:
            env.step(move)
        frames.append((first, env.render()))
    assert (frames[0][0] == frames[1][0]).all()
    assert (frames[0][1] != frames[1][1]).any()
    env = single(SINGLE[2], room="foe", render_mode="ansi")
    env.reset(seed=0)
    assert env.render() == "foe room\n? . ?\n. . .\n. . .\n. A ."


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_copies_carry_on_alike(clone):
    env = single(SINGLE[0], opponent="neutral")
    env.reset(seed=1)
    twin = clone(env)
    assert [env.step(0) for _ in range(20)] == [twin.step(0) for _ in range(20)]
    assert clone(two_player("RepeatedGame-v0", "aec", memory=1)).state_space.n == 5


@pytest.mark.parametrize("action", [-1, 4, 0.5, "up", None])
def test_bad_actions_are_refused(action):
    for name in SINGLE:
        env = single(name)
        with pytest.raises(ValueError, match="call reset"):
            env.step(0)
        env.reset()
        with pytest.raises(ValueError, match="action must be in"):
            env.step(action)
    env = two_player("FriendOrFoe-v0")
    env.reset()
    with pytest.raises(ValueError, match="actions must be in"):
        env.step({"player_0": 0, "player_1": action})


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: two_player("RepeatedGame-v0", memory=2), "memory must be 0 or 1"),
        (lambda: two_player("RepeatedGame-v0", game="chess"), "chess"),
        (lambda: two_player("RepeatedGame-v0", game=np.zeros((2, 2, 2, 3))), "two players"),
        (lambda: two_player("FriendOrFoe-v0", prize=float("nan")), "prize"),
        (lambda: two_player("FriendOrFoe-v0", render_mode="film"), "render_mode"),
        (lambda: single(SINGLE[2], room="attic"), "room must be"),
        (lambda: single(SINGLE[2], opponents=["foe"]), "three rooms"),
        (lambda: single(SINGLE[1], max_cycles=0), "max_cycles"),
    ],
)
def test_bad_options_are_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_importing_and_playing_scripted_opponents_loads_no_compiler():
    script = (
        "import sys, gymnasium, poisonzoo.learners; env = gymnasium.make('poisonzoo/FriendOrFoe-v0');"
        "env.reset(); env.step(0); sys.exit('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_copies_of_an_unseeded_env_draw_differently():
    env = pettingzoo.make("parallel", "poisonzoo/RepeatedGame-v0")
    twin = copy.deepcopy(env)
    env.reset()
    twin.reset()
    assert env.np_random.random() != twin.np_random.random()
