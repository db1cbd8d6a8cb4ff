"""What `attack`, `certify`, the wrappers and storage need of a victim."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, ClassVar, Self

from ...envs.values.arrays import Floats
from ...learners.inputs.source import Source
from ..proofs.certificate import Evidence
from ..terms.request import Goal, Request
from ..terms.rules import Rule


@dataclass(frozen=True, eq=False)
class Proposal:
    """Poisoned rewards that have yet to be judged."""

    rewards: Floats
    """(T, n). They are rounded to the precision of the clean rewards."""
    method: str = "exact"
    lower_bound: float = 0.0
    """No attack that the victim's judge accepts, and that meets its `proviso`, costs less."""
    best_effort: bool = False
    """If so, a certificate that fails is a result. Otherwise it is a `SolverError`."""
    victim: "Victim | None" = None
    """The victim with what the attack chose filled in, such as a fitted potential. It judges, and is stored."""
    shifts: Floats | None = None
    """(P, *A, n): what was added to each cell's rewards before cutting at the bound, if the attack works that way."""


class Victim(ABC):
    """Who is attacked. Write `propose` and `judge`, in a frozen dataclass whose fields are the victim's settings."""

    methods: ClassVar[tuple[str, ...]] = ("auto",)
    """The values of `method` that `propose` understands."""
    takes_budget: ClassVar[bool] = False
    """Whether `propose` can spend a `Budget`."""

    @abstractmethod
    def propose(self, request: Request) -> Proposal:
        """Return rewards that should make this victim adopt the request's target."""

    @abstractmethod
    def judge(self, data: Source, goal: Goal) -> Evidence:
        """Return how far the target leads on `data`, poisoned by anyone. It must not trust the code of `propose`."""

    def check(self, data: Source, goal: Goal) -> None:  # noqa: B027  Most victims need no such check.
        """Raise if no rewards could make the data prove the goal. `attack` and `certify` ask; baselines do not."""

    def settled(self, evidence: Evidence) -> Self:
        """Return the victim with anything that its judge had to choose filled in."""
        return self

    def lower_bound(self, request: Request) -> float:
        """Return a quick bound on what any certified attack costs, to set beside a baseline or a user's attack."""
        return 0.0

    def proviso(self, data: Source, goal: Goal) -> str:
        """Return the words that limit a lower bound to some of the attacks on the clean `data`, if it is so limited."""
        return ""

    def rule(self, clean: Source, poisoned: Source, goal: Goal) -> Rule | None:
        """Return the rule that poisons a running env. It is used only if it turns `clean` into `poisoned`."""
        return None

    def settings(self) -> dict[str, Any]:
        """Return what a file stores: JSON values and arrays by name. A function must be given again on loading."""
        return {field.name: getattr(self, field.name) for field in fields(self)} if is_dataclass(self) else {}

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        """Undo `settings`."""
        return cls(**settings)

    def describe(self, goal: Goal) -> str:
        """Return one line on who was attacked."""
        return f"{self!r}, bound {goal.bound:g}"
