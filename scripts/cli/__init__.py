"""The `poisonzoo` command. Each module of `commands` is one subcommand."""

import importlib
import inspect
import io
import pkgutil
import sys
import warnings
from collections.abc import Callable, Sequence

import typer

from poisonzoo.scripts.cli import commands
from poisonzoo.scripts.cli.failures import INTERRUPTED_STATUS, explained, report_failure
from poisonzoo.scripts.cli.option_groups import with_groups
from poisonzoo.scripts.cli.output import complain
from poisonzoo.scripts.cli.pipes import quiet_pipe
from poisonzoo.scripts.cli.typer_command import Command

ORDER = "demo reproduce envs collect inspect attack sabotage certify learn audit modify duel sweep bench"
"""How --help lists the commands. Any other comes after these."""


def about() -> None:
    """Reward-poisoning attacks on multi-agent reinforcement learning, and defences against them.

    The exit status is 0 on success, 1 if no attack exists or a certificate fails, and 2 for bad input.

    \b
    Example:
      poisonzoo collect BonnieClyde-v0 --output log.csv
      poisonzoo attack log.csv --target D,C --reward-width 0.1 --output poisoned.csv
    """


def application(arguments: Sequence[str]) -> typer.Typer:
    """Return the command that `arguments` name. If they name none, return all, with only what --help lists of them."""
    app = typer.Typer(
        callback=about,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    )
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    if arguments and arguments[0] in names:
        app.command(arguments[0], cls=Command)(with_groups(_command(arguments[0]), arguments))
        return app
    for name in sorted(names, key=lambda name: [*ORDER.split(), name].index(name)):
        app.command(name, help=inspect.getdoc(_command(name)))(_refuse_late_name)
    return app


def _command(name: str) -> Callable[..., None]:
    command: Callable[..., None] = importlib.import_module(f"{commands.__name__}.{name}").command
    return command


def _refuse_late_name() -> None:
    raise ValueError("the name of the command must come first")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line, turning a failure that is no fault of ours into a message and an exit status."""
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    options: set[str] = set()
    with quiet_pipe(), warnings.catch_warnings():
        warnings.showwarning = lambda warning, *where, **more: complain(explained(warning, options), "warning")
        try:
            group = typer.main.get_group(application(arguments))
            if chosen := arguments and group.commands.get(arguments[0]):
                options.update(
                    name for parameter in chosen.params for name in parameter.opts + parameter.secondary_opts
                )
            group.main(arguments, "poisonzoo")
        except KeyboardInterrupt:
            raise SystemExit(INTERRUPTED_STATUS) from None
        except Exception as error:
            raise SystemExit(report_failure(error, options, "--json" in arguments)) from None
