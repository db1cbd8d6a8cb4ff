"""--victim and --learner. Their choices come from the registries, and each constructor's parameters become options."""

import inspect
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from inspect import Parameter
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from typer import Option

from poisonzoo.scripts.cli.failures import option_for
from poisonzoo.scripts.cli.option_groups import Group
from poisonzoo.scripts.cli.options.learners import Learners
from poisonzoo.scripts.cli.values import imported, literal, one_of
from poisonzoo.scripts.user_code import is_import_path

if TYPE_CHECKING:
    from poisonzoo.envs import Dataset

Constructor = Callable[..., Any]

SUPPLIED = ("confidence", "discount", "seed")
"""Parameters that take their values from options which the commands have anyway."""


@dataclass(frozen=True)
class Registered(Group):
    """One entry of a registry, or the user's own class, with the settings that were typed for it."""

    role: ClassVar[str]
    """The name of the option that chooses it."""
    purpose: ClassVar[str]
    """How that option's help begins."""
    default: ClassVar[str]

    typed_name: str | None
    typed_settings: Mapping[str, str | bool]
    """By the Python name of the option."""

    @classmethod
    def registry(cls) -> Mapping[str, Constructor]:
        raise NotImplementedError

    @classmethod
    def options(cls) -> list[Parameter]:
        return []

    @classmethod
    def extra_options(cls, arguments: Sequence[str], taken: Collection[str]) -> list[Parameter]:
        choices = f"{', '.join(cls.registry())}, or module:Class for one of your own"
        chooser = Option(metavar="NAME", help=f"{cls.purpose}: {choices}.  [default: {cls.default}]")
        options = [_option(cls.role, str, chooser)]
        typed_name = _typed_value(option_for(cls.role), arguments) or cls.default
        known = {typed_name: cls._constructor(typed_name), **cls.registry()}
        for setting in dict.fromkeys(setting for constructor in known.values() for setting in _settings(constructor)):
            owners = {name: constructor for name, constructor in known.items() if setting in _settings(constructor)}
            name = f"{cls.role}_{setting}" if setting in (*taken, cls.role, "help") else setting
            options.append(_setting_option(name, setting, owners))
        return options

    @classmethod
    def from_options(cls, values: dict[str, Any]) -> Self:
        name = values.pop(cls.role)
        return cls(name, {option: value for option, value in values.items() if value is not None})

    @classmethod
    def _constructor(cls, name: str) -> Constructor:
        if name in cls.registry():
            return cls.registry()[name]
        if not is_import_path(name):
            choices = f"{', '.join(cls.registry())}, or module:Class"
            raise ValueError(f"{option_for(cls.role)} must be one of {choices}; got {name!r}")
        constructor = imported(name)
        cls.adopt(name, constructor)
        own: Constructor = constructor
        return own

    @classmethod
    def adopt(cls, name: str, constructor: Any) -> None:
        """Take note of a user's own class, or raise if it cannot play this role."""
        raise NotImplementedError

    @property
    def name(self) -> str:
        return self.typed_name or self.default

    @property
    def constructor(self) -> Constructor:
        return self._constructor(self.name)

    @property
    def parameters(self) -> Mapping[str, Parameter]:
        return inspect.signature(self.constructor).parameters

    def settings(self) -> dict[str, Any]:
        """Return the typed settings as arguments of the constructor. One that it lacks is refused, not ignored."""
        settings = {}
        for option, typed in self.typed_settings.items():
            setting = option if option in self.parameters else option.removeprefix(f"{self.role}_")
            if setting not in self.parameters:
                raise ValueError(f"{option_for(option)} needs {self.those_with(setting)}")
            settings[setting] = _value(typed, option_for(option), self.parameters[setting].default)
        return settings

    def those_with(self, setting: str) -> str:
        """Return how to choose an entry that has this setting, such as "--learner povi"."""
        names = [name for name, known in self.registry().items() if setting in inspect.signature(known).parameters]
        return f"{option_for(self.role)} {one_of(names)}"

    def check(self, learners: Learners) -> None:
        """Raise, before any long work, if a setting is missing or would be ignored."""
        given = {*self.settings(), "discount", "seed"}
        if learners.has_widths:
            if "confidence" not in self.parameters:
                raise ValueError(f"{self.name} uses no confidence widths; they need {self.those_with('confidence')}")
            given.add("confidence")
        for name, parameter in _named(self.parameters).items():
            if name not in given and parameter.default is Parameter.empty:
                raise ValueError(self._lack_of(name))

    def _lack_of(self, setting: str) -> str:
        if setting != "confidence":
            return f"{option_for(self.role)} {self.name} needs {option_for(setting)}"
        others = [name for name, known in self.registry().items() if setting not in inspect.signature(known).parameters]
        return (
            f"the {self.role} {self.name} needs confidence widths: give --reward-width, --transition-width or --delta. "
            "With --reward-width 0, learners trust their estimates. "
            f"No widths are needed for {option_for(self.role)} {one_of(others)}"
        )

    def build(self, data: "Dataset", learners: Learners, seed: int = 0, **overrides: Any) -> Any:
        """Return the victim or the learner, set up for `data`."""
        supplied: dict[str, Any] = {"seed": seed}
        if learners.has_widths:
            supplied["confidence"] = learners.confidence(data)
        discount = self.parameters.get("discount")
        if learners.discount is not None or (discount and discount.default is Parameter.empty):
            supplied["discount"] = learners.discount_or_one
        wanted = {name: value for name, value in supplied.items() if name in self.parameters}
        return self.constructor(**wanted | self.settings() | overrides)


class VictimChoice(Registered):
    """Who is attacked."""

    section = "The victim"
    role = "victim"
    purpose = "Who is attacked"
    default = "model-based"

    @classmethod
    def registry(cls) -> Mapping[str, Constructor]:
        from poisonzoo.attackers.victims.registry import VICTIMS

        return VICTIMS

    @classmethod
    def adopt(cls, name: str, constructor: Any) -> None:
        from poisonzoo.attackers.victims.registry import register_victim

        register_victim(name, constructor)


class SabotageVictimChoice(VictimChoice):
    """Whose return is lowered. It must be a victim on which a budget can be spent."""

    default = "fitted-q"

    @classmethod
    def registry(cls) -> Mapping[str, Constructor]:
        from poisonzoo.attackers.victims.registry import VICTIMS

        return {name: victim for name, victim in VICTIMS.items() if victim.takes_budget}


class LearnerChoice(Registered):
    """Who learns from the log."""

    section = "The learner"
    role = "learner"
    purpose = "Who learns from the log"
    default = "mle"

    @classmethod
    def registry(cls) -> Mapping[str, Constructor]:
        from poisonzoo.learners.registry import LEARNERS

        return LEARNERS

    @classmethod
    def adopt(cls, name: str, constructor: Any) -> None:
        if not (isinstance(constructor, type) and hasattr(constructor, "fit")):
            raise ValueError(f"--learner {name} must be a class with a method fit(data), which returns a policy")


def _typed_value(option: str, arguments: Sequence[str]) -> str | None:
    """Return the last value that `arguments` give to `option`. It decides which other options exist."""
    words = [word for argument in arguments for word in argument.split("=", argument.startswith("--"))]
    values = [value for word, value in pairwise(words) if word == option]
    return values[-1] if values else None


def _named(parameters: Mapping[str, Parameter]) -> dict[str, Parameter]:
    kinds = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
    return {name: parameter for name, parameter in parameters.items() if parameter.kind in kinds}


def _settings(constructor: Constructor) -> dict[str, Parameter]:
    """Return the parameters of `constructor` that need options of their own."""
    parameters = _named(inspect.signature(constructor).parameters)
    return {name: parameter for name, parameter in parameters.items() if name not in SUPPLIED}


def _option(name: str, kind: Any, info: Any) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, info])


def _setting_option(name: str, setting: str, owners: Mapping[str, Constructor]) -> Parameter:
    """Return the option `name` for a `setting`. The first of the entries that have it says what it means."""
    constructor = next(iter(owners.values()))
    default = _settings(constructor)[setting].default
    option = option_for(name)
    meaning = f"For {one_of(list(owners))}. {_description(constructor, setting)}".strip()
    if isinstance(default, bool):
        switch = f"{option}/{option_for(f'no_{name}')}" if default else option
        return _option(name, bool, Option(switch, help=meaning))
    if default is not None and default is not Parameter.empty:
        meaning += f"  [default: {','.join(map(str, default)) if isinstance(default, tuple) else default}]"
    return _option(name, str, Option(option, metavar="VALUE", help=meaning))


def _description(constructor: Constructor, setting: str) -> str:
    """Return the entry for `setting` under "Args:" in the docstring of `constructor`, or in that of a base class."""
    for documented in getattr(constructor, "__mro__", [constructor]):
        entry = re.search(rf"^    {setting}: (.+(?:\n {{5,}}.+)*)", inspect.getdoc(documented) or "", re.MULTILINE)
        if entry:
            return " ".join(entry[1].replace("`", "").split())
    return ""


def _value(typed: str | bool, option: str, default: object) -> Any:
    """Convert a setting. It is a switch, module:function, none, a Python literal, or else text."""
    if isinstance(typed, bool):
        return typed
    if is_import_path(typed):
        return imported(typed)
    value = None if typed == "none" else literal(typed)
    if isinstance(default, tuple) and not isinstance(value, tuple | list):
        return (value,)
    if isinstance(default, int | float) and not isinstance(value, int | float):
        with suppress(ValueError):
            return float(typed)  # inf is no literal.
        raise ValueError(f"{option} must be a number, got {typed!r}")
    return value
