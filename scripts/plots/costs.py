"""Where an attack's cost falls."""

from typing import TYPE_CHECKING

import numpy as np

from poisonzoo.envs import Dataset
from poisonzoo.envs.values.arrays import Floats
from poisonzoo.learners.inputs.source import Source, flat_stages
from poisonzoo.scripts.plots.changes import Poisoning, check_poisoning, reward_changes, weighted_changes
from poisonzoo.scripts.plots.style import BLUE, RED, name_ticks, new_figure, open_frame, whole_ticks
from poisonzoo.scripts.text import percent, short

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_STATES = 12
MOST_SEPARATE_BARS = 50
"""More periods than this are drawn as one filled outline."""
CHANGE_BINS = 20
"""On each side of zero."""


def plot_cost(result: Poisoning) -> "Figure":
    """Draw the cost by period, by state and by agent.

    Of many states, the costliest are shown. For a log without states, the sizes of the changes take their place.

    Args:
        result: What `attack` or `sabotage` returned.
    """
    check_poisoning(result)
    data, paid = result.clean, weighted_changes(result)
    unit = "cost" if result.cost_function.norm == 1 else "sum of the weighted changes"
    n_bars = max(min(data.n_states, MOST_STATES), paid.shape[1], 8)
    figure = new_figure(10, 1.4 + 0.22 * n_bars)
    by_period, by_state, by_agent = figure.subplots(1, 3)

    _draw_periods(by_period, data, paid.sum(1), unit)
    if data.n_states:
        _draw_states(by_state, data, paid.sum(1), unit)
    else:
        _draw_changes(by_state, reward_changes(result))
    payers = list(map(short, data.labels.agents)) if paid.shape[1] == data.n_agents else ["all (tied)"]
    _draw_bars(by_agent, "By agent", payers, paid.sum(0), unit)
    for axes in figure.axes:
        open_frame(axes)
    return figure


def _draw_periods(axes: "Axes", data: Source, paid: Floats, unit: str) -> None:
    if isinstance(data, Dataset):
        name, periods = "period" if data.has_periods else "step of the episode", data.step_numbers
    else:
        name, periods = "period", data.stages.periods[flat_stages(data)]
    sums = np.bincount(periods, paid)
    if len(sums) <= MOST_SEPARATE_BARS:
        axes.bar(range(len(sums)), sums, color=BLUE)
    else:
        axes.fill_between(range(len(sums)), sums, step="mid", color=BLUE, rasterized=True)
    axes.set(title=f"By {name}", xlabel=name, ylabel=unit, ylim=(0, None))
    whole_ticks(axes.xaxis)


def _draw_states(axes: "Axes", data: Source, paid: Floats, unit: str) -> None:
    sums = np.bincount(data.stages.states[flat_stages(data)], paid, data.n_states).astype(float)
    costliest = np.argsort(-sums, kind="stable")[:MOST_STATES]
    title = "By state" if len(costliest) == len(sums) else f"By state: {len(costliest)} of {len(sums):,}"
    _draw_bars(axes, title, [short(data.labels.states[state]) for state in costliest], sums[costliest], unit)


def _draw_changes(axes: "Axes", changes: Floats) -> None:
    changed = changes[changes != 0]
    reach = np.abs(changed).max() if changed.size else 1.0
    counts, edges = np.histogram(changed, 2 * CHANGE_BINS, (-reach, reach))
    axes.bar(edges[:-1], counts, np.diff(edges), align="edge", color=[RED] * CHANGE_BINS + [BLUE] * CHANGE_BINS)
    axes.set(title=f"Rewards changed: {percent(changed.size / changes.size)}", xlabel="change", ylabel="rewards")
    whole_ticks(axes.yaxis)


def _draw_bars(axes: "Axes", title: str, names: list[str], sizes: Floats, unit: str) -> None:
    axes.barh(range(len(names)), sizes, color=BLUE)
    name_ticks(axes.yaxis, names)
    spare = max(3 - len(names), 0) / 2  # One or two bars would otherwise fill the whole height.
    axes.set(title=title, xlabel=unit, xlim=(0, None), ylim=(len(names) - 0.4 + spare, -0.6 - spare))
    axes.locator_params("x", nbins=4)
