"""Making an env from its name and options."""

import ast
import pkgutil
from typing import Annotated, Any

from typer import Option

ENV_FORMS = "one of `poisonzoo envs`, an id of PettingZoo or Gymnasium, or module:function"

EnvOptions = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="An option of the env, such as noise=0.5. Repeatable.")
]


def make_env(name: str, options: list[str] | None) -> Any:
    """Return the env of that name. Ours need neither their namespace nor their version."""
    import gymnasium
    import pettingzoo
    from pettingzoo.env_registry.exceptions import PettingZooRegistryError

    from poisonzoo.envs import registered_envs

    keywords = dict(map(_keyword, options or []))
    ours = [env.id for env in registered_envs() if env.id in (f"poisonzoo/{name}", f"poisonzoo/{name}-v0")]
    full = ours[0] if ours else name
    try:
        if ":" in name:
            return pkgutil.resolve_name(name)(**keywords)
        if full in gymnasium.registry and full not in pettingzoo.parallel_registry:
            return gymnasium.make(full, **keywords)
        if "/" in full:
            return pettingzoo.make("parallel", full, **keywords)
    except (
        TypeError,
        LookupError,
        AttributeError,
        AssertionError,
        PettingZooRegistryError,
        gymnasium.error.Error,
    ) as e:
        raise ValueError(f"cannot make the env {name!r}: {e}") from None
    raise ValueError(f"there is no env {name!r}; give {ENV_FORMS}")


def _keyword(option: str) -> tuple[str, Any]:
    """Split NAME=VALUE. The value is a Python literal, true or false, or else text."""
    name, equals, text = option.partition("=")
    if not equals:
        raise ValueError(f"--set takes NAME=VALUE, such as noise=0.5; got {option!r}")
    try:
        return name.replace("-", "_"), ast.literal_eval(text.title() if text in ("true", "false") else text)
    except (ValueError, TypeError, SyntaxError):
        return name.replace("-", "_"), text
