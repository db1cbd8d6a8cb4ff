"""`poisonzoo collect`: play an env and write the log."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from poisonzoo.scripts.cli.options.env import ENV_FORMS, EnvOptions, importable, keywords
from poisonzoo.scripts.cli.output import AsJson, print_json, progress, say
from poisonzoo.scripts.cli.values import DATA_SUFFIXES, check_choice, check_outputs, listed

EPISODES = 1000


def command(
    env: Annotated[str, Argument(metavar="ENV", callback=importable, help=f"The env: {ENV_FORMS}.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="A .csv, .tsv, .parquet or .npz file.")],
    episodes: Annotated[int | None, Option(metavar="K", help=f"How many to play.  [default: {EPISODES}]")] = None,
    seed: Annotated[int, Option(metavar="N", help="Seeds the play and the env.")] = 0,
    policy: Annotated[
        str | None, Option(metavar="PLAY", help="A saved policy (.npz), or one joint action.  [default: uniform]")
    ] = None,
    max_steps: Annotated[int | None, Option(metavar="H", help="Cut longer episodes short.")] = None,
    every_play: Annotated[
        bool, Option("--every-play", help="One episode for each way of playing a game, as in the paper.")
    ] = False,
    options: EnvOptions = None,
    shape: Annotated[
        str | None, Option(metavar="KIND", help="wide: a row a step; long: a row a step and agent.  [default: wide]")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Play an env and write the log.

    \b
    Example:
      poisonzoo collect BonnieClyde-v0 --set noise=0.5 --episodes 1000 --seed 0 --output log.csv
    """
    check_outputs({"--output": (output, DATA_SUFFIXES)}, policy)
    check_choice("--shape", shape or "wide", ("wide", "long"))
    if shape and output.suffix.lower() == ".npz":
        raise ValueError(f"--shape applies to tables, but {output} is an archive")
    if every_play and (episodes, policy, max_steps) != (None, None, None):
        raise ValueError("--every-play plays everything once, so it takes no --episodes, --policy or --max-steps")

    from poisonzoo import envs
    from poisonzoo.envs.games.registry import make_env
    from poisonzoo.scripts.report.facts import size_values

    made, episodes = make_env(env, **keywords(options)), EPISODES if episodes is None else episodes
    behaviour: Any = None
    if policy is not None:
        behaviour = envs.Policy.load(policy) if policy.lower().endswith(".npz") else tuple(listed(policy))
    with progress("Playing", None if every_play else episodes) as advance:
        if every_play:
            data = envs.every_play(made)
        else:
            data = envs.collect(made, behaviour, episodes=episodes, seed=seed, max_steps=max_steps, progress=advance)
    with progress("Writing"):
        data.save(output, shape=shape)
    if as_json:
        print_json(size_values(data) | {"output": output})
    else:
        say(f"wrote {output}: {data}")
