"""The table and the pictures in a sweep's folder. Those of an earlier sweep are set aside, never lost."""

import io
import itertools
from pathlib import Path
from typing import TYPE_CHECKING

from poisonzoo.envs.files.atomic import replacing
from poisonzoo.envs.files.sheets.text import inert
from poisonzoo.scripts.plots import plot_sweep, save_figure
from poisonzoo.scripts.sweep import store
from poisonzoo.scripts.sweep.grid import Grid

if TYPE_CHECKING:
    import polars as pl

TABLE_FILE = "table.csv"


def output_paths(grid: Grid, folder: Path) -> list[Path]:
    """Return the files that `write_output` makes."""
    return [folder / TABLE_FILE, *(folder / f"{name}.png" for name in grid.plots)]


def earlier_tables(folder: Path) -> set[Path]:
    """Return the tables that have been set aside."""
    return set(folder.glob("table.*.csv"))


def check_folder(grid: Grid, folder: Path) -> None:
    """Raise if the sweep would write over a file in a folder that is no sweep's."""
    for path in output_paths(grid, folder):
        if path.exists() and not (folder / store.FILE).exists():
            raise ValueError(f"{path} exists, and no sweep wrote it; choose another output folder")


def write_output(grid: Grid, table: "pl.DataFrame", folder: Path) -> None:
    """Write the table and the grid's plots."""
    paths = output_paths(grid, folder)
    table_path, *picture_paths = paths
    sheet = _as_csv(table)
    if table_path.exists() and not _has_all_rows(sheet, table_path.read_bytes()):
        _set_aside([path for path in paths if path.exists()])
    with replacing(table_path) as temporary:
        temporary.write_bytes(sheet)
    for path, plot in zip(picture_paths, grid.plots.values(), strict=True):
        save_figure(plot_sweep(table, title=grid.title, **plot), path)


def _as_csv(table: "pl.DataFrame") -> bytes:
    """Return the table with no text that a spreadsheet would run."""
    import polars as pl

    columns = {
        inert(column.name): column.map_elements(inert, pl.String) if column.dtype == pl.String else column
        for column in table
    }
    return pl.DataFrame(columns).write_csv().encode()


def _has_all_rows(new_sheet: bytes, old_sheet: bytes) -> bool:
    """Return whether a new table says all that an old one did."""
    import polars as pl

    try:
        new, old = (pl.read_csv(io.BytesIO(sheet), infer_schema=False) for sheet in (new_sheet, old_sheet))
        return set(old.iter_rows()) <= set(new.select(new.get_column(name) for name in old.columns).iter_rows())
    except pl.exceptions.PolarsError:  # It has other columns, or someone has edited it.
        return False


def _set_aside(paths: list[Path]) -> None:
    """Rename table.csv to table.1.csv, or to the first number that is free, and the pictures alike."""
    for number in itertools.count(1):
        renamed = [path.with_suffix(f".{number}{path.suffix}") for path in paths]
        if not any(path.exists() for path in renamed):
            break
    for path, new_path in zip(paths, renamed, strict=True):
        path.rename(new_path)
