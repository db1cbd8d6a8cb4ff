"""From a table to a log."""

import warnings
from dataclasses import replace
from os import PathLike
from typing import Any

from ...values.limits import MAX_REWARDS, check_size
from ...values.messages import Keyword, Message, as_arguments, joined, message_of
from ...values.steps import LogParts, Origin
from ..options import TableOptions
from ..paths import TABLE_SUFFIXES, TEXT_SUFFIXES, existing, suffix_of
from .columns import find_columns
from .declared import read_declaration
from .decoding import Decoder
from .delimited import TextSheet
from .frames import frame_sheet, parquet_sheet
from .header import Header
from .ordering import find_order
from .placement import Placement, in_order
from .sheet import UnclearTableError, WholeSheet
from .unclaimed import Review

MAX_TRIALS = 8
"""How often a refused table is read again to find all the options that it needs."""


def read_table(source: Any, options: TableOptions) -> tuple[LogParts, Origin]:
    """Return the log in a file or frame, and where its rewards stand there."""
    path = None
    if not isinstance(source, str | PathLike):
        sheet = frame_sheet(source)
    elif suffix_of(source, TABLE_SUFFIXES) in TEXT_SUFFIXES:
        path = existing(source)
        sheet = TextSheet(path, str(source), options)
    else:
        path = existing(source)
        sheet = parquet_sheet(path, str(source))
    if not sheet.n_rows:
        raise ValueError(f"{sheet.name} has a header but no rows")
    try:
        log, placement = _read(sheet, options)
    except UnclearTableError as refusal:
        raise ValueError(_with_all_options(sheet, options, refusal)) from None
    return log, Origin(path, placement)


def _read(sheet: WholeSheet, options: TableOptions) -> tuple[LogParts, Placement]:
    header = Header(sheet, options)
    declared = read_declaration(header)
    columns = find_columns(header, declared.agents)
    check_size(sheet.n_rows * len(columns.by_agent.actions), MAX_REWARDS, "rewards (steps x agents)")
    order = find_order(header, columns, declared.agents)
    steps = in_order(sheet, order)
    decoder = Decoder(steps, columns, order, options, declared)
    Review(header, columns, order, steps, decoder.decimal, declares_states=bool(declared.states)).run()
    log = decoder.log()
    return log, Placement(sheet, order, columns.by_agent.rewards, decoder.decimal, log.steps.rewards, log.tie)


def _with_all_options(sheet: WholeSheet, options: TableOptions, refusal: UnclearTableError) -> Message:
    """Word a refusal. The options that it suggests are tried, so that one message gives those of later refusals too."""
    problems: list[str | Keyword] = [message_of(refusal)]
    needed = dict(refusal.options)
    for _ in range(MAX_TRIALS):
        if None in needed.values():
            break
        try:
            with warnings.catch_warnings(action="ignore"):
                _read(sheet, replace(options, **needed))
        except UnclearTableError as later:
            if needed | later.options != needed:
                problems.append(message_of(later))
                needed |= later.options
                continue
        except ValueError:
            pass  # A fault in the table, which the user will hear of once the options are settled.
        break
    if suggested := [Keyword(name, value) for name, value in needed.items() if value is not None]:
        problems.append(Message("It probably needs ", as_arguments(suggested)))
    return joined(". ", problems)
