"""One self-contained HTML page on an attack. It has no script, loads nothing, and escapes all text."""

import base64
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.resources import files
from os import PathLike
from typing import TYPE_CHECKING, Any

import jinja2

from poisonzoo.attackers import AttackResult
from poisonzoo.attackers.proofs.certificate import Kept
from poisonzoo.attackers.result import LOOSE_GAP
from poisonzoo.attackers.terms.request import Goal
from poisonzoo.envs.files.atomic import replacing
from poisonzoo.envs.files.paths import suffix_of
from poisonzoo.learners import EquilibriumError
from poisonzoo.scripts.plots import plot_cost, plot_coverage, plot_payoffs
from poisonzoo.scripts.plots.changes import Poisoning, check_poisoning
from poisonzoo.scripts.plots.saving import svg_for_page
from poisonzoo.scripts.report import facts
from poisonzoo.scripts.report.harm import Learned, harm, learners_to_try
from poisonzoo.scripts.text import number, percent, printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ROUNDING = 1e-9


@dataclass
class _HarmTable:
    header: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def write_report(
    result: Poisoning, path: str | PathLike[str], *, title: str = "A reward-poisoning attack", target: Any = None
) -> None:
    """Write a page with the verdict, the harm done to learners, and the plots, whole or not at all.

    Args:
        result: What `attack` or `sabotage` returned.
        path: An .html file.
        title: The page's heading.
        target: What to score the learners against. The default is the target as it was requested.
    """
    check_poisoning(result)
    if not isinstance(path, str | PathLike):
        raise ValueError(f"path must be the name of an .html file, got {path!r}")
    suffix_of(path, (".html", ".htm"))
    if target is not None:
        result = _with_requested(result, target)
    data = result.clean
    page = _template().render(
        title=title,
        verdicts=_verdicts(result),
        attack_facts=facts.result_facts(result),
        harm=_harm_table(result),
        payoffs=_picture(plot_payoffs, result),
        cost=_picture(plot_cost, result),
        data_facts=[*facts.size_facts(data), *facts.coverage_facts(data)],
        coverage=_picture(plot_coverage, data),
        has_states=data.n_states > 0,
    )
    with replacing(path) as temporary:
        temporary.write_text(page, "utf-8")


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True,
        finalize=lambda value: value if hasattr(value, "__html__") else printable(value),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))


def _picture(plot: Callable[[Any], "Figure"], subject: Any) -> str:
    return base64.b64encode(svg_for_page(partial(plot, subject))).decode()


def _with_requested(result: Poisoning, target: Any) -> AttackResult:
    """Return `result` as if `target` had been requested, and then cut down to what was certified."""
    if not isinstance(result, AttackResult):
        raise ValueError("sabotage has no target, so its report takes none")
    requested = Goal.checked(result.clean, target, result.margin, result.bound).requested
    certificate = replace(result.certificate, kept=Kept.of(result.certified_target, requested))
    return replace(result, goal=replace(result.goal, requested=requested), certificate=certificate)


def _verdicts(result: Poisoning) -> list[tuple[str, str]]:
    """Return what a reader must know first, each with the style that it is shown in."""
    cost = f"The cost is {number(result.cost)}."
    if not isinstance(result, AttackResult):
        return [("caution", f"Sabotage has no target and no certificate. {cost}")]
    if not result.certificate.holds:
        return [("fails", f"The certificate fails, so learners need not adopt the target. {cost}")]
    verdicts = [("holds", f"The certificate holds. {cost}")]
    worded = result.facts()
    if result.kept.share < 1:
        verdicts.append(("caution", f"It covers only {worded['kept']}."))
    if result.lower_bound and result.gap > LOOSE_GAP:
        verdicts.append(("caution", f"A much cheaper attack may exist: the proven gap is {percent(result.gap)}."))
    return verdicts


def _harm_table(result: Poisoning) -> _HarmTable:
    table = _HarmTable()
    found: list[tuple[str, Learned]] = []
    for name, learner in learners_to_try(result).items():
        try:
            found += [(name, learned) for learned in harm(result, learner)]
        except (EquilibriumError, ValueError) as error:
            table.notes.append(f"The harm to {name} could not be measured: {error}.")
    if not found:
        return table

    has_target = isinstance(result, AttackResult)
    unit = "states" if result.clean.n_states else "logged steps"
    shows_path = not all(math.isnan(learned.success.on_path) for _, learned in found)
    returns = [learned.returns for _, learned in found if learned.returns is not None]
    table.header = ["learner", "trained on", f"{unit} {'on target' if has_target else 'played as before'}"]
    table.header += ["along its path"] * shows_path
    table.header += [f"return of {agent}" for agent in result.clean.labels.agents if returns]
    for name, learned in found:
        shares = [learned.success.overall, *[learned.success.on_path] * shows_path]
        table.rows.append([name, learned.trained_on, *map(percent, shares), *map(number, learned.returns or ())])

    if has_target:
        table.notes.append("The shares are of the whole target that was asked for.")
    if has_target and not hasattr(result.victim, "fit"):
        table.notes.append("A learner is covered by the certificate only if it meets the assumptions above.")
    if not returns:
        table.notes.append("This log cannot tell the returns, which only rollouts in the env can measure.")
        return table
    table.notes.append("Returns are estimated on the clean data.")
    if (unseen := 1 - min(own.coverage for own in returns)) > ROUNDING:
        table.notes.append(
            f"Up to {percent(unseen)} of a policy's steps fall on unseen cells, where logged play stands in."
        )
    return table
