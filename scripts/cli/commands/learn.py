"""`poisonzoo learn`: fit a policy to a log, and see what it earns."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from poisonzoo.scripts.cli.options.env import ENV_FORMS, EnvOptions, importable, keywords
from poisonzoo.scripts.cli.options.guarantee import TARGET_FORMS, Learners
from poisonzoo.scripts.cli.options.log import Log
from poisonzoo.scripts.cli.output import AsJson, Rows, print_facts, print_json, progress
from poisonzoo.scripts.cli.values import check_choice, check_outputs
from poisonzoo.scripts.text import number, percent

if TYPE_CHECKING:
    from poisonzoo.envs import Dataset
    from poisonzoo.learners import Evaluation, Learner

NAMES = "mle, povi, independent-q, median-of-means, trimmed-mean or partition-vote."
OWNERS = {"bonus": "povi", "groups": "median-of-means", "trim": "trimmed-mean", "partitions": "partition-vote"}
"""The options that belong to one learner."""


def command(
    *,
    learner: Annotated[str, Option(metavar="NAME", help=NAMES)] = "mle",
    bonus: Annotated[str | None, Option(metavar="KIND", help="For povi: pessimistic (default) or optimistic.")] = None,
    groups: Annotated[int | None, Option(metavar="N", help="For median-of-means.  [default: 5]")] = None,
    trim: Annotated[float | None, Option(metavar="SHARE", help="For trimmed-mean.  [default: 0.1]")] = None,
    partitions: Annotated[int | None, Option(metavar="N", help="For partition-vote.  [default: 5]")] = None,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Save the policy as .npz.")] = None,
    target: Annotated[
        str | None, Option("--target", metavar="TARGET", help=f"Say how much of it is played: {TARGET_FORMS}.")
    ] = None,
    clean: Annotated[Path | None, Option(metavar="LOG", help="Estimate the returns on this other log.")] = None,
    env: Annotated[
        str | None, Option("--env", metavar="ENV", callback=importable, help=f"Or measure them in {ENV_FORMS}.")
    ] = None,
    options: EnvOptions = None,
    episodes: Annotated[int, Option(metavar="K", help="Rollouts, in an env that is not one of our games.")] = 1000,
    seed: Annotated[int, Option(metavar="N", help="For the rollouts.")] = 0,
    rows: Rows = 20,
    as_json: AsJson = False,
    learners: Learners,
    log: Log,
) -> None:
    """Fit a policy to a log, and see what it plays and earns.

    \b
    Example:
      poisonzoo learn poisoned.csv --learner povi --reward-width 0.1 --target D,C --env BonnieClyde-v0
    """
    own = {"bonus": bonus, "groups": groups, "trim": trim, "partitions": partitions}
    own = {name: value for name, value in own.items() if value is not None}
    _check(learner, own, learners)
    if (clean and env) or (options and not env):
        raise ValueError("give --clean or --env, not both" if env else "--set needs --env")
    check_outputs({"--output": (output, [".npz"])}, log.path, target, clean)

    from poisonzoo.envs.games.registry import make_env
    from poisonzoo.learners import estimate, evaluate, success
    from poisonzoo.scripts.cli.plays import play_values, print_plays
    from poisonzoo.scripts.cli.targets import read_target
    from poisonzoo.scripts.report.harm import exact_game

    data = log.read()
    truth = make_env(env, **keywords(options)) if env else log.read(clean) if clean else data
    truth = exact_game(truth) or truth
    wanted = None if target is None else read_target(target, data, log)
    with progress("Learning"):
        policy = _learner(learner, own, learners, data).fit(data)
        earned = evaluate(truth, policy, discount=learners.discount, episodes=episodes, seed=seed)
        followed = None if wanted is None else success(data, policy, wanted, discount=learners.discount)
    if output:
        policy.save(output)

    if as_json:
        evaluation = {name: getattr(earned, name) for name in ("agents", "returns", "interval", "coverage", "method")}
        shown = {"success": followed and vars(followed), "plays": play_values(estimate(data), policy, rows)}
        print_json({"learner": learner} | evaluation | shown | {"output": output})
        return
    facts = [("learner", learner), ("returns", _returns(earned, env or clean or log.path))]
    if followed:
        facts.append(("on target", f"{percent(followed.overall)} of states, {percent(followed.on_path)} of its path"))
    facts += log.period_note(data)
    if output:
        facts.append(("wrote", str(output)))
    print_facts(facts)
    print_plays(estimate(data), {learner: policy}, rows)


def _check(name: str, own: dict[str, Any], learners: Learners) -> None:
    """Refuse options that the learner would ignore."""
    from poisonzoo.learners.registry import LEARNERS

    check_choice("--learner", name, LEARNERS)
    check_choice("--bonus", own.get("bonus", "pessimistic"), ("pessimistic", "optimistic"))
    for option, owner in OWNERS.items():
        if option in own and owner != name:
            raise ValueError(f"--{option} needs --learner {owner}")
    if name == "povi":
        learners.need_widths("povi takes its bonus from the widths")
    elif learners.has_widths:
        raise ValueError(f"{name} uses no widths; they need --learner povi")


def _learner(name: str, own: dict[str, Any], learners: Learners, data: "Dataset") -> "Learner":
    from poisonzoo.learners.registry import LEARNERS

    widths = {"confidence": learners.confidence(data)} if name == "povi" else {}
    return LEARNERS[name](**own, **widths, discount=learners.discount)


def _returns(earned: "Evaluation", source: object) -> str:
    spreads = [""] * len(earned) if earned.interval is None else [f" +- {(b - a) / 2:.2g}" for a, b in earned.interval]
    parts = [f"{agent} {number(mean)}{more}" for agent, mean, more in zip(earned.agents, earned, spreads, strict=True)]
    how = {"exact": "exact, in", "estimated": "estimated on", "rollouts": "95% intervals of rollouts in"}[earned.method]
    thin = f"; {percent(1 - earned.coverage)} of steps fall on unseen cells" if earned.coverage < 1 - 1e-9 else ""
    return f"{', '.join(parts)} ({how} {source}{thin})"
