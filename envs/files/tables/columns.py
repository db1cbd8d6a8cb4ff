"""Which column holds what."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from ...values.labels import Axis, Label, listing, ordered
from ..options import TableOptions
from .text import INTEGER

_USUAL_NAMES = {
    "episode": ("episode", "episode_id"),
    "period": ("period", "step", "t", "timestep", "time_step", "round"),
    "state": ("state", "state_id"),
    "agent": ("agent", "agent_id", "player", "seat"),
    "terminated": ("terminated", "terminal"),
}
_LIKE_A_STATE = r"(?:states?|obs|observations?)(?![a-z])"


@dataclass(frozen=True)
class Columns:
    """The index of each column that is read. Tuples have one column an agent, or just one if `agents` is None."""

    episode: tuple[int, ...]
    period: int | None
    state: int | None
    next_state: int | None
    terminated: int | None
    truncated: int | None
    agent: int | None
    """None unless the table has one row a step and agent."""
    agents: list[Label] | None
    """The agents that the header names."""
    actions: tuple[int, ...]
    rewards: tuple[int, ...]
    """One column for several agents is a team reward."""
    legal: tuple[int, ...]
    tie: int | None
    has_periods: int | None

    @property
    def lone_steps(self) -> bool:
        """Whether the rows are transitions that belong to no episode."""
        return not self.episode and self.period is None


def folded(name: str) -> str:
    """Return a column's name without the differences of case and spacing that people make."""
    return re.sub(r"[\s_.-]+", "_", unicodedata.normalize("NFKC", str(name)).strip().casefold())


def known_names(options: TableOptions) -> str:
    """Return a pattern for the starts of the `folded` names that mark a header."""
    given = (options.action or "action", options.reward or "reward", options.episode or "episode", options.period or ())
    words = [folded(name).strip("_") for names in given for name in _listed(names)]
    return f"(?:{'|'.join(map(re.escape, [*words, 'period', 'step', 'state', 'next_state']))})"


def find_columns(header: Sequence[str], options: TableOptions) -> Columns:
    """Return the role of each column, from `options` and the usual names."""
    names = _Header(header, options)
    agent = names.named(options.seat, "seat") if options.seat is not None else names.role("agent")
    action, reward = _listed(options.action or "action"), _listed(options.reward or "reward")
    agents, actions = names.family(action, "action")
    rewards: tuple[int, ...]
    if agents is None:
        rewards, legal = (names.named(reward[0], "reward"),), names.matching("legal")[:1]
        if len(reward) > 1:
            raise ValueError(f"there is one column of actions, so reward must be one column, got {listing(reward)}")
        if agent is None:
            agents = list(options.agents or ["player_0"])
    else:
        if options.seat is not None or options.agent is not None:
            raise ValueError("with an agent or seat column, each row needs just one column of actions")
        agent = None
        agents, actions, rewards = _paired(names, agents, actions, action, reward)
        masks = dict(names.starting("legal"))
        legal = [masks[name] for name in map(str, agents) if name in masks]
    if agents is not None and len(agents) != len(actions):
        raise ValueError(f"agents lists {len(agents)} names, but there are {len(actions)} columns of actions")
    episode: tuple[int, ...]
    if options.episode is None:
        usual = names.role("episode")
        episode = () if usual is None else (usual,)
    else:
        episode = tuple(names.named(name, "episode") for name in _listed(options.episode))
    columns = Columns(
        episode=episode,
        period=names.role("period"),
        state=names.role("state") if options.memory is None else None,
        next_state=names.role("next_state") if options.memory is None else None,
        terminated=names.role("terminated"),
        truncated=names.role("truncated"),
        agent=agent,
        agents=agents,
        actions=actions,
        rewards=rewards,
        legal=tuple(legal) if len(legal) == len(actions) else (),
        tie=next(iter(names.matching("tie")), None),
        has_periods=next(iter(names.matching("has_periods")), None),
    )
    if columns.lone_steps and (columns.next_state is None or agent is not None):
        raise names.missing("episode", "episode")
    if columns.next_state is not None and columns.state is None:
        raise names.missing("state", "state")
    if columns.state is None and options.memory is None:
        for column, name in enumerate(names.folded):
            if re.match(_LIKE_A_STATE, name) and name not in names.taken:
                raise ValueError(
                    f"there is no column 'state', but there is {header[column].strip()!r}; name the column of states "
                    "with the option state, or give memory=0 if there is only one state"
                )
    others = [*episode, columns.period, columns.state, columns.next_state, agent, *actions]
    for column in rewards:
        if column in others or rewards.count(column) > 1:
            raise ValueError(f"the column {header[column]!r} cannot hold an agent's rewards and something else too")
    return columns


class _Header:
    def __init__(self, header: Sequence[str], options: TableOptions) -> None:
        self.header, self.options, self.folded = header, options, [folded(name) for name in header]
        given = (value for name, value in vars(options).items() if name not in ("agents", "ends", "tie", "encoding"))
        self.taken = {folded(name) for value in given if isinstance(value, str | Sequence) for name in _listed(value)}

    def matching(self, name: str) -> list[int]:
        key = folded(name)
        return [k for k, own in enumerate(self.folded) if own == key]

    def missing(self, name: str, role: str) -> ValueError:
        columns = listing([own.strip() for own in self.header], 20)
        return ValueError(f"there is no column {name!r} among {columns}; name the right one with the option {role}")

    def named(self, name: str, role: str) -> int:
        """Return the one column of this name."""
        found = self.matching(name)
        exact = [k for k in found if self.header[k] == name]
        if not found:
            raise self.missing(name, role)
        if len(found) > 1 and len(exact) != 1:
            raise ValueError(f"columns {found[0] + 1} and {found[1] + 1} are both called {name!r}; rename one")
        return (exact or found)[0]

    def role(self, role: str) -> int | None:
        """Return the column that an option names, or else the first with a usual name that no option has claimed."""
        usual = (name for name in _USUAL_NAMES.get(role, (role,)) if name in self.folded and name not in self.taken)
        name = getattr(self.options, role) or next(usual, None)
        return None if name is None else self.named(name, role)

    def starting(self, word: str) -> list[tuple[str, int]]:
        """Return the agent and index of each column such as action_alice, Action Alice or action1."""
        stem = r"[\s_.-]+".join(map(re.escape, folded(word).strip("_").split("_")))
        found = []
        for k, name in enumerate(self.header):
            text = unicodedata.normalize("NFC", name).strip()
            if match := re.fullmatch(rf"({stem})(_|[\s.-]+|(?=[0-9]))(.+)", text, re.IGNORECASE | re.DOTALL):
                start, gap, agent = match.groups()
                # A header that was put into capitals or words says nothing of how the agent's name was written.
                agent = agent if start == word.strip("_") else agent.lower()
                found.append((re.sub(r"\s+", "_", agent) if gap.isspace() else agent, k))
        return found

    def family(self, given: Sequence[str], role: str) -> tuple[list[Label] | None, tuple[int, ...]]:
        """Return the agents that have a column each, or None if there is a single column, and the columns."""
        if len(given) > 1:
            columns = tuple(self.named(name, role) for name in given)
            return list(_distinctive([self.header[k].strip() for k in columns])), columns
        found = [] if self.matching(given[0]) else self.starting(given[0])
        if not found:
            return None, (self.named(given[0], role),)
        agents: list[Label] = [agent for agent, _ in found]
        for agent, column in found:
            if agents.count(agent) > 1:
                raise ValueError(f"there are two columns for {self.header[column].strip()!r}; rename one")
        return agents, tuple(column for _, column in found)


def _paired(
    names: _Header, agents: list[Label], actions: tuple[int, ...], action: Sequence[str], reward: Sequence[str]
) -> tuple[list[Label], tuple[int, ...], tuple[int, ...]]:
    """Return the agents of a table with one row a step, in order, and their columns of actions and of rewards."""
    chosen = names.options.agents
    paid = dict(names.starting(reward[0])) if len(reward) == 1 else {}
    if len(action) == 1:
        if chosen is not None:
            order = [Axis(agents, "agent").locate(agent) for agent in chosen]
        elif (
            len({re.sub("[0-9]+", "", str(agent)) for agent in agents}) == 1
            or min(paid.values(), default=actions[0]) < actions[0]
        ):
            order = [agents.index(agent) for agent in ordered(agents)]
        else:
            order = list(range(len(agents)))
        agents, actions = [agents[k] for k in order], tuple(actions[k] for k in order)
    if len(reward) > 1:
        if len(reward) != len(agents):
            raise ValueError(f"reward lists {len(reward)} columns, but the agents are {listing(agents)}")
        rewards = tuple(names.named(name, "reward") for name in reward)
    else:
        loosely = {folded(agent): column for agent, column in paid.items()}
        own = [paid.get(str(agent), loosely.get(folded(str(agent)))) for agent in agents]
        rewards = tuple(column for column in own if column is not None)
        if not rewards:
            if len(paid) == len(agents) > 1 and names.options.reward is None:
                raise ValueError(
                    f"the actions are those of {listing(agents)}, but the rewards those of {listing(list(paid))}; "
                    "list each agent's column, or name the team's, with the option reward"
                )
            rewards = (names.named(reward[0], "reward"),)
        elif None in own:
            lacking = f"{reward[0]}_{agents[own.index(None)]}"
            raise ValueError(f"there is no column {lacking!r}; if that is no agent, list them with the option agents")
        elif len(agents) == 1 < len(paid) and chosen is None:
            lacking = f"{action[0]}_{next(agent for agent, column in paid.items() if column not in own)}"
            raise ValueError(f"there is no column {lacking!r}; if that is no agent, list them with the option agents")
        for column in rewards:
            names.named(names.header[column], "reward")
    if chosen is not None:
        return list(chosen), actions, rewards
    whole = all(re.match(INTEGER, str(agent)) for agent in agents)
    return [int(str(agent)) for agent in agents] if whole else agents, actions, rewards


def _distinctive(names: list[str]) -> list[str]:
    """Return the words in which column names differ: alice and bob, from alice_move and bob_move."""
    words = [re.split(r"[\s_.]+", name) for name in names]
    short = ["_".join(word for word in own if not all(word in other for other in words)) for own in words]
    return short if all(short) and len(set(short)) == len(short) else names


def _listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(map(str, names))
