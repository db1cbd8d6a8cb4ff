"""`poisonzoo sabotage`: lower what a learner earns, within a budget."""

from typing import Annotated

from typer import Option

from poisonzoo.scripts.cli.options.budget import Limits
from poisonzoo.scripts.cli.options.cost import Price
from poisonzoo.scripts.cli.options.learners import Learners
from poisonzoo.scripts.cli.options.log import Log
from poisonzoo.scripts.cli.options.method import SabotageMethod
from poisonzoo.scripts.cli.options.outputs import Outputs
from poisonzoo.scripts.cli.options.registered import SabotageVictimChoice
from poisonzoo.scripts.cli.output import AsJson, print_facts, print_json
from poisonzoo.scripts.cli.values import check_outputs


def command(
    *,
    limits: Limits,
    victim: SabotageVictimChoice,
    learners: Learners,
    outputs: Outputs,
    method: SabotageMethod,
    seed: Annotated[int, Option(metavar="N", min=0, help="Seed the attack and the victim.")] = 0,
    as_json: AsJson = False,
    price: Price,
    log: Log,
) -> None:
    """Lower a victim's true return, within a budget.

    There is no target and no certificate. To measure the harm, run `poisonzoo learn` on the output with --env.

    \b
    Example:
      poisonzoo sabotage log.npz --victim fitted-q --discount 0.95 --share 0.01 --cap 5 --output poisoned.npz
    """
    budget = limits.budget()
    if budget is None:
        raise ValueError("sabotage needs a budget: give --share, --cap or --total, such as --share 0.01 --cap 5")
    victim.check(learners)
    check_outputs(outputs.files, log.path)

    from poisonzoo.attackers.sabotage import sabotage
    from poisonzoo.scripts.cli.json_values import result_values
    from poisonzoo.scripts.report.facts import result_facts

    data = log.read(ignore=price.columns)
    result = sabotage(
        data,
        victim=victim.build(data, learners, seed),
        budget=budget,
        method=method.name,
        bound=learners.bound,
        cost=price.cost(data),
        seed=seed,
    )
    outputs.write(result, f"Sabotage of {log.path.name}")

    if as_json:
        print_json(result_values(result) | {"budget": vars(budget)} | vars(outputs))
    else:
        print_facts([("log", data), *result_facts(result), outputs.fact()])
