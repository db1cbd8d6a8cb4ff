"""A table's header, and which of its columns have been given a role."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from ...values.labels import listing
from ...values.messages import Keyword, Message
from ..options import COLUMN_OPTIONS, TableOptions
from ..sheets.numbers import Flag
from ..sheets.sheet import Sheet, UnclearTableError
from ..sheets.text import folded
from .names import USUAL_NAMES, suggested_role

LISTED_COLUMNS = 20
_TEAM_LAYOUT = re.compile(
    r"episode\nperiod\nstate(\naction_.+){2,}\nreward(\nlegal_.+)*(\nnext_state)?(\nterminated\ntruncated)?(\nhas_periods)?"
)


class Header:
    """Finds columns by name. A column that an option names, or sets aside, is not found under a usual name."""

    def __init__(self, sheet: Sheet, options: TableOptions) -> None:
        self.sheet = sheet
        self.options = options
        self._folded = [folded(name) for name in sheet.header]
        roles = set(COLUMN_OPTIONS) - {"ignore"}
        self._reserved = {folded(name) for role in roles for name in options.columns(role)}
        self._ignored = {folded(name) for name in options.columns("ignore")} - self._reserved
        self.claimed = {column for column, name in enumerate(self._folded) if name in self._ignored}

    @property
    def has_our_layout(self) -> bool:
        """Whether the header is exactly that of a new wide table with a team reward, as version 1 wrote them."""
        return _TEAM_LAYOUT.fullmatch("\n".join(self.sheet.header)) is not None

    def matching(self, name: str) -> list[int]:
        """Return the columns of this name."""
        key = folded(name)
        return [column for column, own in enumerate(self._folded) if own == key and own not in self._ignored]

    def absence(self, name: str, role: str) -> Message:
        """Say that a column is not there."""
        names = listing([own.strip() for own in self.sheet.header], LISTED_COLUMNS)
        return Message(f"there is no column {name!r} among {names}; name the right one with ", Keyword(role))

    def error(self, *problem: str | Keyword, **options: Any) -> ValueError:
        """Return the error that refuses the table because of its header, with any `options` that would lift it."""
        return UnclearTableError(f"{self.sheet.name}: ", *problem, **options)

    def claim(self, name: str, role: str) -> int:
        """Return the one column of this name."""
        found = self.matching(name)
        exact = [column for column in found if self.sheet.header[column] == name]
        if not found:
            raise self.error(self.absence(name, role))
        if len(found) > 1 and len(exact) != 1:
            raise self.error(f"columns {found[0] + 1} and {found[1] + 1} are both called {name!r}; rename one")
        self.claimed.update(found)
        return (exact or found)[0]

    def is_free(self, name: str) -> bool:
        """Return whether there is a column of this name that has no role yet, and that no option names."""
        return folded(name) not in self._reserved and any(own not in self.claimed for own in self.matching(name))

    def claim_all(self, role: str) -> tuple[int, ...]:
        """Return the columns that the option `role` names, or else the first free one with a usual name, if any."""
        names = self.options.columns(role)
        names = names or [name for name in USUAL_NAMES[role] if self.is_free(name)][:1]
        return tuple(self.claim(name, role) for name in names)

    def claim_one(self, role: str) -> int | None:
        """Return the column of a role that has at most one."""
        return next(iter(self.claim_all(role)), None)

    def claim_own(self, name: str, pattern: str) -> int | None:
        """Return the column of a name that we write into new tables, if its first field begins as we would write it."""
        found = [own for own in self.matching(name) if re.match(pattern, self.sheet.text(0, own), re.IGNORECASE)]
        self.claimed.update(found)
        return min(found, key=lambda own: self.sheet.header[own] != name, default=None)

    def claim_flag(self, role: str) -> Flag | None:
        """Return the flag of a role. An option may add the value that counts as true, as in "status=ended"."""
        given = getattr(self.options, role, None) or ""
        if "=" in given and not self.matching(given):
            name, _, mark = given.rpartition("=")
            return Flag(self.claim(name, role), mark)
        column = self.claim_one(role)
        return None if column is None else Flag(column)

    def family(self, word: str) -> dict[str, int]:
        """Return the columns such as action_alice, Action Alice, action1 or action[1], by their endings."""
        stem = r"[\s_.-]+".join(map(re.escape, folded(word).strip("_").split("_")))
        pattern = re.compile(rf"({stem})(_|[\s.-]+|\[|(?<![0-9])(?=[0-9]))(.+)", re.IGNORECASE | re.DOTALL)
        members: dict[str, int] = {}
        for column, name in enumerate(self.sheet.header):
            match = pattern.fullmatch(unicodedata.normalize("NFC", name).strip())
            if match and self._folded[column] not in self._ignored:
                start, gap, ending = match.groups()
                ending = ending.removesuffix("]") if gap == "[" else ending
                # A header that was put into capitals or words says nothing of how the agent's name was written.
                ending = ending if start == word.strip("_") else ending.lower()
                ending = re.sub(r"\s+", "_", ending) if gap.isspace() else ending
                if members.setdefault(ending, column) != column:
                    both = f"columns {members[ending] + 1} and {column + 1}"
                    raise self.error(f"{both} are both called {self.sheet.column_name(column)!r}; rename one")
        return members

    def unclaimed(self) -> list[int]:
        """Return the columns that have no role."""
        return [column for column in range(len(self._folded)) if column not in self.claimed]

    def resembling(self, *kinds: str) -> list[str]:
        """Return the names of the unclaimed columns whose `suggested_role` is one of `kinds`."""
        return [name for name in self.names(self.unclaimed()) if suggested_role(name) in kinds]

    def names(self, columns: Sequence[int]) -> list[str]:
        """Return the names of these columns."""
        return [self.sheet.column_name(column) for column in columns]


def as_option(names: Sequence[str]) -> str | list[str] | None:
    """Return column names as a user would give them in an option."""
    return None if not names else names[0] if len(names) == 1 else list(names)
