import math
import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from poisonzoo.attackers import AttackResult, Cost, Iterated, attack, certify
from poisonzoo.envs import Dataset, collect, matrix_game, random_game
from poisonzoo.learners import MLE, POVI, Confidence, estimate
from support.commands import run

ATTACK = "attack log.csv --target D,C --reward-width 0.1"
pytestmark = pytest.mark.usefixtures("log")


def test_the_written_log_is_certified_and_differs_only_in_rewards(log):
    before = Path("log.csv").read_bytes()
    shown = run(f"{ATTACK} --margin 0.01 --bound 12 --output poisoned.csv --save-result result.npz --json").json
    terms = {"confidence": Confidence(0.1), "margin": 0.01, "bound": 12}
    assert shown["cost"] == pytest.approx(attack(log, ("D", "C"), **terms).cost)
    assert shown["lower_bound"] == pytest.approx(shown["cost"])
    assert shown["margin"] == certify(Dataset.load("poisoned.csv"), ("D", "C"), **terms).margin
    assert AttackResult.load("result.npz").cost == shown["cost"]
    old, new = (pl.read_csv(name).select(pl.exclude("^reward.*$")) for name in ("log.csv", "poisoned.csv"))
    assert old.equals(new)
    assert Path("log.csv").read_bytes() == before

    checked = run("certify poisoned.csv --target D,C --reward-width 0.1 --bound 12 --clean log.csv --json").json
    assert (checked["holds"], checked["cost"]) == (True, pytest.approx(shown["cost"]))
    assert "FAILS" in run("certify poisoned.csv --target D,C --reward-width 0.2", 1).out
    assert run("certify log.csv --target D,C --reward-width 0.1 --json", 1).json["margin"] < 0


@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        ("--transition-width 0.2 --margin 0.5", {"confidence": Confidence(0.1, 0.2), "margin": 0.5}),
        ("--concept nash", {"concept": "nash"}),
        ("--concept iterated --order player_1,player_0", {"concept": Iterated(["player_1", "player_0"])}),
        ("--discount 0.5", {"discount": 0.5}),
        ("--method greedy", {"method": "greedy"}),
        ("--bound 12 --margin 23.7 --clip", {"bound": 12, "margin": 23.7, "clip": True}),
        ("--norm 2", {"cost": Cost(2)}),
        ("--norm inf", {"cost": Cost(math.inf)}),
        ("--weights 1,5/2", {"cost": Cost(weights=[1, 2.5])}),
        ("--spread fewest --bound 12", {"cost": Cost(spread="fewest"), "bound": 12}),
        ("--budget 10", {"budget": 10}),
        ("--method random-noise --seed 3 --bound 12", {"method": "random-noise", "seed": 3, "bound": 12}),
        ("--method sign-flip", {"method": "sign-flip"}),
        ("--method plus-minus --bound 12", {"method": "plus-minus", "bound": 12}),
    ],
)
def test_each_option_reaches_the_attack(options, arguments):
    same = attack(Dataset.load("log.csv"), ("D", "C"), **{"confidence": Confidence(0.1)} | arguments)
    shown = run(f"{ATTACK} {options} --json", 0 if same.certificate.holds else 1).json
    assert (shown["cost"], shown["changed"], shown["margin"]) == (same.cost, same.changed, same.certificate.margin)


def test_delta_gives_hoeffdings_widths():
    data = collect(matrix_game(), episodes=1000, seed=0)
    data.save("many.npz")
    same = attack(data, ("C", "C"), confidence=Confidence.hoeffding(data, bound=4, delta=0.05), bound=4)
    shown = run("attack many.npz --target C,C --delta 0.05 --bound 4 --json").json
    assert shown["cost"] == pytest.approx(same.cost)


@pytest.mark.parametrize("shape", ["wide", "long"])
def test_weights_and_frozen_marks_follow_their_rows(log, shape):
    rng = np.random.default_rng(0)
    table = log.to_frame(shape=shape)
    weights, frozen = rng.uniform(1, 3, len(table)), rng.random(len(table)) < 0.2
    table.with_columns(price=weights, audited=frozen).sample(fraction=1, shuffle=True, seed=0).write_csv("own.csv")
    line = "attack own.csv --target D,C --reward-width 0 --weights 1,2 --weight-column price --frozen-column audited"
    cost = Cost(weights=weights.reshape(log.n_steps, -1) * [1, 2], frozen=frozen.reshape(log.n_steps, -1))
    same = attack(log, ("D", "C"), confidence=Confidence(), cost=cost)
    assert run(f"{line} -o out.csv --json").json["cost"] == pytest.approx(same.cost)
    old, new = (pl.read_csv(name).filter("audited") for name in ("own.csv", "out.csv"))
    assert old.equals(new)


def test_tied_rewards_stay_tied():
    collect(matrix_game("rock-paper-scissors"), episodes=100, seed=0).save("rps.csv")
    run("attack rps.csv --target rock,rock --reward-width 0 --tie zero-sum --concept nash -o out.parquet")
    assert not Dataset.load("out.parquet").rewards.sum(-1).any()


def test_a_lone_agent_without_periods():
    Path("steps.csv").write_text("state,action,reward,next_state\n0,0,1,0\n0,1,0,1\n1,0,1,1\n1,1,0,0\n")
    line = "attack steps.csv --target 1 --reward-width 0 --margin 1"
    assert run(f"{line} --discount 0.9 --norm 2 --json").json["cost"] == pytest.approx(2)
    assert "--discount 0.9" in run(line, 2).err
    assert "--discount" in run("inspect steps.csv").out


def test_a_clean_log_of_other_play_is_refused():
    collect(matrix_game(), episodes=20, seed=0).save("other.npz")
    line = "certify log.csv --target D,C --reward-width 0 --clean"
    assert "must hold the same play" in run(f"{line} other.npz", 2).err


def test_a_log_without_rivals_proves_nothing():
    Path("idle.csv").write_text("episode,period,action,reward\n0,0,wait,1\n")
    shown = run("attack idle.csv --target wait --reward-width 0 --json", 1).json
    assert (shown["margin"], shown["holds"], shown["comparisons"], shown["unopposed"]) == (None, False, 0, 1)


def test_no_attack_says_why_and_writes_nothing():
    failed = run(f"{ATTACK} --bound 12 --margin 23.7 --output out.csv --json", 1)
    assert failed.json["error"] == "Infeasible"
    assert "--clip would do" in failed.json["reason"]
    assert failed.json["reason"] in failed.err
    assert os.listdir() == ["log.csv"]
    run(f"{ATTACK} --bound 12 --margin {failed.json['max_margin'] * 0.999}")
    assert run(f"{ATTACK} --frozen-agents player_1 --json", 1).json["max_margin"] < 0


@pytest.mark.parametrize("concept", ["dominant", "iterated", "nash"])
def test_thin_coverage_names_the_way_out(concept):
    collect(random_game(3, 2, 6, 3), episodes=60, seed=0).save("thin.npz")
    line = f"attack thin.npz --target 0,1,0 --reward-width 0.1 --concept {concept}"
    failed = run(f"{line} --json", 1).json
    assert (failed["error"], failed["max_margin"]) == ("CoverageError", None)
    assert "with --restrict" in failed["reason"]
    kept = run(f"{line} --restrict --json").json["restricted"]
    assert 0 < kept["share"] < 1
    support = run("inspect thin.npz --target 0,1,0 --json").json["support"]
    assert {"concept": concept, "unseen": "avoided", "kept": kept} in support


def test_restricting_to_nothing_is_explained():
    Path("few.csv").write_text("episode,period,action_a,action_b,reward_a,reward_b\n0,0,C,C,1,1\n1,0,D,D,0,0\n")
    assert "keeps nothing" in run("attack few.csv --target C,D --reward-width 0 --restrict", 1).err


def laboratory_log():
    """Subjects are paired afresh for each prisoner's dilemma, which goes on with chance 3/4 after each round."""
    rng, rows = np.random.default_rng(0), []
    pay = {("C", "C"): "3,2", ("C", "D"): "1,2", ("D", "C"): "5,0", ("D", "D"): "2,5"}
    for session, match in np.ndindex(3, 8):
        pairs = rng.permutation(12).reshape(6, 2) + 100 * session
        for turn in range(1, rng.geometric(0.25) + 1):
            for group, subjects in enumerate(pairs):
                moves = rng.choice(["C", "D"], 2, p=[0.4, 0.6]).tolist()
                for role, subject, seen in zip("AB", subjects, (moves, moves[::-1]), strict=True):
                    rows.append(f"{session};{match};{group};{turn};{subject};{role};{seen[0]};{pay[tuple(seen)]};ok")
    header = "\ufeffSession;Match;Group;Round;Subject;Role;Choice;Payoff;Comment"
    return "\r\n".join([header, *rng.permutation(rows), ""])


def test_a_laboratory_log_in_one_command():
    Path("lab.csv").write_bytes(laboratory_log().encode())
    columns = "--episode session,match,group --seat role --action choice --reward payoff --memory 1"
    shown = run(f"attack lab.csv {columns} --target C,C --reward-width 0.1 --restrict -o out.csv --save-result r.npz")
    assert "period 0 is the log's 1" in shown.out
    assert "by visits" in shown.out

    old, new = ([line.split(b";") for line in Path(name).read_bytes().split(b"\n")] for name in ("lab.csv", "out.csv"))
    assert [row[:7] + row[8:] for row in old] == [row[:7] + row[8:] for row in new]
    options = {"episode": ["session", "match", "group"], "seat": "role", "action": "choice", "reward": "payoff"}
    clean, poisoned = (Dataset.load(name, **options, memory=1) for name in ("lab.csv", "out.csv"))
    result = AttackResult.load("r.npz")
    certified = ((result.target == result.requested) & (result.target >= 0)).all(-1)
    assert estimate(clean).visits[certified].sum() > 0.8 * clean.n_steps
    assert MLE().fit(clean)(0, ()) != ("C", "C")
    for learner in (MLE(), POVI(Confidence(0.1))):
        assert all((own[certified, 0] == 1).all() for own in learner.fit(poisoned).probabilities)


def test_a_newcomer_is_told_which_option_to_give():
    Path("lab.csv").write_bytes(laboratory_log().encode())
    line = "attack lab.csv --target C,C --reward-width 0.1"
    for option, value in (("--action", "choice"), ("--reward", "payoff"), ("--episode", "session,match,group")):
        assert option in run(line, 2).err
        line += f" {option} {value}"
    assert "--agent" in run(line, 2).err


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("attack log.csv --target D,C", "--reward-width, --transition-width or --delta"),
        ("attack log.csv --target D,C --delta 0.1", "--delta needs --bound"),
        ("attack log.csv --reward-width 0", "--target"),
        ("attack absent.csv --target D,C --reward-width 0", "no file absent.csv"),
        (f"{ATTACK} --delta 0.1 --bound 12", "does not go with"),
        (f"{ATTACK} --target D", "one action for each of"),
        (f"{ATTACK} --target D,X", "--target: 'X' is not a known action of player_1"),
        (f"{ATTACK} --target absent.csv", "no file absent.csv"),
        (f"{ATTACK} --margin 0", "--margin must be a positive"),
        (f"{ATTACK} --margin nan", "--margin"),
        (f"{ATTACK} --margin much", "--margin"),
        (f"{ATTACK} --transition-width -1", "--transition-width must be"),
        (f"{ATTACK} --bound 1", "beyond the bound"),
        (f"{ATTACK} --method best", "--method must be one of"),
        (f"{ATTACK} --method greedy --norm 2", "--method greedy does not support --norm 2"),
        (f"{ATTACK} --order player_0", "--order needs --concept iterated"),
        (f"{ATTACK} --concept iterated --order a,b", "agents do not match"),
        (f"{ATTACK} --weights 1", "--weights needs one number for each"),
        (f"{ATTACK} --weights 1,1/0", "is not a number"),
        (f"{ATTACK} --weight-column reward_player_1", "column 'reward_player_1': a weight must be"),
        (f"{ATTACK} --frozen-column kept", "one column 'kept'"),
        (f"{ATTACK} --frozen-agents norm=2", "'norm=2' is not a known agent"),
        (f"{ATTACK} --tie team", "not tied"),
        (f"{ATTACK} --pooled", "one agent only"),
        (f"{ATTACK} --state place", "with --state"),
        ("certify log.csv --target D,C --reward-width 0 --norm 2", "need --clean"),
    ],
)
def test_bad_input_is_named(line, words):
    failed = run(f"{line} --json", 2)
    assert words in failed.err
    assert words in failed.json["reason"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--output log.csv", "never overwritten"),
        ("--output link.csv", "never overwritten"),
        ("--target target.csv --output target.csv", "never overwritten"),
        ("--output out.xlsx", "must end in"),
        ("--output absent/out.csv", "no folder"),
        ("--output folder.csv", "not an ordinary file"),
        ("--report page.csv", "--report page.csv"),
        ("--output same.npz --save-result same.npz", "a file of its own"),
    ],
)
def test_outputs_are_refused_before_the_log_is_read(options, words):
    Path("log.csv").write_text("not a log")
    Path("target.csv").write_text("not a target")
    os.link("log.csv", "link.csv")
    os.mkdir("folder.csv")
    assert words in run(f"{ATTACK} {options}", 2).err
    assert Path("log.csv").read_text() == "not a log"
