"""--method, whose help lists what the library has."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from inspect import Parameter
from typing import Annotated, Any, Self

from typer import Option

from poisonzoo.scripts.cli.option_groups import Group
from poisonzoo.scripts.cli.values import one_of


@dataclass(frozen=True)
class Method(Group):
    """How the poison is found."""

    section = "Options"

    name: str

    @classmethod
    def choices(cls) -> str:
        """Return the sentences that list the methods."""
        raise NotImplementedError

    @classmethod
    def options(cls) -> list[Parameter]:
        return []

    @classmethod
    def extra_options(cls, arguments: Sequence[str], taken: Collection[str]) -> list[Parameter]:
        annotation = Annotated[str, Option(metavar="NAME", help=f"How the poison is found. {cls.choices()}")]
        return [Parameter("method", Parameter.KEYWORD_ONLY, default="auto", annotation=annotation)]

    @classmethod
    def from_options(cls, values: dict[str, Any]) -> Self:
        return cls(values["method"])


class AttackMethod(Method):
    @classmethod
    def choices(cls) -> str:
        from poisonzoo.attackers.baselines import BASELINES
        from poisonzoo.attackers.victims.registry import VICTIMS

        own = dict.fromkeys(method for victim in VICTIMS.values() for method in victim.methods)
        return f"Depending on the victim, it is {one_of(list(own))}. Or it is a baseline: {one_of(list(BASELINES))}."


class SabotageMethod(Method):
    @classmethod
    def choices(cls) -> str:
        from poisonzoo.attackers.baselines import UNTARGETED

        return f"auto follows the victim's gradient. Or it is a baseline: {one_of(list(UNTARGETED))}."
