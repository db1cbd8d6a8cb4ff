"""`poisonzoo collect`: play an env and write the log."""

from pathlib import Path
from typing import Annotated, Any, cast

from typer import Argument, Option

from poisonzoo.scripts.cli.options.env import ENV_FORMS, Playing
from poisonzoo.scripts.cli.output import AsJson, print_json, progress, say
from poisonzoo.scripts.cli.values import DATA_SUFFIXES, check_choice, check_outputs, listed
from poisonzoo.scripts.user_code import is_import_path

DEFAULT_EPISODES = 1000


def command(
    *,
    env: Annotated[str, Argument(metavar="ENV", help=f"The env to play. {ENV_FORMS}")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="Write the log to this .csv, .tsv, .parquet or .npz file.")
    ],
    episodes: Annotated[
        int | None, Option(metavar="K", help=f"Play this many episodes.  [default: {DEFAULT_EPISODES}]")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Seed the play and the env.")] = 0,
    policy: Annotated[
        str | None,
        Option(metavar="PLAY", help="Play a saved policy (.npz), one joint action or module:function, not at random."),
    ] = None,
    epsilon: Annotated[
        float, Option(metavar="P", help="Let each agent act at random with this probability, in place of the --policy.")
    ] = 0.0,
    every_play: Annotated[
        bool, Option("--every-play", help="Log one episode for each way of playing a game, as Wu et al. do.")
    ] = False,
    poison: Annotated[
        Path | None,
        Option(metavar="RESULT", help="Poison the env as it runs, with what `attack --save-result` wrote."),
    ] = None,
    target: Annotated[
        str | None,
        Option("--target", metavar="MODULE:FUNCTION", help="Name that result's target again, if it was a function."),
    ] = None,
    shape: Annotated[
        str | None,
        Option(metavar="KIND", help="A wide table has a row per step, a long one per step and agent.  [default: wide]"),
    ] = None,
    as_json: AsJson = False,
    playing: Playing,
) -> None:
    """Play an env and write the log.

    An env with continuous observations gives a log that has those observations and no states.

    \b
    Example:
      poisonzoo collect BonnieClyde-v0 --set noise=0.5 --episodes 1000 --seed 0 --output log.csv
      poisonzoo collect lbforaging:Foraging-5x5-2p-1f-coop-v3 --episodes 2000 --output log.npz
    """
    check_outputs({"--output": (output, DATA_SUFFIXES)}, policy, poison)
    check_choice("--shape", shape or "wide", ("wide", "long"))
    if shape and output.suffix.lower() == ".npz":
        raise ValueError(f"--shape applies to tables, but {output} is an archive")
    if every_play and (episodes is not None or policy or epsilon or poison or playing.arguments()):
        raise ValueError("--every-play plays everything once, so it takes no --episodes and no other option of play")
    if target and not poison:
        raise ValueError("--target needs --poison; to play a target, give it as --policy")

    from poisonzoo import envs
    from poisonzoo.scripts.cli.json_values import size_values

    made = playing.env(env)
    if poison:
        made = _poisoned(made, poison, target, playing)
    if every_play:
        data = envs.every_play(made)
    else:
        episodes = DEFAULT_EPISODES if episodes is None else episodes
        behaviour = _behaviour(policy)
        data = envs.collect(made, behaviour, episodes=episodes, seed=seed, epsilon=epsilon, **playing.arguments())
    with progress(f"Writing {output}"):
        data.save(output, shape=cast(Any, shape))
    if as_json:
        print_json(size_values(data) | {"output": output})
    else:
        say(f"wrote {output}: {data}")


def _behaviour(policy: str | None) -> Any:
    from poisonzoo.envs import Policy
    from poisonzoo.scripts.cli.options.targets import function_target

    if policy is None:
        return None
    if policy.lower().endswith(".npz"):
        return Policy.load(policy)
    return function_target(policy) if is_import_path(policy) else tuple(listed(policy))


def _poisoned(env: Any, result: Path, target: str | None, playing: Playing) -> Any:
    from poisonzoo.attackers import PoisonedEnv
    from poisonzoo.scripts.cli.options.saved_results import load_result

    return PoisonedEnv(env, load_result(result, target), state_fn=playing.arguments().get("state_fn"))
