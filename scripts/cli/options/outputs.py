"""The options that say where the outcome of an attack goes."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from poisonzoo.scripts.cli.option_groups import Group
from poisonzoo.scripts.cli.output import progress
from poisonzoo.scripts.cli.values import DATA_SUFFIXES, PAGE_SUFFIXES, OutputFiles

if TYPE_CHECKING:
    from poisonzoo.scripts.plots.changes import Poisoning


@dataclass(frozen=True)
class Outputs(Group):
    """The poisoned log and the report."""

    section = "The files to write"

    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write the poisoned log. Only its rewards change.")
    ] = None
    report: Annotated[
        Path | None, Option(metavar="FILE", help="Write an .html page with the verdict, the harm done and plots.")
    ] = None

    @property
    def files(self) -> OutputFiles:
        return {"--output": (self.output, DATA_SUFFIXES), "--report": (self.report, PAGE_SUFFIXES)}

    def write(self, result: "Poisoning", title: str) -> None:
        """Write the files that were asked for. `title` heads the report."""
        if self.output:
            with progress(f"Writing {self.output}"):
                result.data.save(self.output)
        if self.report:
            from poisonzoo.scripts.report.page import write_report

            with progress(f"Writing {self.report}"):
                write_report(result, self.report, title=title)

    def fact(self, *others: Path | None) -> tuple[str, str]:
        """Return a line that names these files and any `others`."""
        written = ", ".join(str(path) for path in (self.output, self.report, *others) if path)
        return "wrote", written or "nothing; --output FILE writes the poisoned log"
