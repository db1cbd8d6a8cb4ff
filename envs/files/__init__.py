"""Datasets and policies on disk and in other libraries' layouts."""

from .layouts.epymarl import from_epymarl, to_epymarl
from .layouts.ogmarl import from_ogmarl, to_ogmarl
from .options import TableOptions
from .storage import read_dataset, read_policy, to_frame, write_dataset, write_policy
from .table import Table, read_table

__all__ = [
    "Table",
    "TableOptions",
    "from_epymarl",
    "from_ogmarl",
    "read_dataset",
    "read_policy",
    "read_table",
    "to_epymarl",
    "to_frame",
    "to_ogmarl",
    "write_dataset",
    "write_policy",
]
