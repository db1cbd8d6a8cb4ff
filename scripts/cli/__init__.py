"""The `poisonzoo` command. Exit status: 0 done, 1 no attack exists or a certificate fails, 2 bad input."""

import importlib
import io
import pkgutil
import sys
import warnings
from collections.abc import Sequence

import typer

from poisonzoo.scripts.cli import commands
from poisonzoo.scripts.cli.failures import report_failure
from poisonzoo.scripts.cli.frame import Command, quiet_pipe, with_groups
from poisonzoo.scripts.cli.output import complain

ORDER = "demo reproduce envs collect inspect attack certify learn audit modify duel sweep bench"
"""How --help lists the commands. Any other comes after these."""

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)


@app.callback()
def about() -> None:
    """Reward-poisoning attacks on multi-agent reinforcement learning, and defences against them.

    Exit status: 0 done, 1 no attack exists or a certificate fails, 2 bad input.

    \b
    Example:
      poisonzoo collect BonnieClyde-v0 --output log.csv
      poisonzoo attack log.csv --target D,C --reward-width 0.1 --output poisoned.csv
    """


_found = [module.name for module in pkgutil.iter_modules(commands.__path__)]
for _name in sorted(_found, key=lambda name: [*ORDER.split(), name].index(name)):
    app.command(_name, cls=Command)(with_groups(importlib.import_module(f"{commands.__name__}.{_name}").command))


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line, turning a failure that is no fault of ours into a message and an exit status."""
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    group = typer.main.get_group(app)
    with quiet_pipe(), warnings.catch_warnings():
        warnings.showwarning = lambda message, *where, **more: complain(message, "warning")
        try:
            group.main(arguments, "poisonzoo")
        except Exception as error:
            known = group.commands[arguments[0]].params if arguments and arguments[0] in group.commands else []
            options = {name for parameter in known for name in parameter.opts}
            raise SystemExit(report_failure(error, options, "--json" in arguments)) from None
