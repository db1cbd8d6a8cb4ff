"""Datasets and policies on disk and in other libraries' layouts."""

from .options import TableOptions
from .storage import read_dataset, read_policy, to_frame, write_dataset, write_policy
from .table import Table, read_table

__all__ = [
    "Table",
    "TableOptions",
    "read_dataset",
    "read_policy",
    "read_table",
    "to_frame",
    "write_dataset",
    "write_policy",
]
