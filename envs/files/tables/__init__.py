"""CSV, Parquet and frames. These modules import polars, so only the calls that need them import them.

A `Sheet` is a source's columns. `reading` finds their roles (`columns`), decodes them (`labelling`, `numbers`) and puts
the rows in order (`ordering`). The `Placement` that it leaves takes poisoned rewards back into the sheet.
"""
