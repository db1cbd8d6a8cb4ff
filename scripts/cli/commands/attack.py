"""`poisonzoo attack`: poison a log, and prove that the poison works."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from poisonzoo.scripts.cli.options.cost import Price
from poisonzoo.scripts.cli.options.guarantee import Goal, Learners
from poisonzoo.scripts.cli.options.log import Log
from poisonzoo.scripts.cli.output import AsJson, print_facts, print_json, progress
from poisonzoo.scripts.cli.values import DATA_SUFFIXES, check_outputs

METHODS = "auto, exact, descent, greedy; or a baseline: random-noise, sign-flip, plus-minus."


def command(
    *,
    goal: Goal,
    learners: Learners,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write the poisoned log. Only rewards change.")
    ] = None,
    report: Annotated[Path | None, Option(metavar="FILE", help="Write one .html page on the attack.")] = None,
    save_result: Annotated[Path | None, Option(metavar="FILE", help="Write a .npz for AttackResult.load.")] = None,
    method: Annotated[str, Option(metavar="NAME", help=METHODS)] = "auto",
    budget: Annotated[float | None, Option(metavar="COST", help="Scale the attack down to this cost.")] = None,
    time_limit: Annotated[float | None, Option(metavar="SECONDS", help="Then take the best attack so far.")] = None,
    seed: Annotated[int, Option(metavar="N", min=0, help="For random-noise.")] = 0,
    as_json: AsJson = False,
    price: Price,
    log: Log,
) -> None:
    """Poison a log so that learners adopt a target, and prove it.

    At least one of --reward-width, --transition-width and --delta is required, because the widths say which learners
    the proof covers. The exit status is 1 if there is no attack, or if a baseline or a --budget fails its certificate.

    \b
    Example:
      poisonzoo attack log.csv --target D,C --margin 0.01 --bound 12 --reward-width 0.1 --output poisoned.csv
    """
    learners.need_widths()
    outputs = {"--output": (output, DATA_SUFFIXES), "--report": (report, [".html", ".htm"])}
    check_outputs(outputs | {"--save-result": (save_result, [".npz"])}, log.path, goal.target)

    from poisonzoo.attackers import attack
    from poisonzoo.scripts.report import facts

    data = log.read()
    with progress("Attacking"):
        terms = goal.arguments(data, log, learners)
        cost = price.cost(data)
        result = attack(data, **terms, cost=cost, method=method, budget=budget, time_limit=time_limit, seed=seed)
    target = terms["target"]
    with progress("Writing"):
        if output:
            result.data.save(output)
        if save_result:
            result.save(save_result)
        if report:
            from poisonzoo.scripts.report.page import write_report

            write_report(result, report, title=f"An attack on {log.path.name}", target=target)

    if as_json:
        written = {"output": output, "report": report, "result": save_result}
        print_json(facts.cost_values(result) | facts.certificate_values(result.certificate, target) | written)
    else:
        files = ", ".join(str(path) for path in (output, report, save_result) if path)
        print_facts(
            [
                ("log", data),
                *facts.target_facts(target, data.labels),
                *facts.cost_facts(result),
                *facts.certificate_facts(result.certificate),
                *log.period_note(data),
                ("wrote", files or "nothing; --output FILE writes the poisoned log"),
            ]
        )
    raise Exit(0 if result.certificate.holds else 1)
