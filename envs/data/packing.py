"""Datasets and games as the entries of an archive."""

from ..files.packing import pack_dataset, pack_game, unpack_dataset, unpack_game

__all__ = ["pack_dataset", "pack_game", "unpack_dataset", "unpack_game"]
