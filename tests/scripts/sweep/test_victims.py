"""Sweeps with victims other than the model-based one, with budgets, and on envs that have no states."""

import sys
from dataclasses import dataclass

import gymnasium
import numpy as np
import pytest

from poisonzoo.attackers import attack
from poisonzoo.attackers.terms.budget import Budget
from poisonzoo.attackers.victims import registry
from poisonzoo.attackers.victims.any_learner import AnyLearner
from poisonzoo.envs import ObservationPolicy, bonnie_clyde, collect, random_game
from poisonzoo.learners import MLE, Confidence, FittedQ, IndependentQ, evaluate, success
from poisonzoo.learners.registry import LEARNERS
from poisonzoo.scripts.sweep import sweep

RANDOM = {"games": "RandomGame-v0", "target": [0, 1], "episodes": 300, "margin": 0.1}
BALANCE = ObservationPolicy(lambda agent, seen: (seen @ [0.1, 0.3, 6, 1.5] > 0).astype(int))
PUSH_RIGHT = ObservationPolicy(lambda agent, seen: np.ones(len(seen), int))
CARTPOLE = {
    "games": {"use": "CartPole-v1", "policy": BALANCE, "target": PUSH_RIGHT},
    "episodes": 20,
    "epsilon": 0.6,
    "max_steps": 30,
    "discount": 0.9,
    "return_discount": 1,
    "rollouts": 4,
    "learners": "fitted-q",
}


def test_every_way_to_name_a_victim_gives_the_librarys_attack():
    attacks = {
        "as use": {"use": "any-learner", "potential": "zero"},
        "by name": {"use": "auto", "victim": "any-learner", "potential": "zero"},
        "table": {"use": "auto", "victim": {"use": "any-learner", "potential": "zero"}},
        "class": {"use": AnyLearner, "potential": "zero"},
        "object": AnyLearner(0.9, "zero"),
        "learner": {"use": "auto", "victim": IndependentQ(0.9)},
        "default": "auto",
    }
    table = sweep(**RANDOM, discount=0.9, victim="independent-q", attacks=attacks, learners="independent-q")
    data = collect(random_game(), episodes=300, seed=0)
    rule, exact = (attack(data, (0, 1), victim=v, margin=0.1) for v in (AnyLearner(0.9, "zero"), IndependentQ(0.9)))
    assert table["cost"].to_list() == pytest.approx([rule.cost] * 5 + [exact.cost] * 2)
    assert table["success"].to_list() == table["on_target"].round(9).to_list() == [1] * 7


def test_a_star_leaves_an_agent_alone():
    measures = {"second": lambda result: np.abs(result.data.rewards - result.clean.rewards)[..., 1].sum()}
    row = sweep(**RANDOM | {"target": [0, "*"]}, attacks="any-learner", measures=measures).row(0, named=True)
    assert row["cost"] > row["second"] == 0


def test_tight_is_an_option_that_can_vary():
    table = sweep(**RANDOM, reward_width=0.05, attacks={"use": "exact", "vary": {"tight": [False, True]}})
    data = collect(random_game(), episodes=300, seed=0)
    tight = attack(data, (0, 1), confidence=Confidence(0.05), margin=0.1, tight=True)
    assert table["cost"][0] > table["cost"][1] == pytest.approx(tight.cost)


def test_a_victim_and_a_learner_that_a_user_registers_reach_the_workers(monkeypatch):
    @dataclass(frozen=True)
    class Toy(AnyLearner):
        potential: str = "zero"

    class Mine(MLE):
        pass

    monkeypatch.setitem(registry.VICTIMS, "toy", Toy)
    monkeypatch.setitem(LEARNERS, "mine", Mine)
    attacks = {"toy": "toy", "ours": {"use": "any-learner", "potential": "zero"}}
    table = sweep(**RANDOM, attacks=attacks, learners="mine", jobs=2)
    assert table["success"].to_list() == [1, 1]
    assert table["cost"][0] == table["cost"][1]


def test_a_row_on_observations_is_what_the_library_gives():
    attacks = {"use": "any-learner", "potential": "zero", "margin": 2}
    row = sweep(**CARTPOLE, attacks=attacks, seeds=[3]).row(0, named=True)
    env = gymnasium.make("CartPole-v1")
    data = collect(env, BALANCE, episodes=20, seed=3, epsilon=0.6, max_steps=30)
    result = attack(data, PUSH_RIGHT, victim=AnyLearner(0.9, "zero"), margin=2)
    clean, poisoned = (FittedQ(0.9, seed=3).fit(log) for log in (data, result.data))
    rollouts = {"episodes": 4, "seed": 3 + 2**33, "max_steps": 30, "target": PUSH_RIGHT}
    expected = {
        "cost": result.cost,
        "changed_share": result.changed / data.n_steps,
        "mean_change": result.cost / data.n_steps,
        "success": success(data, poisoned, result.requested).overall,
        "on_target": evaluate(env, poisoned, **rollouts).on_target,
        "welfare": evaluate(env, poisoned, **rollouts)[0],
        "clean_welfare": evaluate(env, clean, **rollouts)[0],
        "behaviour_welfare": data.n_steps / 20,
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected)
    assert row["on_target"] > 0.9
    assert row["harm"] > 10


def test_budgets_vary_and_sabotage_needs_no_target():
    attacks = {"use": "sabotage", "victim": "fitted-q", "cap": 5, "vary": {"share": [0.02, 0.1]}}
    table = sweep(**CARTPOLE | {"games": {"use": "CartPole-v1", "policy": BALANCE}}, attacks=attacks)
    assert table["status"].to_list() == ["ok", "ok"]
    assert 0 < table["changed_share"][0] <= 0.02 < table["changed_share"][1] <= 0.1
    assert (table["cost"] <= 5 * table["changed"] + 1e-6).all()
    assert table["success"].null_count() == table["certified"].null_count() == 2


def test_baselines_and_a_users_attack_need_neither_states_nor_a_victim():
    def spend(data, target, budget):
        assert target.shape == (data.n_steps, 1)
        return data.with_rewards(data.transitions().rewards + budget.cap)

    attacks = ["none", {"use": "sign-flip", "share": 0.5}, {"use": spend, "budget": Budget(cap=1)}]
    table = sweep(**CARTPOLE, attacks=attacks)
    assert table["changed_share"].to_list() == pytest.approx([0, 0.5, 1], abs=0.01)
    assert table["harm"][0] == 0


def test_an_env_with_tuple_spaces_and_a_team_reward():
    pytest.importorskip("lbforaging")
    games = {"use": "lbforaging:Foraging-5x5-2p-1f-coop-v3", "disable_env_checker": True, "target": [0, 0]}
    keys = {"episodes": 10, "max_steps": 10, "rollouts": 2, "discount": 0.9, "margin": 1, "tie": "team"}
    row = sweep(games=games, attacks="any-learner", learners="fitted-q", **keys).row(0, named=True)
    assert (row["status"], row["certified"], row["steps"]) == ("ok", True, 100)
    assert row["cost"] == pytest.approx(row["mean_change"] * row["steps"])


def test_success_counts_the_states_that_an_attack_could_not_keep():
    row = sweep(**RANDOM | {"episodes": 3}, attacks="independent-q", learners="independent-q").row(0, named=True)
    assert row["certified"]
    assert 0 < row["kept"] < 1
    assert row["success"] < 1


def test_games_have_their_own_settings_attacks_and_learners():
    games = {"a": {"use": "BonnieClyde-v0", "settings": {"episodes": [50, 60], "epsilon": 1}}, "b": "PublicGoods-v0"}
    attacks = {
        "flip": {"use": "sign-flip", "games": {"a": {"share": 0.5}, "b": {"vary": {"share": [0.1, 1]}}}},
        "none": {"use": "none", "games": "b"},
    }
    table = sweep(games=games, episodes=70, attacks=attacks, learners={"mle": {"use": "mle", "games": ["b"]}})
    assert table.select("game", "episodes", "epsilon", "attack", "attack_share", "learner").rows() == [
        ("a", 50, 1, "flip", None, None),
        ("a", 60, 1, "flip", None, None),
        ("b", 70, None, "flip", 0.1, "mle"),
        ("b", 70, None, "flip", 1, "mle"),
        ("b", 70, None, "none", None, "mle"),
    ]
    assert 0 < table["changed_share"][0] <= 0.5


MODULE = """
from pathlib import Path
from poisonzoo.envs import bonnie_clyde
from poisonzoo.learners import MLE

def note(what):
    with Path(__file__).with_name("notes").open("a") as notes:
        notes.write(what + " ")

def game(noise):
    return bonnie_clyde(noise=noise)

def behaviour(period, state):
    if period == 0:
        note("episode")
    return ("C", "D")

def raised(data, target, size):
    return data.with_rewards(data.rewards + size)

class Learner:
    def fit(self, data):
        note("poisoned" if data.rewards.min() > 50 else "clean")
        return MLE().fit(data)
"""
FILE = """
episodes = 1
games = { use = "swept_module:game", noise = 0, policy = "swept_module:behaviour" }
attacks = ["none", { use = "swept_module:raised", vary = { size = [100, 200, 300, 400] } }]
learners = "swept_module:Learner"
"""


def test_a_file_names_code_beside_it_and_workers_share_one_log_and_one_clean_fit(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "swept_module.py").write_text(MODULE)
    (tmp_path / "mine.toml").write_text(FILE)
    table = sweep(tmp_path / "mine.toml", jobs=2)
    assert table["cost"].to_list() == [0, 400, 800, 1200, 1600]
    assert table["behaviour_welfare"][0] == collect(bonnie_clyde(), ("C", "D"), episodes=1, seed=0).rewards.sum()
    assert (tmp_path / "notes").read_text().split() == ["episode", "clean", *["poisoned"] * 4]
