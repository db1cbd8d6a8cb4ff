"""The one rule for columns that nothing claims: if its values could fill a role that is open, a column is refused.

A name that resembles the role is one more ground for doubt. No name is a ground for passing a column over.
"""

from collections.abc import Callable

import numpy as np

from ..sheets.text import folded
from .columns import Columns
from .header import Header
from .names import END_FLAGS
from .ordering import Order
from .play import Play
from .profile import Kind, Profile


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
        self.play = Play(order.applied_to(header.sheet), columns, order)
        self._lacks_states = not columns.state and self.options.memory is None

    def doubts(self) -> dict[Profile, list[str]]:
        """Return the columns that could change the table's meaning, and the roles that each could fill."""
        tests = self._open_roles()
        profiles = map(self.play.profile, self.header.unclaimed())
        return {own: roles for own in profiles if (roles := [role for role in tests if tests[role](own)])}

    def _open_roles(self) -> dict[str, Callable[[Profile], bool]]:
        """Return the roles that no column or option has settled, each with its test."""
        columns = self.columns
        by_agent = columns.by_agent
        roles: dict[str, Callable[[Profile], bool]] = {}
        if self.play.has_sequences:
            if columns.period is None:
                roles["period"] = self._could_be_periods
            if not columns.episode:
                roles["episode"] = self._could_be_episodes
            if columns.period is None and columns.agent is None and not by_agent.agents:
                roles["agent"] = self._could_be_agents
        if len(columns.flags) < 2 and not ("terminated" in columns.flags and self.order.knows_episodes):
            roles["terminated"] = self._could_be_end_flags
        if by_agent.are_guessed or by_agent.unpaired:
            roles["action"] = self._could_be_missing_actions
        elif not (by_agent.agents or columns.agent is not None or self.options.action or self.options.agents):
            roles["action"] = self._could_be_opponents_actions
        if self._lacks_states:
            roles["state"] = self._could_be_states
        if columns.state and not (columns.next_state or columns.episode) and columns.period is None:
            # Next states would show that the rows need not follow one another.
            roles["next_state"] = lambda own: own.named_like == "next_state"
        return roles

    def _could_be_periods(self, own: Profile) -> bool:
        """A column that counts each episode's steps in another order than the rows."""
        if not own.is_numeric or own.is_fractional or (self.play.rises(own.numbers) == 1).all():
            return False
        in_order = own.numbers[np.lexsort((own.numbers, self.play.begins.cumsum()))]
        return bool((self.play.rises(in_order) == 1).all()) or (own.named_like == "period" and self.play.varies(own))

    def _could_be_episodes(self, own: Profile) -> bool:
        """A column that changes within what are taken for episodes, and does not go back."""
        is_suspect = own.role == "episode" or (not self.order.knows_episodes and own.never_returns)
        return is_suspect and self.play.varies(own)

    def _could_be_agents(self, own: Profile) -> bool:
        """A column whose values take turns in every episode."""
        if own.role == "agent":
            return self.play.varies(own)
        return own.takes_turns and not (self.order.lengths % own.n_distinct).any() and not self.play.counts_steps(own)

    def _could_be_end_flags(self, own: Profile) -> bool:
        """A column with a value that occurs only where an episode may end."""
        if own.named_like in END_FLAGS and (own.n_distinct == 2 or own.is_flag):
            return True
        # A lone step that leads nowhere means the same however it ends.
        leads_on = self.play.has_sequences or self.columns.next_state or self.columns.next_observations
        is_settled = self.order.knows_episodes and (self.options.ends is not None or not leads_on)
        if is_settled or not own.may_be_flag or self.end_mark(own) is None:
            return False
        return own.n_distinct > 1 and (own.is_flag or not self.play.counts_steps(own))

    def end_mark(self, own: Profile) -> str | None:
        """Return the value of a column that occurs only where another end flag could change what the table says."""
        flags = self.columns.flags
        if not self.order.knows_episodes and (not flags or self.play.varies(own)):
            return own.end_mark(np.ones_like(self.play.begins))
        return own.end_mark(self.play.flagged if "done" in flags else np.roll(self.play.begins, -1))

    def _could_be_missing_actions(self, own: Profile) -> bool:
        """Where the reward columns do not vouch for the list of agents, any labels could be another's actions."""
        unpaired = self.columns.by_agent.unpaired
        if own.index in unpaired or self.play.is_respelled_by(own):
            return False
        if own.kind is Kind.CONSTANT:
            return bool(unpaired) or self.play.shares_actions(own)
        return own.kind is Kind.LABELS and not self.play.is_bookkeeping(own)

    def _could_be_opponents_actions(self, own: Profile) -> bool:
        """Beside a lone agent: a column with its actions. Numbers may match by chance, so they must matter too."""
        if own.named_like == "action" and own.kind is Kind.LABELS and not own.is_fractional:
            is_suspect = True
        elif own.is_numeric:  # In a table without states, these are asked about as the likelier states.
            is_suspect = not self._lacks_states and self.play.shares_actions(own) and self.play.bears_on_rewards(own)
        else:
            is_suspect = self.play.shares_actions(own)
        return is_suspect and not self.play.is_respelled_by(own) and not self.play.is_bookkeeping(own)

    def _could_be_states(self, own: Profile) -> bool:
        """A column of labels or coordinates, or of measurements that bear on the rewards."""
        if self.columns.observations and not self.declares_states:
            # Such a log is not taken to have one state, so passing its states over misreads nothing.
            return own.named_like == "state" and own.kind is Kind.LABELS and own.is_shared and not own.is_fractional
        if own.named_like == "state":
            return own.kind is not Kind.CONSTANT or folded(own.name).startswith(("state", "obs"))
        return own.kind not in (Kind.CONSTANT, Kind.RECORD) and not self.play.is_bookkeeping(own)
