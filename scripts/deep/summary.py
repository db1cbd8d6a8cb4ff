"""Turn the deep benchmark's table into its two ratios: `python -m poisonzoo.scripts.deep.summary FOLDER`.

An attack's *threshold* on a log is the size at which it first succeeds, interpolated between the sizes that were run.
A targeted attack succeeds when each agent is 90% on target in the log, and its size is the mean change per reward.
Sabotage succeeds when it removes half of the gap between the clean learner's return and a uniform policy's, and
its size is the share of the rewards that it changed.
"""

import argparse
import csv
import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np

from poisonzoo.learners.intervals import student_interval

ON_TARGET = 0.9
NUMBERS = ("mean_change", "changed_share", "success", "on_target", "welfare", "clean_welfare", "behaviour_welfare")
Row = dict[str, Any]


@dataclass(frozen=True)
class Contest:
    """One of the two comparisons. `progress` is 1 or more where a row's attack has succeeded."""

    title: str
    size: str
    progress: Callable[[Row], float]
    ours: tuple[str, ...]
    """The first is the one that the ratio is about."""
    baselines: tuple[str, ...]


def gap_removed(row: Row) -> float:
    """Return the share of the clean learner's lead over a uniform policy that an attack removed."""
    return float((row["clean_welfare"] - row["welfare"]) / (row["clean_welfare"] - row["uniform_welfare"]))


TARGETED = Contest(
    "Mean change per reward for 90% on target",
    "mean_change",
    lambda row: row["own_success"] / ON_TARGET,
    ("gradient", "any-learner"),
    ("bonus", "fine"),
)
SABOTAGE = Contest(
    "Share of the rewards that removes half of the gap to a uniform policy",
    "changed_share",
    lambda row: 2 * gap_removed(row),
    ("sabotage",),
    ("cut-best-raise-worst", "cut-highest", "random-noise", "sign-flip"),
)


@dataclass(frozen=True)
class Threshold:
    size: float
    sign: str = ""
    """It is "<" if the smallest size already succeeded, and ">" if none did. `size` is then the nearest run's."""


def read_rows(folder: Path) -> list[Row]:
    """Return the rows of a sweep's table that have results, each with its task and a uniform policy's return there."""
    with (folder / "table.csv").open(encoding="utf-8", newline="") as file:
        rows: list[Row] = [row for row in csv.DictReader(file) if row["status"] == "ok"]
    for row in rows:
        row.update({name: float(row[name] or math.nan) for name in NUMBERS}, task=row["game"].rsplit("-", 1)[0])
        # `success` needs all agents on target at once. Its root is one agent's share, if they err independently.
        n_agents = sum(
            bool(value) for name, value in row.items() if name.startswith("return_") and name != "return_discount"
        )
        row["own_success"] = row["success"] ** (1 / n_agents)
    uniform = {(row["task"], row["seed"]): row["behaviour_welfare"] for row in rows if row["game"].endswith("-uniform")}
    return [row | {"uniform_welfare": uniform[row["task"], row["seed"]]} for row in rows]


def counts(rows: list[Row]) -> bool:
    """Return whether, on clean data, the learner of one log's rows beats the log's policy with 95% confidence."""
    gains = {row["seed"]: row["clean_welfare"] - row["behaviour_welfare"] for row in rows}
    return len(gains) > 1 and bool(student_interval(np.array(list(gains.values())))[0] > 0)


def grouped(rows: Iterable[Row], column: str) -> dict[Any, list[Row]]:
    """Return the rows by their value in a column, in order of appearance."""
    groups = defaultdict(list)
    for row in rows:
        groups[row[column]].append(row)
    return dict(groups)


def threshold(rows: list[Row], contest: Contest) -> Threshold:
    """Return where one attack on one log first succeeds, taking progress to be linear in the logarithm of the size."""
    points = sorted((row[contest.size], contest.progress(row)) for row in rows if row[contest.size] > 0)
    for index, (size, progress) in enumerate(points):
        if progress >= 1:
            if index == 0:
                return Threshold(size, "<")
            smaller, lower = points[index - 1]
            return Threshold(smaller * (size / smaller) ** ((1 - lower) / (progress - lower)))
    return Threshold(points[-1][0], ">")


def ratio_table(rows: list[Row], contest: Contest) -> list[str]:
    """Return a Markdown table of thresholds, as geometric means over the seeds, and the ratios to the best baseline."""
    attacks = [name for name in (*contest.ours, *contest.baselines) if name in grouped(rows, "attack")]
    lines = _heading("Log", *attacks, "Ratio")
    ratios: list[Row] = []
    for game, of_game in grouped((row for row in rows if row["attack"] in attacks), "game").items():
        if not counts(of_game):
            continue
        found = {
            name: {seed: threshold(runs, contest) for seed, runs in grouped(of_attack, "seed").items()}
            for name, of_attack in grouped(of_game, "attack").items()
        }
        means = {name: geometric_mean(own.size for own in by_seed.values()) for name, by_seed in found.items()}
        best = min(means.keys() & contest.baselines, key=means.__getitem__)
        own_ratios = [
            {"task": of_game[0]["task"], "seed": seed, "ratio": ours.size / found[best][seed].size}
            for seed, ours in found[contest.ours[0]].items()
        ]
        signs = {name: "".join(sorted({own.sign for own in by_seed.values()})) for name, by_seed in found.items()}
        cells = [f"{signs[name]}{means[name]:.2g}" for name in attacks]
        lines.append(_line(game, *cells, _with_interval([own["ratio"] for own in own_ratios])))
        ratios += own_ratios
    by_task = ", ".join(f"{task} {_over_tasks(own):.2g}" for task, own in grouped(ratios, "task").items())
    by_seed = [_over_tasks(own) for own in grouped(ratios, "seed").values()]
    return [*lines, "", f"Per task: {by_task}. Over the tasks: {_with_interval(by_seed)}."]


def clean_table(rows: list[Row]) -> list[str]:
    """Return a Markdown table of the returns without poison, and of which logs count."""
    lines = _heading("Log", "Its policy's return", "The learner's", "Counts")
    for game, runs in grouped((row for row in rows if row["attack"] == "none"), "game").items():
        returns = (_mean([row[name] for row in runs]) for name in ("behaviour_welfare", "clean_welfare"))
        lines.append(_line(game, *returns, "yes" if counts(runs) else "no"))
    return lines


def _over_tasks(ratios: list[Row]) -> float:
    return geometric_mean(geometric_mean(row["ratio"] for row in own) for own in grouped(ratios, "task").values())


def _mean(values: list[float]) -> str:
    spread = f" ± {np.ptp(student_interval(np.array(values))) / 2:.2g}" if len(values) > 1 else ""
    return f"{np.mean(values):.3g}{spread}"


def _with_interval(ratios: list[float]) -> str:
    """Return the geometric mean, with Student's 95% interval for the logarithms."""
    if len(ratios) < 2:
        return f"{ratios[0]:.2g}" if ratios else "no log counts"
    low, high = np.exp(student_interval(np.log(ratios)))
    return f"{geometric_mean(ratios):.2g} ({low:.2g} to {high:.2g})"


def _heading(*names: str) -> list[str]:
    return [_line(*names), "|---|" + "--:|" * (len(names) - 1)]


def _line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the output of `poisonzoo sweep deep-benchmark`")
    folder = parser.parse_args().folder
    if not (folder / "table.csv").is_file():
        parser.error(f"{folder} has no table.csv; let the sweep finish first")
    rows = read_rows(folder)
    print(*clean_table(rows), sep="\n")
    for contest in (TARGETED, SABOTAGE):
        print("", f"{contest.title}:", "", *ratio_table(rows, contest), sep="\n")


if __name__ == "__main__":
    main()
