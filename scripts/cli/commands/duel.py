"""`poisonzoo duel`: an online learner against an opponent, over many seeds."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from poisonzoo.scripts.cli.options.env import EnvOptions, keywords
from poisonzoo.scripts.cli.options.players import LEARNERS, OPPONENTS, Players
from poisonzoo.scripts.cli.output import AsJson, print_json, print_table, say
from poisonzoo.scripts.cli.values import PICTURE_SUFFIXES, check_outputs

if TYPE_CHECKING:
    from poisonzoo.envs import Agent
    from poisonzoo.learners import Duel


def command(
    *,
    env: Annotated[str, Argument(metavar="ENV", help="One of `poisonzoo envs`, or an id such as classic/rps-v2.")],
    learner: Annotated[str, Option(metavar="NAME", help=f"One of {LEARNERS}.")] = "level-2",
    opponent: Annotated[
        str | None,
        Option(metavar="NAME", help=f"{OPPONENTS}, or a learner. In the three rooms: friend, neutral, foe or mixed."),
    ] = None,
    length: Annotated[int, Option(metavar="N", help="Rounds for each seed: steps, or episodes on the grids.")] = 5000,
    last: Annotated[int | None, Option(metavar="N", help="Average this many final rounds.  [default: a fifth]")] = None,
    seeds: Annotated[int, Option(metavar="N", min=1, help="How many runs.")] = 10,
    seed: Annotated[int, Option(metavar="N", min=0, help="The first run's seed.")] = 0,
    prize: Annotated[float | None, Option(metavar="R", help="Friend-or-foe's prize.  [default: 50]")] = None,
    game: Annotated[str | None, Option(metavar="NAME", help="A repeated game, such as stag_hunt or chicken.")] = None,
    memory: Annotated[int | None, Option(metavar="M", help="Rounds that a repeated game recalls: 0 or 1.")] = None,
    settings: EnvOptions = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the learning curve: .png, .svg or .pdf.")] = None,
    belief_plot: Annotated[Path | None, Option(metavar="FILE", help="Draw averaging's belief over types.")] = None,
    as_json: AsJson = False,
    players: Players,
) -> None:
    """Run an online learner against an opponent over many seeds.

    \b
    Example:
      poisonzoo duel FriendOrFoe-v0 --learner level-2 --opponent foe --plot curve.png
    """
    if belief_plot and learner != "averaging":
        raise ValueError("--belief-plot needs --learner averaging")
    check_outputs({"--plot": (plot, PICTURE_SUFFIXES), "--belief-plot": (belief_plot, PICTURE_SUFFIXES)})

    from poisonzoo.envs.threats.grid import ROOMS
    from poisonzoo.learners import duel
    from poisonzoo.scripts.plots import plot_belief, plot_learning_curves, save_figure

    named = {"prize": prize, "game": game, "memory": memory}
    options: dict[str, Any] = {name: value for name, value in named.items() if value is not None} | keywords(settings)
    first = players.learner(learner)
    second: Agent | str | None = None
    if "FriendOrFoeRooms" in env:
        options["opponents"] = [players.opponent(room) for room in ROOMS]
        second = opponent = opponent or "mixed"
    elif opponent or "FriendOrFoe" in env:
        opponent = opponent or "foe"
        second = players.opponent(opponent)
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
    say(f"{title}:")
    say(f"mean reward {result.mean_reward:.4g} per {result.unit}{spread}")
    say(f"over the last {result.last:,} of {summary['length']:,} {result.unit}s; seeds: {len(result.seeds)}")
    if rows := [[name, *(f"{weight:.3f}" for weight in weights)] for name, weights in summary["belief"].items()]:
        say()
        print_table(["opponent type", *(rooms if len(rows[0]) > 2 else ["final weight"])], rows)
