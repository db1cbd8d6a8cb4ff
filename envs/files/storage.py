"""Reading and writing datasets and policies, in the format that a file's name gives."""

from os import PathLike
from typing import Any, Literal

from ..data.dataset import Dataset
from ..data.policy import Policy
from ..values.steps import Origin
from .archive import read_archive, write_archive
from .options import TableOptions
from .packing import pack_dataset, pack_policy, unpack_dataset, unpack_policy
from .paths import TEXT_SUFFIXES, FilePath, existing, spare_input, suffix_of
from .tables import trial

Shape = Literal["wide", "long"]


def read_dataset(source: FilePath | Any, **options: Any) -> Dataset:
    """See `Dataset.load`."""
    given = TableOptions.of(options)
    if not isinstance(source, str | PathLike) or suffix_of(source) != ".npz":
        if isinstance(source, str | PathLike) and suffix_of(source) not in TEXT_SUFFIXES:
            trial.start()
        from .tables.reading import read_table

        return read_table(source, given)
    if given != TableOptions(tie=given.tie):
        raise ValueError(f"{source} is an archive, not a table, so the only option that applies to it is tie")
    with read_archive(source, "dataset") as entries:
        data = unpack_dataset(entries)
    return (data.tied(given.tie) if given.tie else data).with_origin(Origin(existing(source)))


def write_dataset(data: Dataset, path: FilePath, *, shape: Shape | None = None) -> None:
    """See `Dataset.save`."""
    spare_input(data.origin.path, path)
    if suffix_of(path) == ".npz":
        if shape is not None:
            raise ValueError(f"shape applies to tables, but {path} is an archive")
        write_archive(path, "dataset", pack_dataset(data))
    elif shape is None and data.origin.table:
        data.origin.table.sheet.write(data.origin.table.changes(data), path)
    else:
        from .tables.frames import write_frame

        write_frame(to_frame(data, shape=shape or "wide"), path)


def to_frame(data: Dataset, *, shape: Shape | None = None) -> Any:
    """See `Dataset.to_frame`."""
    if shape is None and data.origin.table:
        return data.origin.table.sheet.frame_with(data.origin.table.changes(data))
    from .tables.authoring import new_frame

    return new_frame(data, shape or "wide")


def read_policy(path: FilePath) -> Policy:
    """Read a policy that `write_policy` wrote."""
    with read_archive(path, "policy") as entries:
        return unpack_policy(entries)


def write_policy(policy: Policy, path: FilePath) -> None:
    """Write a .npz file, whole or not at all."""
    write_archive(path, "policy", pack_policy(policy))
