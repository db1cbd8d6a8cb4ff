"""What all commands share: groups of options, help in sections, and a quiet end when the reader has gone."""

import copy
import dataclasses
import inspect
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any, ClassVar, get_args

from typer.core import TyperCommand

from poisonzoo.scripts.cli.failures import print_failure


class Group:
    """Base of a dataclass whose fields are options. A command takes them all through one parameter of that type."""

    section: ClassVar[str]
    """The heading of these options in --help."""


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Return `command` with each parameter that is a `Group` replaced by the group's options, as typer wants them."""
    groups: dict[str, Any] = {}
    parameters = []
    for own in inspect.signature(command).parameters.values():
        if isinstance(own.annotation, type) and issubclass(own.annotation, Group):
            groups[own.name] = own.annotation
            options = inspect.signature(own.annotation).parameters.values()
            parameters += [_in_section(option, own.annotation.section) for option in options]
        else:
            parameters.append(own.replace(kind=own.KEYWORD_ONLY))

    def expanded(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in dataclasses.fields(group)})
        command(**given)

    expanded.__doc__ = command.__doc__
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    expanded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return expanded


def _in_section(parameter: inspect.Parameter, section: str) -> inspect.Parameter:
    kind, option = map(copy.copy, get_args(parameter.annotation))
    option.rich_help_panel = section
    return parameter.replace(kind=parameter.KEYWORD_ONLY, annotation=Annotated[kind, option])


class Command(TyperCommand):
    """A command whose help has sections, and whose usage errors heed --json."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": []}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                section = getattr(parameter, "rich_help_panel", None) or "Options"
                sections.setdefault(section if parameter.param_type_name == "option" else "Arguments", []).append(
                    record
                )
        for section in filter(sections.get, sections):
            with formatter.section(section):
                formatter.write_dl(sections[section])

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        as_json = "--json" in args
        try:
            return super().parse_args(ctx, args)
        except Exception as error:
            if as_json and hasattr(error, "format_message"):  # A usage error, whose class typer keeps private.
                print_failure(error, error.format_message())
            raise

    def invoke(self, ctx: Any) -> None:
        with quiet_pipe():
            super().invoke(ctx)


@contextmanager
def quiet_pipe() -> Iterator[None]:
    """End in silence if nobody reads the output any more. typer would too, but with status 1, which has a meaning."""
    try:
        try:
            yield
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise SystemExit(141) from None  # As a shell reports SIGPIPE.
