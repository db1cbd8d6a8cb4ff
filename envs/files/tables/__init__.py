"""CSV, Parquet and frames. These modules import pyarrow, so only the calls that need them import them.

A `Sheet` is a source's columns (`delimited`, `frames`). `reading` gives each column its role (`columns`), puts the rows
in order (`ordering`), asks about the columns that are left over (`unclaimed`), and decodes the rest (`labelling`,
`numbers`, `observations`). The `Placement` that it leaves takes poisoned rewards back into the sheet. `authoring` makes
a new table.

polars is used only to take and give its own frames, because its threads do not survive a fork.
"""
