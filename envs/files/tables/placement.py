"""Where each reward of a dataset stands in the table that it was read from."""

from dataclasses import dataclass

import numpy as np

from ...dataset import Dataset, check_tie
from .ordering import Order
from .sheet import Change, Sheet


@dataclass(frozen=True, eq=False, repr=False)
class Placement:
    """A sheet, the dataset that it holds, the order of its rows, and its columns of rewards."""

    sheet: Sheet
    clean: Dataset
    order: Order
    columns: tuple[int, ...]

    def check(self, poisoned: Dataset) -> None:
        """Raise unless `poisoned` is the table's play, with rewards that the table can hold."""
        if not isinstance(poisoned, Dataset):
            raise ValueError(f"expected a Dataset, such as result.data, got {type(poisoned).__name__}")
        old, new = self.clean.transitions(), poisoned.transitions()
        pairs = ((getattr(old, name), getattr(new, name)) for name in ("offsets", "states", "actions", "terminated"))
        if poisoned.labels != self.clean.labels or not all(a is b or np.array_equal(a, b) for a, b in pairs):
            raise ValueError(f"the dataset differs from {self.sheet.name} in more than its rewards")
        if poisoned.tie != self.clean.tie:
            try:
                check_tie(new.rewards, self.clean.tie)
            except ValueError as error:
                raise ValueError(f'{self.sheet.name}: {error}; to untie them, save with shape="wide"') from None

    def changes(self, poisoned: Dataset) -> list[Change]:
        """Return the change to each column of rewards."""
        old, new, width = self.clean.transitions().rewards, poisoned.transitions().rewards, self.order.width
        changes = []
        for k, column in enumerate(self.columns):
            before, after = old[:, k : k + width], np.ascontiguousarray(new[:, k : k + width])
            changes.append(Change(column, self.order.restored(after), self.order.restored(after != before)))
        return changes
