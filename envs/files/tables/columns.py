"""Which column holds what."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

from ...values.labels import Label, listing
from ...values.messages import Keyword
from ...values.ties import Tie
from ..sheets.numbers import Flag
from ..sheets.text import folded
from .agent_columns import AgentColumns, find_agent_columns
from .header import Header
from .names import NEXT_FORMS, resemblance
from .observations import Vectors, find_observations

LABORATORY_KEY = ("session", "match", "group")
"""With a column "subject", as z-Tree writes them, these tell the episodes of a laboratory log apart."""


@dataclass(frozen=True)
class Columns:
    """The index of each column that is read."""

    episode: tuple[int, ...]
    period: int | None
    agent: int | None
    """None unless the table has one row per step and agent."""
    by_agent: AgentColumns
    state: tuple[int, ...]
    next_state: tuple[int, ...]
    observations: Vectors
    next_observations: Vectors
    flags: dict[str, Flag]
    """Those of "terminated", "truncated" and "done" that the table has."""
    tie: Tie | None
    is_pooled: bool
    """These two are what the columns "tie" and "has_periods" say."""

    @property
    def lone_steps(self) -> bool:
        """Whether the rows are transitions that belong to no episode."""
        links = self.next_state or (self.next_observations and not self.flags)
        return not self.episode and self.period is None and bool(links)


def find_columns(header: Header, declared: Sequence[Label] = ()) -> Columns:
    """Claim each column that an option or a usual name gives a role. `declared` are the agents of a table of ours."""
    options = header.options
    episode = header.claim_all("episode") or _laboratory_key(header)
    period = header.claim_one("period")
    flags = {role: own for role in ("terminated", "truncated", "done") if (own := header.claim_flag(role))}
    state = header.claim_all("state") if options.memory is None else ()
    next_state = _next_state(header, state) if options.memory is None else ()
    ties: tuple[Tie, ...] = ("team", "zero-sum")
    tie = next((own for own in ties if header.claim_own("tie", f"{own}$") is not None), None)
    is_pooled = header.claim_own("has_periods", "(false|0)$") is not None
    by_agent = find_agent_columns(header, declared)
    may_be_states = not state and options.memory is None
    observations, next_observations = find_observations(header, by_agent.agents, may_be_states)
    agent = _agent(header, by_agent, episode)
    others = [*episode, period, *state, *next_state, agent, *by_agent.actions]
    for column in by_agent.rewards:
        if column in others or by_agent.rewards.count(column) > 1:
            name = header.sheet.column_name(column)
            raise header.error(f"the column {name!r} cannot hold an agent's rewards and something else too")
    return Columns(
        episode, period, agent, by_agent, state, next_state, observations, next_observations, flags, tie, is_pooled
    )


def require_complete(header: Header, columns: Columns) -> None:
    """Raise if the columns lack what no unclaimed one could supply, and warn of observations that are left out."""
    links = columns.next_state or columns.next_observations
    if not (columns.episode or columns.period is not None or columns.flags or links):
        raise header.error(header.absence("episode", "episode"))
    if columns.next_state and not columns.state:
        raise header.error(header.absence("state", "state"))
    if columns.by_agent.unpaired and len(columns.by_agent.actions) == 1:
        problem = f"no actions go with {listing(header.names(columns.by_agent.unpaired))}"
        raise header.error(problem, "; if that is no agent's, list the agents with ", Keyword("agents"))
    if left_out := [name for name in header.resembling("state") if folded(name).startswith("obs")]:
        warnings.warn(f"{header.sheet.name}: {listing(left_out)} will not be read as observations", stacklevel=2)


def _laboratory_key(header: Header) -> tuple[int, ...]:
    if not (header.is_free("group") and header.matching("subject")) or header.resembling("seat"):
        return ()
    return tuple(header.claim(name, "episode") for name in LABORATORY_KEY if header.is_free(name))


def _next_state(header: Header, state: tuple[int, ...]) -> tuple[int, ...]:
    """Return the columns that the option names, or those named after the states, such as next_obs, or next_state."""
    for form in NEXT_FORMS if state and not header.options.next_state else ():
        names = [form.format(name) for name in header.names(state)]
        if all(map(header.is_free, names)):
            return tuple(header.claim(name, "next_state") for name in names)
    return header.claim_all("next_state")


def _agent(header: Header, by_agent: AgentColumns, episode: tuple[int, ...]) -> int | None:
    """Return the column that says whose row it is."""
    options = header.options
    if by_agent.agents is not None:
        if options.seat is not None or options.agent is not None:
            raise header.error("with an agent or seat column, each row needs just one column of actions")
        return None
    if options.seat is not None:
        return header.claim(options.seat, "seat")
    agent = header.claim_one("agent")
    episodes_are_groups = "group" in map(resemblance, header.names(episode))
    if agent is None and episodes_are_groups and header.is_free("subject"):
        return header.claim("subject", "agent")
    return agent
