"""The episode and the seat of each row."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...values.arrays import Bools, Ints
from ...values.labels import Axis, listing
from ...values.limits import MAX_AGENTS
from ...values.messages import Keyword
from ..sheets.arrow import Column, factorised, from_texts, is_text, to_numpy
from ..sheets.sheet import Sheet
from ..sheets.text import INTEGER, tidied, without_point
from .columns import Columns
from .header import Header
from .labelling import Coded, combined, read_labels


def episode_numbers(sheet: Sheet, columns: tuple[int, ...]) -> Ints:
    """Return each row's episode, numbered in the order of the keys in these columns. Without any, it is 0."""
    if not columns:
        return np.zeros(sheet.n_rows, np.int32)
    return combined([_ranks(sheet, column) for column in columns])


def _ranks(sheet: Sheet, column: int) -> Ints:
    keys = sheet.column(column)
    if pa.types.is_nested(keys.type):
        raise sheet.error(0, column, f"an episode's key must be a number or text, but the column holds {keys.type}")
    if pa.types.is_integer(keys.type) and not keys.null_count:
        numbers = to_numpy(keys)
        if (numbers[1:] >= numbers[:-1]).all():  # The usual case needs no hashing and no sorting.
            return np.concatenate([[False], numbers[1:] != numbers[:-1]]).cumsum(dtype=np.int32)
    distinct, codes = factorised(keys)
    distinct, is_empty = _sortable(distinct)
    if is_empty.any():
        raise sheet.error(is_empty[codes].argmax(), column, "the episode is empty")
    ranks: Ints = to_numpy(pc.rank(distinct, tiebreaker="dense"), np.int32) - 1
    return ranks[codes]


def _sortable(keys: Column) -> tuple[Column, Bools]:
    """Return keys that sort as people number episodes, with 2 before 10, and which of them are empty."""
    if is_text(keys) and pc.all(pc.match_substring_regex(keys, f"^({INTEGER})$")).as_py():
        keys = keys.cast(pa.int64())
    if not is_text(keys):
        return keys, to_numpy(pc.is_null(keys, nan_is_null=True))
    texts = [without_point(tidied(key or "")) for key in keys.to_pylist()]
    by_length = from_texts([f"{len(text.encode()):010}{text}" for text in texts])
    return by_length, np.array([not text for text in texts])


def find_seats(header: Header, columns: Columns, episodes: Ints, declared: Axis) -> Coded | None:
    """Return the agents, in order, and whose each row is, or None if a row holds all the agents of its step."""
    if columns.agent is None:
        return None
    sheet, options = header.sheet, header.options
    seats = read_labels(sheet, columns.agent)
    if options.agents is None:
        seats = _seated_subjects(header, columns.agent, seats, episodes) or seats
    if len(seats.labels) > MAX_AGENTS:
        problem = f"there are {len(seats.labels):,} agents, and the limit is {MAX_AGENTS}"
        advice = "; if they are subjects, name the column of their seats with "
        raise sheet.error(0, columns.agent, problem + advice, Keyword("seat"))
    chosen = declared if options.agents is None else Axis(options.agents, "agent")
    places = chosen.find_all(seats.labels)
    if sorted(places) == list(range(len(chosen))):
        return Coded(list(chosen), places.astype(np.int32)[seats.codes])
    if options.agents is not None:
        raise sheet.error(0, columns.agent, f"the agents are {listing(seats.labels)}, not {listing(chosen)}")
    return seats


def _seated_subjects(header: Header, column: int, subjects: Coded, episodes: Ints) -> Coded | None:
    """Seat the subjects in order within each episode, if they play in groups of one size and nobody is in all."""
    n_subjects = len(subjects.labels)
    if len(np.unique(subjects.codes[episodes == 0])) == n_subjects:
        return None
    memberships, member = np.unique(episodes.astype(np.int64) * n_subjects + subjects.codes, return_inverse=True)
    sizes = np.bincount(memberships // n_subjects)
    sheet = header.sheet
    if sizes.max() == 1:
        ignored = [*header.options.columns("ignore"), sheet.column_name(column)]
        problem = "each episode has only one of the agents; if they are subjects who play alone, set this column aside"
        raise sheet.error(0, column, f"{problem} with ", Keyword("ignore"), ignore=ignored)
    for name in header.resembling("seat")[:1] if header.options.seat is None else ():
        problem = f"the subjects differ between episodes, and {name!r} may hold their seats; name those with "
        raise sheet.error(0, column, problem, Keyword("seat"), ", in place of ", Keyword("agent"), seat=name)
    if sizes.min() != sizes.max() or np.bincount(memberships % n_subjects).max() == len(sizes):
        return None
    return Coded([f"player_{seat}" for seat in range(sizes[0])], member % sizes[0])
