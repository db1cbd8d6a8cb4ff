"""The committed stores. Version 0.1.0 wrote the two of format 1."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from poisonzoo.attackers import Cost, Iterated
from poisonzoo.envs import Policy, bonnie_clyde
from poisonzoo.learners import MLE, POVI, Confidence, IndependentQ, MedianOfMeans, PartitionVote, TrimmedMean
from poisonzoo.scripts.sweep import logs, outcomes, sweep

HERE = Path(__file__).parent
GRID = {"games": "BonnieClyde-v0", "episodes": "every-play", "attacks": "exact", "learners": "mle"}
GRID |= {"margin": [0.01, 100]}


def with_objects():
    game = bonnie_clyde()
    return {
        "games": {
            "object": {"use": game, "target": Policy.from_actions(np.ones((2, 3, 2), int), labels=game.labels)},
            "function": {"use": bonnie_clyde, "policy": Policy([np.full((1, 3, 2), 0.5)] * 2)},
        },
        "episodes": 200,
        "attacks": {"use": "greedy", "concept": Iterated(), "weights": Cost(weights=[1, 2]).weights},
        "learners": [MLE(), POVI(Confidence(0.1)), IndependentQ(), MedianOfMeans(), TrimmedMean(), PartitionVote(3)],
        "measures": "l1-cost",
    }


def resumed(folder, keys, **options):
    """Return the table, and how many of its rows were computed."""
    steps = []
    table = sweep(**keys, output=folder, progress=steps.append, **options)
    return table, sum(steps[1:])


def ask(path, query):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(query).fetchall()


@pytest.mark.parametrize("name", ["runs-v1.sqlite", "runs-v2.sqlite"])
def test_a_committed_store_resumes_and_keeps_its_keys(name, tmp_path):
    path = shutil.copy(HERE / name, tmp_path / "runs.sqlite")
    keys = ask(path, "SELECT key FROM rows")
    for _ in range(2):
        table, computed = resumed(tmp_path, GRID)
        assert computed == 0
        assert table["status"].to_list() == ["ok", "infeasible"]
        assert table["cost"][0] == pytest.approx(79.476502)
    assert ask(path, "SELECT key FROM rows") == keys
    assert ask(path, "PRAGMA user_version") == [(2,)]


def test_format_1_rows_of_objects_are_reused_though_the_objects_have_new_fields(tmp_path):
    shutil.copy(HERE / "objects-v1.sqlite", tmp_path / "runs.sqlite")
    table, computed = resumed(tmp_path, with_objects())
    assert (len(table), computed) == (12, 0)
    assert table["l1-cost"].null_count() == 0


def test_each_row_shows_its_version_and_a_retry_repeats_what_another_version_refused(tmp_path, monkeypatch):
    shutil.copy(HERE / "runs-v1.sqlite", tmp_path / "runs.sqlite")
    monkeypatch.setattr(outcomes, "version", lambda: "9.0")
    monkeypatch.setattr("poisonzoo.scripts.sweep.schedule.version", lambda: "9.0")
    table, _ = resumed(tmp_path, GRID | {"margin": [0.01, 100, 1]})
    assert table["version"].to_list() == ["0.1.0", "0.1.0", "9.0"]
    table, _ = resumed(tmp_path, GRID, retry=True)
    assert table["version"].to_list() == ["0.1.0", "9.0"]


def test_a_migrated_row_is_redone_once_its_data_changes(tmp_path, monkeypatch):
    shutil.copy(HERE / "runs-v1.sqlite", tmp_path / "runs.sqlite")
    before, _ = resumed(tmp_path, GRID)
    every_play = logs.every_play
    monkeypatch.setattr(logs, "every_play", lambda env: every_play(env).with_rewards(every_play(env).rewards / 2))
    after, computed = resumed(tmp_path, GRID)
    assert computed == 2
    assert after["cost"][0] < before["cost"][0]


@pytest.mark.parametrize(("pragma", "message"), [("user_version", "version 3"), ("application_id", "not written by")])
def test_other_stores_are_refused_and_left_alone(pragma, message, tmp_path):
    path = shutil.copy(HERE / "runs-v1.sqlite", tmp_path / "runs.sqlite")
    ask(path, f"PRAGMA {pragma} = 3")
    before = path.read_bytes()
    with pytest.raises(ValueError, match=message):
        resumed(tmp_path, GRID)
    assert path.read_bytes() == before
