"""`poisonzoo attack`: poison a log, and prove that the poison works."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from poisonzoo.scripts.cli.options.budget import Limits
from poisonzoo.scripts.cli.options.cost import Price
from poisonzoo.scripts.cli.options.goal import Goal
from poisonzoo.scripts.cli.options.learners import Learners
from poisonzoo.scripts.cli.options.log import Log
from poisonzoo.scripts.cli.options.method import AttackMethod
from poisonzoo.scripts.cli.options.outputs import Outputs
from poisonzoo.scripts.cli.options.registered import VictimChoice
from poisonzoo.scripts.cli.output import AsJson, print_facts, print_json, progress
from poisonzoo.scripts.cli.values import check_outputs
from poisonzoo.scripts.text import percent

if TYPE_CHECKING:
    from poisonzoo.attackers import AttackResult


def command(
    *,
    goal: Goal,
    victim: VictimChoice,
    learners: Learners,
    outputs: Outputs,
    method: AttackMethod,
    save_result: Annotated[
        Path | None, Option(metavar="FILE", help="Save the result as .npz, for `certify --result` and for Python.")
    ] = None,
    budget: Annotated[
        float | None, Option(metavar="COST", help="Scale every change down until the attack costs this much.")
    ] = None,
    time_limit: Annotated[
        float | None, Option(metavar="SECONDS", help="After this long, take the best attack that has been found.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", min=0, help="Seed the attacks and victims that draw numbers.")] = 0,
    as_json: AsJson = False,
    limits: Limits,
    price: Price,
    log: Log,
) -> None:
    """Poison a log so that a victim adopts a target, and prove it.

    The default victim needs --reward-width, --transition-width or --delta, which say how far from their estimates the
    learners may be. The exit status is 1 if no attack exists, or if the certificate fails, as it may for a baseline or
    under a budget. In that case the files are still written.

    \b
    Example:
      poisonzoo attack log.csv --target D,C --margin 0.01 --bound 12 --reward-width 0.1 --output poisoned.csv
      poisonzoo attack log.csv --target D,C --victim independent-q --output poisoned.csv
    """
    goal.check(victim, learners)
    if budget is not None and limits.budget():
        raise ValueError("--budget scales an attack down, so it does not go with --share, --cap or --total")
    check_outputs(outputs.files | {"--save-result": (save_result, [".npz"])}, log.path, goal.target)

    from poisonzoo.attackers import attack
    from poisonzoo.scripts.cli.json_values import result_values
    from poisonzoo.scripts.cli.options.targets import read_target
    from poisonzoo.scripts.report.facts import result_facts

    data = log.read(ignore=price.columns)
    result = attack(
        data,
        **goal.arguments(data, read_target(goal.required_target(), data, log), victim, learners, seed),
        cost=price.cost(data),
        method=method.name,
        budget=limits.budget() or budget,
        time_limit=time_limit,
        seed=seed,
    )
    if save_result:
        result.save(save_result)
    outputs.write(result, f"An attack on {log.path.name}")

    on_target = _share_on_target(result)
    if as_json:
        written = vars(outputs) | {"result": save_result}
        print_json(result_values(result, goal.restrict) | {"on_target": on_target} | written)
    else:
        facts = [("log", str(data)), *result_facts(result)]
        if on_target is not None:
            unit = "states" if data.has_states else "logged steps"
            facts.append(("on target", f"{percent(on_target)} of the {unit}, when the victim is trained on the result"))
        print_facts([*facts, *log.period_note(data), outputs.fact(save_result)])
    raise Exit(0 if result.certificate.holds else 1)


def _share_on_target(result: "AttackResult") -> float | None:
    """Measure what the certificate leaves open, against the whole target, if the victim is a learner."""
    from poisonzoo.learners import success
    from poisonzoo.scripts.report.harm import discount_of

    if not hasattr(result.victim, "fit") or (result.certificate.holds and result.kept.share == 1):
        return None
    with progress("Training the victim"):
        policy = result.victim.fit(result.data)
        return success(result.clean, policy, result.goal.requested, discount=discount_of(result.victim)).overall
