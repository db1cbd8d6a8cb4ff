"""The refusal of a table whose columns are in doubt, with the options that would most likely read it."""

from typing import Any

from ...values.labels import listing
from ...values.messages import Keyword, Message, joined
from .header import as_option
from .names import END_FLAGS, is_qualified, resemblance
from .play import Play
from .profile import Kind, Profile
from .unclaimed import Review

MEANINGS = {
    "period": "the periods",
    "episode": "the episodes",
    "agent": "the agents",
    "terminated": "end flags",
    "action": "another agent's actions",
    "state": "the states",
    "next_state": "the next states",
}
"""The roles in the order in which they are settled, since each can change what the later ones may be."""


def refusal(review: Review, doubts: dict[Profile, list[str]]) -> ValueError:
    """Return the refusal because of the columns whose likeliest role comes first."""
    flags = review.columns.flags
    likeliest = {own: _likeliest_role(own, roles, bool(flags)) for own, roles in doubts.items()}
    role = min(likeliest.values(), key=list(MEANINGS).index)
    profiles = [own for own in doubts if likeliest[own] == role]
    roles = list(dict.fromkeys([role, *(other for own in profiles for other in doubts[own])]))
    names = listing([own.name for own in profiles])
    subject = f"the column {names}" if len(profiles) == 1 else f"the columns {names}"
    if role == "state":
        subject = f"there is no column 'state', but there is {names}, which"
    problem = f"{subject} may hold {' or '.join(MEANINGS[own] for own in roles)}; "
    if "terminated" in roles and flags.keys() - {"truncated"}:
        roles.append("truncated")
    ways_out: list[str | Keyword] = [Message("name it with ", joined(" or ", [Keyword(own) for own in roles]))]
    if role == "state" and not review.columns.observations:
        ways_out.append(Message("give ", Keyword("memory", 0), " if there is only one state"))
    advice = Message(joined(", ", ways_out), ", or set it aside with ", Keyword("ignore"))
    return review.header.error(problem, advice, **_likely_options(review, role, profiles))


def _likeliest_role(own: Profile, roles: list[str], has_flags: bool) -> str:
    """Return the role that the name suggests, unless the values tell against it, or else the one that they suggest."""
    if "episode" in roles and own.named_like == "agent":
        return "episode"  # These are subjects who played alone, one after the other.
    is_unlike_a_key = own.role in ("episode", "agent") and not (own.never_returns or own.is_balanced)
    if "state" in roles and (is_unlike_a_key or own.role == "next_state"):
        return "state"
    if own.role in roles:
        return own.role
    if "terminated" in roles and ("state" not in roles or _end_words(own) or (own.is_flag and not has_flags)):
        return "terminated"
    return next(role for role in roles if role != "terminated")


def _end_words(own: Profile) -> dict[str, str]:
    """Return the values, such as "timeout", that are named like an end flag, by its role."""
    return {role: word for word in own.words for role in END_FLAGS if resemblance(word) == role}


def _likely_options(review: Review, role: str, profiles: list[Profile]) -> dict[str, Any]:
    if role == "terminated":
        return _end_options(review, profiles)
    if role == "action":
        return _action_options(review, profiles)
    if role == "state":
        return _state_options(review, profiles)
    named = [own for own in profiles if own.named_like]
    if role == "episode":
        return {role: as_option([own.name for own in named or profiles[:1]])}
    best = (named or profiles)[0]
    return {"seat" if best.named_like == "seat" and role == "agent" else role: best.name}


def _set_aside(review: Review, profiles: list[Profile]) -> dict[str, Any]:
    return {"ignore": as_option([*review.options.columns("ignore"), *(own.name for own in profiles)])}


def _end_options(review: Review, profiles: list[Profile]) -> dict[str, Any]:
    own = min(profiles, key=lambda own: (own.named_like != "terminated", own.named_like != "truncated"))
    words = _end_words(own)
    role = "truncated" if "truncated" in (own.named_like, *words) else "terminated"
    mark = review.end_mark(own)
    if mark is None:
        return _set_aside(review, [own]) if own.n_distinct > 1 else {role: own.name}
    if own.named_like == "start":
        return {}  # No option reads a flag that stands one step after each end.
    if len(words) > 1:
        return {role: own.as_flag(word) for role, word in words.items()}
    if "truncated" in review.columns.flags:
        role = "terminated"
    elif review.columns.flags and role == "terminated":
        return _second_flag_options(review, own, mark)
    return {role: own.as_flag(mark)}


def _second_flag_options(review: Review, own: Profile, mark: str) -> dict[str, Any]:
    """Beside `done` or `terminated`, cuts are marked where that flag is not set, or else at a time limit."""
    play = review.play
    marked = own.holds(mark)
    if not play.flagged[marked].any() or (play.periods[marked] == play.periods.max()).all():
        return {"truncated": own.as_flag(mark)}
    if own.named_like == "terminated" and "done" in review.columns.flags and play.flagged[marked].all():
        return {"terminated": own.as_flag(mark)}
    return _set_aside(review, [own])


def _action_options(review: Review, profiles: list[Profile]) -> dict[str, Any]:
    play = review.play
    by_agent = review.columns.by_agent
    if by_agent.unpaired:
        by_likeness = sorted(profiles, key=lambda own: (not play.shares_actions(own), own.kind is Kind.CONSTANT))
        profiles = by_likeness[: len(by_agent.unpaired)]
    elif asides := [own for own in profiles if not _looks_like_choices(play, own)]:
        return _set_aside(review, asides)
    return {"action": review.header.names(sorted([*by_agent.actions, *(own.index for own in profiles)]))}


def _looks_like_choices(play: Play, own: Profile) -> bool:
    """Return whether a column has the actions' words or changes from step to step, and is named like nothing else."""
    has_their_words = play.shares_actions(own) and not own.is_numeric
    is_unnamed = own.role in (None, "action")
    return not is_qualified(own.name) and (has_their_words or (is_unnamed and play.varies_by_step(own)))


def _state_options(review: Review, profiles: list[Profile]) -> dict[str, Any]:
    present = [own for own in profiles if own.named_like != "next_state"] or profiles
    named = [own for own in present if own.named_like == "state"]
    unknown = [own for own in present if resemblance(own.name) is None and (own.is_shared or own.is_fractional)]
    changing = [own for own in present if own.is_shared and review.play.varies_by_step(own)]
    likeliest = named or unknown or changing
    if not likeliest:
        return _set_aside(review, profiles)
    are_vectors = any(own.kind in (Kind.MEASUREMENT, Kind.COORDINATES) or not own.is_shared for own in likeliest)
    role = "observation" if are_vectors else "state"
    options = {role: as_option([own.name for own in likeliest])}
    following = review.header.resembling("next_state")
    if len(following) == len(likeliest) and likeliest[0].name not in following:
        options[f"next_{role}"] = as_option(following)
    return options
