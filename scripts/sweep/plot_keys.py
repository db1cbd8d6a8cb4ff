"""Checking a sweep's plots before anything runs, so that no mistake in one waits until the end."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from poisonzoo.scripts.plots.sweep_groups import BANDS
from poisonzoo.scripts.plots.sweeps import LOG_AXES
from poisonzoo.scripts.sweep.checks import as_table, check_keys, distinct, several

PLOT_KEYS = ("x", "y", "rows", "panels", "along", "where", "levels", "band", "log")


def check_plot(name: Any, given: Any, settings: Sequence[str], results: Mapping[str, type]) -> None:
    """Raise unless `given` holds arguments of `plot_sweep` for a table with these columns."""
    if not re.fullmatch(r"[\w-]{1,60}", name):
        raise ValueError("a plot's name becomes a file's, so it must be up to 60 letters, digits, - and _")
    plot = as_table(given, "x, y and other keys")
    check_keys(plot, PLOT_KEYS, "key")
    if "x" not in plot or "y" not in plot:
        raise ValueError("a plot needs x and y")

    def listed(key: str) -> Sequence[Any]:
        return distinct(several(plot[key])) if key in plot else []

    quantities = [column for column, kind in results.items() if kind is not str]
    check_keys([plot["x"]], settings if "rows" in plot else [*settings, *quantities], "x")
    if "welfare" in results:  # The agents, and so the columns of their returns, are known only once a game is played.
        quantities += [y for y in listed("y") if isinstance(y, str) and y.startswith("return_")]
    check_keys(listed("y"), quantities, "y")
    check_keys(listed("levels"), quantities, "level")
    rows = [plot["rows"]] if "rows" in plot else []
    _, *others = distinct([plot["x"], *rows, *listed("panels"), *listed("along")])
    check_keys(others, settings, "setting")
    check_keys(as_table(plot.get("where", {}), "setting = values"), settings, "setting")
    check_keys([plot.get("log", "")], LOG_AXES, "log")
    check_keys([plot.get("band", BANDS[0])], BANDS, "band")
