"""How an unclaimed column stands to the episodes, actions and rewards that the claimed ones hold."""

from functools import cached_property

import numpy as np

from ...values.arrays import Bools, Floats, Ints
from ..sheets.numbers import as_floats
from ..sheets.sheet import Sheet
from .columns import Columns
from .labelling import combined
from .ordering import Order
from .profile import Kind, Profile

MAX_BLANK_SHARE = 0.1
"""A column with more blanks than this may hold notes, unless they are just the first steps of the episodes."""
MIN_INCREMENTS = 5
"""A column must change this often before it counts as a total of the rewards, which it could match by chance."""
MAX_CHANCE_CORRELATION = 4.0
"""In standard errors. Unrelated numbers pass it about once in 30,000 tries."""
MAX_COMPARED_STEPS = 200_000
"""A sample of this size shows even a weak effect on the rewards, and spares a long log the sorting."""


class Play:
    """The T steps of a sheet whose rows are in order. Their actions and rewards are not checked yet."""

    def __init__(self, sheet: Sheet, columns: Columns, order: Order) -> None:
        self.sheet = sheet
        self._columns = columns
        self._order = order
        self.begins = np.zeros(order.lengths.sum(), bool)
        self.begins[order.lengths.cumsum() - order.lengths] = True
        self.has_sequences = not self.begins.all()
        self._actions = list(map(self.profile, columns.by_agent.actions))

    def profile(self, column: int) -> Profile:
        """Return a column, by step."""
        return Profile(self.sheet, column, self._order.width)

    @cached_property
    def periods(self) -> Ints:
        return self._order.periods()

    @cached_property
    def flagged(self) -> Bools:
        """(T,): the steps at which a claimed end flag is set."""
        flagged: Bools = np.any([flag.read(self.sheet) for flag in self._columns.flags.values()], 0)
        return flagged[:: self._order.width]

    @cached_property
    def _rewards(self) -> list[Floats]:
        """Each agent's, (T,), with 0 for a field that holds no number."""
        by_row = [as_floats(self.sheet.column(column), self.sheet.decimal) for column in self._columns.by_agent.rewards]
        return list(np.nan_to_num(np.column_stack(by_row), posinf=0, neginf=0).reshape(len(self.begins), -1).T)

    def rises(self, by_step: Floats | Ints) -> Floats | Ints:
        """Return the change from each step to the next one of its episode."""
        return np.diff(by_step, axis=0)[~self.begins[1:]]

    def varies(self, own: Profile) -> bool:
        """Return whether a column changes within some episode."""
        return bool(self.rises(own.by_seat).any())

    def varies_by_step(self, own: Profile) -> bool:
        """Return whether a column `varies`, or has no chance to as every episode is one step."""
        return not self.has_sequences or self.varies(own)

    def counts_steps(self, own: Profile) -> bool:
        """Return whether a column says just what the periods do."""
        return bool((own.numbers - self.periods == own.numbers[0]).all())

    def shares_actions(self, own: Profile) -> bool:
        """Return whether a column has the labels of the actions. A few shared words show that, but numbers do not."""
        played = set().union(*(actions.top_words for actions in self._actions))
        if own.is_numeric:
            return own.top_words == played
        return bool(own.top_words & played) and (own.top_words <= played or own.kind is Kind.LABELS)

    def is_respelled_by(self, own: Profile) -> bool:
        """Return whether a column holds some agent's actions again, in other labels."""
        return any(map(own.respells, self._actions))

    def is_bookkeeping(self, own: Profile) -> bool:
        """Return whether a column names subjects, counts steps or rewards, or holds notes or idle measurements."""
        names_subjects = not own.is_shared and not self.varies(own)
        if names_subjects or self.counts_steps(own) or self._adds_up_rewards(own):
            return True
        return (own.kind is Kind.MEASUREMENT or self._is_sparse(own)) and not self.bears_on_rewards(own)

    def _is_sparse(self, own: Profile) -> bool:
        blanks = own.holds("")
        marks_first_steps = np.array_equal(blanks, self.begins) and not blanks.all()
        return bool(blanks.mean() > MAX_BLANK_SHARE) and not marks_first_steps

    def _adds_up_rewards(self, own: Profile) -> bool:
        """A total that includes a step's own reward is not known when the agents act, so it is not their state."""
        goes_on = ~self.begins[1:] if self.has_sequences else slice(None)
        increments = np.diff(own.numbers)[goes_on]
        total = np.sum(self._rewards, 0)
        is_running = any(np.allclose(increments, paid[1:][goes_on]) for paid in (*self._rewards, total))
        is_over_agents = len(self._rewards) > 1 and np.allclose(own.numbers, total)
        return (is_running or is_over_agents) and int(np.count_nonzero(increments)) >= MIN_INCREMENTS

    def bears_on_rewards(self, own: Profile) -> bool:
        """Return whether steps that are close in this column have like rewards, given period, state and actions."""
        # The steps are shuffled, or those with equal values would be neighbours in time, and share any drift.
        n_steps = len(self.begins)
        steps = np.random.default_rng(0).choice(n_steps, min(n_steps, MAX_COMPARED_STEPS), replace=False)
        states = [self.profile(column).codes for column in self._columns.state]
        actions = [seat for column in self._actions for seat in column.by_seat.T]
        cells = combined([part[steps] for part in (self.periods, *states, *actions)])
        values = own.numbers if own.is_numeric else own.codes
        in_order = np.lexsort((values[steps], cells))
        for paid in self._rewards:
            ranks = np.unique(paid[steps], return_inverse=True)[1]  # Ranks give no weight to outliers.
            residuals = (ranks - (np.bincount(cells, ranks) / np.bincount(cells))[cells])[in_order]
            products = residuals[1:] * residuals[:-1]
            if products.sum() > MAX_CHANCE_CORRELATION * np.linalg.norm(products):
                return True
        return False
