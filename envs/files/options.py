"""How to read a table."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, Self

from ..values.arrays import count, refusal
from ..values.messages import Keyword, Message
from ..values.ties import Tie

Names = str | Sequence[str] | None
ONE_COLUMN_OPTIONS = ("period", "agent", "seat", "terminated", "truncated")
LIST_OPTIONS = ("episode", "state", "next_state", "action", "reward", "observation", "next_observation", "ignore")
COLUMN_OPTIONS = ONE_COLUMN_OPTIONS + LIST_OPTIONS


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """The keyword arguments of `Dataset.load`. None means the usual column name, or what the table itself shows."""

    episode: Names = None
    """The column, or columns, that tell episodes apart."""
    period: str | None = None
    state: Names = None
    """The column of states, or several whose values make a state together."""
    agent: str | None = None
    """The column that says whose row it is, in a table with one row per step and agent."""
    seat: str | None = None
    """The column with each subject's seat. The seats are then the agents, whoever sat in them."""
    action: Names = None
    """The column of actions, the word that begins each agent's column, or a list with one column per agent."""
    reward: Names = None
    """As `action`. One column for several agents on the same row is a team reward."""
    next_state: Names = None
    observation: Names = None
    """A column of lists, the word that begins numbered columns, or a list: one per agent if a row holds them all."""
    next_observation: Names = None
    terminated: str | None = None
    """A column of true and false, or a column and the value that marks an end, as in "status=over"."""
    truncated: str | None = None
    ignore: Names = None
    """Columns that have no role, whatever their names and values suggest."""
    agents: Sequence[Any] | None = None
    """The agents, in the order that joint actions list them."""
    memory: int | None = None
    """Make the state the last `memory` joint actions, in place of any state column."""
    ends: Literal["terminated", "truncated"] | None = None
    """What an episode's end is if no column says. Unless it is given, such a table cannot be pooled."""
    skip_incomplete: bool = False
    """Leave out the steps that lack an action, a reward or an agent's row, and allow gaps in the periods."""
    tie: Tie | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        if self.memory is not None:
            count(self.memory, "memory", least=0)
            if self.state is not None:
                raise ValueError(Message("give ", Keyword("state"), " or ", Keyword("memory"), ", not both"))
        self._require("ends", self.ends in (None, "terminated", "truncated"), '"terminated" or "truncated"')
        self._require("decimal", self.decimal in (None, ".", ","), '"." or ","')
        self._require("separator", self.separator in (None, *"\t ,;|:"), "a tab, a space or one of , ; | :")
        self._require("skip_incomplete", isinstance(self.skip_incomplete, bool), "True or False")
        self._require("encoding", isinstance(self.encoding, str), "the name of a text encoding")
        is_list = isinstance(self.agents, Collection | None) and not isinstance(self.agents, str)
        self._require("agents", is_list, "a list of names")
        for name in ONE_COLUMN_OPTIONS:
            self._require(name, isinstance(getattr(self, name), str | None), "the name of a column")
        for name in LIST_OPTIONS:
            self._require(name, isinstance(getattr(self, name), Sequence | None), "a column's name, or a list of them")

    def columns(self, role: str) -> list[str]:
        """Return the names that the option for a role gives, which may be none."""
        names = getattr(self, role, None)
        return [names] if isinstance(names, str) else list(map(str, names or ()))

    def _require(self, name: str, holds: bool, rule: str) -> None:
        if not holds:
            raise refusal(name, rule, getattr(self, name))

    @classmethod
    def of(cls, options: dict[str, Any]) -> Self:
        """Check a caller's keyword arguments. One that is None keeps its default."""
        known = [field.name for field in fields(cls)]
        for name in options.keys() - known:
            raise ValueError(f"{name!r} is not an option for reading tables; choose from {', '.join(known)}")
        return cls(**{name: value for name, value in options.items() if value is not None})
