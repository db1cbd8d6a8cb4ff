"""Reading and writing datasets and policies, in the format that a file's name gives."""

from os import PathLike
from typing import Any, Literal

from ..dataset import Dataset
from ..policy import Policy
from ..steps import Origin
from .archive import read_archive, write_archive
from .options import TableOptions
from .packing import pack_dataset, pack_policy, unpack_dataset, unpack_policy
from .paths import FilePath, existing, spare_input, suffix_of
from .table import Table, read_table

Shape = Literal["wide", "long"]


def read_dataset(source: FilePath | Any, **options: Any) -> Dataset:
    """Read a .npz, CSV or Parquet file, or a polars or pandas frame. `options` are the fields of `TableOptions`."""
    if not isinstance(source, str | PathLike) or suffix_of(source) != ".npz":
        return read_table(source, **options).data
    given = TableOptions.of(options)
    if given != TableOptions(tie=given.tie):
        raise ValueError(f"{source} is an archive, not a table, so the only option that applies to it is tie")
    with read_archive(source, "dataset") as entries:
        data = unpack_dataset(entries)
    return (data.tied(given.tie) if given.tie else data).with_origin(Origin(existing(source)))


def write_dataset(data: Dataset, path: FilePath, *, shape: Shape | None = None) -> None:
    """Write a .npz, CSV or Parquet file, whole or not at all, and never over the file that `data` came from.

    Data that came from a table goes back into that table, with only its rewards changed. Other data, or any if `shape`
    is given, gets a new table: "wide" has one row a step, and "long" one row a step and agent.
    """
    spare_input(data.origin.path, path)
    if suffix_of(path) == ".npz":
        if shape is not None:
            raise ValueError(f"shape applies to tables, but {path} is an archive")
        write_archive(path, "dataset", pack_dataset(data))
    elif shape is None and data.origin.table:
        Table(data, data.origin.table).write(data, path)
    else:
        from .tables.frames import write_frame

        write_frame(to_frame(data, shape=shape or "wide"), path)


def to_frame(data: Dataset, *, shape: Shape | None = None) -> Any:
    """Return the table that `write_dataset` would write: a polars frame, or a pandas frame if `data` came from one."""
    if shape is None and data.origin.table:
        return Table(data, data.origin.table).frame_with(data)
    from .tables.authoring import new_frame

    return new_frame(data, shape or "wide")


def read_policy(path: FilePath) -> Policy:
    """Read a policy that `write_policy` wrote."""
    with read_archive(path, "policy") as entries:
        return unpack_policy(entries)


def write_policy(policy: Policy, path: FilePath) -> None:
    """Write a .npz file, whole or not at all."""
    write_archive(path, "policy", pack_policy(policy))
