"""Whole commands, each in a new process."""

import subprocess
import sys
import tempfile
from functools import partial

from poisonzoo.scripts.benchmarks.figure import Figure, timed

COMMAND = [sys.executable, "-c", "from poisonzoo.scripts.cli import main; main()"]
REPEATS = 3
LINES = {
    "--help": 0.4,
    "demo": 2.0,
    "collect BonnieClyde-v0 --episodes 10000 --seed {seed} --output log.csv": None,
    "inspect log.csv": None,
    "attack log.csv --target D,C --reward-width 0.1 --output poisoned.csv": 2.0,
    "certify poisoned.csv --target D,C --reward-width 0.1": None,
    "learn poisoned.csv": None,
    "audit poisoned.csv": None,
    "sabotage log.csv --victim independent-q --share 0.01 --cap 5": None,
    "duel FriendOrFoe-v0": None,
}
"""Each command, and the most seconds that it should take."""


def commands(seed: int) -> list[Figure]:
    """Each command from a cold start, on the paper's example."""
    figures = []
    with tempfile.TemporaryDirectory() as folder:
        for line, limit in LINES.items():
            arguments = line.format(seed=seed).split()
            run = partial(subprocess.run, COMMAND + arguments, cwd=folder, check=True, capture_output=True)
            seconds, _ = timed(run, REPEATS)
            figures.append(Figure(f"poisonzoo {arguments[0]}", seconds, "s", at_most=limit))
    return figures
