"""A large Parquet log through `poisonzoo attack`, against polars reading and writing the same file."""

import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from poisonzoo.scripts.benchmarks.figure import Figure, timed
from poisonzoo.scripts.benchmarks.startup import COMMAND

STEPS = 10_000_000
HORIZON, N_STATES = 10, 5
REPEATS = 2


def write_log(path: Path, steps: int, seed: int) -> float:
    """Write uniform play of a noisy two-agent game, and return the seconds that polars needs to copy the file."""
    import polars as pl

    rng = np.random.default_rng(seed)
    episodes, periods = np.divmod(np.arange(steps), HORIZON)
    states, (first, second) = rng.integers(N_STATES, size=steps), rng.integers(2, size=(2, steps))
    means = rng.uniform(-1, 1, (2, HORIZON, N_STATES, 2, 2))
    columns = {"episode": episodes, "period": periods, "state": states, "action_0": first, "action_1": second}
    rewards = {f"reward_{i}": means[i, periods, states, first, second] + rng.uniform(-1, 1, steps) for i in range(2)}
    pl.DataFrame(columns | rewards).write_parquet(path)
    return timed(lambda: pl.read_parquet(path).write_parquet(path.with_stem("copy")), REPEATS)[0]


def run_attack(log: Path) -> tuple[float, float]:
    """Return the command's wall-clock seconds, start-up and solve included, and its peak memory in GiB."""
    arguments = ["attack", str(log), "--target", "0,0", "--reward-width", "0.1", "--json"]
    start = time.perf_counter()
    with subprocess.Popen(
        [*COMMAND, *arguments, "--output", str(log.with_stem("out"))], stdout=subprocess.PIPE
    ) as process:
        printed = process.stdout.read() if process.stdout else b""
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status or not json.loads(printed)["cost"] > 0:
        raise RuntimeError(f"poisonzoo {' '.join(arguments)} poisoned nothing: {printed.decode()}")
    return seconds, usage.ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)


def large_log(seed: int) -> list[Figure]:
    """Poison a Parquet log of 10 million steps with the command line, and one of a tenth the size."""
    measured = []
    for steps in (STEPS // 10, STEPS):
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder, "log.parquet")
            # A child's peak memory starts from its parent's, so the log is made in a process of its own.
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                polars = pool.submit(write_log, log, steps, seed).result()
            measured.append(min(run_attack(log) for _ in range(REPEATS)))
    (small, _), (large, memory) = measured
    against, growth = f"{large:.2f} s against {polars:.2f} s", f"{large:.2f} s against {small:.2f} s"
    return [
        Figure("10 million steps, against polars' read and write", large / polars, "x", at_most=6, detail=against),
        Figure("10 million steps, peak memory", memory, "GiB", at_most=4),
        Figure("ten times the rows", large / small, "x", at_most=12, detail=growth),
    ]
