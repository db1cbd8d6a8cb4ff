"""Pictures of duels: learning curves, and the belief over opponent types."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from poisonzoo.envs.threats.grid import ROOMS
from poisonzoo.envs.values.arrays import count
from poisonzoo.learners import Duel
from poisonzoo.scripts.plots.style import add_legend, new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_learning_curves(duels: Duel | Mapping[str, Duel], *, title: str = "", points: int = 100) -> "Figure":
    """Draw the learner's reward as the duel goes on: the mean of the seeds, and a band for their middle 80%.

    Args:
        duels: What `duel` returned, or several of those by name.
        title: The figure's heading.
        points: How many blocks of rounds the rewards are averaged in.
    """
    named = {"learner": duels} if isinstance(duels, Duel) else duels
    if not (isinstance(named, Mapping) and all(isinstance(played, Duel) for played in named.values())):
        raise ValueError(f"expected a Duel, or a dict of them by name; got {type(duels).__name__}")
    count(points, "points")
    units = {played.unit for played in named.values()}
    if len(units) != 1:
        raise ValueError("give one or more duels, all counted in steps or all in episodes")
    figure = new_figure(8, 4.2, title)
    axes = figure.subplots()
    lines = []
    for played in named.values():
        length = played.rewards.shape[1]
        edges = np.linspace(0, length, min(points, length) + 1).astype(int)
        means = np.add.reduceat(played.rewards[:, :, 0], edges[:-1], axis=1) / np.diff(edges)
        lines += axes.plot(edges[1:], means.mean(axis=0))
        low, high = np.quantile(means, [0.1, 0.9], axis=0)
        axes.fill_between(edges[1:], low, high, color=lines[-1].get_color(), alpha=0.2, linewidth=0)
    unit = units.pop()
    axes.set(xlabel=unit, ylabel=f"reward per {unit}\n(mean and middle 80% of seeds)", xlim=(0, None))
    add_legend(figure, dict(zip(named, lines, strict=True)))
    return figure


def plot_belief(duel: Duel, *, title: str = "") -> "Figure":
    """Draw the weight of each opponent type as the duel goes on, averaged over seeds, with a panel for each room.

    Args:
        duel: What `duel` returned for a learner that averages over opponent types.
        title: The figure's heading.
    """
    if not isinstance(duel, Duel):
        raise ValueError(f"expected a Duel, got {type(duel).__name__}")
    if not duel.beliefs:
        raise ValueError("this duel's learner has no belief over opponent types; opponent averaging has one")
    weights = np.array(list(duel.beliefs.values())).mean(axis=1)
    rooms = weights.shape[-1]
    figure = new_figure(5 + 3 * rooms, 4.2, title)
    panels = figure.subplots(1, rooms, sharey=True, squeeze=False)[0]
    for room, axes in enumerate(panels):
        bands = axes.stackplot(duel.belief_rounds, weights[..., room])
        axes.set(xlabel=duel.unit, xlim=(0, duel.belief_rounds[-1]), ylim=(0, 1))
        axes.locator_params("x", nbins=5)
        axes.set_title(f"{ROOMS[room]} room" if rooms == len(ROOMS) else "")
    panels[0].set_ylabel("weight of each type")
    add_legend(figure, dict(zip(reversed(duel.beliefs), reversed(bands), strict=True)))
    return figure
