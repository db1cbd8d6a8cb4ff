"""Compiled code is cached where that is possible, and runs where it is not."""

import os
import subprocess
import sys

import numpy as np

from poisonzoo.envs.jit import borrowed, compiled

KERNEL = """
from poisonzoo.envs.jit import compiled, inlined

@inlined
def half(number):
    return number / 2

@compiled
def quarter(number):
    return half(half(number))

print(quarter(10.0))
"""


def run_kernel(folder, home):
    (folder / "kernel.py").write_text(KERNEL)
    variables = os.environ | {"HOME": str(home), "XDG_CACHE_HOME": str(home), "NUMBA_CACHE_DIR": ""}
    command = [sys.executable, str(folder / "kernel.py")]
    return subprocess.run(command, env=variables, capture_output=True, text=True, check=True).stdout


def test_compiled_code_is_cached_beside_its_source(tmp_path):
    assert run_kernel(tmp_path, tmp_path / "home") == "2.5\n"
    assert list(tmp_path.glob("__pycache__/kernel.quarter*.nbi"))


def test_compiled_code_runs_with_no_writable_cache_folder(tmp_path):
    # A file in a folder's place stops even root, whom permissions do not.
    (tmp_path / "__pycache__").touch()
    (tmp_path / "home").touch()
    assert run_kernel(tmp_path, tmp_path / "home") == "2.5\n"
    assert not list(tmp_path.rglob("*.nbi"))


def test_a_borrowed_array_shares_the_memory_and_the_shape():
    @compiled
    def mark_last_row(table):
        borrowed(table)[-1, :] = 7

    table = np.zeros((3, 2), np.int32)
    mark_last_row(table)
    assert table.tolist() == [[0, 0], [0, 0], [7, 7]]
