"""`poisonzoo certify`: check a log against a target, whoever poisoned it."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from poisonzoo.scripts.cli.options.cost import Price
from poisonzoo.scripts.cli.options.goal import Goal
from poisonzoo.scripts.cli.options.learners import Learners
from poisonzoo.scripts.cli.options.log import Log
from poisonzoo.scripts.cli.options.registered import VictimChoice
from poisonzoo.scripts.cli.output import AsJson, print_facts, print_json

if TYPE_CHECKING:
    from poisonzoo.envs import Dataset


def command(
    *,
    goal: Goal,
    victim: VictimChoice,
    learners: Learners,
    result: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="Take the target, victim, margin and bound from what `attack --save-result` wrote."
        ),
    ] = None,
    clean: Annotated[
        Path | None, Option(metavar="LOG", help="Work out the cost from this log, as it was before poisoning.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", min=0, help="Seed a victim that draws numbers.")] = 0,
    as_json: AsJson = False,
    price: Price,
    log: Log,
) -> None:
    """Check whether a victim must adopt a target on a log.

    Describe the target and the victim as for `attack`, or give the --result of an attack, for example to check fresh
    draws from the poisoned env. The exit status is 1 if the certificate fails.

    \b
    Example:
      poisonzoo certify poisoned.csv --target D,C --margin 0.01 --bound 12 --reward-width 0.1 --clean log.csv
      poisonzoo certify fresh.npz --result result.npz
    """
    if result is None:
        goal.check(victim, learners)
    if clean is None and price != Price():
        raise ValueError("the options of the cost need --clean, the log before poisoning")

    from poisonzoo.attackers import AttackResult, certify
    from poisonzoo.attackers.terms.request import Goal as CheckedGoal
    from poisonzoo.scripts.cli.json_values import certificate_values, result_values
    from poisonzoo.scripts.cli.options.targets import read_target
    from poisonzoo.scripts.report.facts import proof_facts, result_facts, target_facts

    data = log.read(ignore=price.columns)
    if result is None:
        terms = goal.arguments(data, read_target(goal.required_target(), data, log), victim, learners, seed)
    else:
        terms = _saved_terms(result, goal, victim, learners)

    if clean is None:
        certificate = certify(data, **terms)
        values = certificate_values(certificate, goal.restrict)
        requested = CheckedGoal.checked(data, terms["target"], certificate.requested, None).requested
        facts = [*target_facts(requested), *certificate.facts().items(), *proof_facts(certificate)]
    else:
        before = log.read(clean, price.columns)
        _check_same_size(before, data, clean)
        costed = AttackResult.from_data(before, data, **terms, cost=price.cost(before))
        certificate = costed.certificate
        values = result_values(costed, goal.restrict)
        facts = result_facts(costed)

    if as_json:
        print_json(values)
    else:
        print_facts([("log", data), *facts, *log.period_note(data)])
    raise Exit(0 if certificate.holds else 1)


def _check_same_size(clean: "Dataset", poisoned: "Dataset", path: Path) -> None:
    if (clean.labels, clean.shape) != (poisoned.labels, poisoned.shape):
        raise ValueError(f"--clean {path} must hold the same play as the log, but it is {clean} against {poisoned}")


def _saved_terms(path: Path, goal: Goal, victim: VictimChoice, learners: Learners) -> dict[str, Any]:
    """Return the arguments of `certify` from a saved result. The margin and the bound may be changed."""
    from poisonzoo.scripts.cli.options.saved_results import load_result

    if goal.restrict or goal.order or learners != Learners(bound=learners.bound):
        raise ValueError("--result describes the victim, so it takes no widths, --discount, --restrict or --order")
    saved = load_result(path, goal.target, victim)
    return {
        "target": saved.as_target(),
        "victim": saved.victim,
        "margin": saved.margin if goal.margin is None else goal.margin,
        "bound": saved.bound if math.isinf(learners.bound) else learners.bound,
        "tie": getattr(saved.clean, "tie", None),
    }
