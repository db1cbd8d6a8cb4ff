"""Where each reward of a dataset stands in the table that it was read from."""

from dataclasses import dataclass

import numpy as np

from ...data.dataset import Dataset
from ...values.ties import check_tie
from .ordering import Order
from .sheet import Change, Sheet


@dataclass(frozen=True, eq=False, repr=False)
class Placement:
    """A sheet, the dataset that it holds, the order of its rows, and its columns of rewards."""

    sheet: Sheet
    clean: Dataset
    order: Order
    columns: tuple[int, ...]

    def changes(self, poisoned: Dataset) -> list[Change]:
        """Return the change to each column of rewards, for the table's play with the rewards of `poisoned`."""
        old, new, width = self.clean.transitions().rewards, poisoned.transitions().rewards, self.order.width
        if poisoned.tie != self.clean.tie:
            try:
                check_tie(new, self.clean.tie)
            except ValueError as error:
                raise ValueError(f'{self.sheet.name}: {error}; to untie them, save with shape="wide"') from None
        changes = []
        for k, column in enumerate(self.columns):
            before, after = old[:, k : k + width], np.ascontiguousarray(new[:, k : k + width])
            changes.append(Change(column, self.order.restored(after), self.order.restored(after != before)))
        return changes
