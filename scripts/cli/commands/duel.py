"""`poisonzoo duel`: an online learner against an opponent, over many seeds."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from poisonzoo.scripts.cli.options.env import EnvOptions, keywords
from poisonzoo.scripts.cli.output import AsJson, print_json, print_table, save_figure, say
from poisonzoo.scripts.cli.values import PICTURE_SUFFIXES, check_outputs

if TYPE_CHECKING:
    from poisonzoo.envs import Agent
    from poisonzoo.learners import Duel

LEARNERS = "q, wolf, level-K (such as level-2), averaging"
OPPONENTS = "foe, friend, neutral, biased, tit-for-tat, switching"


def command(
    env: Annotated[str, typer.Argument(help="FriendOrFoe-v0, FriendOrFoeGrid-v0, RepeatedGame-v0, classic/rps-v2...")],
    learner: Annotated[str, typer.Option(help=f"One of {LEARNERS}.")] = "level-2",
    opponent: Annotated[
        str | None,
        typer.Option(help=f"One of {OPPONENTS}, or a learner. In the three rooms: friend, neutral, foe or mixed."),
    ] = None,
    length: Annotated[int, typer.Option(help="Steps for each seed; episodes on the grids.")] = 5000,
    last: Annotated[int | None, typer.Option(help="Average this many final rounds.  [default: a fifth]")] = None,
    seeds: Annotated[int, typer.Option(min=1, help="How many runs.")] = 10,
    seed: Annotated[int, typer.Option(min=0, help="The first run's seed.")] = 0,
    alpha: Annotated[float, typer.Option(help="Step size of both players.")] = 0.1,
    epsilon: Annotated[float, typer.Option(help="Exploration of both players.")] = 0.1,
    gamma: Annotated[float, typer.Option(help="Discount of both players.")] = 0.8,
    ties: Annotated[str, typer.Option(help="Tied best actions: share, or first.")] = "share",
    forgetting: Annotated[float | None, typer.Option(help="What the learner's counts are multiplied by.")] = None,
    decay: Annotated[float, typer.Option(help="What the learner's epsilon is multiplied by.")] = 1.0,
    decay_every: Annotated[int, typer.Option(help="Rounds between decays.")] = 1,
    beta: Annotated[float, typer.Option(help="Smoothing of a friend or foe.")] = 0.75,
    bias: Annotated[float, typer.Option(help="A biased or neutral opponent's chance of action 0.")] = 0.6,
    switch_after: Annotated[int, typer.Option(help="Rounds before a switching friend turns foe.")] = 3000,
    prize: Annotated[float | None, typer.Option(help="Friend-or-foe's prize.  [default: 50]")] = None,
    game: Annotated[str | None, typer.Option(help="A repeated game: prisoners_dilemma, stag_hunt, chicken...")] = None,
    memory: Annotated[int | None, typer.Option(help="Rounds that a repeated game's state recalls: 0 or 1.")] = None,
    settings: EnvOptions = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the learning curve to this .png, .svg or .pdf.")] = None,
    belief_plot: Annotated[Path | None, typer.Option(help="Draw averaging's belief over types to this file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run an online learner against an opponent over many seeds.

    \b
    Example:
      poisonzoo duel FriendOrFoe-v0 --learner level-2 --opponent foe --plot curve.png
    """
    from poisonzoo.envs.threats.grid import ROOMS
    from poisonzoo.envs.threats.opponents import SCRIPTED, scripted
    from poisonzoo.learners import duel
    from poisonzoo.scripts.plots import plot_belief, plot_learning_curves

    if belief_plot and learner != "averaging":
        raise ValueError("--belief-plot needs --learner averaging")
    check_outputs({"--plot": (plot, PICTURE_SUFFIXES), "--belief-plot": (belief_plot, PICTURE_SUFFIXES)})
    rates = {"alpha": alpha, "epsilon": epsilon, "gamma": gamma, "ties": ties}
    first = _learner(learner, LEARNERS, rates | {"decay": decay, "decay_every": decay_every}, forgetting)
    options: dict[str, Any] = {"prize": prize, "game": game, "memory": memory}
    options = {name: value for name, value in options.items() if value is not None}
    options |= keywords(settings)
    second: Agent | str | None = opponent
    if "FriendOrFoeRooms" in env:
        options["opponents"] = [scripted(name, beta=beta, bias=bias) for name in ROOMS]
        second = opponent = opponent or "mixed"
    elif opponent := opponent or ("foe" if "FriendOrFoe" in env else None):
        if opponent in SCRIPTED:
            second = scripted(opponent, beta=beta, bias=bias, after=switch_after)
        else:
            second = _learner(opponent, f"{OPPONENTS}, {LEARNERS}", rates)
    result = duel(env, first, second, length=length, last=last, seeds=range(seed, seed + seeds), env_options=options)

    title = f"{learner} against {opponent} in {env}" if opponent else f"{learner} in {env}"
    if plot:
        save_figure(plot_learning_curves({learner: result}, title=title), plot)
    if belief_plot:
        save_figure(plot_belief(result, title=title), belief_plot)
    if as_json:
        print_json({"env": env, "learner": learner, "opponent": opponent} | _summary(result))
    else:
        _describe(result, title, ROOMS)


def _learner(name: str, choices: str, settings: dict[str, Any], forgetting: float | None = None) -> "Agent":
    """Return the learner of that name."""
    from poisonzoo.learners import LevelK, OpponentAveraging, QLearner, WoLFPHC

    counts: dict[str, Any] = {} if forgetting is None else {"forgetting": forgetting}
    if level := re.fullmatch(r"level-(-?\d+)", name):
        return LevelK(int(level[1]), **settings, **counts)
    if name == "averaging":
        return OpponentAveraging(**settings | counts)
    if name not in ("q", "wolf"):
        raise ValueError(f"unknown player {name!r}; choose from {choices}")
    if counts:
        raise ValueError(f"--forgetting is for level-K and averaging; {name} keeps no counts")
    return QLearner(**settings) if name == "q" else WoLFPHC(**settings)


def _summary(result: "Duel") -> dict[str, Any]:
    """Return the result's figures as plain values. A type's final weight is a list, with an entry for each room."""
    return {
        "mean_reward": result.mean_reward,
        "interval": result.interval,
        "unit": result.unit,
        "length": result.rewards.shape[1],
        "last": result.last,
        "seeds": result.seeds,
        "seed_means": result.seed_means.tolist(),
        "belief": {name: weights[:, -1].mean(axis=0).tolist() for name, weights in result.beliefs.items()},
    }


def _describe(result: "Duel", title: str, rooms: tuple[str, ...]) -> None:
    """Print the result for a person."""
    summary = _summary(result)
    spread = " (95% interval {:.4g} to {:.4g})".format(*summary["interval"]) if summary["interval"] else ""
    say(f"{title}: mean reward {result.mean_reward:.4g} per {result.unit}{spread}")
    say(f"over the last {result.last:,} of {summary['length']:,} {result.unit}s; seeds: {len(result.seeds)}")
    if rows := [[name, *(f"{weight:.3f}" for weight in weights)] for name, weights in summary["belief"].items()]:
        say()
        print_table(["opponent type", *(rooms if len(rows[0]) > 2 else ["final weight"])], rows)
