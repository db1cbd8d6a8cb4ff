"""Where an attack's cost falls."""

import math
from typing import TYPE_CHECKING

import numpy as np

from poisonzoo.attackers import AttackResult
from poisonzoo.attackers.terms.source import flat_rewards, flat_stages, tie_of
from poisonzoo.envs.values.arrays import Floats
from poisonzoo.scripts.plots.style import BLUE, name_ticks, new_figure, short, whole_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_STATES = 12


def weighted_changes(result: AttackResult) -> Floats:
    """Return (H, S, n): the sum of the weighted, absolute changes, which add up to an L1 cost.

    Tied rewards are paid for once, so their last axis has length 1.
    """
    clean = result.clean
    changes = np.abs(np.subtract(flat_rewards(result.data), flat_rewards(clean), dtype=float))
    changes *= result.cost_function.by_record(clean)[0]
    places, shape = clean.stages.keys[flat_stages(clean)], clean.shape[:2]
    paid = changes.T[:1] if tie_of(clean) else changes.T
    return np.stack([np.bincount(places, own, math.prod(shape)).reshape(shape) for own in paid], -1)


def plot_cost(result: AttackResult) -> "Figure":
    """Draw the cost by period, by state and by agent. Of many states, the costliest are shown."""
    paid, labels = weighted_changes(result), result.clean.labels
    by_period, by_state, by_agent = paid.sum((1, 2)), paid.sum((0, 2)), paid.sum((0, 1))
    states = np.argsort(-by_state, kind="stable")[:MOST_STATES]
    rows = max(len(states), len(by_agent), 6)
    figure = new_figure(10, 1.4 + 0.22 * rows)
    periods, places, agents = figure.subplots(1, 3)
    unit = "cost" if result.cost_function.norm == 1 else "sum of the weighted changes"

    if len(by_period) <= 50:
        periods.bar(range(len(by_period)), by_period, color=BLUE)
    else:
        periods.stairs(by_period, np.arange(len(by_period) + 1) - 0.5, fill=True, color=BLUE)
    periods.set(title="By period", xlabel="period", ylabel=unit, ylim=(0, None))
    whole_ticks(periods.xaxis)
    some = f": {len(states)} of {len(by_state):,}" if len(states) < len(by_state) else ""
    _bars(places, f"By state{some}", [short(labels.states[state]) for state in states], by_state[states], unit)
    names = [short(agent) for agent in labels.agents] if len(by_agent) == labels.n_agents else ["all (tied)"]
    _bars(agents, "By agent", names, by_agent, unit)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _bars(axes: "Axes", title: str, names: list[str], sizes: Floats, unit: str) -> None:
    axes.barh(range(len(names)), sizes, color=BLUE)
    name_ticks(axes.yaxis, names)
    spare = max(3 - len(names), 0) / 2
    axes.set(title=title, xlabel=unit, xlim=(0, None), ylim=(len(names) - 0.4 + spare, -0.6 - spare))
    axes.locator_params("x", nbins=4)
