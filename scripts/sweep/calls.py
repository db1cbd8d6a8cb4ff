"""Calling a user's function with an entry's options, and with what the sweep knows if the function asks for it."""

import copy
import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any


def portable(name: str, registry: Mapping[str, Any]) -> Any:
    """Return a name that poisonzoo registers as it is, and a user's as its object, since workers lack that name."""
    module = getattr(registry[name], "__module__", "")
    return name if module.startswith("poisonzoo.") else registry[name]


def takes(function: Callable[..., Any], option: str) -> bool:
    """Return whether `function` has a parameter of this name."""
    return option in inspect.signature(function).parameters


def with_offered(function: Callable[..., Any], options: Mapping[str, Any], **offered: Any) -> Callable[..., Any]:
    """Return a copy of `function` with its options filled in, and those of the `offered` ones that it names."""
    already_given = getattr(function, "keywords", {})
    wanted = {name: value for name, value in offered.items() if takes(function, name) and name not in already_given}
    return partial(copy.deepcopy(function), **wanted | copy.deepcopy(dict(options)))


def check_call(function: Any, what: str, *arguments: str, **options: Any) -> None:
    """Raise unless `function` takes these arguments and options. `what` it is for goes in the message."""
    if not callable(function):
        raise ValueError(f"{what} must be a name or a function of ({', '.join(arguments)}), got {function!r}")
    inspect.signature(function).bind_partial(*arguments, **options)
