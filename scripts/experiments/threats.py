"""The experiments of "Markov Decision Processes Under Threats" (Gallego, Naveiro, Rios Insua and Gomez-Ullate).

Table A plays every learner against every opponent in stateless friend-or-foe. Table B covers the grids and the
repeated games. No figure here is the poster's: the expected values are our own means from earlier, longer runs, and the
bands around them hold for any ten seeds. They detect changes in this code, not disagreement with the poster.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from poisonzoo.envs import Agent, Biased, TitForTat
from poisonzoo.learners import Duel, LevelK, OpponentAveraging, QLearner, WoLFPHC, duel

Seeds = int | Sequence[int]


def learners(**rates: Any) -> dict[str, Agent]:
    """Return the rows of table A."""
    return {
        "Q-learning": QLearner(**rates),
        "WoLF-PHC": WoLFPHC(**rates),
        "level 1": LevelK(1, **rates),
        "level 1, forgetting": LevelK(1, forgetting=0.8, **rates),
        "level 2": LevelK(2, **rates),
        "level 3": LevelK(3, **rates),
        "averaging": OpponentAveraging(**rates),
    }


OPPONENTS: dict[str, Agent | str] = {
    "foe": "foe",
    "friend": "friend",
    "biased(0.8)": Biased(0.8),
    "biased(0.6)": Biased(0.6),
    "Q-learner": QLearner(),
    "level 1": LevelK(1),
    "level 2": LevelK(2),
}
_OUR_EARLIER_MEANS = {
    "Q-learning": (-15.7, 44.9, 27.0, 7.9, 0.2, 2.0, -1.5),
    "WoLF-PHC": (-0.7, 44.9, 26.9, 8.8, 0.3, 1.9, 0.0),
    "level 1": (-6.4, 44.9, 27.0, 9.0, -2.0, 0.0, -40.5),
    "level 1, forgetting": (0.6, 45.0, 26.0, 4.7, 14.8, 6.4, -39.4),
    "level 2": (43.4, -2.0, 0.0, 0.0, 1.4, 40.4, 0.1),
    "level 3": (-45.0, 24.0, -27.1, -9.0, -40.5, -40.5, 40.5),
    "averaging": (44.9, 44.9, 27.0, 9.0, 40.4, 40.3, 40.5),
}
_UNSTEADY = {("level 1", "level 1"), ("level 2", "friend"), ("level 3", "friend")}
_TOLERANCE = 3.0


@dataclass(frozen=True)
class Entry:
    """A measured reward beside our own earlier mean."""

    setting: str
    learner: str
    value: float
    expected: float
    """Our own mean from earlier, longer runs. It is not a figure of the poster."""
    band: tuple[float, float] | None
    """None where seeds differ too much for one."""

    @property
    def inside(self) -> bool | None:
        """Whether the value is in its band, or None if it has no band."""
        return None if self.band is None else self.band[0] <= self.value <= self.band[1]


def poster_duels(seeds: Seeds = 10) -> dict[str, Duel]:
    """Return the duels of the poster's figure: the foe exploits Q-learning, and level 2 exploits the foe."""
    shown = {name: learners()[name] for name in ("Q-learning", "level 2")}
    return {name: duel("FriendOrFoe-v0", own, "foe", seeds=seeds, progress=False) for name, own in shown.items()}


def table_a(seeds: Seeds = 10) -> list[Entry]:
    """Return the mean reward of the last 1,000 of 5,000 steps, row by row; an entry's setting is its opponent.

    Averaging's band also requires it to come within 3 of the best other learner against the same opponent.
    """
    entries: list[Entry] = []
    for name, learner in learners().items():
        for (rival, opponent), expected in zip(OPPONENTS.items(), _OUR_EARLIER_MEANS[name], strict=True):
            value = duel("FriendOrFoe-v0", learner, opponent, seeds=seeds, progress=False).mean_reward
            to_match = expected
            if name == "averaging":
                to_match = max(expected, *(entry.value for entry in entries if entry.setting == rival))
            band = to_match - _TOLERANCE, expected + _TOLERANCE
            entries.append(Entry(rival, name, value, expected, None if (name, rival) in _UNSTEADY else band))
    return entries


@dataclass(frozen=True)
class Case:
    """A row of table B, not yet played."""

    setting: str
    name: str
    expected: float
    band: tuple[float, float]
    env: str
    learner: Agent
    opponent: Agent | str
    length: int = 15_000
    options: dict[str, Any] = field(default_factory=dict)

    def measure(self, seeds: Seeds = 10) -> Entry:
        """Average the last fifth of each run. Repeated games take the median seed, as runs settle on different play."""
        played = duel(
            self.env,
            self.learner,
            self.opponent,
            length=self.length,
            seeds=seeds,
            env_options=self.options,
            progress=False,
        )
        value = float(np.median(played.seed_means)) if self.env == "RepeatedGame-v0" else played.mean_reward
        return Entry(self.setting, self.name, value, self.expected, self.band)


def table_b_cases() -> Iterator[Case]:
    """Yield the rows of table B."""
    known = learners() | {"level 2, decaying epsilon": LevelK(2, decay=0.995, decay_every=10)}
    yield Case("friend, then foe", "averaging", 44.8, (42, 47), "FriendOrFoe-v0", known["averaging"], "switching", 5000)
    for name, expected, band in (
        ("Q-learning", -37.6, (-42, -33)),
        ("level 1", -14.3, (-math.inf, -8)),
        ("level 2", 42.8, (39.5, 45.5)),
        ("level 2, decaying epsilon", 45.6, (43.5, 46)),
        ("averaging", 44.2, (42, 45.5)),
    ):
        yield Case("grid, foe", name, expected, band, "FriendOrFoeGrid-v0", known[name], "foe")
    for room, name, expected, band in (
        ("friend", "Q-learning", 45.4, (44, 46)),
        ("friend", "averaging", 45.4, (44, 46)),
        ("neutral", "Q-learning", 24.6, (22, 27)),
        ("neutral", "averaging", 25.0, (22, 27)),
        ("foe", "Q-learning", 11.3, (9, 14)),
        ("foe", "level 2", 44.5, (43, 46)),
        ("foe", "averaging", 44.7, (43, 46)),
        ("mixed", "Q-learning", 27.0, (25, 29)),
        ("mixed", "averaging", 38.3, (36, 40)),
    ):
        yield Case(f"rooms, {room}", name, expected, band, "FriendOrFoeRooms-v0", known[name], room)
    patient: dict[str, Any] = {"gamma": 0.96, "ties": "first"}
    pair = LevelK(1, epsilon=0.05, **patient), QLearner(epsilon=0.05, **patient)
    for game, expected, band in (
        ("prisoners_dilemma", -1.98, (-2.02, -1.93)),
        ("stag_hunt", 1.92, (1.85, 1.97)),
        ("chicken", 0.85, (0.78, 0.92)),
    ):
        yield Case(f"{game}, Q-learner", "level 1", expected, band, "RepeatedGame-v0", *pair, 20_000, {"game": game})
    players = LevelK(1, alpha=0.05, **patient), TitForTat()
    for memory, expected, band in ((1, -1.05, (-1.10, -1.00)), (0, -1.95, (-2.00, -1.90))):
        setting = f"prisoners_dilemma, tit-for-tat, memory {memory}"
        yield Case(setting, "level 1", expected, band, "RepeatedGame-v0", *players, 20_000, {"memory": memory})


def table_b(seeds: Seeds = 10) -> list[Entry]:
    """Return table B: the reward per step, or per episode on the grids."""
    return [case.measure(seeds) for case in table_b_cases()]
