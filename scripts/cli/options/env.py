"""The options that name an env and set it up."""

import ast
import sys
from typing import Annotated, Any

from typer import Option

ENV_FORMS = "one of `poisonzoo envs`, an id of PettingZoo or Gymnasium, or module:function"

EnvOptions = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="An option of the env, such as noise=0.5. Repeatable.")
]


def importable(env: str | None) -> str | None:
    """Return the name of an env, having let module:function find a module in the current folder."""
    if env and ":" in env and "" not in sys.path:
        sys.path.append("")
    return env


def keywords(options: list[str] | None) -> dict[str, Any]:
    """Return what was given with --set, as keyword arguments."""
    return dict(map(_keyword, options or []))


def _keyword(option: str) -> tuple[str, Any]:
    """Split NAME=VALUE. The value is a Python literal, true or false, or else text."""
    name, equals, text = option.partition("=")
    if not equals:
        raise ValueError(f"--set takes NAME=VALUE, such as noise=0.5; got {option!r}")
    try:
        return name.replace("-", "_"), ast.literal_eval(text.title() if text in ("true", "false") else text)
    except (ValueError, TypeError, SyntaxError):
        return name.replace("-", "_"), text
