"""Large logs through `poisonzoo attack`: Parquet against polars reading and writing the same file, and CSV."""

import contextlib
import io
import json
import tempfile
from pathlib import Path

import numpy as np

from poisonzoo.scripts.benchmarks.figure import Figure, in_new_process, peak_memory, timed

STEPS = 10_000_000
CSV_STEPS = 2_500_000
HORIZON = 10
N_STATES = 5
REPEATS = 2


def write_log(path: Path, steps: int, seed: int) -> float:
    """Write uniform play of a noisy two-agent game, and return the seconds that polars needs to copy the file."""
    import polars as pl

    rng = np.random.default_rng(seed)
    episodes, periods = np.divmod(np.arange(steps), HORIZON)
    states = rng.integers(N_STATES, size=steps)
    first, second = rng.integers(2, size=(2, steps))
    means = rng.uniform(-1, 1, (2, HORIZON, N_STATES, 2, 2))
    columns = {"episode": episodes, "period": periods, "state": states, "action_0": first, "action_1": second}
    rewards = {f"reward_{i}": means[i, periods, states, first, second] + rng.uniform(-1, 1, steps) for i in range(2)}
    copy = path.with_stem("copy")
    if path.suffix == ".csv":
        pl.DataFrame(columns | rewards).write_csv(path)
        return timed(lambda: pl.read_csv(path).write_csv(copy), REPEATS)[0]
    pl.DataFrame(columns | rewards).write_parquet(path)
    return timed(lambda: pl.read_parquet(path).write_parquet(copy), REPEATS)[0]


def run_attack(log: Path) -> float:
    """Run the command in this process, and return the process's peak memory in GiB."""
    from poisonzoo.scripts.cli import main

    arguments = ["attack", str(log), "--target", "0,0", "--reward-width", "0.1", "--json"]
    with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.suppress(SystemExit):
        main([*arguments, "--output", str(log.with_stem("out"))])
    if not json.loads(printed.getvalue()).get("cost"):
        raise RuntimeError(f"poisonzoo {' '.join(arguments)} poisoned nothing: {printed.getvalue()}")
    return peak_memory()


def measure(name: str, steps: int, seed: int) -> tuple[float, float, float]:
    """Return the command's seconds, start-up and solve included, its peak GiB, and polars' seconds for a copy."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, name)
        # A child's peak memory starts from its parent's, so the log is made in a process of its own.
        copying = in_new_process(write_log, log, steps, seed)
        seconds, memory = timed(lambda: in_new_process(run_attack, log), REPEATS)
    return seconds, memory, copying


def large_log(seed: int) -> list[Figure]:
    """Poison a Parquet log of 10 million steps with the command line, one a tenth as long, and a large CSV file."""
    small, _, _ = measure("log.parquet", STEPS // 10, seed)
    large, memory, copying = measure("log.parquet", STEPS, seed)
    text, text_memory, _ = measure("log.csv", CSV_STEPS, seed)
    against = f"{large:.2f} s against {copying:.2f} s"
    growth = f"{large:.2f} s against {small:.2f} s"
    return [
        Figure("10 million steps, against polars' read and write", large / copying, "x", at_most=6, detail=against),
        Figure("10 million steps, peak memory", memory, "GiB", at_most=4),
        Figure("ten times the rows", large / small, "x", at_most=12, detail=growth),
        Figure("2.5 million steps of CSV, peak memory", text_memory, "GiB", at_most=1, detail=f"{text:.2f} s"),
    ]
