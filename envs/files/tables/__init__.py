"""From a sheet to a log, and back. `reading` takes four steps:

1. Options and usual names claim columns (`names`, `header`, `columns`, `agent_columns`).
2. The rows are put in order (`keys`, `ordering`).
3. A column that is left over is refused if its values could fill an open role (`profile`, `play`, `unclaimed`).
4. The claimed columns are decoded (`decoding`, `labelling`, `observations`, `memory`, `declared`).

`guesses` and `advice` only choose the options that a refusal suggests, and never how a table is read. `placement` takes
poisoned rewards back into the sheet, and `authoring` makes a new table.
"""
