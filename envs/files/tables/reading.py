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
from ..sheets.delimited import TextSheet
from ..sheets.frames import frame_sheet, parquet_sheet
from ..sheets.sheet import UnclearTableError, WholeSheet
from .advice import refusal
from .columns import find_columns, require_complete
from .declared import read_declaration
from .decoding import Decoder
from .header import Header
from .ordering import find_order
from .placement import Placement
from .unclaimed import Review

MAX_TRIALS = 10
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
    except UnclearTableError as error:
        raise ValueError(_with_all_options(sheet, options, error)) from None
    return log, Origin(path, placement)


def _read(sheet: WholeSheet, options: TableOptions) -> tuple[LogParts, Placement]:
    header = Header(sheet, options)
    declared = read_declaration(header)
    columns = find_columns(header, declared.agents)
    check_size(sheet.n_rows * len(columns.by_agent.actions), MAX_REWARDS, "rewards (steps x agents)")
    order = find_order(header, columns, declared.agents)
    review = Review(header, columns, order, declares_states=bool(declared.states))
    if doubts := review.doubts():
        raise refusal(review, doubts)
    require_complete(header, columns)
    decoder = Decoder(order.applied_to(sheet), columns, order, options, declared)
    log = decoder.log()
    return log, Placement(sheet, order, columns.by_agent.rewards, decoder.decimal, log.steps.rewards, log.tie)


def _with_all_options(sheet: WholeSheet, options: TableOptions, error: UnclearTableError) -> Message:
    """Word a refusal. The options that it suggests are tried, so that one message tells of later refusals too."""
    problems: list[str | Keyword] = [message_of(error)]
    needed: dict[str, Any] = {}
    suggested = error.options
    for _ in range(MAX_TRIALS):
        if needed | suggested == needed:
            break
        needed |= suggested
        try:
            with warnings.catch_warnings(action="ignore"):
                _read(sheet, replace(options, **needed))
        except ValueError as later:
            problems.append(message_of(later))
            suggested = getattr(later, "options", {})
    if needed:
        problems.append(Message("It probably needs ", as_arguments([Keyword(*option) for option in needed.items()])))
    return joined(". ", problems)
