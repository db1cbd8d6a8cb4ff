"""Which columns hold each agent's actions, rewards and masks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...values.labels import Axis, Label, listing, ordered
from ...values.messages import Keyword, Message, joined
from ..sheets.numbers import Flag
from ..sheets.text import folded, is_integer
from .guesses import likely_play
from .header import Header, as_option
from .names import USUAL_NAMES, is_qualified
from .profile import Kind, Profile

MIN_ONE_HOT_FIELDS = 12
"""In fewer fields than this, the actions of agents who choose 0 or 1 are often one-hot by chance."""
_DESCRIPTION = re.compile("action_(prob.*|log_?p.*|logit|value|time|rt|ms|id|index|name|label)")
"""The only names under which a column is doubted in a table that version 1 may have written."""
_JSON_LIST = r"\["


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
    unpaired: tuple[int, ...] = ()
    """The columns such as reward_cy that stand beside the agents' own rewards but go with no actions."""


def find_agent_columns(header: Header, declared: Sequence[Label]) -> AgentColumns:
    """Claim the columns of the agents. `declared` are those, in order, that a table of ours says it has."""
    action = _given_names(header, "action", declared)
    reward = _given_names(header, "reward", declared)
    if missing := [role for role, names in (("action", action), ("reward", reward)) if not names]:
        raise _missing(header, missing)
    if len(action) > 1:
        columns = [header.claim(name, "action") for name in action]
        acting = dict(zip(_distinctive(header.names(columns)), columns, strict=True))
    else:
        acting = {} if header.matching(action[0]) else _by_agent(header, action[0], declared)
    return _wide(header, acting, action, reward, declared) if acting else _one_of_each(header, action[0], reward)


def _one_of_each(header: Header, action: str, reward: list[str]) -> AgentColumns:
    """Claim the columns of a table whose rows each hold one agent's step."""
    if len(reward) > 1:
        raise header.error(f"there is one column of actions, so reward must be one column, got {listing(reward)}")
    actions = (header.claim(action, "action"),)
    if not (header.options.reward or header.matching(reward[0])):
        raise _missing(header, ["reward"])
    legal = header.claim_own("legal", _JSON_LIST)
    return AgentColumns(None, actions, (header.claim(reward[0], "reward"),), () if legal is None else (legal,))


def _wide(
    header: Header, acting: dict[str, int], action: list[str], reward: list[str], declared: Sequence[Label]
) -> AgentColumns:
    """Claim the columns of a table whose header names the agents. `acting` are their columns of actions."""
    chosen = header.options.agents
    paid = header.family(reward[0]) if len(reward) == 1 else {}
    if chosen is None and sorted(map(folded, map(str, declared))) == sorted(map(folded, acting)):
        chosen = declared
    endings = list(acting) if len(action) > 1 else _in_order(acting, paid, chosen)
    agents: list[Label] = [int(ending) for ending in endings] if all(map(is_integer, endings)) else list(endings)
    if chosen is not None and len(chosen) != len(agents):
        raise header.error(f"agents lists {len(chosen)} names, but there are {len(agents)} columns of actions")
    rewards = _rewards(header, endings, reward, paid)
    header.claimed.update(acting.values())
    agents = agents if chosen is None else list(chosen)
    actions = tuple(acting[ending] for ending in endings)
    masks = [header.claim_own(f"legal_{agent}", _JSON_LIST) for agent in agents]
    legal = tuple(own for own in masks if own is not None) if None not in masks else ()
    if chosen is not None or len(action) > 1 or len(reward) > 1:
        return AgentColumns(agents, actions, rewards, legal)
    if rewards[0] in paid.values():
        unpaired = tuple(own for agent, own in paid.items() if own not in rewards and not is_qualified(agent))
        return AgentColumns(agents, actions, rewards, legal, unpaired=unpaired)
    _refuse_false_agents(header, agents, [Profile(header.sheet, column) for column in actions])
    return AgentColumns(agents, actions, rewards, legal, are_guessed=True)


def _given_names(header: Header, role: str, declared: Sequence[Label]) -> list[str]:
    """Return the columns of "action" or "reward", or the word that begins them, or nothing if there are none."""
    exact = [word for word in USUAL_NAMES[role] if header.matching(word)]
    beginnings = [word for word in USUAL_NAMES[role] if _by_agent(header, word, declared)]
    return header.options.columns(role) or (exact + beginnings)[:1]


def _missing(header: Header, roles: list[str]) -> ValueError:
    """Return the refusal of a table that lacks the actions, the rewards or both."""
    others = [Message(f"there is no column {role!r} either, for ", Keyword(role)) for role in roles[1:]]
    problem = joined("; ", [header.absence(roles[0], roles[0]), *others])
    return header.error(problem, **likely_play(header, roles))


def _refuse_false_agents(header: Header, agents: list[Label], guessed: list[Profile]) -> None:
    """Raise if columns such as action_p and action_word seem to describe one action, rather than be one per agent."""
    way_out = Message("the columns of actions with ", Keyword("action"), ", or the agents with ", Keyword("agents"))
    if not header.has_our_layout and _are_one_hot(header, guessed):
        problem = f"{listing([own.name for own in guessed])} may be one one-hot action; "
        raise header.error(problem, "add a column 'action' that holds it, or list ", way_out)
    if len(agents) > 1 and _are_numbered(agents):
        return
    acting: list[Profile] = []
    for own in guessed:
        is_odd = own.is_fractional or own.kind is Kind.MEASUREMENT or any(map(own.respells, acting))
        is_exempt = header.has_our_layout and not _DESCRIPTION.fullmatch(own.name)
        if is_exempt or not is_odd:
            acting.append(own)
    if odd := [own.name for own in guessed if own not in acting]:
        problem = f"{listing(odd)} may describe an action, and not be an agent's; list "
        raise header.error(problem, way_out, action=as_option([own.name for own in acting or guessed]))


def _are_one_hot(header: Header, guessed: list[Profile]) -> bool:
    if len(guessed) == 1 or len(guessed) * header.sheet.n_rows < MIN_ONE_HOT_FIELDS:
        return False
    if not all(own.is_flag for own in guessed):
        return False
    return bool((np.sum([Flag(own.index).read(header.sheet) for own in guessed], 0) == 1).all())


def _by_agent(header: Header, word: str, declared: Sequence[Label]) -> dict[str, int]:
    """Return a family of columns without those, such as action_prob, that describe an action and name no agent."""
    family = {ending: column for ending, column in header.family(word).items() if column not in header.claimed}
    known = set(map(str, header.options.agents or declared))
    known |= header.family("action").keys() & header.family("reward").keys()
    if header.has_our_layout:
        return family
    return {ending: column for ending, column in family.items() if ending in known or not is_qualified(ending)}


def _in_order(acting: dict[str, int], paid: dict[str, int], chosen: Sequence[Label] | None) -> list[str]:
    """Return the agents as chosen, or else sorted if they are numbered or rewards come first, or else as they stand."""
    if chosen is not None:
        return [_ending_of(agent, acting) or str(Axis(acting, "agent").locate(agent)) for agent in chosen]
    rewards_come_first = bool(paid) and min(paid.values()) < min(acting.values())
    return list(map(str, ordered(acting))) if _are_numbered(list(acting)) or rewards_come_first else list(acting)


def _are_numbered(agents: Sequence[Label]) -> bool:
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
            advice = "; list each agent's column, or name the team's, with "
            likely = {"reward": header.names(list(paid.values())), "agents": list(paid)}
            raise header.error(problem, advice, Keyword("reward"), **(likely if header.options.action else {}))
        return (header.claim(reward[0], "reward"),)
    if None in endings:
        lacking = f"{reward[0]}_{agents[endings.index(None)]}"
        raise header.error(f"there is no column {lacking!r}; if that is no agent, list them with ", Keyword("agents"))
    header.claimed.update(own)
    return own


def _distinctive(names: list[str]) -> list[str]:
    """Return the words in which column names differ: alice and bob, from alice_move and bob_move."""
    if len(set(names)) < len(names):
        raise ValueError(f"action lists the column {max(names, key=names.count)!r} twice")
    words = [re.split(r"[\s_.]+", name) for name in names]
    short = ["_".join(word for word in own if not all(word in other for other in words)) for own in words]
    return short if all(short) and len(set(short)) == len(short) else names
