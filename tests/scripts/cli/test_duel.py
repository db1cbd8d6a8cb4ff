import json
import shlex

import pytest

from poisonzoo.envs import Smoother
from poisonzoo.learners import LevelK, duel
from support import commands


def run(line, *more):
    return commands.run(shlex.join(["duel", *line.split(), *map(str, more)])).out


def test_json_is_what_python_gives():
    shown = json.loads(
        run(
            "FriendOrFoe-v0 --learner level-1 --forgetting 0.8 --alpha 0.2 --opponent foe --beta 0.6 --prize 7 "
            "--length 500 --last 200 --seeds 3 --seed 5 --json"
        )
    )
    learner = LevelK(1, forgetting=0.8, alpha=0.2)
    same = duel(
        "FriendOrFoe-v0", learner, Smoother(0.6), length=500, last=200, seeds=[5, 6, 7], env_options={"prize": 7}
    )
    assert (shown["mean_reward"], tuple(shown["interval"])) == (same.mean_reward, same.interval)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("FriendOrFoeGrid-v0 --learner q", "q against foe in FriendOrFoeGrid-v0"),
        ("FriendOrFoeRooms-v0 --learner wolf --opponent neutral", "per episode"),
        ("RepeatedGame-v0 --game stag_hunt --memory 1 --opponent tit-for-tat", "per step"),
        ("BonnieClyde-v0 --set noise=0.5 --learner averaging --opponent level-3", "final weight"),
    ],
)
def test_each_kind_of_env_runs(line, words):
    assert words in run(line, "--length", 30, "--seeds", 1)


def test_plots_are_written(tmp_path):
    line = "FriendOrFoe-v0 --learner averaging --length 50 --seeds 2"
    run(line, "--plot", tmp_path / "curve.svg", "--belief-plot", tmp_path / "belief.png")
    assert "<svg" in (tmp_path / "curve.svg").read_text()
    assert (tmp_path / "belief.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--learner level-0", "k must be"),
        ("--learner sarsa", "unknown player 'sarsa'"),
        ("--opponent enemy", "tit-for-tat"),
        ("--beta 2", "beta must be in"),
        ("--learner q --forgetting 0.5", "keeps no counts"),
        ("--belief-plot belief.png", "needs --learner averaging"),
    ],
)
def test_mistakes_are_named(line, message):
    assert message in commands.run(f"duel FriendOrFoe-v0 {line}", status=2).err
