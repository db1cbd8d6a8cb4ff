"""The log that a command reads, and how to read it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import filterfalse
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from poisonzoo.scripts.cli.option_groups import Group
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
    state: Annotated[str | None, _column("The state, or the columns that make it together.", True)] = None
    memory: Annotated[int | None, Option(metavar="M", help="Make the state the last M joint actions.")] = None
    agent: Annotated[str | None, _column("Whose row it is, with one row per step and agent.")] = None
    seat: Annotated[str | None, _column("Each subject's seat. The seats are then the agents.")] = None
    agents: Annotated[str | None, Option(metavar="NAMES", help="The agents, in the order of a joint action.")] = None
    action: Annotated[str | None, _column("One column, one per agent, or the word they begin with.", True)] = None
    reward: Annotated[str | None, _column("As --action. One column for all agents is a team reward.", True)] = None
    next_state: Annotated[str | None, _column("The state that a step led to.", True)] = None
    observation: Annotated[
        str | None, _column("A column of lists, or the word that numbered ones begin with.", True)
    ] = None
    next_observation: Annotated[str | None, _column("As --observation, after the step.", True)] = None
    terminated: Annotated[str | None, _column("True where an episode really ended, or COLUMN=VALUE.")] = None
    truncated: Annotated[str | None, _column("The same where an episode was cut short.")] = None
    ignore: Annotated[str | None, _column("What is not to be read, whatever it looks like.", True)] = None
    ends: Annotated[str | None, Option(metavar="KIND", help="If no column says: terminated or truncated.")] = None
    skip_incomplete: Annotated[bool, Option("--skip-incomplete", help="Leave out blank and missed steps.")] = False
    tie: Annotated[str | None, Option(metavar="KIND", help="The rewards are team or zero-sum, and stay so.")] = None
    pooled: Annotated[bool, Option("--pooled", help="Drop the periods. It needs a --discount.")] = False
    separator: Annotated[str | None, Option(metavar="MARK", help="Between a text file's fields, or tab.")] = None
    decimal: Annotated[str | None, Option(metavar="MARK", help="The decimal mark: . or ,")] = None
    encoding: Annotated[str, Option(metavar="NAME", help="A text file's encoding.")] = "utf-8"

    def read(self, path: Path | None = None, ignore: Sequence[str] = ()) -> "Dataset":
        """Read the log.

        Args:
            path: Another file to read in the same way. If it is an archive, the names of columns do not apply.
            ignore: Columns that other options use, so that the reader need not ask what they are.
        """
        from poisonzoo.envs import Dataset
        from poisonzoo.envs.files.tables.names import may_be_read

        options = self._table_options()
        source = path or self.path
        if source.suffix.lower() != ".npz":
            options["ignore"] = [*(options["ignore"] or ()), *filterfalse(may_be_read, ignore)]
        elif path:
            options = {"tie": self.tie, "ends": self.ends}
        with progress(f"Reading {source}"):
            data = Dataset.load(source, **options)
        return data.pooled() if self.pooled else data

    def first_period(self, data: "Dataset") -> int:
        """Return the number, 0 or 1, that the file of `data` gives to an episode's first step."""
        return data.origin.table.first_period if data.origin.table and data.has_periods else 0

    def period_note(self, data: "Dataset") -> list[tuple[str, str]]:
        """Return a fact to print if the file numbers its periods otherwise than we do."""
        return [("note", "periods count from 0 here, so period 0 is the log's 1")] if self.first_period(data) else []

    def _table_options(self) -> dict[str, Any]:
        from poisonzoo.envs.files.options import LIST_OPTIONS

        options = {name: value for name, value in asdict(self).items() if name not in ("path", "pooled")}
        for name in (*LIST_OPTIONS, "agents"):
            options[name] = listed(options[name]) if options[name] else None
        return options | {"separator": "\t" if self.separator in ("tab", r"\t") else self.separator}
