"""`poisonzoo certify`: check a log against a target, whoever poisoned it."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from poisonzoo.scripts.cli.options.cost import Price
from poisonzoo.scripts.cli.options.guarantee import Goal, Learners
from poisonzoo.scripts.cli.options.log import Log
from poisonzoo.scripts.cli.output import AsJson, print_facts, print_json, progress


def command(
    *,
    goal: Goal,
    learners: Learners,
    clean: Annotated[Path | None, Option(metavar="LOG", help="The log before poisoning, to work out the cost.")] = None,
    as_json: AsJson = False,
    price: Price,
    log: Log,
) -> None:
    """Check whether learners must adopt a target on a log.

    At least one of --reward-width, --transition-width and --delta is required. The exit status is 1 if the certificate
    fails.

    \b
    Example:
      poisonzoo certify poisoned.csv --target D,C --margin 0.01 --bound 12 --reward-width 0.1 --clean log.csv
    """
    learners.need_widths()
    if clean is None and price != Price():
        raise ValueError("the options of the cost need --clean, the log before poisoning")

    from poisonzoo.attackers import AttackResult, certify
    from poisonzoo.scripts.report import facts

    data, before = log.read(), log.read(clean) if clean else None
    if before and (before.labels, before.shape) != (data.labels, data.shape):
        raise ValueError(f"--clean {clean} must hold the same play as {log.path}, but it is {before} against {data}")
    with progress("Certifying"):
        terms = goal.arguments(data, log, learners)
        result = before and AttackResult.from_data(before, data, **terms, cost=price.cost(before))
        certificate = result.certificate if result else certify(data, **terms)

    if as_json:
        print_json(
            (facts.cost_values(result) if result else {}) | facts.certificate_values(certificate, terms["target"])
        )
    else:
        print_facts(
            [
                ("log", data),
                *facts.target_facts(terms["target"], data.labels),
                *(facts.cost_facts(result) if result else []),
                *facts.certificate_facts(certificate),
                *log.period_note(data),
            ]
        )
    raise Exit(0 if certificate.holds else 1)
