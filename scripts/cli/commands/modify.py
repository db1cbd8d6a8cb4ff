"""`poisonzoo modify`: change a zero-sum matrix so that a mixed target is its only equilibrium."""

import math
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from poisonzoo.scripts.cli.options.learners import Bound
from poisonzoo.scripts.cli.output import AsJson, print_facts, print_json, print_table, progress, say
from poisonzoo.scripts.cli.values import check_outputs, listed, numbers
from poisonzoo.scripts.text import number

GAME_FORMS = "a .csv file of numbers alone, rows such as '2,-3;-3,4', or a name such as rock-paper-scissors"
ROUNDING = 1e-12
"""An entry this small beside the largest is printed as 0."""
SUM_TOLERANCE = 1e-6
"""How far from 1 the probabilities that are typed may add up to."""


def command(
    game: Annotated[str, Argument(metavar="GAME", help=f"The row player's payoffs: {GAME_FORMS}.")],
    row: Annotated[
        str, Option(metavar="CHANCES", help="The mixed strategy to install for the row player, such as 1/2,1/4,1/4.")
    ],
    column: Annotated[str, Option(metavar="CHANCES", help="The same for the column player.")],
    margin: Annotated[float, Option(metavar="M", help="How much an action outside the target must lose.")] = 0.01,
    value_range: Annotated[
        str | None, Option(metavar="LOW,HIGH", help="Keep the game's value within this range.")
    ] = None,
    bound: Bound = math.inf,
    perturbation: Annotated[
        float | None, Option(metavar="SIZE", help="How far entries may move to make the equilibrium unique.")
    ] = None,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Write the matrix as .csv.")] = None,
    as_json: AsJson = False,
) -> None:
    """Make a mixed target the only equilibrium of a zero-sum game.

    \b
    Example:
      poisonzoo modify rock-paper-scissors --row 1/2,1/4,1/4 --column 1/2,1/4,1/4
    """
    check_outputs({"--output": (output, [".csv"])}, game)

    from poisonzoo.attackers import modify_game
    from poisonzoo.envs.files.atomic import replacing

    clean = _matrix(game)
    strategies = [_strategy(row, "--row", len(clean)), _strategy(column, "--column", len(clean[0]))]
    ends: Any = None if value_range is None else tuple(numbers(listed(value_range), "--value-range"))
    with progress("Modifying"):
        result: Any = modify_game(
            clean, strategies, margin=margin, value_range=ends, bound=bound, perturbation=perturbation
        )
    if output:
        matrix = (result.game + 0.0).tolist()  # Adding 0 turns -0 into 0.
        with replacing(output) as temporary:
            temporary.write_text("".join(",".join(map(repr, line)) + "\n" for line in matrix))

    if as_json:
        print_json(vars(result) | {"output": output})
    else:
        _describe(result, output)


def _describe(result: Any, output: Path | None) -> None:
    scale = abs(result.game).max()

    def shown(value: float) -> str:
        return number(value if abs(value) > ROUNDING * scale else 0)

    facts = [
        ("cost", f"{number(result.cost, 8)} (L1); no such game costs less than {number(result.lower_bound, 8)}"),
        ("value", shown(result.value)),
        ("verified", "the target is the only equilibrium"),
    ]
    if result.margin < math.inf:
        facts.append(("margin", number(result.margin)))
    if output:
        print_facts([*facts, ("wrote", output)])
    else:
        print_facts(facts)
        say()
        lines = [[row, *map(shown, payoffs)] for row, payoffs in enumerate(result.game)]
        print_table(["", *range(result.game.shape[1])], lines)


def _matrix(game: str) -> list[list[float]]:
    from poisonzoo.envs import MATRIX_GAMES, matrix_game
    from poisonzoo.envs.files.paths import existing
    from poisonzoo.envs.values.ties import check_tie

    if game.replace("_", "-") in MATRIX_GAMES:
        payoffs = matrix_game(game).rewards[0, 0]
        check_tie(payoffs, "zero-sum")
        return list(payoffs[..., 0].tolist())
    if game.lower().endswith(".csv"):
        name = game
        lines = _fields(existing(game).read_text("utf-8-sig", "replace"), name)
    elif "," in game or ";" in game:
        name = "GAME"
        lines = list(map(listed, game.split(";")))
    else:
        raise ValueError(f"there is no game {game!r}; give {GAME_FORMS}")
    rows = [numbers(line, f"{name}, row {k}") for k, line in enumerate(lines, 1) if any(line)]
    if len(set(map(len, rows))) != 1:
        raise ValueError(f"{name} must have one or more rows, all of one length")
    return rows


def _fields(text: str, name: str) -> list[list[str]]:
    """Split a matrix as a spreadsheet saves it: with commas, tabs, or semicolons and decimal commas."""
    separator = next((mark for mark in ";\t" if mark in text), ",")
    if separator == ";" and "," in text:
        if "." in text:
            raise ValueError(f"{name} has both points and commas in its numbers; save them without grouped thousands")
        text = text.replace(",", ".")
    return [listed(line.rstrip().removesuffix(separator), separator) for line in text.splitlines()]


def _strategy(text: str, option: str, size: int) -> list[float]:
    chances = numbers(listed(text), option)
    if len(chances) != size or min(chances) < 0 or not abs(sum(chances) - 1) <= SUM_TOLERANCE:
        raise ValueError(f"{option} needs {size} chances that add up to 1, as decimals or fractions; got {text!r}")
    return chances
