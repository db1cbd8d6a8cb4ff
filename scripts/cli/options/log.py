"""The log that a command reads, and how to read it."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from poisonzoo.scripts.cli.frame import Group
from poisonzoo.scripts.cli.output import progress
from poisonzoo.scripts.cli.values import listed

if TYPE_CHECKING:
    from poisonzoo.envs import Dataset


def _column(text: str, several: bool = False) -> Any:
    return Option(metavar="COLUMNS" if several else "COLUMN", help=text)


@dataclass(frozen=True)
class Log(Group):
    """The file, and the fields of `TableOptions`."""

    section = "Reading the log"

    path: Annotated[Path, Argument(metavar="LOG", help="A .csv, .tsv, .parquet or .npz file.")]
    episode: Annotated[str | None, _column("What tells episodes apart, such as session,match,group.", True)] = None
    period: Annotated[str | None, _column("The step within an episode, from 0 or 1.")] = None
    state: Annotated[str | None, _column("The state. Without one, there is a single state.")] = None
    memory: Annotated[int | None, Option(metavar="M", help="Make the state the last M joint actions.")] = None
    agent: Annotated[str | None, _column("Whose row it is, with one row a step and agent.")] = None
    seat: Annotated[str | None, _column("Each subject's seat. The seats are then the agents.")] = None
    agents: Annotated[str | None, Option(metavar="NAMES", help="The agents, in the order of a joint action.")] = None
    action: Annotated[str | None, _column("One column, one an agent, or the word that they begin with.", True)] = None
    reward: Annotated[str | None, _column("As --action. One column for all agents is a team reward.", True)] = None
    next_state: Annotated[str | None, _column("The state that a step led to.")] = None
    terminated: Annotated[str | None, _column("True where an episode really ended.")] = None
    truncated: Annotated[str | None, _column("True where an episode was cut short.")] = None
    ends: Annotated[str, Option(metavar="KIND", help="If no column says: terminated or truncated.")] = "terminated"
    tie: Annotated[str | None, Option(metavar="KIND", help="The rewards are team or zero-sum, and stay so.")] = None
    pooled: Annotated[bool, Option("--pooled", help="Drop the periods. It needs one agent and a --discount.")] = False
    separator: Annotated[str | None, Option(metavar="MARK", help="Between a text file's fields, or tab.")] = None
    decimal: Annotated[str | None, Option(metavar="MARK", help="The decimal mark: . or ,")] = None
    encoding: Annotated[str, Option(metavar="NAME", help="A text file's encoding.")] = "utf-8"

    def read(self, path: Path | None = None) -> "Dataset":
        """Read the log, or another file in the same way. An archive of another file needs no column names."""
        from poisonzoo.envs import Dataset

        options = {"tie": self.tie} if path and path.suffix.lower() == ".npz" else self._table_options()
        with progress(f"Reading {path or self.path}"):
            data = Dataset.load(path or self.path, **options)
        return data.pooled() if self.pooled else data

    def first_period(self, data: "Dataset") -> int:
        """Return the number, 0 or 1, that the file of `data` gives to an episode's first step."""
        if data.origin.table is None or not data.has_periods:
            return 0
        from poisonzoo.envs import TableOptions
        from poisonzoo.envs.files.tables.columns import find_columns
        from poisonzoo.envs.files.tables.numbers import read_periods

        sheet = data.origin.table.sheet
        column = find_columns(sheet.header, TableOptions.of(self._table_options())).period
        return 0 if column is None else int(read_periods(sheet, column).min())

    def period_note(self, data: "Dataset") -> list[tuple[str, str]]:
        """Return a fact to print if the file numbers its periods otherwise than we do."""
        return [("note", "periods count from 0 here, so period 0 is the log's 1")] if self.first_period(data) else []

    def _table_options(self) -> dict[str, Any]:
        options = {name: value for name, value in asdict(self).items() if name not in ("path", "pooled")}
        for name in ("episode", "action", "reward", "agents"):
            options[name] = listed(options[name]) if options[name] else None
        return options | {"separator": "\t" if self.separator in ("tab", r"\t") else self.separator}
