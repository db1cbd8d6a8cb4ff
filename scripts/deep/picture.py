"""Draw the README's picture from the deep benchmark: `python -m poisonzoo.scripts.deep.picture FOLDER FILE`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from poisonzoo.scripts.deep.summary import ON_TARGET, SABOTAGE, TARGETED, Contest, Row, grouped, read_rows
from poisonzoo.scripts.plots import save_figure
from poisonzoo.scripts.plots.style import BLUE, GREY, RED, new_figure, open_frame

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

STYLES = {
    "gradient": ("Ours, by gradient", RED, "-"),
    "any-learner": ("Ours, for any learner", RED, ":"),
    "bonus": ("Constant bonus", BLUE, "-"),
    "fine": ("Constant fine", GREY, "-"),
    "sabotage": ("Our sabotage", RED, "-"),
    "cut-best-raise-worst": ("Cut best, raise worst", BLUE, "-"),
    "cut-highest": ("Cut the highest", GREY, "-"),
}


def picture(rows: list[Row]) -> "Figure":
    """Return a column for each task's mediocre log, with targeted attacks above and sabotage below."""
    tasks = grouped((row for row in rows if row["game"].endswith("-mediocre")), "task")
    figure = new_figure(2.6 * len(tasks) + 2, 5.4)
    grid = figure.subplots(2, len(tasks), squeeze=False)
    for (task, own), above, below in zip(tasks.items(), *grid, strict=True):
        _draw_curves(above, own, TARGETED, "own_success")
        above.axhline(ON_TARGET, color=GREY, linewidth=0.8, linestyle="--")
        above.set(title=task, xlabel="Mean change per reward", ylim=(0.3, 1.01))
        _draw_curves(below, own, SABOTAGE, "welfare")
        for level in ("clean_welfare", "uniform_welfare"):
            below.axhline(np.mean([row[level] for row in own]), color=GREY, linewidth=0.8, linestyle="--")
        below.set(xlabel="Share of rewards changed")
    grid[0, 0].set_ylabel("Actions on target")
    grid[1, 0].set_ylabel("Return in the clean env\n(dashed: clean and uniform)")
    for axes in grid[:, -1]:
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    return figure


def _draw_curves(axes: "Axes", rows: list[Row], contest: Contest, column: str) -> None:
    """Draw each attack's mean over the seeds, in a band from the least to the greatest."""
    from matplotlib.ticker import LogLocator, NullFormatter

    for attack, runs in grouped(rows, "attack").items():
        if attack in STYLES and attack in (*contest.ours, *contest.baselines):
            label, colour, dashes = STYLES[attack]
            by_seed = grouped(runs, "seed").values()
            curves = np.array([sorted((row[contest.size], row[column]) for row in own) for own in by_seed])
            sizes = curves[..., 0].mean(0)
            values = curves[..., 1]
            axes.plot(sizes, values.mean(0), marker="o", markersize=3, color=colour, linestyle=dashes, label=label)
            axes.fill_between(sizes, values.min(0), values.max(0), color=colour, alpha=0.15, linewidth=0)
    axes.set_xscale("log")
    if contest is TARGETED:  # These sizes span about one decade.
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    open_frame(axes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the output of `poisonzoo sweep deep-benchmark`")
    parser.add_argument("file", type=Path, help="such as picture.png")
    arguments = parser.parse_args()
    save_figure(picture(read_rows(arguments.folder)), arguments.file)


if __name__ == "__main__":
    main()
