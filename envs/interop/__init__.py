"""Datasets in other libraries' layouts."""

from .epymarl import from_epymarl, to_epymarl
from .ogmarl import from_ogmarl, to_ogmarl

__all__ = ["from_epymarl", "from_ogmarl", "to_epymarl", "to_ogmarl"]
