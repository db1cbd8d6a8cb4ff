"""CSV, Parquet and frames as named columns. These modules import pyarrow, so only the calls that need them do.

A `Sheet` is a source's columns (`delimited`, `frames`), and can be given back with some numbers changed. `numbers` and
`text` read fields as people write them, and `writing` writes a new file.

polars is used only to take and give its own frames, because its threads do not survive a fork.
"""
