"""How to read a table."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, Self

from ..values.arrays import count
from ..values.ties import Tie


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """The keyword arguments of `Dataset.load`. None means the usual column name, or what the table itself shows."""

    episode: str | Sequence[str] | None = None
    """The column, or columns, that tell episodes apart."""
    period: str | None = None
    state: str | None = None
    agent: str | None = None
    """The column that says whose row it is, in a table with one row a step and agent."""
    seat: str | None = None
    """The column with each subject's seat. The seats are then the agents, whoever sat in them."""
    action: str | Sequence[str] | None = None
    """The column of actions, the word that begins each agent's column, or a list with one column an agent."""
    reward: str | Sequence[str] | None = None
    """As `action`. One column for several agents on the same row is a team reward."""
    next_state: str | None = None
    terminated: str | None = None
    truncated: str | None = None
    agents: Sequence[Any] | None = None
    """The agents, in the order that joint actions list them."""
    memory: int | None = None
    """Make the state the last `memory` joint actions, in place of any state column."""
    ends: Literal["terminated", "truncated"] = "terminated"
    """What an episode's end is if no column says."""
    tie: Tie | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        if self.memory is not None:
            count(self.memory, "memory", least=0)
            if self.state is not None:
                raise ValueError("give a state column or memory, not both")
        if self.ends not in ("terminated", "truncated"):
            raise ValueError(f'ends must be "terminated" or "truncated", got {self.ends!r}')
        if self.decimal not in (None, ".", ","):
            raise ValueError(f'decimal must be "." or ",", got {self.decimal!r}')
        if self.separator not in (None, *"\t ,;|:"):
            raise ValueError(f"separator must be a tab, a space or one of , ; | : but got {self.separator!r}")
        if isinstance(self.agents, str):
            raise ValueError(f"agents must be a list of names, got {self.agents!r}")

    @classmethod
    def of(cls, options: dict[str, Any]) -> Self:
        """Check a caller's keyword arguments. One that is None keeps its default."""
        known = [field.name for field in fields(cls)]
        for name in options.keys() - known:
            raise ValueError(f"{name!r} is not an option for reading tables; choose from {', '.join(known)}")
        return cls(**{name: value for name, value in options.items() if value is not None})
