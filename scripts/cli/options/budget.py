"""The options that limit what the attacker may change."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Option

from poisonzoo.scripts.cli.option_groups import Group

if TYPE_CHECKING:
    from poisonzoo.attackers.terms.budget import Budget


@dataclass(frozen=True)
class Limits(Group):
    """The arguments of `Budget`."""

    section = "The budget"

    share: Annotated[
        float | None, Option(metavar="FRACTION", help="Change at most this share of the rewards, such as 0.01.")
    ] = None
    cap: Annotated[float | None, Option(metavar="SIZE", help="Change no reward by more than this.")] = None
    total: Annotated[float | None, Option(metavar="SUM", help="Keep the sum of the absolute changes within this.")] = (
        None
    )

    def budget(self) -> "Budget | None":
        """Return the budget, or None if no limit was given."""
        from poisonzoo.attackers.terms.budget import Budget

        return None if self == Limits() else Budget(**asdict(self))
