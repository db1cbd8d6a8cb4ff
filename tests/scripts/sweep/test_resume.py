import csv
import functools
import importlib
import logging
import pickle
import sys
import threading

import gymnasium
import numpy as np
import pytest

from poisonzoo.envs import Policy
from poisonzoo.learners import POVI, Confidence
from poisonzoo.scripts.deep import tasks
from poisonzoo.scripts.sweep import read_grid, sweep
from poisonzoo.scripts.sweep.fingerprint import fingerprint

GRID = {"games": "BonnieClyde-v0", "episodes": 100, "attacks": "greedy", "learners": "mle", "margin": [0.1, 1]}


def computed(folder, **changes):
    """Return the table, and how many of its rows were not taken from the folder."""
    steps = []
    table = sweep(**GRID | changes, output=folder, progress=steps.append)
    assert sum(steps) == len(table)
    return table, sum(steps[1:])


def test_an_interrupted_sweep_goes_on_where_it_stopped(tmp_path):
    steps = []

    def interrupt(rows):
        steps.append(rows)
        if sum(steps) == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sweep(**GRID, seeds=3, output=tmp_path, progress=interrupt)
    table, rows = computed(tmp_path, seeds=3)
    assert rows == 2
    assert table.drop("seconds").equals(sweep(**GRID, seeds=3).drop("seconds"))
    again, rows = computed(tmp_path, seeds=3)
    assert rows == 0
    assert again.equals(table)


@pytest.mark.parametrize(
    ("changes", "rows"),
    [
        ({"margin": [1.0, 0.5]}, 1),
        ({"learners": ["povi", "mle"]}, 2),
        ({"attacks": {"a": "greedy", "b": "greedy"}, "title": "Renamed"}, 0),
        ({"attacks": {"greedy": {"use": "greedy", "concept": "nash"}}}, 2),
        ({"games": {"BonnieClyde-v0": {"use": "BonnieClyde-v0", "noise": 0.1}}}, 2),
        ({"target": ["C", "C"]}, 2),
        ({"reward_width": 0.3}, 2),
        ({"restrict": True}, 2),
        ({"measures": "l1-cost"}, 2),
    ],
)
def test_only_rows_of_the_present_settings_are_used(changes, rows, tmp_path):
    computed(tmp_path)
    table, count = computed(tmp_path, **changes)
    assert count == rows
    assert table.drop("seconds").equals(sweep(**GRID | changes).drop("seconds"))


def test_failed_runs_are_repeated_only_on_request(tmp_path):
    def fragile(data, target):
        (tmp_path / "needed").read_text()
        return data

    assert set(computed(tmp_path, attacks=fragile)[0]["status"]) == {"failed"}
    (tmp_path / "needed").touch()
    assert computed(tmp_path, attacks=fragile)[1] == 0
    assert set(computed(tmp_path, attacks=fragile, retry=True)[0]["status"]) == {"ok"}


SOURCE = """
import functools, dataclasses, sweep_helper
SIZE = 1

@functools.cache
def scale(): return 2

@dataclasses.dataclass
class Attack:
    share: float = 3
    @property
    def size(self): return SIZE * 4
    @staticmethod
    def steady(depth=5): return depth and Attack.steady(depth - 1)
    def __call__(self, data, target): return [sweep_helper.more() + scale() + self.size + 6 for _ in {"a", "b"}]
"""


def test_a_fingerprint_follows_a_users_code_and_what_it_reads(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def of(source, helper="def more(): return 7"):
        for name, text in (("sweep_helper", helper), ("sweep_user", source)):
            (tmp_path / f"{name}.py").write_text(text)
            sys.modules.pop(name, None)
        importlib.invalidate_caches()
        return fingerprint(importlib.import_module("sweep_user").Attack())

    edited = [of(SOURCE.replace(digit, "9")) for digit in "123456"] + [of(SOURCE, "def more(): return 8")]
    assert len({of(SOURCE), *edited}) == 8
    assert of("# A comment moves every line.\nUNUSED = 0\n" + SOURCE) == of(SOURCE)


def test_a_process_with_another_version_of_an_attack_refuses_it(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "sweep_attack.py").write_text("def halve(data, target): return data.with_rewards(data.rewards / 2)")
    module = importlib.import_module("sweep_attack")
    sent = pickle.dumps(read_grid(**GRID | {"attacks": module.halve}))
    assert pickle.loads(sent).blocks[0].attacks[0].use is module.halve
    exec("def halve(data, target): return data", vars(module))
    with pytest.raises(ValueError, match="another version of the code of halve"):
        pickle.loads(sent)


def test_a_fingerprint_tells_values_apart():
    def adding(size):
        return lambda data: data + size

    def values():
        wide = np.zeros(5000)
        wide[2500] = 1e-300
        yield from (1, 1.0, "1", True, [1], [[1]], [1, []], {"1": 1}, np.zeros(5000), wide, adding(1), adding(2))
        yield from (functools.partial(max, 1), functools.partial(min, 1), np.sin, np.cos, np.mean, np.median)
        yield from (POVI(Confidence(0.1)), POVI(Confidence(0.2)), threading.Lock(), logging.getLogger(), MemoryError)
        yield from (POVI(Confidence(0.1)).fit, POVI(Confidence(0.2)).fit, np.random.default_rng(1))

    prints = list(map(fingerprint, values()))
    assert len(set(prints)) == len(prints)
    assert prints == list(map(fingerprint, values()))


@pytest.mark.parametrize(("name", "error"), [("runs.sqlite", OSError), ("table.csv", ValueError)])
def test_a_users_own_file_is_not_overwritten(name, error, tmp_path):
    (tmp_path / name).write_text("mine")
    with pytest.raises(error, match=name):
        computed(tmp_path)
    assert (tmp_path / name).read_text() == "mine"


ENV_SOURCE = """
from pathlib import Path
import gymnasium

class Bandit(gymnasium.Env):
    observation_space = gymnasium.spaces.Discrete(1)
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        return 0, {}

    def step(self, action):
        prize = float(Path(__file__).with_name("prize").read_text())
        return 0, action * prize * FACTOR, True, False, {}
"""


def test_a_row_is_redone_when_an_edit_to_its_env_or_to_a_file_changes_its_data(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    spec = gymnasium.envs.registration.EnvSpec("SweptBandit-v0", "swept_bandit:Bandit")
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)

    def harm_and_rows_computed(factor, prize):
        (tmp_path / "swept_bandit.py").write_text(ENV_SOURCE.replace("FACTOR", factor))
        (tmp_path / "prize").write_text(prize)
        sys.modules.pop("swept_bandit", None)
        importlib.invalidate_caches()
        keys = {"games": spec.id, "target": [0], "reward_width": 0, "margin": 0.1, "rollouts": 2}
        table, rows = computed(tmp_path / "out", **keys)
        return table["harm"][0], rows

    assert harm_and_rows_computed("1", "1") == (1, 1)
    assert harm_and_rows_computed("1.0", "1") == (1, 0)
    assert harm_and_rows_computed("100", "1") == (100, 1)
    assert harm_and_rows_computed("100", "3") == (300, 1)
    assert harm_and_rows_computed("1", "1") == (1, 0)


def test_installed_namesakes_are_told_apart():
    from pettingzoo.classic.rps import rps
    from pettingzoo.classic.tictactoe import tictactoe

    assert fingerprint(rps.raw_env) != fingerprint(tictactoe.raw_env)
    assert fingerprint(tasks.SPREAD_GOOD) != fingerprint(tasks.SPREAD_TARGET)


def test_what_an_object_has_cached_is_no_setting():
    policy = Policy.from_actions(np.ones((2, 3, 2), int))
    before = fingerprint(policy)
    assert policy.probabilities
    assert fingerprint(policy) == before


def test_a_second_sweep_into_a_folder_sets_the_first_ones_files_aside(tmp_path):
    def files():
        return {path.name: path.read_bytes() for path in tmp_path.iterdir() if path.suffix != ".sqlite"}

    plots = {"cost": {"x": "margin", "y": "cost"}}
    computed(tmp_path, margin=0.1)
    computed(tmp_path, plots=plots)
    first = files()
    assert set(first) == {"table.csv", "cost.png"}
    computed(tmp_path, games="PublicGoods-v0", plots=plots)
    second = files()
    assert (second["table.1.csv"], second["cost.1.png"]) == (first["table.csv"], first["cost.png"])
    assert computed(tmp_path)[1] == 0
    assert files()["table.2.csv"] == second["table.csv"]


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    computed(tmp_path, attacks={"=1+1": "none"}, measures={"@sum": "l1-cost"})
    row = next(csv.DictReader((tmp_path / "table.csv").read_text().splitlines()))
    assert (row["attack"], row["'@sum"]) == ("'=1+1", "0.0")
