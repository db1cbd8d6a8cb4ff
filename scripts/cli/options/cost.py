"""The options that say what the attacker pays."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from poisonzoo.scripts.cli.option_groups import Group
from poisonzoo.scripts.cli.values import listed, numbers

if TYPE_CHECKING:
    from poisonzoo.attackers import Cost
    from poisonzoo.envs import Dataset


@dataclass(frozen=True)
class Price(Group):
    """The arguments of `Cost`."""

    section = "The cost"

    norm: Annotated[float, Option(metavar="P", help="Measure the changes in this norm: 1, 2 or inf.")] = 1
    weights: Annotated[str | None, Option(metavar="NUMBERS", help="Weigh each agent's changes, as in 1,2.")] = None
    weight_column: Annotated[
        str | None, Option(metavar="COLUMNS", help="Read each reward's weight from one column, or one per agent.")
    ] = None
    frozen_agents: Annotated[str | None, Option(metavar="AGENTS", help="Spare these agents' rewards.")] = None
    frozen_column: Annotated[
        str | None,
        Option(metavar="COLUMNS", help="Spare the rewards where a column, or one per agent, is true."),
    ] = None
    spread: Annotated[
        str, Option(metavar="HOW", help="Shift all of a cell's rewards alike (uniform), or change the fewest (fewest).")
    ] = "uniform"

    @property
    def columns(self) -> list[str]:
        """The columns of the log that belong to the cost, and so are no part of the play."""
        return [*listed(self.weight_column or ""), *listed(self.frozen_column or "")]

    def cost(self, data: "Dataset") -> "Cost":
        """Return the cost for `data`."""
        from poisonzoo.attackers import Cost

        if self.columns and data.origin.table is None:
            raise ValueError("--weight-column and --frozen-column need a log that is a table, not an archive")
        spread: Any = self.spread
        return Cost(self.norm, self._weights(data), self._frozen(data), spread)

    def _weights(self, data: "Dataset") -> Any:
        """Weights by agent and by record multiply."""
        from poisonzoo.envs.values.labels import listing

        by_agent = None if self.weights is None else numbers(listed(self.weights), "--weights")
        if by_agent is not None and len(by_agent) != data.n_agents:
            agents = listing(data.labels.agents)
            raise ValueError(f"--weights needs one number for each of {agents}; got {self.weights!r}")
        if not (self.weight_column and data.origin.table):
            return by_agent
        return data.origin.table.weights(listed(self.weight_column)) * (by_agent or 1)

    def _frozen(self, data: "Dataset") -> Any:
        """A reward is frozen if its agent is, or its record."""
        agents = data.labels.agents
        seats = [agents.locate(name) for name in listed(self.frozen_agents or "")]
        by_agent = [seat in seats for seat in range(len(agents))]
        if not (self.frozen_column and data.origin.table):
            return by_agent if seats else None
        return data.origin.table.flags(listed(self.frozen_column)) | by_agent
