"""The benchmarks' problems and their rival are right. Nothing here is timed."""

import os
import sys
from types import SimpleNamespace

import pytest

from poisonzoo.attackers import attack
from poisonzoo.learners import estimate
from poisonzoo.scripts.benchmarks import BENCHMARKS, instances
from poisonzoo.scripts.benchmarks.figure import Figure, measured, peak_memory
from poisonzoo.scripts.benchmarks.literal import literal_cost
from poisonzoo.scripts.cli.commands import bench
from support.commands import run


@pytest.mark.parametrize("shape", [{}, {"successors": 1}, {"uneven": True}])
def test_every_cell_is_covered(shape):
    assert estimate(instances.instance("S", 4, **shape).data).seen.all()


def test_the_literal_programme_has_the_same_optimum(monkeypatch):
    monkeypatch.setitem(instances.SIZES, "tiny", (3, 3, (2, 3), 150))
    problem = instances.instance("tiny", bound=1.2)
    cost = attack(problem.data, problem.target, **problem.settings).cost
    assert literal_cost(problem, 0) + literal_cost(problem, 1) == pytest.approx(cost, rel=1e-6)


def test_the_command_lists_every_benchmark_and_refuses_others():
    assert list(run("bench --json").json) == list(BENCHMARKS)
    assert "must be one of" in run("bench nothing", 2).err


def test_a_missed_limit_is_marked_and_fails(monkeypatch):
    monkeypatch.setattr(bench, "_apart", lambda name, seed: [Figure("speed", 2.5, "x", at_least=3 - seed)])
    assert "MISSED" in run("bench literal", 1).out
    assert run("bench literal --seed 1 --json").json["figures"][0]["met"]


def test_a_missing_library_is_named_before_anything_runs(monkeypatch):
    monkeypatch.setitem(bench.NEEDS, "detections", "an_absent_library")
    monkeypatch.setattr(bench, "_apart", lambda name, seed: pytest.fail("a benchmark ran"))
    assert "detections needs an_absent_library" in run("bench literal detections", 2).err


def test_memory_is_measured_in_a_process_of_its_own():
    _, gib, process = measured(os.getpid)
    assert process != os.getpid()
    assert 0.005 < gib < 64


def test_memory_is_measured_without_what_windows_lacks(monkeypatch):
    process = SimpleNamespace(memory_info=lambda: SimpleNamespace(peak_wset=2**31))
    monkeypatch.setitem(sys.modules, "psutil", SimpleNamespace(Process=lambda: process))
    monkeypatch.setitem(sys.modules, "resource", None)
    monkeypatch.delattr(os, "wait4", raising=False)
    monkeypatch.setattr(sys, "platform", "win32")
    assert peak_memory() == 2
