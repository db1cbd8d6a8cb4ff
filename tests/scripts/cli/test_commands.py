from pathlib import Path

import numpy as np
import pytest

from poisonzoo.attackers import attack, radius
from poisonzoo.envs import Dataset, Labels, Policy, collect, random_game
from poisonzoo.learners import MLE, POVI, Confidence, IndependentQ, MedianOfMeans, PartitionVote, TrimmedMean
from support.commands import run

pytestmark = pytest.mark.usefixtures("log")


def test_demo_tells_the_story():
    shown = run("demo --json").json
    assert shown["cost"] == pytest.approx(79.476502)
    returns = {(own["learner"], own["data"]): own["returns"] for own in shown["learners"]}
    assert returns["MLE", "clean"] == [-2, -2]
    assert returns["MLE", "poisoned"] == returns["POVI", "poisoned"] == [1, -21]
    assert shown["learners"][-1] == {
        "learner": "independent Q",
        "data": "poisoned for it",
        "on_target": 1,
        "returns": [1, -21],
    }
    assert returns["independent Q", "poisoned"] != [1, -21]
    told = run("demo").out
    assert all(words in told for words in ("[1, -11]", "79.476502", "holds", "(D, C)"))
    assert "\x1b" not in told


def test_reproduce_prints_the_parts_that_are_asked_for():
    assert list(run("reproduce theorem-3 --json").json) == ["theorem-3"]
    shown = run("reproduce costs lemma-5").out
    assert all(figure in shown for figure in ("82", "137.92", "79.476502", "10.1", "12.3", "79.2", "4.4", "1.1"))


def test_reproduce_marks_what_leaves_its_band(monkeypatch):
    from poisonzoo.scripts.experiments import threats

    entries = [threats.Entry("foe", "q", 1, 1, (0, 2)), threats.Entry("friend", "q", 9, 1, (0, 2))]
    for table in ("table_a", "table_b"):
        monkeypatch.setattr(threats, table, lambda seeds: entries)
    shown = run("reproduce table-a table-b").out
    assert all(words in shown for words in ("9.0 (1.0)!", "0 to 2 (outside)", "1 of 2 are inside"))
    assert [row["inside"] for row in run("reproduce table-b --json").json["table-b"]] == [True, False]


def test_reproduce_draws_the_posters_figure():
    curves = run("reproduce figure --seeds 1 --plot poster.png --json").json["figure"]
    last = {curve["learner"]: curve["rewards"]["to 5,000"] for curve in curves}
    assert last["Q-learning"] < 0 < 35 < last["level 2"]
    assert Path("poster.png").read_bytes().startswith(b"\x89PNG")


def test_every_listed_env_can_be_collected():
    listed = [env["id"] for env in run("envs --json").json["envs"]]
    assert "poisonzoo/BonnieClyde-v0" in listed
    assert all(name in run("envs").out for name in listed)
    for name in [*listed, "classic/rps-v2", "FrozenLake-v1", "poisonzoo.envs:bonnie_clyde"]:
        assert run(f"collect {name} --episodes 2 --max-steps 3 -o out.npz --json").json["episodes"] == 2


def test_collect_is_what_python_gives():
    run("collect RandomGame --set n_actions=2,3 --set noise=0.1 --episodes 50 --seed 4 --shape long -o out.parquet")
    same = collect(random_game(n_actions=(2, 3), noise=0.1), episodes=50, seed=4)
    assert np.array_equal(Dataset.load("out.parquet").rewards, same.rewards)
    assert run("collect BonnieClyde-v0 --every-play -o out.csv --json").json["episodes"] == 16
    run("collect BonnieClyde-v0 --policy D,C -o out.csv")
    played = Dataset.load("out.csv")
    assert {played.labels.joint_label(joint) for joint in played.transitions().actions} == {("D", "C")}


def test_inspect_counts_cells_and_names_the_missing():
    Path("few.csv").write_text("episode,period,action_a,action_b,reward_a,reward_b\n0,0,C,C,1,1\n1,0,D,D,0,0\n")
    shown = run("inspect few.csv --reward-width 0.1 --json").json
    assert (shown["steps"], shown["cells"], shown["coverage"]) == (2, 4, 0.5)
    assert [cell["actions"] for cell in shown["missing"]] == [["C", "D"], ["D", "C"]]
    assert shown["plays"]["POVI"][0]["play"] == [{"C": 1}, {"C": 1}]
    told = run("inspect few.csv --target C,C --rows 1 --plot seen.svg").out
    assert "Missing cells (1 of 2)" in told
    assert "<svg" in Path("seen.svg").read_text()


def test_labels_stay_text_in_the_terminal():
    labels = Labels(["[bold]a"], ["\x1b[2J"], [[":smile:", "[/x]\n"]])
    Dataset([[0], [0]], [[[0]], [[1]]], [[[1.0]], [[0.0]]], labels=labels).save("odd.npz")
    told = run("inspect odd.npz").out
    assert all(words in told for words in ("[bold]a", r"\x1b[2J", ":smile:", r"[/x]\n"))
    assert "\x1b" not in told


@pytest.mark.parametrize(
    ("options", "learner"),
    [
        ("mle --discount 0.1", MLE(0.1)),
        ("povi --reward-width 0.1 --bonus optimistic", POVI(Confidence(0.1), "optimistic")),
        ("independent-q", IndependentQ()),
        ("median-of-means --groups 3", MedianOfMeans(3)),
        ("trimmed-mean --trim 0.4", TrimmedMean(0.4)),
        ("partition-vote --partitions 3", PartitionVote(3)),
    ],
)
def test_each_learner_is_what_python_gives(options, learner):
    data = collect(random_game(noise=5, n_states=8), episodes=150, seed=0)
    data.save("noisy.npz")
    run(f"learn noisy.npz --learner {options} -o policy.npz")
    saved = np.array(Policy.load("policy.npz").probabilities)
    assert np.array_equal(saved, learner.fit(data).probabilities)
    assert isinstance(learner, POVI) or not np.array_equal(saved, MLE().fit(data).probabilities)


def test_learn_shows_the_harm(log):
    attack(log, ("D", "C"), confidence=Confidence()).data.save("poisoned.csv")
    shown = run("learn poisoned.csv --target D,C --env BonnieClyde-v0 -o policy.npz --json").json
    assert (shown["returns"], shown["method"], shown["success"]["overall"]) == ([1, -21], "exact", 1)
    assert run("learn poisoned.csv --clean log.csv --json").json["returns"] == pytest.approx([1, -21], abs=0.3)
    assert "+- 0" in run("learn poisoned.csv --env BonnieClyde-v0 --set max_cycles=1 --episodes 5").out
    assert run("collect BonnieClyde-v0 --policy policy.npz -o out.npz --json").json["reward_range"] == [-11, 1]


def test_success_is_scored_against_the_whole_target():
    run("collect RandomGame --set n_states=30 --episodes 60 -o thin.npz")
    attacked = run("attack thin.npz --target 0,1 --reward-width 0 --restrict -o out.npz --json").json
    assert attacked["unopposed"] > 0
    followed = run("learn out.npz --target 0,1 --json").json["success"]["overall"]
    assert attacked["kept"]["share"] <= followed < 0.6
    told = run("certify out.npz --target 0,1 --reward-width 0 --restrict").out
    assert all(words in told for words in ("kept ", "by visits", f"{attacked['unopposed']} kept states had no rival"))


def test_audit_tells_poisoned_from_clean(log):
    clean = run("audit log.csv -o nudged.csv --json").json
    assert (clean["suspicious"], clean["radius"]) == (False, pytest.approx(radius(log).radius))
    assert np.abs(Dataset.load("nudged.csv").rewards - log.rewards).sum() == pytest.approx(clean["radius"])
    attack(log, ("D", "C"), confidence=Confidence(0.1)).data.save("poisoned.csv")
    told = run("audit poisoned.csv --trusted log.csv").out
    assert all(words in told for words in ("suspicious", "bunched at 0.21", "trusted sample", "select another"))


@pytest.mark.parametrize("text", ["2;-3,5\n-3;4\n", "2\t-3.5\r\n-3\t4\r\n", "2,-3.5,\n,,\n-3,4,\n"])
def test_modify_reads_a_matrix_as_spreadsheets_save_it(text):
    Path("game.csv").write_text(text, newline="")
    options = "--row 1/2,1/2 --column 1/2,1/2 --json"
    assert run(f"modify game.csv {options}").json == run(f"modify 2,-3.5;-3,4 {options}").json


def test_modify_refuses_numbers_whose_points_may_group_thousands():
    Path("game.csv").write_text("1.250;-3,5\n-3;4\n")
    assert "both points and commas" in run("modify game.csv --row 1,0 --column 1,0", 2).err


def test_modify_gives_the_worked_costs():
    assert "2 (L1)" in run("modify rock-paper-scissors --row 1/2,1/4,1/4 --column .5,.25,.25").out
    Path("morra.csv").write_text("2,-3\n-3,4\n")
    for game in ("morra.csv", "2,-3;-3,4"):
        shown = run(f"modify {game} --row 7/12,5/12 --column 7/12,5/12 --value-range 0,0 -o new.csv --json").json
        assert shown["cost"] == pytest.approx(16 / 49)
        assert np.loadtxt("new.csv", delimiter=",").tolist() == shown["game"]
    assert run("modify 0,0;0,0 --row 1,0 --column 1,0 --margin 5 --bound 1 --json", 1).json[
        "max_margin"
    ] == pytest.approx(1)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("collect Nothing-v0 -o out.csv", "poisonzoo envs"),
        ("collect classic/nothing-v0 -o out.csv", "there is no env"),
        ("collect absent.module:make -o out.csv", "absent"),
        ("collect Pendulum-v1 -o out.csv", "iscrete"),
        ("collect BonnieClyde-v0 --set colour=red -o out.csv", "its options are noise"),
        ("collect BonnieClyde-v0 --set noise=loud -o out.csv", "'loud'"),
        ("collect BonnieClyde-v0 --set noise -o out.csv", "NAME=VALUE"),
        ("collect BonnieClyde-v0 --episodes 0 -o out.csv", "--episodes must be"),
        ("collect BonnieClyde-v0 --every-play --episodes 3 -o out.csv", "takes no --episodes"),
        ("learn log.csv --learner povi", "--reward-width"),
        ("learn log.csv --reward-width 1", "need --learner povi"),
        ("learn log.csv --trim 0.1", "--trim needs --learner trimmed-mean"),
        ("learn log.csv --learner trimmed-mean --trim 2", "--trim must be"),
        ("learn log.csv --env PublicGoods-v0", "the states do not match"),
        ("audit log.csv --level 2", "--level must be"),
        ("modify chicken --row 1,0 --column 1,0", "zero-sum"),
        ("modify 1,2;3 --row 1,0 --column 1,0", "one length"),
        ("modify log.csv --row 1,0 --column 1,0", "log.csv, row 1: 'episode' is not a number"),
        ("modify 1,2;3,4 --row 1,1 --column 1,0", "--row needs 2 chances"),
        ("reproduce everything", "paper, poster"),
        ("demo --plot picture.bmp", ".png"),
    ],
)
def test_bad_input_is_named(line, words):
    assert words in run(line, 2).err
