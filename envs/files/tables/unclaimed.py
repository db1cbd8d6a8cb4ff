"""The one rule for columns that nothing claims: if its values could fill a role that is open, a column is refused.

A name that resembles the role is one more ground for doubt. No name is a ground for passing a column over.
"""

from functools import cached_property

import numpy as np

from ...values.arrays import Bools, Floats, Ints
from ..sheets.arrow import factorised
from ..sheets.numbers import FLAGS, as_floats
from ..sheets.text import folded
from .columns import Columns
from .header import Header
from .labelling import combined
from .names import END_FLAGS, resemblance
from .ordering import Order
from .profile import Kind, Profile

MAX_BLANK_SHARE = 0.1
"""A column with more blanks than this holds notes, unless they are just the first steps of the episodes."""
MIN_INCREMENTS = 5
"""A column must change this often before it counts as a total of the rewards, which it could match by chance."""
MAX_CHANCE_CORRELATION = 4.0
"""In standard errors. Unrelated numbers pass it about once in 30,000 tries."""


class Review:
    """Asks of each unclaimed column which roles it could fill.

    Args:
        header: The header, once every role has claimed its columns.
        columns: Those columns.
        order: The order of the rows.
        declares_states: Whether the table says that it has states.
    """

    def __init__(self, header: Header, columns: Columns, order: Order, declares_states: bool) -> None:
        self.header = header
        self.options = header.options
        self.columns = columns
        self.order = order
        self.declares_states = declares_states
        self.sheet = order.applied_to(header.sheet)
        self.begins = np.zeros(order.lengths.sum(), bool)
        self.begins[order.lengths.cumsum() - order.lengths] = True
        self.actions = [Profile(self.sheet, column, order.width) for column in columns.by_agent.actions]

    def doubts(self) -> dict[Profile, list[str]]:
        """Return the columns that could change the table's meaning, and the roles that each could fill."""
        tests = {
            "period": self.could_be_periods,
            "episode": self.could_be_episodes,
            "agent": self.could_be_agents,
            "terminated": self.could_be_end_flags,
            "action": self.could_be_actions,
            "state": self.could_be_states,
            "next_state": self.could_be_next_states,
        }
        profiles = (Profile(self.sheet, column, self.order.width) for column in self.header.unclaimed())
        return {own: roles for own in profiles if (roles := [role for role in tests if tests[role](own)])}

    def could_be_periods(self, own: Profile) -> bool:
        """Where row order stands in for the periods: a column that counts each episode's steps in another order."""
        if self.columns.period is not None or self.begins.all() or not own.is_numeric or own.is_fractional:
            return False
        if (self._rises(own.numbers) == 1).all():
            return False
        in_order = own.numbers[np.lexsort((own.numbers, self.begins.cumsum()))]
        return bool((self._rises(in_order) == 1).all()) or (own.named_like == "period" and self.varies(own))

    def could_be_episodes(self, own: Profile) -> bool:
        """Without a column of episodes: one that changes within what are taken for episodes, and does not go back."""
        if self.columns.episode or self.begins.all():
            return False
        is_suspect = own.named_like in ("episode", "group") or (not self.order.knows_episodes and own.never_returns)
        return is_suspect and self.varies(own)

    def could_be_agents(self, own: Profile) -> bool:
        """Where each row is taken for a step of one agent: a column whose values take turns in every episode."""
        columns = self.columns
        if columns.period is not None or columns.agent is not None or columns.by_agent.agents or self.begins.all():
            return False
        if own.named_like in ("agent", "seat"):
            return self.varies(own)
        return own.takes_turns and not (self.order.lengths % own.n_distinct).any() and not self._counts_steps(own)

    def could_be_end_flags(self, own: Profile) -> bool:
        """Unless the flags say how every episode ends: a column with a value that occurs only where one may end."""
        flags = self.columns.flags
        if len(flags) > 1 or ("terminated" in flags and self.order.knows_episodes):
            return False
        if own.named_like in END_FLAGS and (own.n_distinct == 2 or own.is_flag):
            says_all_go_on = own.named_like == "terminated" and not any(map(FLAGS.get, own.words))
            return own.n_distinct > 1 or says_all_go_on or own.end_mark(self.may_end) is not None
        # A lone step that leads nowhere means the same however it ends.
        leads_on = not self.begins.all() or self.columns.next_state or self.columns.next_observations
        is_settled = self.order.knows_episodes and (self.options.ends is not None or not leads_on)
        if is_settled or own.end_mark(self.may_end) is None:
            return False
        return own.n_distinct > 1 and (own.is_flag or not self._counts_steps(own))

    @cached_property
    def may_end(self) -> Bools:
        """(T,): the steps that another end flag could mark. Beside `done`, that is where a time limit could apply."""
        if not self.order.knows_episodes:
            return np.ones_like(self.begins)
        may_end = np.roll(self.begins, -1)
        if done := self.columns.flags.get("done"):
            may_end &= done.read(self.sheet)[:: self.order.width] & (self._periods == self._periods.max())
        return may_end

    def could_be_actions(self, own: Profile) -> bool:
        """Unless options or the rewards say who the agents are: a column that has the labels of the actions."""
        by_agent = self.columns.by_agent
        are_listed = self.columns.agent is not None or self.options.action or self.options.agents
        are_paired = by_agent.agents and not (by_agent.are_guessed or by_agent.unpaired)
        if are_listed or are_paired or own.index in by_agent.unpaired:
            return False
        shared = own.top_words & self.played
        if by_agent.unpaired:  # Someone's actions are missing, so any labels will do.
            is_suspect = own.kind in (Kind.LABELS, Kind.CONSTANT)
        else:
            # Most small numbers are among a lone agent's actions, so only in a team do they count.
            fits_team = by_agent.are_guessed and (
                2 * len(shared) >= len(own.top_words) or resemblance(own.name) == "action"
            )
            is_suspect = (fits_team or own.named_like == "action") and own.kind is Kind.LABELS and not own.is_fractional
        shares_words = bool(shared) and not own.is_numeric and (shared == own.top_words or own.kind is Kind.LABELS)
        return (is_suspect or shares_words) and not self._is_sparse(own) and not any(map(own.respells, self.actions))

    @cached_property
    def played(self) -> set[str]:
        """The actions in the first rows."""
        return {word for own in self.actions for word in own.top_words}

    def could_be_states(self, own: Profile) -> bool:
        """Without a column of states: one of labels or coordinates, or of measurements that bear on the rewards."""
        if self.columns.state or self.options.memory is not None:
            return False
        if self.columns.observations and not self.declares_states:
            # Such a log is not taken to have one state, so passing its states over misreads nothing.
            return own.named_like == "state" and own.kind is Kind.LABELS and own.is_shared and not own.is_fractional
        if own.named_like == "state":
            return own.kind is not Kind.CONSTANT or folded(own.name).startswith(("state", "obs"))
        if own.kind in (Kind.CONSTANT, Kind.RECORD) or self._is_sparse(own):
            return False
        names_subjects = not own.is_shared and not self.varies(own)
        if names_subjects or self._counts_steps(own) or self._adds_up_rewards(own):
            return False
        return own.kind is not Kind.MEASUREMENT or self._bears_on_rewards(own)

    def could_be_next_states(self, own: Profile) -> bool:
        """Without a column of episodes, next states would show that the rows need not follow one another."""
        columns = self.columns
        is_open = columns.state and not (columns.next_state or columns.episode) and columns.period is None
        return bool(is_open) and own.named_like == "next_state"

    def varies(self, own: Profile) -> bool:
        """Return whether a column changes within some episode."""
        return bool(self._rises(own.by_seat).any())

    def _rises(self, by_step: Floats | Ints) -> Floats | Ints:
        """Return the change from each step to the next one of its episode."""
        return np.diff(by_step, axis=0)[~self.begins[1:]]

    @cached_property
    def _periods(self) -> Ints:
        return np.arange(len(self.begins)) - np.flatnonzero(self.begins).repeat(self.order.lengths)

    @cached_property
    def _rewards(self) -> list[Floats]:
        """Each agent's, (T,), with 0 for a field that holds no number."""
        by_row = [as_floats(self.sheet.column(column), self.sheet.decimal) for column in self.columns.by_agent.rewards]
        return list(np.nan_to_num(np.column_stack(by_row), posinf=0, neginf=0).reshape(len(self.begins), -1).T)

    def _is_sparse(self, own: Profile) -> bool:
        blanks = own.holds("")
        marks_first_steps = np.array_equal(blanks, self.begins) and not blanks.all()
        return bool(blanks.mean() > MAX_BLANK_SHARE) and not marks_first_steps

    def _counts_steps(self, own: Profile) -> bool:
        return bool((own.numbers - self._periods == own.numbers[0]).all())

    def _adds_up_rewards(self, own: Profile) -> bool:
        """A total that includes a step's own reward is not known when the agents act, so it is not their state."""
        goes_on = slice(None) if self.begins.all() else ~self.begins[1:]
        increments = np.diff(own.numbers)[goes_on]
        total = np.sum(self._rewards, 0)
        is_running = any(np.allclose(increments, paid[1:][goes_on]) for paid in (*self._rewards, total))
        is_over_agents = len(self._rewards) > 1 and np.allclose(own.numbers, total)
        return (is_running or is_over_agents) and int(np.count_nonzero(increments)) >= MIN_INCREMENTS

    def _bears_on_rewards(self, own: Profile) -> bool:
        """Return whether steps that are close in this column have like rewards, given their period and joint action."""
        by_row = [factorised(self.sheet.column(column))[1] for column in self.columns.by_agent.actions]
        cells = combined([self._periods, *np.column_stack(by_row).reshape(len(self.begins), -1).T])
        in_order = np.lexsort((own.numbers, cells))
        for paid in self._rewards:
            ranks = np.unique(paid, return_inverse=True)[1]  # Ranks give no weight to outliers.
            residuals = (ranks - (np.bincount(cells, ranks) / np.bincount(cells))[cells])[in_order]
            products = residuals[1:] * residuals[:-1]
            if products.sum() > MAX_CHANCE_CORRELATION * np.linalg.norm(products):
                return True
        return False
