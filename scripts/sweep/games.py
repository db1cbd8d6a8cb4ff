"""A sweep's games: from an entry to a new env."""

import copy
from dataclasses import replace
from typing import Any

from poisonzoo.envs import MarkovGame, MarkovGameEnv
from poisonzoo.envs.games.registry import find_env
from poisonzoo.scripts.sweep.checks import check_keys
from poisonzoo.scripts.sweep.entries import Entry

COLLECT_OPTIONS = ("policy", "state_fn")
SWEEP_OPTIONS = ("target", *COLLECT_OPTIONS)
"""A game's options that do not go to the env."""


def prepared_game(variant: Entry) -> Entry:
    """Return a variant with an id replaced by its spec, which also works in a process that never registered it."""
    variant = variant.with_imports(*SWEEP_OPTIONS)
    use = variant.use
    if isinstance(use, str):
        return replace(variant, use=find_env(use))
    if isinstance(use, MarkovGame) or (hasattr(use, "step") and not isinstance(use, type)):
        check_keys(variant.options, SWEEP_OPTIONS, "option")
    elif not callable(use):
        raise ValueError(f"a game must be an id, a MarkovGame, an env or a function that makes one, got {use!r}")
    return variant


def make_env(game: Entry, seed: int) -> Any:
    """Return a new env. The option `seed = "run"` gives it the run's seed."""
    options = {key: value for key, value in game.options.items() if key not in SWEEP_OPTIONS}
    if isinstance(options.get("seed"), str) and options["seed"] == "run":
        options["seed"] = seed
    if hasattr(game.use, "entry_point"):
        made = game.use.make(**options)
    else:
        made = game.use(**options) if callable(game.use) else copy.deepcopy(game.use)
    return MarkovGameEnv(made) if isinstance(made, MarkovGame) else made
