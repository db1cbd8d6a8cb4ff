"""The `poisonzoo` command. Exit status: 0 done, 1 no attack exists or a certificate fails, 2 bad input."""

import importlib
import pkgutil

import typer

from poisonzoo.scripts.cli import commands
from poisonzoo.scripts.cli.output import complain

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback()
def about() -> None:
    """Reward-poisoning attacks on multi-agent reinforcement learning, and defences against them."""


for module in pkgutil.iter_modules(commands.__path__):
    app.command(module.name)(importlib.import_module(f"{commands.__name__}.{module.name}").command)


def main() -> None:
    """Run the command line, turning a user's mistake into a message."""
    try:
        app()
    except (ValueError, OSError) as error:
        complain(error)
        raise SystemExit(2) from None
