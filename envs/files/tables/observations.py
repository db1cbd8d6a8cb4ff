"""Observations in a table: one column per number, as in obs_0, obs_1, ..., or one column of lists."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ...values.arrays import Ints, first
from ...values.labels import Label, listing, ordered
from ...values.messages import Keyword
from ..sheets.arrow import Column, is_list, is_number, is_text, plain, to_floats, to_numpy
from ..sheets.numbers import as_floats, complaint, decimal_mark
from ..sheets.sheet import ChosenRows, Sheet
from .header import Header
from .names import NEXT_FORMS, USUAL_NAMES

Vectors = tuple[tuple[int, ...], ...]
"""The columns of each agent's observation, or of the one observation that a row holds."""
_NUMBERING = re.compile(r"[0-9]+(?:_[0-9]+)*")
_LIST_PUNCTUATION = r"np\.\w+|array|tensor|dtype=[\w.]+|[\[\](),]"


def find_observations(header: Header, agents: Sequence[Label] | None, may_be_states: bool) -> tuple[Vectors, Vectors]:
    """Claim the columns of the observations, and of the next observations.

    Args:
        header: The table's header.
        agents: The agents that the header names, if it names any.
        may_be_states: Whether a lone column of whole numbers could as well be the states, and so is not to be taken.
    """
    given = header.options.columns("observation")
    for names in [given] if given else [[word] for word in USUAL_NAMES["observation"]]:
        before = _vectors(header, names, agents)
        if before and (given or _holds_observations(header, before, names[0], may_be_states)):
            break
    else:
        if given:
            raise header.error(header.absence(", ".join(given), "observation"))
        return (), ()
    header.claimed.update(*before)
    given_next = header.options.columns("next_observation")
    choices = [given_next] if given_next else [[form.format(name) for name in names] for form in NEXT_FORMS]
    after = next(filter(None, (_vectors(header, own, agents) for own in choices)), ())
    if given_next and not after:
        raise header.error(header.absence(", ".join(given_next), "next_observation"))
    header.claimed.update(*after)
    return before, after


def _vectors(header: Header, names: list[str], agents: Sequence[Label] | None) -> Vectors:
    """Return the columns that `names` stand for, or nothing if some are not there."""
    if agents and len(names) == len(agents) > 1:
        own = tuple(_vector(header, name) for name in names)
    elif agents and len(names) == 1 and all(own := tuple(_vector(header, f"{names[0]}_{agent}") for agent in agents)):
        # With agents 0 and 1, the columns obs_0, obs_1 and obs_2 are one observation that they share.
        shared = _vector(header, names[0])
        own = (shared,) * len(agents) if set(shared) > set().union(*own) else own
    else:
        parts = [_vector(header, name) for name in names]
        own = (sum(parts, ()) if all(parts) else (),) * len(agents or [None])
    return own if all(own) else ()


def _vector(header: Header, name: str) -> tuple[int, ...]:
    """Return the unclaimed columns that are numbered after `name`, in order, or else the one that is called so."""
    family = {ending: column for ending, column in header.family(name).items() if column not in header.claimed}
    numbered = ordered(ending for ending in family if _NUMBERING.fullmatch(ending))
    called_so = [column for column in header.matching(name) if column not in header.claimed]
    return tuple([family[str(ending)] for ending in numbered] or called_so[:1])


def _holds_observations(header: Header, vectors: Vectors, word: str, may_be_states: bool) -> bool:
    column = vectors[0][0]
    sample = header.sheet.top(column)
    has_lists = holds_lists(sample)
    numbers = as_floats(_flattened(sample)[0] if has_lists else sample, header.sheet.decimal)
    numbers = numbers[np.isfinite(numbers)]
    is_lone = column in header.matching(word) and not has_lists
    if is_lone and may_be_states:
        return bool((numbers != numbers.round()).any())
    return len(numbers) > 0 or is_number(sample)


def read_observations(sheet: Sheet, before: Vectors, after: Vectors, n_agents: int) -> list[tuple[Any, ...] | None]:
    """Return one (T, d) array per agent for the observations, and the same for the next observations.

    A lone column of integers gives (T,), as a discrete space does. The rows of `sheet` are in order of step and agent.
    """
    found = [_by_agent(sheet, vectors, n_agents) if vectors else None for vectors in (before, after)]
    for seat, (seen, seen_next) in enumerate(zip(found[0] or (), found[1] or (), strict=False)):
        if seen.size != seen_next.size:
            widths = f"{seen_next[0].size} numbers, but the observations have {seen[0].size}"
            row = seat if len(after) < n_agents else 0
            raise sheet.error(row, after[seat % len(after)][0], f"the next observations have a width of {widths}")
    if found[0] and found[1]:
        found[1] = tuple(own.reshape(seen.shape) for seen, own in zip(found[0], found[1], strict=True))
    return found


def _by_agent(sheet: Sheet, vectors: Vectors, n_agents: int) -> tuple[NDArray[Any], ...]:
    if len(vectors) == n_agents:
        read = {columns: _read_vector(sheet, columns) for columns in set(vectors)}
        return tuple(read[columns] for columns in vectors)
    own_rows = [ChosenRows(sheet, np.arange(seat, sheet.n_rows, n_agents)) for seat in range(n_agents)]
    return tuple(_read_vector(own, _without_padding(own, vectors[0])) for own in own_rows)


def _without_padding(sheet: Sheet, columns: tuple[int, ...]) -> tuple[int, ...]:
    """Drop the last columns if they are empty, as they are for an agent that observes less than another."""
    while len(columns) > 1 and _is_empty(sheet.column(columns[-1])):
        columns = columns[:-1]
    return columns


def _is_empty(values: Column) -> bool:
    if is_text(values):
        return not pc.max(pc.binary_length(pc.utf8_trim_whitespace(values))).as_py()
    return bool(values.null_count == len(values))


def _read_vector(sheet: Sheet, columns: tuple[int, ...]) -> NDArray[Any]:
    of_lists = [column for column in columns if holds_lists(sheet.top(column))]
    of_numbers = [column for column in columns if column not in of_lists]
    decimal = decimal_mark(sheet, of_numbers)
    parts = [_read_lists(sheet, own) if own in of_lists else _read_numbers(sheet, own, decimal) for own in columns]
    if len(parts) == 1 and parts[0].dtype.kind != "f":
        return parts[0].copy()
    return np.column_stack(parts)


def _read_numbers(sheet: Sheet, column: int, decimal: str) -> NDArray[Any]:
    numbers = _as_numbers(sheet.column(column), decimal)
    if not (finite := np.isfinite(numbers)).all():
        row = int(finite.argmin())
        problem = complaint("observation", "a finite number", sheet.text(row, column))
        advice = "; if this column is no observation, set it aside with "
        raise sheet.error(row, column, problem + advice, Keyword("ignore"))
    return numbers


def _read_lists(sheet: Sheet, column: int) -> NDArray[Any]:
    entries, widths = _flattened(sheet.column(column))
    width = int(np.bincount(widths).argmax())
    if (widths != width).any() or not width:
        row = int(np.argmax(widths != width))
        problem = f"the observation has a width of {widths[row]} numbers, but most have {width}"
        raise sheet.error(row, column, problem if widths[row] else "the observation is empty")
    numbers = _as_numbers(entries, ".").reshape(-1, width)
    if not (finite := np.isfinite(numbers)).all():
        row, place = first(~finite)
        entry = listing(entries.slice(row * width + place, 1).to_pylist())
        raise sheet.error(row, column, f"the observation must hold finite numbers, but its entry {place} is {entry}")
    return numbers


def holds_lists(values: Column) -> bool:
    """Return whether a column holds lists, or the text that Python prints for them."""
    if is_text(values):
        return bool(pc.any(pc.match_substring_regex(values, r"^\s*(\[|\(.*,|array\(|tensor\()")).as_py())
    return is_list(values)


def _flattened(lists: Column) -> tuple[Column, Ints]:
    """Return the entries of a column of lists, end to end, and how many each row has. Text is as Python prints it."""
    if is_text(lists):
        spaced = pc.utf8_trim_whitespace(pc.replace_substring_regex(lists, _LIST_PUNCTUATION, " "))
        is_filled = pc.binary_length(spaced).cast(pa.bool_())
        lists = pc.ascii_split_whitespace(pc.if_else(is_filled, spaced, pa.nulls(len(spaced), spaced.type)))
    stops = np.arange(1, len(lists) + 1)
    while is_list(lists):
        lengths = np.nan_to_num(to_floats(pc.list_value_length(lists))).astype(np.int64)
        stops = np.concatenate([[0], lengths.cumsum()])[stops]
        lists = plain(pc.list_flatten(lists))
    return lists, np.diff(stops, prepend=0)


def _as_numbers(values: Column, decimal: str) -> NDArray[Any]:
    """Return numbers in the column's own type, or as float64 with NaN where a field holds none."""
    if is_text(values):
        with suppress(pa.ArrowInvalid):
            values = values.cast(pa.int64())
    if pa.types.is_primitive(values.type) and is_number(values) and not values.null_count:
        return to_numpy(values)
    return as_floats(values, decimal)
