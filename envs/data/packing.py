"""Datasets and games as the entries of an archive. A `prefix` lets one archive hold several."""

from typing import Any

import numpy as np

from ..files.archive import Entries, under
from ..files.stored_labels import pack_labels, storable, unpack_labels
from ..files.stored_logs import pack_log, unpack_log
from ..values.arrays import Floats, finite, positive
from ..values.labels import as_label
from .dataset import Dataset
from .game import MarkovGame, Setting

_GAME_FIELDS = ("rewards", "transitions", "initial", "noise")
_SETTING_NUMBERS = ("reward_width", "transition_width", "margin", "bound")


def pack_dataset(data: Dataset, prefix: str = "") -> Entries:
    """Return all of `data` but a `state_fn` and the table that it was read from."""
    return pack_log(data.parts, prefix)


def unpack_dataset(entries: Entries, prefix: str = "") -> Dataset:
    """Undo `pack_dataset`, with all the checks of a new dataset."""
    return Dataset.of_parts(unpack_log(entries, prefix))


def pack_game(game: MarkovGame, prefix: str = "") -> Entries:
    """Return all of `game`."""
    entries = {name: getattr(game, name) for name in _GAME_FIELDS}
    entries["labels"] = pack_labels(game.labels)
    if game.setting:
        entries |= {f"setting/{name}": np.asarray(getattr(game.setting, name), float) for name in _SETTING_NUMBERS}
        entries["setting/target"] = storable(game.setting.target)
    return under(prefix, entries)


def unpack_game(entries: Entries, prefix: str = "") -> MarkovGame:
    """Undo `pack_game`."""
    setting = None
    if prefix + "setting/target" in entries:
        setting = Setting(
            target=tuple(map(as_label, entries[prefix + "setting/target"])),
            reward_width=_width(entries[prefix + "setting/reward_width"]),
            transition_width=_width(entries[prefix + "setting/transition_width"]),
            margin=float(entries[prefix + "setting/margin"]),
            bound=positive(float(entries[prefix + "setting/bound"]), "bound", or_infinite=True),
        )
    parts = {name: entries[prefix + name] for name in _GAME_FIELDS}
    return MarkovGame(**parts, labels=unpack_labels(entries[prefix + "labels"]), setting=setting)


def _width(stored: Any) -> Floats | float:
    return finite(stored, "a width") if np.ndim(stored) else float(stored)
