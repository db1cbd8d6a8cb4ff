"""Calling a user's function with an entry's options, and with what the sweep knows if the function asks for it."""

import copy
import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any


def with_offered(function: Callable[..., Any], options: Mapping[str, Any], **offered: Any) -> Callable[..., Any]:
    """Return a copy of `function` with its options filled in, and those of the `offered` ones that it names."""
    named = inspect.signature(function).parameters
    given = getattr(function, "keywords", {})
    wanted = {name: value for name, value in offered.items() if name in named and name not in given}
    return partial(copy.deepcopy(function), **wanted | copy.deepcopy(dict(options)))


def check_call(function: Any, what: str, *arguments: str, **options: Any) -> None:
    """Raise unless `function` takes these arguments and options. `what` it is for goes in the message."""
    if not callable(function):
        raise ValueError(f"{what} must be a name or a function of ({', '.join(arguments)}), got {function!r}")
    inspect.signature(function).bind_partial(*arguments, **options)
