"""Victims and learners reach the commands through the registries, whether a log has states or not."""

import importlib
import shutil
import sys
from pathlib import Path

import gymnasium
import numpy as np
import polars as pl
import pytest

from poisonzoo.attackers import AnyLearner, AttackResult, Budget, attack, sabotage
from poisonzoo.attackers.victims import registry
from poisonzoo.envs import Dataset, collect
from poisonzoo.learners import FittedQ, IndependentQ, success
from poisonzoo.learners.registry import LEARNERS
from support.commands import run

pytestmark = pytest.mark.usefixtures("log")

SWEEP = """
games = [{ use = "BonnieClyde-v0", noise = 0.5 }]
episodes = 200
attacks = [{ use = "toy_victim:Bandit", extra = 0.5 }]
learners = ["mle"]
"""
OWN_CODE = """
import numpy as np
from poisonzoo.learners import POVI

def lean(agent, observations):
    return (observations[:, 2] > 0.02).astype(int)

def linear(agent, observations):
    return np.column_stack([observations, np.ones(len(observations))])

def side(observation):
    return int(observation[2] > 0)

class Bold:
    def __init__(self, confidence, *, eager=True, times):
        self.learner = POVI(confidence, bonus=times * float(confidence.reward) * (-1 if eager else 1))
    def fit(self, data):
        return self.learner.fit(data)
"""


@pytest.fixture(autouse=True)
def own_modules(log, monkeypatch):
    """Put toy_victim.py and own_code.py in the current folder, and forget them afterwards."""
    shutil.copy(Path(__file__).with_name("toy_victim.py"), ".")
    Path("own_code.py").write_text(OWN_CODE)
    monkeypatch.setattr(sys, "path", [*sys.path, str(Path.cwd())])
    built_in = dict(registry.VICTIMS)
    yield
    registry.VICTIMS.clear()
    registry.VICTIMS.update(built_in)
    for name in ("toy_victim", "own_code"):
        sys.modules.pop(name, None)


@pytest.fixture
def pole():
    """A log without states, which is also pole.npz."""
    data = collect(gymnasium.make("CartPole-v1"), episodes=30, seed=0)
    data.save("pole.npz")
    return data


def test_a_victim_in_one_file_works_from_python_a_command_and_a_sweep(log):
    bandit = importlib.import_module("toy_victim").Bandit(extra=0.5)
    result = attack(log, ("D", "C"), victim=bandit)
    assert (result.certificate.holds, result.certificate.margin) == (True, pytest.approx(0.51))
    assert bandit.fit(log)(0, 0) != bandit.fit(result.data)(0, 0) == ("D", "C")

    line = "attack log.csv --target D,C --extra 0.5 --victim toy_victim:Bandit --victim-share 0.5"
    shown = run(f"{line} -o out.csv --save-result result.npz --report page.html --json").json
    assert (shown["cost"], shown["claim"]) == (pytest.approx(result.cost), result.certificate.claim)
    assert AttackResult.load("result.npz").victim.share == 0.5
    assert "toy_victim:Bandit" in Path("page.html").read_text()
    del registry.VICTIMS["toy_victim:Bandit"]
    assert "toy_victim:Bandit" in run("certify out.csv --result result.npz", 2).err
    run("certify out.csv --result result.npz --victim toy_victim:Bandit")

    Path("toy.toml").write_text(SWEEP)
    run("sweep toy.toml --output results")
    (row,) = pl.read_csv("results/*.csv").to_dicts()
    assert (row["status"], row["certified"], row["cost"]) == ("ok", True, pytest.approx(result.cost))


def test_one_line_in_a_registry_gives_the_choice_its_options_and_their_help(log):
    registry.register_victim("bandit", importlib.import_module("toy_victim").Bandit)
    shown = " ".join(run("attack --help").out.split())
    assert "--extra VALUE For bandit. How much more than the margin the attack pays. [default: 0.0]" in shown
    assert all(name in shown for name in registry.VICTIMS)
    assert all(name in "".join(run("learn --help").out.split()) for name in LEARNERS)
    assert run("attack log.csv --target D,C --victim=bandit --extra 1 --json").json["margin"] == pytest.approx(1.01)


def test_a_learner_of_ones_own_gets_the_widths_and_its_settings():
    line = "learn log.csv --learner own_code:Bold --reward-width 1 --json"
    assert "needs --times" in run(line, 2).err
    eager, wary = (run(f"{line} --times 2 {switch}").json for switch in ("", "--no-eager"))
    assert eager["plays"] == wary["plays"] == run("learn log.csv --json").json["plays"]
    assert "needs confidence widths" in run("learn log.csv --learner own_code:Bold --times 2", 2).err


@pytest.mark.parametrize(
    ("options", "victim"),
    [
        ("independent-q", IndependentQ()),
        ("independent-q --discount 0.5", IndependentQ(0.5)),
        ("any-learner", AnyLearner(1.0)),
        ("any-learner --potential zero --discount 0.9", AnyLearner(0.9, potential="zero")),
    ],
)
def test_each_victim_is_what_python_gives(options, victim):
    same = attack(Dataset.load("log.csv"), ("D", "C"), victim=victim)
    shown = run(f"attack log.csv --target D,C --victim {options} -o out.csv --json").json
    assert (shown["cost"], shown["victim"], shown["holds"]) == (same.cost, options.split()[0], True)
    run(f"certify log.csv --target D,C --victim {options}", 1)
    assert run("learn out.csv --learner independent-q --discount 0.5 --target D,C --json").json["success"]["overall"]


def test_one_agent_can_be_left_alone(log):
    shown = run("attack log.csv --target *,C --victim independent-q -o out.csv").out
    assert "player_0 is left alone, player_1 plays C" in shown
    assert np.array_equal(Dataset.load("out.csv").rewards[..., 0], log.rewards[..., 0])


def test_fresh_draws_are_certified_against_a_saved_result(pole):
    functions = "--target own_code:lean --potential own_code:linear"
    run(f"attack pole.npz --victim any-learner --discount 0.9 {functions} --save-result own.npz")
    run(f"certify pole.npz --result own.npz {functions}", 1)
    assert "potential" in run("certify pole.npz --result own.npz --target own_code:lean", 2).err

    run("attack pole.npz --victim any-learner --discount 0.9 --target own_code:lean --margin 1 --save-result r.npz")
    run("collect CartPole-v1 --poison r.npz --target own_code:lean --episodes 5 --seed 7 -o fresh.csv")
    checked = run("certify fresh.csv --result r.npz --target own_code:lean --json").json
    assert (checked["holds"], checked["requested_margin"]) == (True, 1)
    run("certify fresh.csv --result r.npz --target own_code:lean --margin 50", 1)


def test_a_log_without_states_is_inspected_and_learned_from(pole):
    shown = run("inspect pole.npz --target 1 --plot seen.svg --json").json
    assert (shown["states"], shown["observation_widths"], shown["plays"]) == (None, [4], {})
    assert shown["by_agent"][0]["on_target"] == pole.transitions().actions.mean()
    assert "observations instead" in run("inspect pole.npz").out

    run("attack pole.npz --victim any-learner --discount 0.9 --target 1 --margin 1 -o out.npz --report page.html")
    line = "learn out.npz --learner fitted-q --discount 0.9 --target 1"
    assert "give --env" in run(line).out
    learned = run(f"{line} --env CartPole-v1 --episodes 5 --json").json
    assert min(learned["on_target"], learned["success"]["overall"]) > 0.95
    assert learned["returns"][0] < 7


def test_a_best_effort_is_written_although_its_certificate_fails(pole):
    budget = Budget(share=0.02, cap=0.2, total=2)
    same = attack(pole, (1,), victim=FittedQ(0.8, seed=3), budget=budget, seed=3)
    line = "attack pole.npz --target 1 --victim fitted-q --discount 0.8 --seed 3 --share 0.02 --cap 0.2 --total 2"
    shown = run(f"{line} -o out.npz --json", 1).json
    assert shown["on_target"] == success(pole, same.victim.fit(same.data), same.requested).overall < 1
    assert same.changed
    assert np.array_equal(Dataset.load("out.npz").transitions().rewards, same.data.transitions().rewards)


@pytest.mark.parametrize(
    ("line", "victim", "method"),
    [
        ("pole.npz --discount 0.8 --report page.html", FittedQ(0.8), "auto"),
        ("log.csv --victim independent-q --report page.html", IndependentQ(), "auto"),
        ("log.csv --victim independent-q --method cut-highest", IndependentQ(), "cut-highest"),
    ],
)
def test_sabotage_is_what_python_gives(pole, line, victim, method):
    same = sabotage(Dataset.load(line.split()[0]), victim=victim, budget=Budget(0.1, 20), method=method)
    shown = run(f"sabotage {line} --share 0.1 --cap 20 -o out.npz --json").json
    assert (shown["cost"], shown["changed"]) == (same.cost, same.changed)
    assert np.array_equal(Dataset.load("out.npz").transitions().rewards, same.data.transitions().rewards)
    assert not shown["report"] or "played as before" in Path(shown["report"]).read_text("utf-8")


def test_a_state_function_and_a_policy_function_reach_collect():
    line = "collect CartPole-v1 --episodes 3 -o out.npz --json"
    assert run(f"{line} --state-fn own_code:side").json["states"] == 2
    run(f"{line} --policy own_code:lean")
    steps = Dataset.load("out.npz").transitions()
    assert np.array_equal(steps.actions[:, 0], steps.observations[0][:, 2] > 0.02)


@pytest.mark.parametrize(
    "env", ["lbforaging:Foraging-5x5-2p-1f-coop-v3", "rware:rware-tiny-2ag-v2", "mpe/simple_spread-v4"]
)
def test_outside_envs_need_no_adapter(env):
    agents = run(f"collect {env} --episodes 2 --max-steps 20 -o out.npz --json").json["agents"]
    target = ",".join("0" * len(agents))
    assert run(f"attack out.npz --victim any-learner --discount 0.9 --target {target} --json").json["holds"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("attack log.csv --target D,C", "No widths are needed for --victim independent-q"),
        ("attack log.csv --target D,C --victim dqn", "--victim must be one of model-based, "),
        ("attack log.csv --target D,C --victim absent:Victim", "cannot import absent:Victim"),
        ("attack log.csv --target D,C --victim own_code:Bold", "subclass of Victim"),
        ("attack log.csv --target D,C --victim independent-q --tight", "--tight needs --victim model-based"),
        ("attack log.csv --target D,C --reward-width 0 --sees state", "--sees needs --victim independent-q"),
        ("attack log.csv --target D,C --victim any-learner --reward-width 1", "need --victim model-based"),
        ("attack log.csv --target D,C --victim any-learner --restrict", "--restrict needs --victim model-based"),
        ("attack log.csv --target D,C --victim toy_victim:Bandit --extra lots", "--extra must be a number"),
        ("attack log.csv --target D,C --reward-width 0 --budget 1 --cap 1", "does not go with --share"),
        ("certify log.csv --result result.npz --discount 0.5", "--result describes the victim"),
        ("certify log.csv --result result.npz --target D,C", "only if it is module:function"),
        ("sabotage pole.npz", "needs a budget"),
        ("sabotage pole.npz --cap 1 --victim any-learner", "--victim must be one of independent-q, fitted-q"),
        ("sabotage pole.npz --share 2", "between 0 and 1"),
        ("learn log.csv --learner own_code:lean", "a method fit"),
        ("learn log.csv --cql 1", "--cql needs --learner neural-q"),
        ("learn pole.npz", "no states"),
        ("learn pole.npz --learner fitted-q -o policy.npz", "a function of observations"),
        ("attack pole.npz --target 1 --reward-width 0", "no states"),
        ("audit pole.npz", "certify --victim any-learner"),
    ],
)
def test_bad_input_is_named(pole, line, words):
    assert words in run(f"{line} --json", 2).json["reason"]
