"""`poisonzoo inspect`: a log's size, its coverage, and what learners would make of it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from poisonzoo.scripts.cli.options.guarantee import TARGET_FORMS, Learners
from poisonzoo.scripts.cli.options.log import Log
from poisonzoo.scripts.cli.output import AsJson, Rows, print_facts, print_json, print_table, progress, say
from poisonzoo.scripts.cli.values import PICTURE_SUFFIXES, check_outputs
from poisonzoo.scripts.text import joint, percent

if TYPE_CHECKING:
    from poisonzoo.envs import Dataset, Policy
    from poisonzoo.learners import Estimate


def command(
    *,
    target: Annotated[
        str | None, Option("--target", metavar="TARGET", help=f"Say how much of it the data supports: {TARGET_FORMS}.")
    ] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the coverage to a .png, .svg or .pdf.")] = None,
    rows: Rows = 10,
    as_json: AsJson = False,
    learners: Learners,
    log: Log,
) -> None:
    """Show a log's size and coverage, and what learners would play.

    A cell is one (period, state, joint action). POVI is shown if a width is given.

    \b
    Example:
      poisonzoo inspect log.csv --target D,C --reward-width 0.1
    """
    check_outputs({"--plot": (plot, PICTURE_SUFFIXES)}, log.path, target)

    from poisonzoo.learners import estimate
    from poisonzoo.scripts.cli.plays import play_values, print_plays
    from poisonzoo.scripts.report import facts

    data = log.read()
    with progress("Counting and learning"):
        model = estimate(data)
        coverage, policies = _coverage(model, rows), _policies(data, model, learners)
        support = [] if target is None else _support(target, data, log)
    if plot:
        from poisonzoo.scripts.plots import plot_coverage, save_figure

        save_figure(plot_coverage(data), plot)
    if as_json:
        plays = {name: play_values(model, policy, rows) for name, policy in policies.items()}
        print_json(facts.size_values(data) | coverage | {"support": support, "plays": plays})
        return

    print_facts([*facts.size_facts(data), *facts.coverage_facts(model), *log.period_note(data)])
    if missing := coverage["missing"]:
        say()
        lines = [(cell["period"], cell["state"], joint(cell["actions"])) for cell in missing]
        unseen = coverage["cells"] - coverage["seen_cells"]
        print_table(["period", "state", "actions"], lines, f"Missing cells ({len(missing):,} of {unseen:,})")
    if support:
        say()
        shares = [[*map(own.get, ("concept", "unseen")), *map(percent, own["kept"].values())] for own in support]
        print_table(
            ["--concept", "--unseen", "of states", "of visits"], shares, "How much of the target --restrict keeps"
        )
    if policies:
        print_plays(model, policies, rows)
    else:
        say("\nData without periods is learned from only with one agent and a --discount below 1.")


def _coverage(model: "Estimate", rows: int) -> dict[str, Any]:
    """Count the legal cells of visited states, and name the first that are unseen."""
    import numpy as np

    labels, cells, seen = model.labels, np.count_nonzero(model.required), np.count_nonzero(model.seen)
    first = np.unravel_index(np.flatnonzero(model.required & ~model.seen)[:rows], model.shape)
    missing = [
        {"period": period, "state": labels.states[state], "actions": labels.joint_label(actions)}
        for period, state, *actions in np.transpose(first).tolist()
    ]
    return {"cells": cells, "seen_cells": seen, "coverage": seen / cells, "missing": missing}


def _policies(data: "Dataset", model: "Estimate", learners: Learners) -> dict[str, "Policy"]:
    from poisonzoo.learners import MLE, POVI, IndependentQ

    if not model.has_periods and (learners.discount == 1 or data.n_agents > 1):
        return {}
    policies = {"MLE": MLE(learners.discount).fit(model)}
    if learners.has_widths:
        policies["POVI"] = POVI(learners.confidence(data), discount=learners.discount).fit(model)
    return policies | {"independent Q": IndependentQ(learners.discount).fit(model)}


def _support(target: str, data: "Dataset", log: Log) -> list[dict[str, Any]]:
    """Return the share of the target that `restrict` keeps under each concept and rule for unseen cells."""
    from poisonzoo.attackers import restrict
    from poisonzoo.attackers.terms.concepts import CONCEPTS
    from poisonzoo.scripts.cli.targets import read_target

    wanted, support = read_target(target, data, log), []
    for concept in CONCEPTS if data.n_agents > 1 else ["dominant"]:
        for unseen in ("error", "avoided"):
            kept = restrict(wanted, data, concept=concept, unseen=unseen)
            shares = {"share": kept.share, "share_by_visits": kept.share_by_visits}
            support.append({"concept": concept, "unseen": unseen, "kept": shares})
    return support
