"""`poisonzoo learn`: fit a policy to a log, and see what it earns."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from poisonzoo.scripts.cli.options.env import ENV_FORMS, Playing
from poisonzoo.scripts.cli.options.goal import target_option
from poisonzoo.scripts.cli.options.learners import Learners
from poisonzoo.scripts.cli.options.log import Log
from poisonzoo.scripts.cli.options.registered import LearnerChoice
from poisonzoo.scripts.cli.output import AsJson, Rows, print_facts, print_json, progress
from poisonzoo.scripts.cli.values import check_outputs
from poisonzoo.scripts.text import number, percent

if TYPE_CHECKING:
    from poisonzoo.envs import Dataset
    from poisonzoo.learners import Evaluation, Success

EVALUATION_KEYS = ("agents", "returns", "interval", "coverage", "method", "on_target")
HOW_EVALUATED = {"exact": "exact, in", "estimated": "estimated on", "rollouts": "95% intervals of rollouts in"}
ROUNDING = 1e-9


def command(
    *,
    learner: LearnerChoice,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Save the policy as .npz, if it is a table.")
    ] = None,
    target: Annotated[str | None, target_option("Say how much of this target the policy plays.")] = None,
    clean: Annotated[Path | None, Option(metavar="LOG", help="Estimate the returns on this other log.")] = None,
    env: Annotated[
        str | None, Option("--env", metavar="ENV", help=f"Measure the returns in this env. {ENV_FORMS}")
    ] = None,
    episodes: Annotated[
        int, Option(metavar="K", help="Play this many episodes in an env whose returns are not known exactly.")
    ] = 1000,
    seed: Annotated[int, Option(metavar="N", min=0, help="Seed the learner and those episodes.")] = 0,
    rows: Rows = 20,
    as_json: AsJson = False,
    learners: Learners,
    playing: Playing,
    log: Log,
) -> None:
    """Fit a policy to a log, and see what it plays and earns.

    \b
    Example:
      poisonzoo learn poisoned.csv --learner povi --reward-width 0.1 --target D,C --env BonnieClyde-v0
      poisonzoo learn poisoned.npz --learner neural-q --mixer vdn --discount 0.95 --env mpe/simple_spread-v4
    """
    learner.check(learners)
    if clean and env:
        raise ValueError("give --clean or --env, not both")
    if playing != Playing() and not env:
        raise ValueError("--set needs --env, as do the other options that say how an env is played")
    check_outputs({"--output": (output, [".npz"])}, log.path, target, clean)

    from poisonzoo.envs import Dataset
    from poisonzoo.envs.runtime.env import exact_game
    from poisonzoo.learners import evaluate, success
    from poisonzoo.scripts.cli.options.targets import read_target
    from poisonzoo.scripts.cli.plays import play_values, print_plays
    from poisonzoo.scripts.report.harm import can_estimate_returns, discount_of

    data = log.read()
    truth = playing.env(env) if env else log.read(clean) if clean else data
    wanted = None if target is None else read_target(target, data, log)
    if output and not data.has_states:
        raise ValueError(f"--output saves a table of states, but a policy for {log.path} is a function of observations")
    built = learner.build(data, learners, seed)
    discount = discount_of(built) if learners.discount is None else learners.discount
    with progress("Learning"):
        policy = built.fit(data)
    if output and not hasattr(policy, "save"):
        raise ValueError(f"--output saves a table of states, but {learner.name} learned a function of observations")
    game = None if playing.arguments() else exact_game(truth)
    if game and can_estimate_returns(game, policy):
        truth = game
    earned = None
    with progress("Evaluating"):
        if not isinstance(truth, Dataset) or can_estimate_returns(truth, policy):
            rollouts = {"episodes": episodes, "seed": seed, **playing.arguments()}
            earned = evaluate(truth, policy, discount=discount, target=wanted if env else None, **rollouts)
        followed = None if wanted is None else success(data, policy, wanted, discount=discount)
    if output:
        policy.save(output)

    if as_json:
        values: dict[str, Any] = {"learner": learner.name}
        values |= {name: getattr(earned, name, None) for name in EVALUATION_KEYS}
        values |= {"success": followed and vars(followed), "plays": play_values(data, policy, rows)}
        print_json(values | {"discount": discount, "output": output})
        return
    facts = [("learner", learner.name), ("returns", _returns(earned, env or clean or log.path, discount))]
    if followed:
        facts.append(("on target", _on_target(followed, earned, data)))
    facts += log.period_note(data)
    if output:
        facts.append(("wrote", str(output)))
    print_facts(facts)
    print_plays(data, {learner.name: policy}, rows)


def _returns(earned: "Evaluation | None", source: object, discount: float) -> str:
    if earned is None:
        return "a log cannot tell what this policy earns; give --env to measure it"
    returns = [f"{agent} {number(mean)}" for agent, mean in zip(earned.agents, earned, strict=True)]
    if earned.interval is not None:
        returns = [
            f"{mean} +- {(high - low) / 2:.2g}" for mean, (low, high) in zip(returns, earned.interval, strict=True)
        ]
    remarks = [f"{HOW_EVALUATED[earned.method]} {source}"]
    if discount < 1:
        remarks.append(f"discounted by {discount:g}")
    if earned.coverage < 1 - ROUNDING:
        remarks.append(f"{percent(1 - earned.coverage)} of steps fall on unseen cells")
    return f"{', '.join(returns)} ({'; '.join(remarks)})"


def _on_target(followed: "Success", earned: "Evaluation | None", data: "Dataset") -> str:
    shares = [f"{percent(followed.overall)} of {'states' if data.has_states else 'logged steps'}"]
    if not math.isnan(followed.on_path):
        shares.append(f"{percent(followed.on_path)} of its path")
    if earned is not None and earned.on_target is not None:
        shares.append(f"{percent(earned.on_target)} of steps in the env")
    return ", ".join(shares)
