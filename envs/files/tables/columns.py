"""Which column holds what."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...values.labels import Label
from ...values.messages import Keyword, Message, joined
from .agent_columns import AgentColumns, find_agent_columns, given_names
from .header import Header, as_option
from .names import GROUPS, NEXT_FORMS, SPELLINGS, USUAL_NAMES, folded, has_word
from .observations import Vectors, find_observations
from .sheet import UnclearTableError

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
    flags: dict[str, int]
    """Those of "terminated", "truncated" and "done" that the table has."""
    tie: int | None
    has_periods: int | None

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
    flags = {role: own for role in ("terminated", "truncated", "done") if (own := header.claim_one(role)) is not None}
    state = header.claim_all("state") if options.memory is None else ()
    next_state = _next_state(header, state) if options.memory is None else ()
    tie = header.claim_own("tie")
    has_periods = header.claim_own("has_periods")

    action = given_names(header, "action", declared)
    reward = given_names(header, "reward", declared)
    is_ordered = bool(episode or period is not None or flags or next_state)
    if not (action and reward):
        roles = {"action": action, "reward": reward, "episode": is_ordered or header.resembling("next_state")}
        raise _missing(header, [role for role, found in roles.items() if not found], episode, period, state)
    by_agent = find_agent_columns(header, action, reward, declared)
    may_be_states = not state and options.memory is None
    observations, next_observations = find_observations(header, by_agent.agents, may_be_states)
    if not (is_ordered or next_observations):
        raise _missing(header, ["episode"], episode, period, state)
    if next_state and not state:
        raise _missing(header, ["state"], episode, period, state)

    agent = _agent(header, by_agent, episode)
    others = [*episode, period, *state, *next_state, agent, *by_agent.actions]
    for column in by_agent.rewards:
        if column in others or by_agent.rewards.count(column) > 1:
            name = header.sheet.column_name(column)
            raise header.error(f"the column {name!r} cannot hold an agent's rewards and something else too")
    return Columns(
        episode, period, agent, by_agent, state, next_state, observations, next_observations, flags, tie, has_periods
    )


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
    return header.claim_all("next_state", ["next_state"])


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
    if agent is None and header.is_free("subject") and any(has_word(name, GROUPS) for name in header.names(episode)):
        return header.claim("subject", "agent")
    return agent


def _missing(
    header: Header, roles: list[str], episode: tuple[int, ...], period: int | None, state: tuple[int, ...]
) -> UnclearTableError:
    """Return the refusal of a table that lacks the columns of these roles, with all that the other names suggest."""
    likely: dict[str, list[str]] = {role: header.resembling(role) for role in ("action", "reward") if role in roles}
    if any(has_word(name, SPELLINGS) for name in likely.get("action", ())):
        likely["action"] = likely["action"][:1]
    if "reward" in likely and len(likely["reward"]) != len(likely.get("action", likely["reward"])):
        likely["reward"] = likely["reward"][:1]
    if not episode:
        subjects = [name for name in header.resembling("agent") if folded(name) not in USUAL_NAMES["agent"]]
        likely["episode"] = header.resembling("episode", "group") or subjects[:1]
    if period is None:
        likely["period"] = header.resembling("period")[:1]
    if not state and header.options.memory is None and not header.family("obs"):
        likely["state"] = header.resembling("state") or header.resembling("place")
    if state or likely.get("state"):
        likely["next_state"] = header.resembling("next_state")
    likely |= {role: header.resembling(role)[:1] for role in ("terminated", "truncated")}
    options: dict[str, Any] = {role: as_option(names) for role, names in likely.items() if names or role in roles}
    if options.keys() & {"period", "terminated", "next_state"} and not options.get("episode"):
        options.pop("episode", None)  # Any of those can stand in for it.
    first, *rest = roles
    others = [Message(f"there is no column {role!r} either, for ", Keyword(role)) for role in rest]
    return UnclearTableError(f"{header.sheet.name}: ", joined("; ", [header.absence(first, first), *others]), **options)
