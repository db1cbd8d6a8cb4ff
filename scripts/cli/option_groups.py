"""Groups of options that several commands share. Each group has a section of its own in --help."""

import copy
import inspect
from collections.abc import Callable, Collection, Sequence
from inspect import Parameter
from typing import Annotated, Any, ClassVar, Self, get_args

from typer.models import OptionInfo


class Group:
    """Base of a dataclass whose fields are options. A command takes them all through one parameter of that type."""

    section: ClassVar[str]
    """The heading of these options in --help."""

    @classmethod
    def options(cls) -> list[Parameter]:
        """Return the options that the group always has, annotated for typer."""
        return list(inspect.signature(cls).parameters.values())

    @classmethod
    def extra_options(cls, arguments: Sequence[str], taken: Collection[str]) -> list[Parameter]:
        """Return options that depend on the library or on the typed `arguments`, with names that are not `taken`."""
        return []

    @classmethod
    def from_options(cls, values: dict[str, Any]) -> Self:
        """Return the group that has these values of its options."""
        return cls(**values)


def with_groups(command: Callable[..., None], arguments: Sequence[str]) -> Callable[..., None]:
    """Return `command` with each parameter that is a `Group` replaced by the group's options, as typer wants them.

    Args:
        command: A function whose parameters are groups, or are annotated for typer.
        arguments: What was typed, on which the extra options may depend.
    """
    declared = inspect.signature(command).parameters
    groups: dict[str, type[Group]] = {name: own.annotation for name, own in declared.items() if _is_group(own)}
    options = {name: groups[name].options() if name in groups else [own] for name, own in declared.items()}
    taken = {name for own in options.values() for option in own for name in _names(option)}
    for name, group in groups.items():
        options[name] += group.extra_options(arguments, taken)

    def expanded(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group.from_options({option.name: values.pop(option.name) for option in options[name]})
        command(**values)

    parameters = [_for_typer(option, groups.get(name)) for name, own in options.items() for option in own]
    expanded.__doc__ = command.__doc__
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    expanded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return expanded


def _is_group(parameter: Parameter) -> bool:
    return isinstance(parameter.annotation, type) and issubclass(parameter.annotation, Group)


def _names(parameter: Parameter) -> list[str]:
    """Return an option's name in Python, and any other that it declares, as `as_json` declares --json."""
    _, info = get_args(parameter.annotation)
    declared = info.default if isinstance(info, OptionInfo) else None  # Inside Annotated, that is the first flag.
    return [parameter.name, *([declared.lstrip("-").replace("-", "_")] if isinstance(declared, str) else [])]


def _for_typer(parameter: Parameter, group: type[Group] | None) -> Parameter:
    kind, info = get_args(parameter.annotation)
    if group:
        info = copy.copy(info)
        info.rich_help_panel = group.section
    return parameter.replace(kind=Parameter.KEYWORD_ONLY, annotation=Annotated[kind, info])
