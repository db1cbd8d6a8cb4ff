"""Between Arrow's arrays and NumPy's.

`pyarrow.array`, `to_numpy` and Python scalars in compute functions all import pandas where it is installed, which takes
longer than a small command does. These functions go through buffers instead.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike, NDArray

from ...values.arrays import Bools, Floats, Ints

Column = Any
"""An Arrow array, whole or in chunks."""
TEXT = pa.large_string()


def to_numpy(column: Column, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """Return a column of numbers or booleans that has no nulls. The array may be a read-only view of it."""
    if pa.types.is_boolean(column.type):
        return to_numpy(column.cast(pa.uint8()), dtype or bool)
    chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
    arrays = [np.from_dlpack(chunk) for chunk in chunks if len(chunk)]
    if len(arrays) == 1 and dtype is None:
        return arrays[0]
    return np.concatenate(arrays or [np.empty(0)], dtype=dtype, casting="unsafe")


def to_floats(column: Column) -> Floats:
    """Return a column of numbers as float64, with NaN for null."""
    floats = column.cast(pa.float64(), safe=False)
    return to_numpy(floats.fill_null(from_numpy(np.array([np.nan]))[0]) if floats.null_count else floats)


def from_numpy(values: NDArray[Any], present: Bools | None = None) -> Column:
    """Return a column of numbers or booleans, with null where `present` is false."""
    validity = None if present is None else _bits(present)
    data = _bits(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, data])


def from_texts(texts: Sequence[str]) -> Column:
    """Return a column of text."""
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    return pa.Array.from_buffers(TEXT, len(texts), [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))])


def gathered(column: Column, rows: Ints) -> Column:
    """Return the values in `rows`, with null for -1."""
    return column.take(from_numpy(rows, rows >= 0))


def factorised(column: Column) -> tuple[Column, Ints]:
    """Return a column's distinct values, null among them, and each row's index into them."""
    if pa.types.is_nested(column.type):  # Arrow cannot hash lists and structs, so they count as their text.
        codes = factorised(from_texts([str(value) for value in column.to_pylist()]))[1]
        return gathered(column, np.unique(codes, return_index=True)[1]), codes
    encoded = pc.dictionary_encode(column, null_encoding="encode")
    chunks = encoded.chunks if isinstance(encoded, pa.ChunkedArray) else [encoded]
    return chunks[-1].dictionary, to_numpy(pa.chunked_array([chunk.indices for chunk in chunks]))


def concatenated(*parts: Column | str, separator: str = "") -> Column:
    """Join texts row by row, with null as empty text. A part that is a `str` stands in every row."""
    arguments = [from_texts([part])[0] if isinstance(part, str) else part.cast(TEXT) for part in (*parts, separator)]
    return pc.binary_join_element_wise(*arguments, null_handling="replace")


def text_bytes(column: Column) -> memoryview:
    """Return the bytes of a column of text, end to end."""
    whole = column.cast(TEXT)
    whole = whole.combine_chunks() if isinstance(whole, pa.ChunkedArray) else whole
    _, offsets, data = whole.buffers()
    start, stop = np.frombuffer(offsets, np.int64)[[whole.offset, whole.offset + len(whole)]]
    return memoryview(data or b"")[start:stop]


def is_text(column: Column) -> bool:
    """Return whether a column holds text."""
    return bool(column.type in (pa.string(), TEXT))


def is_number(column: Column) -> bool:
    """Return whether a column holds numbers, of which booleans are a kind."""
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
    return any(is_kind(column.type) for is_kind in kinds)


def is_list(column: Column) -> bool:
    """Return whether each row of a column holds a list."""
    return isinstance(column.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def plain(column: Column) -> Column:
    """Return a column without the encodings that only save space, such as categories."""
    if isinstance(column.type, pa.BaseExtensionType):
        return plain(column.cast(column.type.storage_type))
    if pa.types.is_dictionary(column.type):
        return plain(column.cast(column.type.value_type))
    if column.type in (pa.string_view(), pa.null()):
        return column.cast(TEXT)
    return column.cast(pa.float32()) if column.type == pa.float16() else column


def _bits(flags: Bools) -> Any:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))
