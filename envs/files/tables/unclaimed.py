"""One rule for the columns that nothing claims: one that could hold a role which the reading lacks is refused by name.

A column is judged by its values, and by its name where values cannot tell, as between a state and a repeated note.
"""

import re
import warnings
from functools import cached_property
from typing import Any

import numpy as np

from ...values.arrays import Bools, Floats, Ints
from ...values.labels import listing
from ...values.messages import Keyword, Message
from .agent_columns import are_numbered
from .columns import Columns
from .header import Header, as_option
from .labelling import combined, hashable_codes
from .names import (
    COUNTDOWNS,
    EARLIER,
    IDENTIFIERS,
    NEGATIONS,
    NOT_PLAYED,
    SPELLINGS,
    STARTS,
    STREAMS,
    SURE_ENDS,
    describes_action,
    folded,
    has_word,
    names_an_end,
)
from .numbers import read_flags, read_rewards
from .ordering import Order
from .profile import Profile
from .sheet import Sheet, UnclearTableError

MAX_PLAIN_ACTIONS = 20
"""A column such as action_time with more values than this holds measurements."""
MIN_ONE_HOT_FIELDS = 12
"""In fewer fields than this, the actions of agents who choose 0 or 1 are often one-hot by chance."""


class Review:
    """The questions that are asked of a table's unclaimed columns, one per role.

    Args:
        header: The header, once every role has claimed its columns.
        columns: Those columns.
        order: The order of the rows.
        sheet: The rows in that order.
        decimal: The rewards' decimal mark.
        declares_states: Whether the table says that it has states.
    """

    def __init__(
        self, header: Header, columns: Columns, order: Order, sheet: Sheet, decimal: str, declares_states: bool
    ) -> None:
        self.decimal = decimal
        self.declares_states = declares_states
        self.header = header
        self.options = header.options
        self.columns = columns
        self.order = order
        self.sheet = sheet
        self.begins = np.zeros(order.lengths.sum(), bool)
        self.begins[order.lengths.cumsum() - order.lengths] = True
        self.is_last = np.roll(self.begins, -1)

    def profile(self, column: int) -> Profile:
        return Profile(self.sheet, column, self.order.width, self.begins, self.decimal)

    def run(self) -> None:
        """Refuse the table if a column that is not read could change its meaning."""
        self.check_agents()
        states = []
        for column in self.header.unclaimed():
            own = self.profile(column)
            self.check_end_flag(own)
            self.check_order(own)
            if self.could_be_actions(own):
                actions = [*self.header.names(self.columns.by_agent.actions), own.name]
                raise self.doubt(own, "another agent's actions", "action", actions)
            if self.could_be_states(own):
                states.append(own)
        if states:
            raise self.missing_states(states)
        if left_out := [name for name in self.header.resembling("state") if has_word(name, "obs|observation")]:
            warnings.warn(f"{self.sheet.name}: {listing(left_out)} will not be read as observations", stacklevel=2)

    def doubt(self, own: Profile, what: str, role: str, value: Any = None) -> UnclearTableError:
        """Return the refusal because of one column. It suggests giving `value`, or the column's name, as `role`."""
        problem = f"{self.sheet.name}: the column {own.name!r} may hold {what}; name it with "
        advice = Message(Keyword(role), ", or set it aside with ", Keyword("ignore"))
        return UnclearTableError(problem, advice, **{role: value or own.name})

    def check_agents(self) -> None:
        """Refuse columns such as action_p and action_word, if they do not seem to be one per agent."""
        by_agent = self.columns.by_agent
        if not by_agent.are_guessed:
            return
        guessed = [self.profile(column) for column in by_agent.actions]
        way_out = Message("the columns of actions with ", Keyword("action"), ", or the agents with ", Keyword("agents"))
        if not self.header.has_our_layout and self.are_one_hot(guessed):
            problem = f"{self.sheet.name}: {listing(self.header.names(by_agent.actions))} may be one one-hot action; "
            raise ValueError(Message(problem, "add a column 'action' that holds it, or list ", way_out))
        if len(guessed) > 1 and are_numbered(by_agent.agents or []):
            return
        acting: list[Profile] = []
        for own in guessed:
            if not self.is_no_agent(own, acting):
                acting.append(own)
        # Beside a lone action_clipped, a column such as action_raw or actions is as likely to be what was played.
        rivals = [name for name in self.header.resembling("action") if folded(name).startswith("action")]
        if len(acting) < len(guessed) or (len(guessed) == 1 and rivals):
            odd = [own.name for own in guessed if own not in acting] or [guessed[0].name, *rivals]
            problem = f"{self.sheet.name}: {listing(odd)} may describe an action, and not be an agent's; list "
            likely = rivals[:1] if len(guessed) == 1 and rivals else [own.name for own in acting]
            raise UnclearTableError(problem, way_out, action=as_option(likely))

    def are_one_hot(self, guessed: list[Profile]) -> bool:
        if len(guessed) == 1 or len(guessed) * len(self.begins) < MIN_ONE_HOT_FIELDS:
            return False
        are_flags = all(own.n_distinct <= 2 and own.is_flag for own in guessed)
        return are_flags and bool((np.sum([read_flags(self.sheet, own.index) for own in guessed], 0) == 1).all())

    def is_no_agent(self, own: Profile, acting: list[Profile]) -> bool:
        is_odd = own.is_fractional or any(map(own.respells, acting))
        if self.header.has_our_layout:  # We may have written it, so the name and the values must both be odd.
            return describes_action(own.name) and (is_odd or own.n_distinct > MAX_PLAIN_ACTIONS)
        return is_odd or has_word(own.name, NOT_PLAYED)

    def check_order(self, own: Profile) -> None:
        """Refuse a column that contradicts the order of the rows, where that order stands in for a column."""
        columns = self.columns
        if not columns.episode and own.looks_like == "episode" and own.varies_within_episodes:
            raise self.doubt(own, "the episodes", "episode")
        if columns.period is not None or self.begins.all() or own.looks_like == "remark":
            return
        is_stream = own.looks_like == "group" or has_word(own.name, STREAMS)
        if not columns.episode and is_stream and own.varies_within_episodes:
            raise self.doubt(own, "part of an episode's key", "episode")
        if columns.state and not columns.episode and own.looks_like == "next_state":
            raise self.doubt(own, "the next states", "next_state")
        if columns.agent is None and columns.by_agent.agents is None and self.could_be_agents(own):
            raise self.doubt(own, "the agents", "seat" if own.looks_like == "seat" else "agent")
        if self.counts_steps_otherwise(own):
            raise self.doubt(own, "the periods", "period")

    def could_be_agents(self, own: Profile) -> bool:
        if own.looks_like in ("agent", "seat"):
            return own.varies_within_episodes
        if own.looks_like or not self.columns.state or not own.holds_labels:
            return False
        take_turns = np.array_equal(own.codes, np.arange(len(own.codes)) % own.n_distinct)
        are_names = not any(text.isdigit() for text in own.texts)
        return take_turns and are_names and not (self.order.lengths % own.n_distinct).any()

    def counts_steps_otherwise(self, own: Profile) -> bool:
        """Return whether a column counts each episode's steps, but not one by one in the order of the rows."""
        if has_word(own.name, f"{COUNTDOWNS}|{IDENTIFIERS}") or not all(text.isdigit() for text in own.texts):
            return False
        numbers = own.numbers
        goes_on = ~self.begins[1:]
        if (np.diff(numbers)[goes_on] == 1).all():
            return False
        rises = np.diff(numbers[np.lexsort((numbers, self.begins.cumsum()))])[goes_on]
        return bool((rises >= 1).all() if own.looks_like == "period" else (rises == 1).all())

    def check_end_flag(self, own: Profile) -> None:
        """Refuse a column that could mark ends which the reading does not have."""
        is_named = names_an_end(own.name)
        has_other_meaning = own.looks_like not in (None, "episode", "period") or has_word(own.name, IDENTIFIERS)
        if self.knows_every_end(is_named) or (has_other_meaning and not is_named) or not own.end_marks.any():
            return
        ends = own.end_marks
        if any(np.array_equal(ends, flags) for flags in self.flags_read) or (ends.all() and not is_named):
            return
        if self.columns.episode and not self.adds_to_episodes(own, ends, is_named):
            return
        if has_word(own.name, f"{NEGATIONS}|{STARTS}") or not own.is_flag:
            problem = f"{self.sheet.name}: the column {own.name!r} may show where episodes end; add a column "
            advice = Message("'terminated' that is true there, or set it aside with ", Keyword("ignore"))
            raise ValueError(Message(problem, advice))
        role = "truncated" if own.looks_like == "truncated" or "terminated" in self.columns.flags else "terminated"
        raise self.doubt(own, "end flags", role)

    def adds_to_episodes(self, own: Profile, ends: Bools, is_named: bool) -> bool:
        """Return whether a column's `ends` say more than the episodes do, which they do not by marking every end."""
        if (ends & ~self.is_last).any():
            return has_word(own.name, SURE_ENDS) and not has_word(own.name, f"{STARTS}|{EARLIER}")
        says_more = own.looks_like == "truncated" or not np.array_equal(ends, self.is_last)
        has_inner_steps = not self.begins.all()  # Among episodes of one step, any flag would fit.
        return says_more and (is_named or has_inner_steps)

    def knows_every_end(self, is_named: bool) -> bool:
        """Return whether another end flag could add nothing. More is asked before passing over one named as such."""
        flags = self.columns.flags
        has_episodes = bool(self.columns.episode) or self.columns.lone_steps
        if len(flags) > 1 or ("terminated" in flags and has_episodes):
            return True
        return not is_named and has_episodes and (bool(flags) or self.options.ends is not None)

    @cached_property
    def flags_read(self) -> list[Bools]:
        return [read_flags(self.sheet, column)[:: self.order.width] for column in self.columns.flags.values()]

    def could_be_actions(self, own: Profile) -> bool:
        by_agent = self.columns.by_agent
        if own.looks_like != "action" or self.columns.agent is not None or self.options.action or self.options.agents:
            return False
        if has_word(own.name, f"{NOT_PLAYED}|{SPELLINGS}"):
            return False
        acting = map(self.profile, by_agent.actions)
        return own.holds_labels and not own.is_fractional and not any(map(own.respells, acting))

    def could_be_states(self, own: Profile) -> bool:
        columns = self.columns
        if columns.state or self.options.memory is not None:
            return False
        if columns.observations and not self.declares_states:
            # Without states such a log is not misread, so only a plain column that is named like them is asked about.
            is_vector = has_word(own.name, "obs|observation") or re.search(r"[0-9]\]?$", own.name)
            are_shared_labels = own.holds_labels and not (own.is_fractional or own.differs_between_agents)
            return own.looks_like in ("state", "place") and not is_vector and are_shared_labels
        if own.looks_like in ("state", "place"):
            return own.looks_like == "state" or (own.n_distinct > 1 and "" not in own.texts)
        is_of_play = own.looks_like in (None, "action", "reward")
        is_stage_game = own.looks_like == "episode" and own.varies_within_episodes
        is_bookkeeping = not (is_of_play or is_stage_game) or has_word(own.name, IDENTIFIERS) or not own.name
        is_unknown = not (own.looks_like or is_bookkeeping)
        is_measurement = is_unknown and own.is_fractional and np.isfinite(own.numbers).all()
        if not (own.holds_labels or is_measurement) or own.is_function_of(self.periods) or self.is_a_score(own):
            return False
        is_plain = own.holds_labels and not own.differs_between_agents
        if is_plain and is_unknown:
            return True
        # The name or the values suggest something else than a state, so it takes more to ask.
        is_of_episode = not own.varies_within_episodes and not self.begins.all()
        if is_of_episode or own.is_function_of(self.joint_actions):
            return False
        if is_plain and not is_bookkeeping:
            return True
        return own.bears_on(self.rewards, combined([self.periods, self.joint_actions]))

    @cached_property
    def periods(self) -> Ints:
        return np.arange(len(self.begins)) - np.flatnonzero(self.begins).repeat(self.order.lengths)

    @cached_property
    def joint_actions(self) -> Ints:
        by_row = [hashable_codes(self.sheet.column(column))[1] for column in self.columns.by_agent.actions]
        return combined([seat for codes in by_row for seat in codes.reshape(len(self.begins), -1).T])

    @cached_property
    def rewards(self) -> Floats:
        return read_rewards(self.sheet, self.columns.by_agent.rewards, self.decimal).reshape(len(self.begins), -1)

    def is_a_score(self, own: Profile) -> bool:
        """Return whether a column repeats or adds up the rewards of an agent, or of all.

        A total that holds a step's own reward is not known when the agents act. One without it could be their state.
        """
        for paid in (*self.rewards.T, self.rewards.sum(1)):
            is_total_before = own.adds_up(np.roll(paid, 1))
            if own.adds_up(paid) and not is_total_before:
                return True
            if own.looks_like and (is_total_before or np.allclose(own.numbers, paid)):
                return True
        return False

    def missing_states(self, candidates: list[Profile]) -> UnclearTableError:
        named = [own for own in candidates if own.looks_like == "state"] or candidates
        names = [own.name for own in named]
        are_observations = any(own.is_fractional or own.differs_between_agents for own in named)
        role = "observation" if are_observations else "state"
        options = {role: as_option(names)}
        if len(following := self.header.resembling("next_state")) == len(names):
            options[f"next_{role}"] = as_option(following)
        problem = f"{self.sheet.name}: there is no column 'state', but there is {listing(names)}; name the states with "
        other_way = Message(", set columns aside with ", Keyword("ignore"))
        if not self.columns.observations:
            other_way = Message(", or give ", Keyword("memory", 0), " if there is only one state")
        return UnclearTableError(problem, Keyword("state"), other_way, **options)
