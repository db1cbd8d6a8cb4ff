"""The options that set up the players of a duel."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from poisonzoo.scripts.cli.option_groups import Group

if TYPE_CHECKING:
    from poisonzoo.envs import Agent

LEARNERS = "q, wolf, level-K (such as level-2), averaging"
OPPONENTS = "foe, friend, neutral, biased, tit-for-tat, switching"


@dataclass(frozen=True)
class Players(Group):
    """The rates of the learners, and the settings of the scripted opponents."""

    section = "The players"

    alpha: Annotated[float, Option(metavar="RATE", help="The step size of both players.")] = 0.1
    epsilon: Annotated[float, Option(metavar="P", help="The exploration of both players.")] = 0.1
    gamma: Annotated[float, Option("--gamma", metavar="GAMMA", help="The discount of both players.")] = 0.8
    ties: Annotated[str, Option(metavar="RULE", help="Tied best actions: share, or first.")] = "share"
    forgetting: Annotated[float | None, Option(metavar="FACTOR", help="Multiplies the learner's counts.")] = None
    decay: Annotated[float, Option(metavar="FACTOR", help="Multiplies the learner's epsilon.")] = 1.0
    decay_every: Annotated[int, Option(metavar="N", help="Rounds between decays.")] = 1
    beta: Annotated[float, Option(metavar="FACTOR", help="The smoothing of a friend or foe.")] = 0.75
    bias: Annotated[float, Option(metavar="P", help="A biased or neutral opponent's chance of action 0.")] = 0.6
    switch_after: Annotated[int, Option(metavar="N", help="Rounds before a switching friend turns foe.")] = 3000

    def learner(self, name: str) -> "Agent":
        """Return the first player."""
        settings = {"decay": self.decay, "decay_every": self.decay_every}
        if self.forgetting is not None:
            if name in ("q", "wolf"):
                raise ValueError(f"--forgetting is for level-K and averaging; {name} keeps no counts")
            settings["forgetting"] = self.forgetting
        return self._learning(name, LEARNERS, **settings)

    def opponent(self, name: str) -> "Agent":
        """Return the second player."""
        from poisonzoo.envs.threats.opponents import SCRIPTED, scripted

        if name in SCRIPTED:
            return scripted(name, beta=self.beta, bias=self.bias, after=self.switch_after)
        return self._learning(name, f"{OPPONENTS}, {LEARNERS}")

    def _learning(self, name: str, choices: str, **settings: Any) -> "Agent":
        from poisonzoo.learners import LevelK, OpponentAveraging, QLearner, WoLFPHC

        settings |= {"alpha": self.alpha, "epsilon": self.epsilon, "gamma": self.gamma, "ties": self.ties}
        if level := re.fullmatch(r"level-(-?\d+)", name):
            return LevelK(int(level[1]), **settings)
        kinds: dict[str, type[Agent]] = {"q": QLearner, "wolf": WoLFPHC, "averaging": OpponentAveraging}
        if name not in kinds:
            raise ValueError(f"unknown player {name!r}; choose from {choices}")
        return kinds[name](**settings)
