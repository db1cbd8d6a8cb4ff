import os
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest

from poisonzoo.scripts.sweep import sweep

GRID = {"games": "BonnieClyde-v0", "episodes": 100, "learners": ["mle", "independent-q"], "seeds": 4}


def ending_its_worker():
    """Return an attack that ends its own process for seed 1, once another run has had time to start beside it."""

    def fatal(data, target, seed):
        if seed == 1:
            time.sleep(0.1)
            os._exit(1)
        return data.with_rewards(data.rewards / 2)

    return fatal


def test_joblib_gives_the_same_table_and_survives_a_run_that_ends_its_worker():
    attacks = {"greedy": "greedy", "noise": "random-noise"}
    table = sweep(**GRID, attacks=attacks | {"fatal": ending_its_worker()}, jobs=2)
    assert (
        table.filter(table["attack"] != "fatal").drop("seconds").equals(sweep(**GRID, attacks=attacks).drop("seconds"))
    )
    failed = table.filter(status="failed")
    assert failed.select("attack", "seed").rows() == [("fatal", 1)] * 2
    assert "died" in failed["reason"][0]


def test_dask_gives_the_same_table_and_fails_only_the_run_that_ends_its_worker(tmp_path):
    import dask
    from distributed import LocalCluster

    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    attacks = {"fatal": ending_its_worker(), "greedy": "greedy", "noise": "random-noise"}
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(n_workers=1, threads_per_worker=2, local_directory=tmp_path, **loopback) as cluster,
    ):
        table = sweep(**GRID, attacks=attacks, scheduler=cluster.scheduler_address)
    assert table.filter(status="failed").select("attack", "seed").rows() == [("fatal", 1)] * 2
    del attacks["fatal"]
    others = table.filter(table["attack"] != "fatal")
    assert others.drop("seconds").equals(sweep(**GRID, attacks=attacks).drop("seconds"))


def test_a_missing_extra_gives_its_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ImportError, match=r'pip install "poisonzoo\[cluster\]"'):
        sweep(**GRID, scheduler="tcp://127.0.0.1:0")


def test_an_attack_that_cannot_be_sent_is_named_as_the_cause():
    lock = threading.Lock()
    with pytest.raises(ValueError, match="cannot be sent to a worker"):
        sweep(**GRID, attacks=lambda data, target: lock and data, jobs=2)


SCRIPT = """
import os, signal, sys
from poisonzoo.scripts.sweep import sweep

def halve(data, target, seed):
    print(seed, flush=True)
    if str(seed) in sys.argv:
        os.kill(os.getpid(), signal.SIGKILL)
    return data.with_rewards(data.rewards / len({"a", "b"}))

sweep(games="BonnieClyde-v0", episodes=100, attacks=halve, learners=["mle", "povi"], seeds=4, output="out")
"""


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_a_killed_sweep_resumes_in_another_process(tmp_path):
    def attacked(*arguments):
        done = subprocess.run([sys.executable, "-c", SCRIPT, *arguments], cwd=tmp_path, capture_output=True, text=True)
        return done.returncode, done.stdout.split()

    assert attacked("2") == (-signal.SIGKILL, ["0", "1", "2"])
    assert attacked() == (0, ["2", "3"])
    assert (tmp_path / "out" / "table.csv").read_text().count(",ok,") == 8
    with closing(sqlite3.connect(tmp_path / "out" / "runs.sqlite")) as connection:
        assert connection.execute("SELECT count(*) FROM rows").fetchone() == (8,)


STUCK = """
import os, signal, sys, time
from poisonzoo.scripts.sweep import sweep

def stuck(data, target):
    os.kill(os.getppid(), getattr(signal, name))
    time.sleep(600)

name = sys.argv[1]
signal.signal(signal.SIGINT, signal.default_int_handler)
sweep(games="BonnieClyde-v0", episodes=1, attacks=stuck, jobs=2)
"""


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_no_worker_outlives_a_sweep_that_is_stopped(name):
    # The workers inherit the pipes, so these close only once every one of them has ended.
    done = subprocess.run([sys.executable, "-c", STUCK, name], capture_output=True, timeout=120)
    assert done.returncode == -getattr(signal, name)
