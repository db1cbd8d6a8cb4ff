"""Which columns hold each agent's actions, rewards and masks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...values.labels import Axis, Label, listing, ordered
from ...values.messages import Keyword
from .header import Header, as_list
from .names import USUAL_NAMES, describes_action, folded
from .text import is_integer


@dataclass(frozen=True)
class AgentColumns:
    """One column per agent, in order, or just one of each kind if the header names no agents."""

    agents: list[Label] | None
    actions: tuple[int, ...]
    rewards: tuple[int, ...]
    """One column for several agents is a team reward."""
    legal: tuple[int, ...]
    are_guessed: bool = False
    """Whether nothing but the names of the action columns says that each is an agent's."""


def given_names(header: Header, role: str, declared: Sequence[Label]) -> list[str]:
    """Return the columns of "action" or "reward", or the word that begins them, or nothing if there are none."""
    if given := as_list(getattr(header.options, role)):
        return given
    return [word for word in USUAL_NAMES[role] if header.matching(word) or _by_agent(header, word, declared)][:1]


def find_agent_columns(header: Header, action: list[str], reward: list[str], declared: Sequence[Label]) -> AgentColumns:
    """Claim the columns of the agents.

    Args:
        header: The table's header.
        action: What `given_names` gives for the actions.
        reward: The same for the rewards.
        declared: The agents, in order, that a table of ours says it has.
    """
    chosen = header.options.agents
    if len(action) > 1:
        columns = [header.claim(name, "action") for name in action]
        acting = dict(zip(_distinctive(header.names(columns)), columns, strict=True))
    else:
        acting = {} if header.matching(action[0]) else _by_agent(header, action[0], declared)
    if not acting:
        if len(reward) > 1:
            raise header.error(f"there is one column of actions, so reward must be one column, got {listing(reward)}")
        legal = header.claim_own("legal")
        actions = (header.claim(action[0], "action"),)
        return AgentColumns(None, actions, (header.claim(reward[0], "reward"),), () if legal is None else (legal,))

    paid = header.family(reward[0]) if len(reward) == 1 else {}
    if chosen is None and sorted(map(folded, map(str, declared))) == sorted(map(folded, acting)):
        chosen = declared
    endings = list(acting) if len(action) > 1 else _in_order(acting, paid, chosen)
    agents: list[Label] = [int(ending) for ending in endings] if all(map(is_integer, endings)) else list(endings)
    if chosen is not None and len(chosen) != len(agents):
        raise header.error(f"agents lists {len(chosen)} names, but there are {len(agents)} columns of actions")
    rewards = _rewards(header, endings, reward, paid)
    if len(endings) == 1 < len(paid) and rewards[0] in paid.values() and chosen is None:
        other = next(ending for ending, column in paid.items() if column not in rewards)
        raise _lacking(header, f"{action[0]}_{other}")
    masks = tuple(column for ending in endings if (column := header.family("legal").get(ending)) is not None)
    header.claimed.update(acting.values(), masks)
    return AgentColumns(
        agents=agents if chosen is None else list(chosen),
        actions=tuple(acting[ending] for ending in endings),
        rewards=rewards,
        legal=masks if len(masks) == len(agents) else (),
        are_guessed=chosen is None and len(action) == len(reward) == 1 and rewards[0] not in paid.values(),
    )


def _by_agent(header: Header, word: str, declared: Sequence[Label]) -> dict[str, int]:
    """Return a family of columns without those, such as action_prob, that describe an action and name no agent."""
    family = {ending: column for ending, column in header.family(word).items() if column not in header.claimed}
    known = set(map(str, header.options.agents or declared))
    known |= header.family("action").keys() & header.family("reward").keys()
    if header.has_our_layout:
        return family
    return {ending: column for ending, column in family.items() if ending in known or not describes_action(ending)}


def _in_order(acting: dict[str, int], paid: dict[str, int], chosen: Sequence[Label] | None) -> list[str]:
    """Return the agents as chosen, or else sorted if they are numbered or rewards come first, or else as they stand."""
    if chosen is not None:
        return [_ending_of(agent, acting) or str(Axis(acting, "agent").locate(agent)) for agent in chosen]
    rewards_come_first = bool(paid) and min(paid.values()) < min(acting.values())
    return list(map(str, ordered(acting))) if are_numbered(list(acting)) or rewards_come_first else list(acting)


def are_numbered(agents: Sequence[Label]) -> bool:
    """Return whether the agents' names differ only in their digits, as p1 and p2 do."""
    return len({re.sub("[0-9]+", "", str(agent)) for agent in agents}) == 1


def _ending_of(agent: Label, family: dict[str, int]) -> str | None:
    """Return an agent's name as a family of columns spells it."""
    alike = (ending for ending in family if folded(ending) == folded(str(agent)))
    return str(agent) if str(agent) in family else next(alike, None)


def _rewards(header: Header, agents: list[str], reward: list[str], paid: dict[str, int]) -> tuple[int, ...]:
    """Return each agent's column of rewards, or the team's one."""
    if len(reward) > 1:
        if len(reward) != len(agents):
            raise header.error(f"reward lists {len(reward)} columns, but the agents are {listing(agents)}")
        return tuple(header.claim(name, "reward") for name in reward)
    endings = [_ending_of(agent, paid) for agent in agents]
    own = tuple(paid[ending] for ending in endings if ending is not None)
    if not own:
        if len(paid) == len(agents) > 1 and header.options.reward is None:
            problem = f"the actions are those of {listing(agents)}, but the rewards those of {listing(list(paid))}"
            raise header.error(f"{problem}; list each agent's column, or name the team's, with ", Keyword("reward"))
        return (header.claim(reward[0], "reward"),)
    if None in endings:
        raise _lacking(header, f"{reward[0]}_{agents[endings.index(None)]}")
    header.claimed.update(own)
    return own


def _lacking(header: Header, name: str) -> ValueError:
    return header.error(f"there is no column {name!r}; if that is no agent, list the agents with ", Keyword("agents"))


def _distinctive(names: list[str]) -> list[str]:
    """Return the words in which column names differ: alice and bob, from alice_move and bob_move."""
    if len(set(names)) < len(names):
        raise ValueError(f"action lists the column {max(names, key=names.count)!r} twice")
    words = [re.split(r"[\s_.]+", name) for name in names]
    short = ["_".join(word for word in own if not all(word in other for other in words)) for own in words]
    return short if all(short) and len(set(short)) == len(short) else names
