"""Whom a sweep's attack is aimed at: a registered name, a class, an object, or a table of `use` and settings."""

import copy
from collections.abc import Mapping
from typing import Any

from poisonzoo.attackers.victims.registry import VICTIMS, as_victim
from poisonzoo.attackers.victims.victim import Victim
from poisonzoo.scripts.sweep.calls import portable, takes, with_offered
from poisonzoo.scripts.sweep.checks import check_keys
from poisonzoo.scripts.user_code import imported, is_import_path


def is_victim(given: Any) -> bool:
    """Return whether `given` describes a victim, or a learner that one may stand for."""
    use = given.get("use") if isinstance(given, Mapping) else given
    if isinstance(use, str):
        return use in VICTIMS
    if isinstance(use, type):
        return issubclass(use, Victim) or hasattr(use, "fit")
    return isinstance(use, Victim) or (hasattr(use, "fit") and not callable(use))


def portable_victim(given: Any) -> Any:
    """Return `given` in a form that needs nothing that a user registered, since workers lack that."""
    if isinstance(given, Mapping):
        settings = {name: imported(value) if is_import_path(value) else value for name, value in given.items()}
        return settings | {"use": portable_victim(settings.get("use"))}
    if isinstance(given, str):
        check_keys([given], VICTIMS, "victim")
        return portable(given, VICTIMS)
    return given if isinstance(given, type) else as_victim(given)


def make_victim(given: Any, settings: Mapping[str, Any], **offered: Any) -> Victim:
    """Return a new victim with these `settings`. Its class is `offered` the confidence, discount and seed."""
    if isinstance(given, Mapping):
        own_settings = {name: value for name, value in given.items() if name != "use"}
        return make_victim(given["use"], {**own_settings, **settings}, **offered)
    use = VICTIMS[given] if isinstance(given, str) else given
    if not isinstance(use, type):
        check_keys(settings, (), "setting of a victim that is already built,")
        return as_victim(copy.deepcopy(use))
    for name in settings:
        if not takes(use, name):
            raise ValueError(f"unknown option {name!r}; neither the attack nor its victim, {use.__name__}, takes it")
    return as_victim(with_offered(use, settings, **offered)())
