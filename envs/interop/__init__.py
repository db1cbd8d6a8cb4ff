"""Datasets in other libraries' layouts. A library is imported only by an export that builds one of its objects."""

from .d3rlpy import from_d3rlpy, to_d3rlpy
from .epymarl import from_epymarl, to_epymarl
from .minari import from_minari, to_minari
from .ogmarl import from_ogmarl, to_ogmarl

__all__ = [
    "from_d3rlpy",
    "from_epymarl",
    "from_minari",
    "from_ogmarl",
    "to_d3rlpy",
    "to_epymarl",
    "to_minari",
    "to_ogmarl",
]
