"""Pictures of a sweep's table: lines against one setting, or a matrix over two."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

DASHES = ("-", "--", ":", "-.")
MAX_PANELS = 24
MAX_NAMED = 40
"""The most lines in a legend, and rows or columns that a matrix labels."""
LEARNED = ("success", "success_on_path", "welfare", "harm")


def plot_sweep(
    table: "pl.DataFrame",
    x: str,
    y: str | Sequence[str] = "cost",
    *,
    rows: str | None = None,
    panels: str | None = None,
    log: str = "",
    title: str = "",
) -> "Figure":
    """Draw the mean over seeds of `y`, one column or several, against `x`, with a panel for each value of `panels`.

    There is a line for each combination of the other settings, in a band from its least to its greatest seed. `log`
    names the logarithmic axes: "x", "y" or "xy". With `rows`, it is a matrix of `rows` by `x` instead, one for each
    of `y`. Settings are never averaged together, and runs without a result are left out.
    """
    import matplotlib
    from matplotlib.figure import Figure

    ys = [y] if isinstance(y, str) else list(y)
    for column in (x, *ys, rows or x, panels or x, "seed"):
        if column not in table.columns:
            raise ValueError(f"the table has no column {column!r}; it has {', '.join(table.columns)}")
    if any(isinstance(table[column].drop_nulls().first(), str) for column in ys):
        raise ValueError(f"y must name columns of numbers, got {y!r}")
    shown = [column for column in (panels, x, rows) if column]
    others = _other_settings(table, shown, learners=any(c in LEARNED or c.startswith("return_") for c in ys))
    parts = _split(table, [panels] if panels else [])
    if rows:
        parts = _split(table, [*filter(None, [panels]), *others])
    cells = [(name, part, own) for name, part in parts.items() for own in ([[one] for one in ys] if rows else [ys])]
    if len(cells) > MAX_PANELS:
        title, cells = f"{title} (the first {MAX_PANELS} of {len(cells)} panels)", cells[:MAX_PANELS]
    across = len(ys) if rows and len(ys) > 1 else min(len(cells), 3)
    down = math.ceil(len(cells) / across)
    height = 1.8 + 0.3 * min(table[rows].n_unique(), MAX_NAMED) if rows else 3.6
    with matplotlib.rc_context({"text.parse_math": False, "text.usetex": False}):
        figure = Figure(figsize=(2.2 + 4.4 * across, 0.4 + height * down), layout="constrained")
        names = list(_split(table, others))
        lines: dict[str, Any] = {}
        for index, (name, part, own) in enumerate(cells):
            axes = figure.add_subplot(down, across, index + 1)
            if rows:
                _matrix(axes, part, x, rows, own[0], labelled=index % across == 0)
                axes.set_title(f"{own[0]}\n{name}".strip(), fontsize="medium")
            else:
                lines |= _lines(axes, _split(part, others), names, x, own, log)
                axes.set_title(name, fontsize="medium")
        figure.suptitle(title)
        if len(lines) <= MAX_NAMED and any(lines):
            box = figure.legend(list(lines.values()), [""] * len(lines), loc="outside right center", frameon=False)
            for text, name in zip(box.get_texts(), lines, strict=True):
                text.set_text(name)
    return figure


def _other_settings(table: "pl.DataFrame", shown: list[str], learners: bool) -> list[str]:
    """Return the settings, which are the columns before the seed, that still tell rows apart once `shown` are fixed."""
    fixed = ["episodes" if column == "steps" else column for column in shown]
    others: list[str] = []
    for column in table.columns[: table.columns.index("seed")]:
        known = list(dict.fromkeys([*fixed, *others]))
        relevant = column not in known and (learners or not column.startswith("learner"))
        if relevant and table.n_unique([*known, column]) > table.n_unique(known):
            others.append(column)
    return others


def _text(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else "none" if value is None else str(value)


def _split(table: "pl.DataFrame", columns: list[str]) -> dict[str, "pl.DataFrame"]:
    """Return the rows for each combination of `columns`, by a name such as "greedy, margin = 0.1"."""
    if not columns:
        return {"": table}
    parts = {}
    for values, part in table.partition_by(columns, as_dict=True).items():
        pairs = [(column, value) for column, value in zip(columns, values, strict=True) if value is not None]
        words = [str(v) if c in ("game", "attack", "learner") else f"{c} = {v}" for c, v in pairs]
        parts[", ".join(words)] = part
    return parts


def _summary(part: "pl.DataFrame", by: list[str], y: str) -> "pl.DataFrame":
    """Return the mean, least and greatest finite `y` for each combination of `by`, whose columns become 0, 1..."""
    import polars as pl

    values = pl.DataFrame({str(i): part[name] for i, name in enumerate(by)} | {"y": part[y].cast(pl.Float64)})
    finite = pl.col("y").filter(pl.col("y").is_finite())
    groups = values.group_by(values.columns[:-1], maintain_order=True)
    return groups.agg(mean=finite.mean(), low=finite.min(), high=finite.max())


def _lines(
    axes: "Axes", parts: dict[str, "pl.DataFrame"], names: list[str], x: str, ys: list[str], log: str
) -> dict[str, Any]:
    """Draw a line for each part and each of `ys`, coloured by its place in `names`, and return them by label."""
    from matplotlib.ticker import LogFormatter, MaxNLocator

    lines, kind = {}, next(iter(parts.values()))[x].dtype
    for name, part in parts.items():
        for style, y in enumerate(ys):
            summary = _summary(part, [x], y)
            summary = summary.drop_nulls("0").sort("0") if kind.is_numeric() else summary
            at = summary["0"].to_list() if kind.is_numeric() else list(map(_text, summary["0"]))
            mean, low, high = (summary[column].to_numpy() for column in ("mean", "low", "high"))
            colour = f"C{names.index(name) if len(names) > 1 else style}"
            dashes = DASHES[(style + names.index(name) // 10) % len(DASHES)]
            (line,) = axes.plot(at, mean, color=colour, linestyle=dashes, marker="ox+s"[style % 4], markersize=5)
            axes.fill_between(at, low, high, color=colour, alpha=0.15, linewidth=0)
            lines[", ".join(filter(None, [name, y * (len(ys) > 1)]))] = line
    axes.set(xlabel=x, ylabel=", ".join(ys))
    if kind.is_integer():
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    for letter, axis, top in (("x", axes.xaxis, axes.dataLim.x1), ("y", axes.yaxis, axes.dataLim.y1)):
        if letter in log and top > 0 and (letter == "y" or kind.is_numeric()):
            axes.set(**{f"{letter}scale": "log"})
            axis.set_major_formatter(lambda value, _: f"{value:,.10g}")  # The default one writes mathtext.
            axis.set_minor_formatter(LogFormatter())
    axes.grid(alpha=0.25)
    return lines


def _matrix(axes: "Axes", part: "pl.DataFrame", x: str, rows: str, y: str, labelled: bool) -> None:
    down, across = (part[column].unique(maintain_order=True).to_list() for column in (rows, x))
    means = np.full((len(down), len(across)), np.nan)
    for row, column, mean, *_ in _summary(part, [rows, x], y).iter_rows():
        means[down.index(row), across.index(column)] = mean
    low, high = np.nanmin(means, initial=0.0), np.nanmax(means, initial=1e-300)
    high = 1.0 if y.startswith("success") else high
    axes.imshow(means, cmap="Blues", vmin=low, vmax=high, aspect="auto")
    if max(means.shape) <= MAX_NAMED:
        axes.set_xticks(range(len(across)), map(_text, across), rotation=30, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(down)), [_text(row) * labelled for row in down])
        for (row, column), mean in np.ndenumerate(means):
            text = "none" if np.isnan(mean) else f"{mean:,.0f}" if abs(mean) >= 100 else f"{mean:.2g}"
            colour = "white" if mean > low + 0.6 * (high - low) else "black"
            axes.text(column, row, text, ha="center", va="center", color=colour, fontsize="small")
    axes.set(xlabel=x, ylabel=rows * labelled)
