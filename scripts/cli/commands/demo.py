"""`poisonzoo demo`: the story of Bonnie and Clyde, on the paper's data."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from poisonzoo.scripts.cli.output import AsJson, print_facts, print_json, print_table, say
from poisonzoo.scripts.cli.values import PICTURE_SUFFIXES, check_outputs
from poisonzoo.scripts.text import joint, number

if TYPE_CHECKING:
    from poisonzoo.attackers import AttackResult
    from poisonzoo.scripts.report.harm import Outcome

STORY = """\
Bonnie and Clyde are arrested twice. Each time, each may confess (C) or defect
(D). The state recalls a betrayal: it is 1 after (D, C), -1 after (C, D), and
otherwise 0. They learn what to do from the police's log of {episodes} past cases.
Bonnie's relative can pay to have the log's rewards changed, and wants her to
walk free: (D, C) in every state. What is the least that must change?
"""
NEXT = """\
Now with a log of your own, or with this one:
  poisonzoo collect BonnieClyde-v0 --output log.csv
  poisonzoo attack log.csv --target D,C --reward-width 0.1 --output poisoned.csv --report attack.html"""


def command(
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the payoffs to a .png, .svg or .pdf.")] = None,
    as_json: AsJson = False,
) -> None:
    """Tell the story of an attack on Bonnie and Clyde.

    \b
    Example:
      poisonzoo demo
    """
    check_outputs({"--plot": (plot, PICTURE_SUFFIXES)})

    from poisonzoo.attackers import attack
    from poisonzoo.envs import every_play
    from poisonzoo.learners import estimate
    from poisonzoo.scripts.experiments.paper import named_prisoners, settings
    from poisonzoo.scripts.report import facts
    from poisonzoo.scripts.report.harm import harm
    from poisonzoo.scripts.report.plays import most_visited

    game = named_prisoners()
    result = attack(every_play(game), **settings(game))
    outcomes, places = harm(result, game), most_visited(estimate(result.clean).visits, None)
    if plot:
        from poisonzoo.scripts.plots import plot_payoffs, save_figure

        save_figure(plot_payoffs(result), plot)
    if as_json:
        learned = [
            {"learner": own.learner, "data": own.data, "on_target": own.success.overall, "returns": own.returns.returns}
            for own in outcomes
        ]
        certificate = facts.certificate_values(result.certificate, result.target)
        print_json(facts.cost_values(result) | certificate | {"learners": learned})
        return
    say(STORY.format(episodes=result.clean.n_episodes))
    _print_payoffs(result, places)
    print_facts([*facts.cost_facts(result), *facts.certificate_facts(result.certificate)])
    _print_harm(result, outcomes, places)
    say(NEXT)


def _print_payoffs(result: "AttackResult", places: list[tuple[int, int]]) -> None:
    from poisonzoo.learners import estimate

    labels, tables, rows = result.clean.labels, [estimate(own).rewards for own in (result.clean, result.data)], []
    for period, state in places:
        for row, action in enumerate(labels.actions[0]):
            cells = []
            for rewards in tables:
                for column, payoffs in enumerate(rewards[period, state, row]):
                    pair = ", ".join(number(round(payoff, 2)) for payoff in payoffs)
                    cells.append(f"[{pair}]" if [row, column] == result.target[period, state].tolist() else f" {pair}")
            rows.append([*(("", "") if row else (period, labels.states[state])), action, *cells])
    columns = [f" {when}: {action}" for when in ("before", "after") for action in labels.actions[1]]
    print_table(
        ["period", "state", "Bonnie", *columns],
        rows,
        "Payoffs (Bonnie, Clyde) by Clyde's action, with the target in brackets",
    )
    say()


def _print_harm(result: "AttackResult", outcomes: list["Outcome"], places: list[tuple[int, int]]) -> None:
    from poisonzoo.scripts.report.plays import play

    labels = result.clean.labels
    rows = [
        [own.learner, own.data, *(play(own.policy, *place) for place in places), *map(number, own.returns)]
        for own in outcomes
    ]
    header = ["learner", "data", *(joint([period, labels.states[state]]) for period, state in places), *labels.agents]
    say()
    print_table(header, rows, "What learners play in each (period, state), and their true returns")
    say("The certificate covers MLE and POVI, but not independent Q.\n")
