"""A user's table, and the dataset that it holds."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..dataset import Dataset
from .archive import write_archive
from .options import TableOptions
from .packing import pack_dataset
from .paths import FilePath, spare_input, suffix_of

if TYPE_CHECKING:
    from .tables.placement import Placement


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """A table as it was read. It takes poisoned rewards back, and changes nothing else."""

    data: Dataset
    _placement: "Placement"

    def write(self, poisoned: Dataset, path: FilePath) -> None:
        """Write the table with the rewards of `poisoned`, whole or not at all, and never over the input.

        The name gives the format. A .npz file gets the dataset alone.
        """
        spare_input(self.data.origin.path, path)
        self._placement.check(poisoned)
        if suffix_of(path) == ".npz":
            write_archive(path, "dataset", pack_dataset(poisoned))
        else:
            self._placement.sheet.write(self._placement.changes(poisoned), path)

    def frame_with(self, poisoned: Dataset) -> Any:
        """Return the table with the rewards of `poisoned`: a pandas frame if it was one, or else a polars frame."""
        self._placement.check(poisoned)
        return self._placement.sheet.frame_with(self._placement.changes(poisoned))

    def __repr__(self) -> str:
        return f"Table({self._placement.sheet.name}, {self.data})"


def read_table(source: FilePath | Any, **options: Any) -> Table:
    """Read a CSV or Parquet file, or a polars or pandas frame. `options` are the fields of `TableOptions`.

    It has one row a step, `episode, period, state, action_<agent>..., reward_<agent>...`, or one row a step and agent,
    `episode, period, agent, state, action, reward`.
    """
    from .tables.reading import read

    return Table(*read(source, TableOptions.of(options)))
