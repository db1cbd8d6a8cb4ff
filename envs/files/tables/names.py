"""What people call their columns.

A column with one of a role's `USUAL_NAMES` is read in that role. A name that merely resembles a role is never read on
that ground: it decides what a refusal suggests, and together with the column's values whether to refuse at all.
"""

import re
import unicodedata

USUAL_NAMES = {
    "episode": ("episode", "episode_id"),
    "period": ("period", "step", "t", "timestep", "time_step", "round"),
    "state": ("state", "state_id"),
    "agent": ("agent", "agent_id", "player", "seat"),
    "action": ("action", "actions"),
    "reward": ("reward", "rewards"),
    "observation": ("obs", "observation", "observations"),
    "terminated": ("terminated", "terminal", "terminals", "termination", "terminations"),
    "truncated": ("truncated", "truncation", "truncations", "timeouts"),
    "done": ("done", "dones"),
}
NEXT_FORMS = ("next_{}", "new_{}", "{}_next")
"""The names of what followed a step, from the name of the state or the observation."""

# Each of these is a list of words for `has_word`.
MEASURES = (
    "time|timestamp|date|datetime|created|rt|ms|sec|seconds|latency|duration|elapsed|clock"
    "|prob|probability|logp|logprob|logit|q_value|advantage|entropy|loss|epsilon|lr|weight"
)
"""What is measured beside the play, and is no part of it."""
SPELLINGS = "id|idx|index|name|label|code|str|text|type|taken|raw|onehot|value|count|dist|mask"
"""With `MEASURES`, the words that follow "action" in a name such as action_prob, and are no agents."""
GROUPS = "group|pair|dyad|team|match"
"""An episode key with such a name holds subjects who play together."""
IDENTIFIERS = "id|uuid|code|index|unnamed|seed|session|subject|participant|user|worker|run|batch|env|version|file"
IDENTIFIERS += "|experiment|experimenter|lab|site|policy|algo|algorithm|model|source|split|age|gender|sex"
SURE_ENDS = "done|terminal|terminated|termination|ended|finished|truncated"
ENDS = f"{SURE_ENDS}|term|end|over|last|final|timeout"
STARTS = "start|first|begin|reset|new"
NEGATIONS = "not|non|mask|discount|continue|alive|running"
"""A flag with such a name is false where an episode ends."""
STREAMS = "env|worker|actor|thread|seed"
"""Rows that differ in such a column were not played one after the other."""
COUNTDOWNS = "left|remaining"
EARLIER = "prev|previous|last"
NOT_PLAYED = f"{EARLIER}|joint|best|optimal|greedy|target|correct|legal|available|avail|n|num"
"""An action column with such a name is not what another agent played."""

_REMARKS = "note|comment|remark|memo|annotation|description|message|info|tag|frozen|locked|cumulative|cum|return"
_NUMBERING = r"(_?(id|idx|index|no|nr|num|number|code|count))?"
_RESEMBLANCES = {
    "next_state": r"(next|new)_?(s|state|obs|observation|pos|position)s?(_.+)?|next_.+|.+_(next|prime)|s2|sp|ns|s'",
    "state": rf"(.+_)?(state|obs|observation)s?(?!_({MEASURES})$)([^a-z].*)?",
    "truncated": r"(.+_)?(trunc|truncated|truncation|timeout|timed_out|time_?limit|cut|cutoff)s?(_.+)?",
    "terminated": r"(.+_)?(is)?(done|term|terminal|terminated|termination|end|ended|finished|over|last|final)s?(_flag)?"
    r"|(done|terminal|terminated)s?_.+|d|gameover",
    "remark": rf"(.+_)?({MEASURES}|{_REMARKS})s?([^a-z].*)?",
    "reward": r"(.+_)?(reward|rew|payoff|pay|profit|point|score|utility|earning|outcome)s?([^a-z].*)?|r[0-9]*",
    "action": r"(.+_)?(action|act|choice|move|pick|decision|response|cooperate|arm|play)s?([^a-z].*)?|a[0-9]*",
    "period": rf"(.+_)?(period|round|trial|turn|step|timestep){_NUMBERING}",
    "seat": rf"(.+_)?(id_in_group|seat|role|side){_NUMBERING}",
    "episode": rf"(.+_)?(episode|eps?|game|supergame|traj|trajectory|rollout){_NUMBERING}",
    "group": rf"({GROUPS}|session|block|run)(_?id.*|{_NUMBERING})",
    "agent": rf"(agent|player|subject|subj|participant|person|who|name)(_name|{_NUMBERING})",
    "place": rf"(.+_)?(s|pos|position|loc|location|room|cell|node|context|stimulus|situation|board){_NUMBERING}",
}


def folded(name: str) -> str:
    """Return a column's name without the differences of case and spacing that people make."""
    return re.sub(r"[\s_.-]+", "_", unicodedata.normalize("NFKC", str(name)).strip().casefold())


def resemblance(name: str) -> str | None:
    """Return what a column's name suggests that it holds: a role, a "group" of episodes, a "place" or a "remark"."""
    return next((kind for kind, pattern in _RESEMBLANCES.items() if re.fullmatch(pattern, _words(name))), None)


def may_be_read(name: str) -> bool:
    """Return whether a column of this name is read without any option, alone or as one of a family."""
    usual = [word for words in USUAL_NAMES.values() for word in words]
    return folded(name) in usual or re.match(r"(action|reward|obs|next_obs|next_state)", folded(name)) is not None


def describes_action(ending: str) -> bool:
    """Return whether a column's name, or what follows "action" in it, ends as action_prob does."""
    return re.fullmatch(rf"(.+_)?({MEASURES}|{SPELLINGS})s?", ending, re.IGNORECASE) is not None


def has_word(name: str, words: str) -> bool:
    """Return whether one of the words of a column's name is among `words`, which are separated by bars."""
    return re.search(rf"(?<![a-z])({words})s?(?![a-z])", _words(name)) is not None


def names_an_end(name: str) -> bool:
    """Return whether a name is that of an end flag, as is_final_state is and final_state or last_action are not."""
    may_be_flag = has_word(name, "is") or resemblance(name) not in ("action", "reward", "state")
    is_worded_so = has_word(name, SURE_ENDS) or (has_word(name, ENDS) and may_be_flag)
    return is_worded_so or resemblance(name) in ("terminated", "truncated")


def _words(name: str) -> str:
    return folded(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name))
