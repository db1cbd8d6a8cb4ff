"""Where the fields of a CSV file stand.

A CSV library returns values but not their places in the file, and new rewards must go back into those places.
"""

import re

import numpy as np

from ...values.arrays import Ints
from ...values.limits import check_size
from .sheet import MAX_FIELDS

BYTES_AT_ONCE = 2**22
"""The text is searched in blocks of this size, so that the masks over it stay small."""
_QUOTE, _LF, _CR = b'"\n\r'


def field_edges(text: bytes, start: int, separator: str, name: str) -> Ints:
    """Return where each field from `start` on begins, and then the end of `text`, which must close with a line end.

    A field's last byte is the separator or line end that closes it.
    """
    content = np.frombuffer(text, np.uint8)
    quotes = _quotes(text, start, separator, name)
    edges = [np.array([start], np.int32)]
    for first in range(start, len(text), BYTES_AT_ONCE):
        block = content[first : first + BYTES_AT_ONCE]
        breaks = first + np.flatnonzero((block == ord(separator)) | (block == _LF) | (block == _CR)).astype(np.int32)
        if len(quotes):
            breaks = breaks[np.searchsorted(quotes, breaks) % 2 == 0]
        edges.append(breaks + 1)
        check_size(sum(map(len, edges)), MAX_FIELDS, f"fields in {name}")
    return np.concatenate(edges)


def _quotes(text: bytes, start: int, separator: str, name: str) -> Ints:
    """Return the quotes that open and close fields. One in the middle of a field, as in 5" nail, is text."""
    if text.find(b'"', start) < 0:
        return np.empty(0, np.int32)
    content = np.frombuffer(text, np.uint8)
    quotes = start + np.flatnonzero(content[start:] == _QUOTE).astype(np.int32)
    opening = quotes[::2]
    outside = np.concatenate([content[opening[opening > start] - 1], content[quotes[1::2] + 1]])
    if len(quotes) % 2 == 0 and np.isin(outside, [ord(separator), _QUOTE, _LF, _CR]).all():
        return quotes
    edge = re.escape(separator).encode() + rb"\r\n"
    pad = b"" if separator == " " else b" *+"
    quoted_field = re.compile(rb'(?<![^%b])%b(")(?:[^"]++|"")*+(?:(")%b(?![^%b]))?' % (edge, pad, pad, edge))
    found = []
    for match in quoted_field.finditer(content[start:].data):
        if match[2] is not None:
            found += [match.start(1), match.start(2)]
        elif re.search(rb"[\r\n]", match[0]):
            opened = start + match.start(1)
            line_start = max(text.rfind(b"\n", 0, opened), text.rfind(b"\r", 0, opened)) + 1
            column = text.count(separator.encode(), line_start, opened) + 1
            place = f"{name}, row {line_number(text, opened)}, column {column}"
            raise ValueError(f"{place}: a quote is never closed; is the file cut off?")
    return start + np.array(found, np.int32)


def line_number(text: bytes, offset: int) -> int:
    """Return the number that an editor or a spreadsheet shows for the line at `offset`."""
    return 1 + text.count(b"\n", 0, offset) + text.count(b"\r", 0, offset) - text.count(b"\r\n", 0, offset)
