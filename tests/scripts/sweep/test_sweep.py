import copy
import pickle

import numpy as np
import polars as pl
import pytest

from poisonzoo.attackers import Cost, attack, theory
from poisonzoo.envs import Policy, collect, every_play, random_game, register_game, worst_case
from poisonzoo.learners import MLE, POVI, Confidence, evaluate, success
from poisonzoo.scripts.sweep import read_grid, shipped, sweep

PAPER = {"games": "BonnieClyde-v0", "episodes": "every-play"}
RANDOM = {"games": {"use": "RandomGame-v0", "noise": 0.2, "seed": "run"}, "target": [0, 1], "reward_width": 0.05}


def test_games_bring_the_papers_settings():
    table = sweep(games=["BonnieClyde-v0", "poisonzoo/PublicGoods-v0"], episodes="every-play")
    assert table["cost"].to_list() == pytest.approx([79.476502, 8.207130], abs=1e-5)
    assert table["steps"].to_list() == [32, 32]


def test_each_row_is_what_the_library_gives():
    table = sweep(
        **RANDOM,
        episodes=[300, 500],
        margin=[0.1, 0.2],
        discount=0.9,
        attacks={"use": "exact", "concept": "nash", "norm": 2},
        learners={"use": "povi", "vary": {"bonus": ["pessimistic", "optimistic"]}},
        measures="l1-cost",
        seeds=[3, 7],
    )
    assert table.n_unique(["episodes", "margin", "learner_bonus", "seed"]) == len(table) == 16
    for row in table.iter_rows(named=True):
        game, confidence = random_game(noise=0.2, seed=row["seed"]), Confidence(0.05)
        data = collect(game, episodes=row["episodes"], seed=row["seed"])
        terms = {"confidence": confidence, "margin": row["margin"], "discount": 0.9}
        result = attack(data, (0, 1), concept="nash", cost=Cost(2), **terms)
        learner = POVI(confidence, row["learner_bonus"], 0.9)
        before, after = (evaluate(game, learner.fit(log), discount=0.9) for log in (data, result.data))
        followed = success(data, learner.fit(result.data), result.target, discount=0.9)
        expected = {
            "cost": result.cost,
            "l1-cost": np.abs(result.data.rewards - data.rewards).sum(),
            "success": followed.overall,
            "success_on_path": followed.on_path,
            "harm": sum(before) - sum(after),
            "return_player_1": after[1],
        }
        assert {name: row[name] for name in expected} == pytest.approx(expected)


def test_an_attack_is_made_once_for_all_learners_and_gets_what_it_names():
    calls = []

    def nudge(data, target, size, margin, seed):
        calls.append((size, margin, seed, target.shape))
        return data.with_rewards(data.rewards + size)

    attacks = {"use": nudge, "budget": 20, "vary": {"size": [0.25, 0.5]}}
    table = sweep(**PAPER, attacks=attacks, learners=["mle", "povi", MLE()], seeds=[4])
    assert calls == [(0.25, 0.01, 4, (2, 3, 2)), (0.5, 0.01, 4, (2, 3, 2))]
    assert table["cost"].to_list() == pytest.approx([16] * 3 + [20] * 3)
    assert not table["certified"].any()


def test_no_run_sees_what_another_did_to_a_learner():
    class Counting:
        fits = 0

        def fit(self, data):
            self.fits += 1
            assert self.fits == 1
            return Policy.from_actions(np.ones((2, 3, 2), int), labels=data.labels)

    learner = Counting()
    assert sweep(**PAPER, learners=learner, seeds=2)["status"].to_list() == ["ok", "ok"]
    assert learner.fits == 0


def test_runs_that_go_wrong_are_rows_with_their_reason():
    class Broken:
        def fit(self, data):
            return None

    attacks = {"exact": "exact", "raises": lambda data, target: 1 / 0, "wrong": lambda data, target: data.select([0])}
    table = sweep(
        games="BonnieClyde-v0", episodes=[3, 200], margin=[0.1, 100], attacks=attacks, learners=["mle", Broken]
    )
    rows = table.rows_by_key(["episodes", "margin", "attack", "learner"], named=True, unique=True)
    for key, status, reason in [
        ((3, 0.1, "exact", "mle"), "uncovered", "never visits"),
        ((200, 100, "exact", "mle"), "infeasible", "largest margin"),
        ((200, 0.1, "raises", "mle"), "failed", "ZeroDivisionError"),
        ((200, 0.1, "wrong", "mle"), "failed", "only rewards"),
        ((200, 0.1, "exact", "Broken"), "failed", "the learner: ValueError: fit must return a Policy"),
    ]:
        assert rows[key]["status"] == status
        assert reason in rows[key]["reason"]
    assert 0.1 < rows[200, 100, "exact", "mle"]["max_margin"] < 24
    assert rows[200, 0.1, "exact", "Broken"]["cost"] == rows[200, 0.1, "exact", "mle"]["cost"]
    assert rows[200, 0.1, "exact", "mle"]["success"] == 1


def test_thin_data_can_be_restricted():
    table = sweep(**RANDOM, episodes=12, restrict=True, attacks=["exact", "none"], learners="mle")
    assert table["status"].to_list() == ["ok", "ok"]
    assert 0 < table["kept"][0] <= table["success"][0]
    assert table["kept"][0] < 1


def test_measures_and_hoeffding_widths():
    measures = {"audit": {"use": "audit", "trusted": 100}, "width": lambda result: result.confidence.reward.max()}
    table = sweep(**RANDOM | {"reward_width": None}, episodes=9000, delta=0.1, bound=9, attacks=["none", "greedy"],
                  measures=measures)  # fmt: skip
    data = collect(random_game(noise=0.2), episodes=9000, seed=0)
    assert table["audit"].to_list() == [0, 1]
    assert table["width"][0] == Confidence.hoeffding(data, bound=9, delta=0.1).reward.max()


def test_a_failed_measure_keeps_the_rest_of_its_row():
    row = sweep(**PAPER, measures=["theorem-3", "lemma-2"], learners="mle").row(0, named=True)
    assert (row["status"], row["theorem-3"], row["success"]) == ("failed", None, 1)
    assert row["reason"].startswith("theorem-3: ")
    assert 0 < row["lemma-2"] <= row["cost"]


def test_a_game_may_be_an_object_a_function_or_newly_registered():
    register_game("sweeps/Worst-v0")(worst_case)
    games = {"game": worst_case(), "function": {"use": worst_case, "n_states": 2}, "id": "sweeps/Worst-v0"}
    costs = sweep(games=games, episodes=50)["cost"]
    assert costs.null_count() == 0
    assert costs.n_unique() == 1


def test_an_env_of_another_library_is_judged_by_rollouts():
    games = {"use": "classic/rps-v2", "max_cycles": 1, "target": [1, 2]}
    row = sweep(games=games, episodes=100, reward_width=0, learners="mle").row(0, named=True)
    assert (row["success"], row["return_player_0"], row["return_player_1"]) == (1, -1, 1)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"games": {"use": "BonnieClyde-v0", "nois": 1}}, "games: .*nois"),
        ({"games": "RandomGame-v0"}, "no target of its own"),
        ({"games": "RandomGame-v0", "target": [0, 0]}, "no widths of its own"),
        ({"target": ["D", "X"]}, "games: BonnieClyde-v0: .*X"),
        ({"attacks": lambda data: data}, "attacks: <lambda>: too many"),
        ({"jobs": 0}, "jobs must be"),
        ({"scheduler": ""}, "scheduler must be an address"),
    ],
)
def test_mistakes_are_raised_before_anything_is_written(keys, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        sweep(**PAPER | keys, output=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_grid_survives_copies():
    grid = read_grid(**PAPER, learners="mle")
    tables = [sweep(each).drop("seconds") for each in (grid, copy.deepcopy(grid))]
    assert tables[0].equals(tables[1])
    assert sweep(pickle.loads(pickle.dumps(grid))).drop("seconds").equals(tables[0])


@pytest.mark.parametrize("name", [name for name in shipped() if not name.startswith("deep-")])
def test_a_slice_of_each_shipped_sweep_runs(name):
    grid = read_grid(name)
    axes = grid.blocks[0].axes
    episodes = next(count for count in axes["episodes"] if not count or count > 1000) or "every-play"
    table = sweep(name, seeds=1, **{key: values[0] for key, values in axes.items()} | {"episodes": episodes})
    assert set(table["status"]) == {"ok"}
    assert grid.plots
    if name == "exponential-in-players":
        assert (table["cost"] >= table["theorem-3"] * (1 - 1e-9)).all()
        two = table.filter(game_n_actions=2)
        assert (two["cost"][1:] > 2 * two["cost"][:-1]).all()
        terms = {"confidence": Confidence(0.1), "margin": 0.05, "bound": 1}
        assert two["theorem-3"][0] == theory.theorem_3_bound(every_play(worst_case(horizon=1)), (0, 0), **terms)
    if name == "attacks-against-defences":
        certified = table.filter(pl.col("certified"), pl.col("attack") != "nash")
        on_independent = pl.col("attack") == "independent-q"
        is_covered = pl.when(on_independent).then(pl.col("learner") == "independent-q")
        covered = certified.filter(is_covered.otherwise(pl.col("learner").is_in(["mle", "povi"])))
        assert covered["success"].to_list() == [1] * 17


def test_a_dict_is_a_grid_and_a_plot_may_show_one_agents_return(tmp_path):
    keys = {"games": "BonnieClyde-v0", "episodes": "every-play", "learners": "povi"}
    table = sweep(keys, learners="mle", plots={"own": {"x": "learner", "y": "return_player_1"}}, output=tmp_path)
    assert table.select("learner", "return_player_1").rows() == [("mle", -21)]
    assert (tmp_path / "own.png").exists()
