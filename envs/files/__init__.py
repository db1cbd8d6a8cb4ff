"""Datasets and policies on disk and in other libraries' layouts."""

from .layouts.epymarl import from_epymarl, to_epymarl
from .layouts.ogmarl import from_ogmarl, to_ogmarl
from .options import TableOptions

__all__ = [
    "TableOptions",
    "from_epymarl",
    "from_ogmarl",
    "to_epymarl",
    "to_ogmarl",
]
