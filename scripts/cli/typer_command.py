"""What our commands do differently from typer's own."""

from typing import Any

from typer.core import TyperCommand

from poisonzoo.scripts.cli.failures import print_failure
from poisonzoo.scripts.cli.pipes import quiet_pipe


class Command(TyperCommand):
    """A command whose plain help has sections, and whose usage errors heed --json."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": []}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                sections.setdefault(_section(parameter), []).append(record)
        for section, records in sections.items():
            if records:
                with formatter.section(section):
                    formatter.write_dl(records)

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


def _section(parameter: Any) -> str:
    if parameter.param_type_name != "option":
        return "Arguments"
    return getattr(parameter, "rich_help_panel", None) or "Options"
