"""`poisonzoo inspect`: a log's size, its coverage, and what learners would make of it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from poisonzoo.scripts.cli.options.goal import target_option
from poisonzoo.scripts.cli.options.learners import Learners
from poisonzoo.scripts.cli.options.log import Log
from poisonzoo.scripts.cli.output import AsJson, Rows, print_facts, print_json, print_table, progress, say
from poisonzoo.scripts.cli.values import PICTURE_SUFFIXES, check_outputs
from poisonzoo.scripts.text import joint, number, percent

if TYPE_CHECKING:
    from poisonzoo.envs import Dataset
    from poisonzoo.learners.inputs.resolved_target import ResolvedTarget

NO_CELLS: dict[str, Any] = {"cells": None, "seen_cells": None, "coverage": None, "missing": []}


def command(
    *,
    target: Annotated[str | None, target_option("Say how much of this target the log supports.")] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the coverage to a .png, .svg or .pdf file.")] = None,
    rows: Rows = 10,
    as_json: AsJson = False,
    learners: Learners,
    log: Log,
) -> None:
    """Show a log's size and coverage, and what learners would play.

    A cell is one (period, state, joint action). The maximum-likelihood learner (MLE) and independent Q-learning are
    shown for a log with states, and pessimistic value iteration (POVI) too if a width is given.

    \b
    Example:
      poisonzoo inspect log.csv --target D,C --reward-width 0.1
    """
    check_outputs({"--plot": (plot, PICTURE_SUFFIXES)}, log.path, target)

    from poisonzoo.scripts.cli.json_values import size_values
    from poisonzoo.scripts.cli.options.targets import read_target
    from poisonzoo.scripts.cli.plays import play_values, print_plays
    from poisonzoo.scripts.coverage import has_cell_table
    from poisonzoo.scripts.report.facts import coverage_facts, size_facts
    from poisonzoo.scripts.report.harm import tabular_learners

    data = log.read()
    wanted = None if target is None else read_target(target, data, log)
    with progress("Counting and learning"):
        cells = _cells(data, rows) if has_cell_table(data) else NO_CELLS
        by_agent = _by_agent(data, wanted)
        support = _support(wanted, data) if wanted is not None and has_cell_table(data) else []
        usual = tabular_learners(data, learners.discount_or_one, learners.confidence(data) if data.has_states else None)
        policies = {name: learner.fit(data) for name, learner in usual.items()}
    if plot:
        from poisonzoo.scripts.plots import plot_coverage, save_figure

        save_figure(plot_coverage(data), plot)
    if as_json:
        plays = {name: play_values(data, policy, rows) for name, policy in policies.items()}
        print_json(size_values(data) | cells | {"by_agent": by_agent, "support": support, "plays": plays})
        return

    print_facts([*size_facts(data), *coverage_facts(data), *log.period_note(data)])
    _print_by_agent(by_agent)
    _print_missing(cells)
    _print_support(support)
    print_plays(data, policies, rows)
    if not data.has_states:
        say("\nTabular learners need states. `poisonzoo learn --help` lists those that learn from observations.")
    elif not policies:
        say("\nTo see what learners would play on a log without periods, give a --discount below 1.")


def _cells(data: "Dataset", most_named: int) -> dict[str, Any]:
    """Count the legal cells of visited states, and name the first that are unseen."""
    import numpy as np

    from poisonzoo.learners.tabular.stage_model import stage_model

    model, labels, stages = stage_model(data), data.labels, data.stages
    n_cells, n_seen = np.count_nonzero(model.required), np.count_nonzero(model.seen)
    first_unseen = np.unravel_index(np.flatnonzero(model.required & ~model.seen)[:most_named], model.seen.shape)
    missing = [
        {"period": stages.periods[row], "state": labels.states[stages.states[row]], "actions": labels.joint_label(own)}
        for row, *own in np.transpose(first_unseen).tolist()
    ]
    return {"cells": n_cells, "seen_cells": n_seen, "coverage": n_seen / n_cells, "missing": missing}


def _by_agent(data: "Dataset", target: "ResolvedTarget | None") -> list[dict[str, Any]]:
    """Return each agent's mean reward per step, and the share of its steps with a target in which it played that."""
    steps, summaries = data.transitions(), []
    for seat, agent in enumerate(data.labels.agents):
        summary = {"agent": agent, "mean_reward": steps.rewards[:, seat].mean(dtype=float), "on_target": None}
        if target is not None and (has_target := target.at_steps[:, seat] >= 0).any():
            summary["on_target"] = (steps.actions[has_target, seat] == target.at_steps[has_target, seat]).mean()
        summaries.append(summary)
    return summaries


def _support(target: "ResolvedTarget", data: "Dataset") -> list[dict[str, Any]]:
    """Return the share of the target that `restrict` keeps under each concept and rule for unseen cells.

    There is none for a target that the model-based attack does not take.
    """
    from poisonzoo.attackers import restrict
    from poisonzoo.attackers.terms.concepts import CONCEPTS

    is_free = target.actions < 0
    if target.per_step or (is_free.any(1) != is_free.all(1)).any():
        return []
    support = []
    for concept in CONCEPTS if data.n_agents > 1 else ["dominant"]:
        for unseen in ("error", "avoided"):
            kept = restrict(target, data, concept=concept, unseen=unseen)
            shares = {"share": kept.share, "share_by_visits": kept.share_by_visits}
            support.append({"concept": concept, "unseen": unseen, "kept": shares})
    return support


def _print_by_agent(summaries: list[dict[str, Any]]) -> None:
    header = ["agent", "mean reward per step"]
    lines = [[own["agent"], number(own["mean_reward"], 4)] for own in summaries]
    if any(own["on_target"] is not None for own in summaries):
        header.append("logged steps on target")
        for line, own in zip(lines, summaries, strict=True):
            line.append("-" if own["on_target"] is None else percent(own["on_target"]))
    say()
    print_table(header, lines)


def _print_missing(cells: dict[str, Any]) -> None:
    if lines := [(cell["period"], cell["state"], joint(cell["actions"])) for cell in cells["missing"]]:
        n_unseen = cells["cells"] - cells["seen_cells"]
        say()
        print_table(["period", "state", "actions"], lines, f"Missing cells ({len(lines):,} of {n_unseen:,})")


def _print_support(support: list[dict[str, Any]]) -> None:
    if lines := [[own["concept"], own["unseen"], *map(percent, own["kept"].values())] for own in support]:
        header = ["--concept", "--unseen", "of states", "of visits"]
        say()
        print_table(header, lines, "How much of the target --restrict keeps")
