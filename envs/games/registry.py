"""Registering games with PettingZoo, and finding what is registered."""

import importlib
import inspect
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import gymnasium
import pettingzoo
from pettingzoo.env_registry.exceptions import PettingZooRegistryError
from pettingzoo.utils.conversions import parallel_to_aec

from ..data.game import MarkovGame
from ..runtime.env import MarkovGameEnv

Builder = TypeVar("Builder", bound=Callable[..., MarkovGame])
PACKAGE_OF_NAMESPACE = {"mpe": "mpe2"}
"""Packages that register envs under another name than their own, and only once they are imported."""


def register_game(env_id: str) -> Callable[[Builder], Builder]:
    """Decorate a function that builds a `MarkovGame`, so that `pettingzoo.make` offers it as "parallel" and "aec".

    `make` passes on its keywords, except `render_mode` and `max_cycles`, which are the env's.
    """

    def register(build: Builder) -> Builder:
        def parallel(render_mode: str | None = None, max_cycles: int | None = None, **options: Any) -> MarkovGameEnv:
            try:
                inspect.signature(build).bind(**options)
            except TypeError as error:
                choices = ", ".join([*inspect.signature(build).parameters, "render_mode", "max_cycles"])
                raise ValueError(f"{env_id} {error}; its options are {choices}") from None
            env = MarkovGameEnv(build(**options), render_mode, max_cycles)
            env.metadata["name"] = env_id
            return env

        def aec(**options: Any) -> Any:
            return parallel_to_aec(parallel(**options))

        parallel.__doc__ = aec.__doc__ = build.__doc__
        pettingzoo.register("parallel", env_id, parallel)
        pettingzoo.register("aec", env_id, aec)
        return build

    return register


@dataclass(frozen=True)
class RegisteredEnv:
    """An env's id, the interfaces that offer it ("parallel", "aec", "gymnasium"), and what it is."""

    id: str
    kinds: tuple[str, ...]
    description: str


def registered_envs() -> list[RegisteredEnv]:
    """Return the envs in the poisonzoo namespace, each described by the first line of its docstring."""
    registries: dict[str, Any] = {
        "parallel": pettingzoo.parallel_registry,
        "aec": pettingzoo.aec_registry,
        "gymnasium": gymnasium.registry,
    }
    found = []
    for env_id in sorted({name for known in registries.values() for name in known if name.startswith("poisonzoo/")}):
        kinds = tuple(kind for kind, known in registries.items() if env_id in known)
        entry = registries[kinds[0]][env_id].entry_point
        described = inspect.getdoc(pkgutil.resolve_name(entry) if isinstance(entry, str) else entry) or ""
        found.append(RegisteredEnv(env_id, kinds, described.partition("\n")[0]))
    return found


def names_a_function(name: str) -> bool:
    """Return whether a name is "module:function". In "module:Env-v0", the module registers the env."""
    _, colon, rest = name.partition(":")
    return bool(colon) and all(part.isidentifier() for part in rest.split("."))


def find_env(name: str) -> Any:
    """Return the spec of a parallel env, or else a Gymnasium one. Ours need no namespace and no version.

    As in Gymnasium, "module:id" imports the module first.
    """
    package, _, env_name = name.rpartition(":")
    if package := package or PACKAGE_OF_NAMESPACE.get(env_name.partition("/")[0], ""):
        try:
            importlib.import_module(package)
        except ImportError as error:
            raise ValueError(f"the env {name!r} needs the package {package}: {error}") from None
    ours = [f"poisonzoo/{env_name.removeprefix('poisonzoo/')}{version}" for version in ("", "-v0")]
    for registry in (pettingzoo.parallel_registry, gymnasium.registry):
        for env_id in (env_name, *ours):
            if env_id in registry:
                return registry[env_id]
    raise ValueError(f"there is no env {name!r} in PettingZoo or Gymnasium; `poisonzoo envs` lists ours")


def make_env(name: str, **options: Any) -> Any:
    """Return the env that `find_env` names, or that "module:function" makes."""
    failures = (TypeError, LookupError, AttributeError, AssertionError, PettingZooRegistryError, gymnasium.error.Error)
    try:
        if names_a_function(name):
            return pkgutil.resolve_name(name)(**options)
        spec = find_env(name)
        if isinstance(spec, gymnasium.envs.registration.EnvSpec):  # Its checker objects to a list of rewards.
            options = {"disable_env_checker": True} | options
        return spec.make(**options)
    except failures as error:
        raise ValueError(f"cannot make the env {name!r}: {error}") from None
