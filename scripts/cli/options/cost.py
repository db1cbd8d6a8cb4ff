"""The options that say what the attacker pays."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from poisonzoo.scripts.cli.option_groups import Group
from poisonzoo.scripts.cli.values import listed, numbers

if TYPE_CHECKING:
    from poisonzoo.attackers import Cost
    from poisonzoo.envs import Dataset
    from poisonzoo.envs.files.tables.sheet import Sheet


@dataclass(frozen=True)
class Price(Group):
    """The arguments of `Cost`."""

    section = "The cost"

    norm: Annotated[float, Option(metavar="P", help="Measure the changes in this norm: 1, 2 or inf.")] = 1
    weights: Annotated[str | None, Option(metavar="NUMBERS", help="Weigh each agent's changes, as in 1,2.")] = None
    weight_column: Annotated[
        str | None, Option(metavar="COLUMNS", help="Read each reward's weight from one column, or one per agent.")
    ] = None
    frozen_agents: Annotated[str | None, Option(metavar="AGENTS", help="Leave these agents' rewards as they are.")] = (
        None
    )
    frozen_column: Annotated[
        str | None,
        Option(metavar="COLUMNS", help="Leave a reward as it is where this column, or its agent's, is true."),
    ] = None
    spread: Annotated[
        str, Option(metavar="HOW", help="Shift all of a cell's rewards alike (uniform), or change the fewest (fewest).")
    ] = "uniform"

    def cost(self, data: "Dataset") -> "Cost":
        """Return the cost. Weights by agent and by record multiply."""
        import numpy as np

        from poisonzoo.attackers import Cost
        from poisonzoo.envs.values.labels import listing

        weights: Any = None
        frozen: Any = None
        agents = data.labels.agents
        if self.weights is not None:
            weights = np.array(numbers(listed(self.weights), "--weights"))
            if len(weights) != len(agents):
                raise ValueError(f"--weights needs one number for each of {listing(agents)}; got {self.weights!r}")
        if self.frozen_agents is not None:
            frozen = np.isin(range(len(agents)), [agents.locate(name) for name in listed(self.frozen_agents)])
        if self.weight_column is not None:
            by_record = _by_record(data, "--weight-column", self.weight_column, _read_weights)
            weights = by_record if weights is None else by_record * weights
        if self.frozen_column is not None:
            from poisonzoo.envs.files.tables.numbers import read_flags

            by_record = _by_record(data, "--frozen-column", self.frozen_column, read_flags)
            frozen = by_record if frozen is None else by_record | frozen
        spread: Any = self.spread
        return Cost(self.norm, weights, frozen, spread)


def _by_record(data: "Dataset", option: str, names: str, read: Callable[["Sheet", int], Any]) -> Any:
    """Return (T, 1) or (T, n) from columns of the table that `data` came from."""
    import numpy as np

    from poisonzoo.envs.files.tables.columns import folded
    from poisonzoo.envs.values.labels import listing

    table = data.origin.table
    if table is None:
        raise ValueError(f"{option} needs a log that is a table, not an archive")
    header, wanted = list(map(folded, table.sheet.header)), listed(names)
    for name in wanted:
        if header.count(folded(name)) != 1:
            raise ValueError(f"{option}: there must be one column {name!r} among {listing(table.sheet.header, 20)}")
    if len(wanted) * table.order.width not in (1, data.n_agents):
        raise ValueError(f"{option} takes one column, or one an agent if a row holds them all; got {len(wanted)}")
    return np.hstack([table.order.arranged(read(table.sheet, header.index(folded(name)))) for name in wanted])


def _read_weights(sheet: "Sheet", column: int) -> Any:
    from poisonzoo.envs.files.tables.numbers import parsed

    values = sheet.column(column)
    weights = (values.cast(float) if values.dtype.is_numeric() else parsed(values.cast(str), sheet.decimal)).to_numpy()
    usable = (weights > 0) & (weights < float("inf"))
    if not usable.all():
        raise sheet.error(
            usable.argmin(), column, f"a weight must be a positive number, got {values[int(usable.argmin())]!r}"
        )
    return weights
