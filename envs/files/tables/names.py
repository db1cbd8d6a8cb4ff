"""What people call their columns.

A column with one of a role's `USUAL_NAMES` is read in that role. A name that merely resembles a role is never read on
that ground. It can add to the suspicion that a column's values raise, and it decides what a refusal suggests.
"""

import re

from ..sheets.text import folded

USUAL_NAMES = {
    "episode": ("episode", "episode_id"),
    "period": ("period", "step", "t", "timestep", "time_step", "round"),
    "state": ("state", "state_id"),
    "next_state": ("next_state",),
    "agent": ("agent", "agent_id", "player", "seat"),
    "action": ("action", "actions"),
    "reward": ("reward", "rewards"),
    "observation": ("obs", "observation", "observations"),
    "terminated": ("terminated", "terminal", "terminals", "termination", "terminations"),
    "truncated": ("truncated", "truncation", "truncations", "timeouts"),
    "done": ("done", "dones"),
}
END_FLAGS = ("terminated", "truncated")
NEXT_FORMS = ("next_{}", "new_{}", "{}_next")
"""The names of what followed a step, from the name of the state or the observation."""

_NUMBERING = r"s?_?(id.*|index|n|no|nr|num|number|code|name)?$"
_RESEMBLANCES = {
    "truncated": "trunc|truncated|truncation|timeout|time_?limit|cutoff",
    "terminated": "done|term|terminal|terminated|termination|end|ended|finished|over|gameover",
    "start": "start|first|reset",
    "reward": "reward|rew|payoff|pay|profit|point|score|utility|earning|outcome|^r[0-9]*$",
    "action": "action|act|choice|move|pick|decision|response|cooperate|arm|^a[0-9]*$",
    "next_state": "next|new|prime|^s2$",
    "state": "state|obs|observation|pos|position|location|room|cell|context|stimulus|board|^s[0-9]*$",
    "period": f"(period|round|trial|turn|step|timestep|week){_NUMBERING}",
    "seat": f"(id_in_group|seat|role){_NUMBERING}",
    "group": f"(group|pair|dyad|team|match|market){_NUMBERING}",
    "episode": f"(?<!in_)(episode|ep|game|supergame|traj|trajectory|rollout|session|run|env|worker|seed){_NUMBERING}",
    "agent": f"(agent|player|subject|participant|person){_NUMBERING}",
}
"""The first of these that a name holds is what it resembles."""
BROADER_ROLES: dict[str | None, str] = {"truncated": "terminated", "group": "episode", "seat": "agent"}
"""The role under which a column of such a name is doubted."""
_QUALIFIERS = (
    "time(?!_limit)|rt|ms|prob|probability|logp|logprob|logit|value|dist|mask|onehot|count|total|sum|mean|cumulative"
    "|prev|previous|last|best|optimal|greedy|suggested|target|correct|legal|joint|raw|clipped|not"
)


def resemblance(name: str) -> str | None:
    """Return what a name suggests: a role, a "group" of subjects who play together, or the "start" of episodes."""
    return next((kind for kind, words in _RESEMBLANCES.items() if _has_word(name, words)), None)


def is_qualified(name: str) -> bool:
    """Return whether a name tells of something beside a role, as action_prob and total_reward do."""
    return _has_word(name, _QUALIFIERS)


def suggested_role(name: str) -> str | None:
    """Return the `resemblance` of a name that is not qualified."""
    return None if is_qualified(name) else resemblance(name)


def may_be_read(name: str) -> bool:
    """Return whether a column of this name is read without any option, alone or as one of a family."""
    usual = [word for words in USUAL_NAMES.values() for word in words]
    return folded(name) in usual or re.match(r"(action|reward|obs|next_obs|next_state)", folded(name)) is not None


def _has_word(name: str, words: str) -> bool:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
    return re.search(rf"(?<![a-z])({words})s?(?![a-z])", folded(spaced)) is not None
