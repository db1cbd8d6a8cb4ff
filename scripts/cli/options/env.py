"""The options that name an env and set it up."""

from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

from poisonzoo.scripts.cli.option_groups import Group
from poisonzoo.scripts.cli.values import imported, literal, search_current_folder

ENV_FORMS = "It is one of `poisonzoo envs`, an id of PettingZoo or Gymnasium, package:id, or module:function."

EnvOptions = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Pass an option to the env, such as noise=0.5. It may be repeated."),
]


@dataclass(frozen=True)
class Playing(Group):
    """How an env is set up, and how its episodes are read."""

    section = "Playing the env"

    env_options: EnvOptions = None
    max_steps: Annotated[int | None, Option(metavar="H", help="Cut episodes short after this many steps.")] = None
    state_fn: Annotated[
        str | None, Option(metavar="MODULE:FUNCTION", help="Turn the observations into a state with this function.")
    ] = None
    masks: Annotated[bool, Option(help="Obey the env's action masks, or treat them as advice.")] = True

    def env(self, name: str) -> Any:
        """Return the env of this name."""
        from poisonzoo.envs.games.registry import make_env

        if ":" in name:
            search_current_folder()
        return make_env(name, **keywords(self.env_options))

    def arguments(self) -> dict[str, Any]:
        """Return the keyword arguments of `collect` and `evaluate` that differ from their defaults."""
        given: dict[str, Any] = {}
        if self.max_steps is not None:
            given["max_steps"] = self.max_steps
        if self.state_fn is not None:
            given["state_fn"] = imported(self.state_fn)
        if not self.masks:
            given["masks"] = False
        return given


def keywords(options: list[str] | None) -> dict[str, Any]:
    """Return what was given with --set, as keyword arguments."""
    return dict(map(_keyword, options or []))


def _keyword(option: str) -> tuple[str, Any]:
    name, equals, text = option.partition("=")
    if not equals:
        raise ValueError(f"--set takes NAME=VALUE, such as noise=0.5; got {option!r}")
    return name.replace("-", "_"), literal(text)
