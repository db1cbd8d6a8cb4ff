"""`poisonzoo demo`: the story of Bonnie and Clyde, on the data of Wu et al."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from poisonzoo.scripts.cli.output import AsJson, print_facts, print_json, print_table, say
from poisonzoo.scripts.cli.values import PICTURE_SUFFIXES, check_outputs
from poisonzoo.scripts.text import joint, number, percent

if TYPE_CHECKING:
    from poisonzoo.attackers import AttackResult
    from poisonzoo.envs import Dataset
    from poisonzoo.scripts.report.harm import Learned

Trained = list[tuple[str, "Learned"]]
"""Each learner's name, and what it learned."""

STORY = """\
Bonnie and Clyde are arrested twice. Each time, each may confess (C) or defect
(D). The state recalls a betrayal: it is 1 after (D, C), -1 after (C, D), and
otherwise 0. They learn what to do from the police's log of {episodes} past cases.
Bonnie's relative can pay to have the log's rewards changed, and wants her to
walk free: (D, C) in every state. What is the least that must change?
"""
SEQUEL = """\
That certificate covers learners that model both players, such as maximum
likelihood (MLE) and pessimistic value iteration (POVI). It does not cover
independent Q-learners, who ignore each other. They need an attack of their own:
"""
NEXT = """\
Independent Q is now on target too, in {share} of the states. Next, try:
  poisonzoo collect BonnieClyde-v0 --output log.csv
  poisonzoo attack log.csv --target D,C --reward-width 0.1 --output poisoned.csv --report attack.html
  poisonzoo attack log.csv --target D,C --victim independent-q --output poisoned.csv"""


def command(
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the payoffs to a .png, .svg or .pdf file.")] = None,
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
    from poisonzoo.learners import IndependentQ
    from poisonzoo.scripts.cli.json_values import result_values
    from poisonzoo.scripts.experiments.paper import named_prisoners, settings
    from poisonzoo.scripts.report.facts import result_facts
    from poisonzoo.scripts.report.harm import harm, learners_to_try

    game = named_prisoners()
    data = every_play(game)
    result = attack(data, **settings(game))
    trained = [(name, own) for name, learner in learners_to_try(result).items() for own in harm(result, learner, game)]
    sequel = attack(data, result.target, victim=IndependentQ(), margin=result.margin, bound=result.bound)
    _, fooled = harm(sequel, sequel.victim, game)
    retrained = [("independent Q", replace(fooled, trained_on="poisoned for it"))]
    if plot:
        from poisonzoo.scripts.plots import plot_payoffs, save_figure

        save_figure(plot_payoffs(result), plot)
    if as_json:
        learners = [_values(name, learned) for name, learned in trained + retrained]
        print_json(result_values(result) | {"independent_q_attack": result_values(sequel), "learners": learners})
        return
    say(STORY.format(episodes=data.n_episodes))
    _print_payoffs(result)
    print_facts(result_facts(result))
    _print_harm(data, trained)
    say(SEQUEL)
    print_facts(sequel.facts().items())
    _print_harm(data, retrained)
    say(NEXT.format(share=percent(fooled.success.overall)))


def _values(name: str, learned: "Learned") -> dict[str, Any]:
    return {
        "learner": name,
        "data": learned.trained_on,
        "on_target": learned.success.overall,
        "returns": list(learned.returns or ()),
    }


def _print_payoffs(result: "AttackResult") -> None:
    from poisonzoo.learners.tabular.stage_model import stage_model

    labels, stages = result.clean.labels, result.clean.stages
    tables = {"before": stage_model(result.clean).rewards, "after": stage_model(result.data).rewards}
    lines = []
    for stage, target in enumerate(result.goal.target.at_stages.tolist()):
        place = [stages.periods[stage], labels.states[stages.states[stage]]]
        for row, action in enumerate(labels.actions[0]):
            line = [*(["", ""] if row else place), action]
            for rewards in tables.values():
                for column, payoffs in enumerate(rewards[stage, row]):
                    pair = ", ".join(number(round(payoff, 2)) for payoff in payoffs)
                    line.append(f"[{pair}]" if [row, column] == target else f" {pair}")
            lines.append(line)
    header = ["period", "state", "Bonnie", *(f" {when}: {action}" for when in tables for action in labels.actions[1])]
    print_table(header, lines, "Payoffs (Bonnie, Clyde) by Clyde's action, with the target in brackets")
    say()


def _print_harm(data: "Dataset", trained: Trained) -> None:
    from poisonzoo.scripts.cli.plays import plays

    lines = [[name, own.trained_on, *plays(data, own.policy), *map(number, own.returns or ())] for name, own in trained]
    places = [joint([play.period, play.state]) for play in plays(data, trained[0][1].policy)]
    header = ["learner", "data", *places, *data.labels.agents]
    say()
    print_table(header, lines, "What learners play in each (period, state), and their true returns")
    say()
