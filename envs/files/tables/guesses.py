"""The columns that most likely hold a role without which a table cannot be read. They are only ever suggested."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...values.arrays import Bools, Ints
from .header import Header, as_option
from .labelling import combined
from .names import is_qualified, resemblance
from .profile import Kind, Profile


def likely_play(header: Header, roles: Sequence[str]) -> dict[str, Any]:
    """Return options for those of "action" and "reward" that are in `roles`.

    Where no name resembles the role, the rewards are the last column of numbers, and the actions the last of labels.
    """
    free = [Profile(header.sheet, column) for column in header.unclaimed()]
    rewards = []
    if "reward" in roles:
        numeric = [own for own in free if own.is_numeric and own.named_like != "action"]
        rewards = _named(numeric, "reward") or [own for own in numeric if not is_qualified(own.name)][-1:]
    actions: list[Profile] = []
    if "action" in roles:
        paid = [own.index for own in rewards] or header.matching("reward") or list(header.family("reward").values())
        others = [own for own in free if own.index not in paid and own.top_words]
        others.sort(key=lambda own: (own.kind is Kind.LABELS, own.index < max(paid, default=0)))
        for own in _named(free, "action") or others[-max(len(paid), 1) :]:
            if not any(map(own.respells, actions)):
                actions.append(own)
    if header.resembling("seat", "agent"):
        actions = actions[:1]
    if actions and len(rewards) != len(actions):
        rewards = sorted(rewards, key=lambda own: abs(own.index - actions[-1].index))[:1]
    likely = {"action": actions, "reward": rewards}
    return {role: as_option([own.name for own in found]) for role, found in likely.items() if found}


def _named(profiles: list[Profile], role: str) -> list[Profile]:
    """Return the columns that are named like a role, or else the first whose name has a qualifier too."""
    plainly = [own for own in profiles if own.named_like == role]
    return plainly or [own for own in profiles if resemblance(own.name) == role and not own.is_fractional][:1]


def likely_ends(header: Header, is_last: Bools) -> dict[str, Any]:
    """Return the option for a column that marks just the rows after which the periods start again, if there is one."""
    for column in header.unclaimed():
        own = Profile(header.sheet, column)
        mark = own.end_mark(is_last)
        if mark and own.n_distinct > 1 and np.array_equal(own.holds(mark)[:-1], is_last[:-1]):
            return {"terminated": own.as_flag(mark)}
    return {}


def likely_keys(header: Header, episode: Sequence[int], period: int, steps: Ints, may_be_long: bool) -> dict[str, Any]:
    """Return options with further columns that tell all rows apart, or none if there are no such columns.

    Args:
        header: The table's header.
        episode: The columns that tell its episodes apart so far.
        period: The column of periods.
        steps: A code per row, which is shared by rows that the columns so far do not tell apart.
        may_be_long: Whether a row holds one action, and nothing says whose it is.
    """
    free = [Profile(header.sheet, column) for column in header.unclaimed()]
    named = [own for kind in ("episode", "group", "seat", "agent") for own in free if own.named_like == kind]
    keys = named + [own for own in free if own not in named and own.kind is Kind.LABELS]

    def tell_apart(profiles: list[Profile]) -> bool:
        return bool(np.bincount(combined([steps, *(own.codes for own in profiles)])).max() == 1)

    if not tell_apart(keys):
        return {}
    for own in keys[::-1]:
        fewer = [other for other in keys if other is not own]
        names_episodes = own.named_like in ("episode", "group") and own.n_distinct > 1
        if not names_episodes and tell_apart(fewer):
            keys = fewer
    *others, last = keys
    names = [*header.names(episode), *(own.name for own in others)]
    is_in_group = "group" in map(resemblance, names)
    is_agent = last.named_like == "seat" or is_in_group or last.index > period or last.takes_turns
    if not (may_be_long and is_agent) or last.named_like in ("episode", "group"):
        return {"episode": as_option([*names, last.name])}
    role = "seat" if last.named_like == "seat" else "agent"
    return {"episode": as_option(names), role: last.name} if others else {role: last.name}
