"""Our .npz archives: plain arrays and one JSON header, never pickle.

An archive stores a flat mapping of entries. NumPy arrays become members of the zip file, and all else goes into the
member `header`, beside the archive's kind and the format's version. To store something new::

    write_archive(path, "scores", {"cost": 1.5, "returns": array})
    with read_archive(path, "scores") as entries:
        cost = float(entries["cost"])
"""

import json
import math
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from ..values.limits import check_size
from .atomic import replacing
from .paths import FilePath, existing, suffix_of

VERSION = 2
MAX_BYTES = 8 * 2**30
"""All the arrays of one archive."""
MAX_HEADER_BYTES = 256 * 2**20
MAX_INFLATION = 100
"""We do not compress. An archive that somebody else has compressed may unpack to this many times its size."""

Entries = Mapping[str, Any]

_NOT_A_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, SyntaxError, TokenError)
_WRONG_ENTRY = (TypeError, IndexError, AttributeError, OverflowError, RecursionError)


def under(prefix: str, entries: Entries) -> Entries:
    """Return `entries` with `prefix` before each key, so that one archive can hold several things."""
    return {prefix + key: value for key, value in entries.items()}


def write_archive(path: FilePath, kind: str, entries: Entries) -> None:
    """Write `entries`, each an array of numbers or a JSON value, whole or not at all."""
    suffix_of(path, [".npz"])
    arrays: dict[str, Any] = {key: value for key, value in entries.items() if isinstance(value, np.ndarray)}
    values = {key: value for key, value in entries.items() if key not in arrays}
    header = json.dumps({"format": "poisonzoo", "version": VERSION, "kind": kind, "values": values}).encode()
    check_size(len(header), MAX_HEADER_BYTES, "bytes of labels and settings")
    check_size(len(header) + sum(array.nbytes for array in arrays.values()), MAX_BYTES, "bytes of arrays")
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez(file, header=np.frombuffer(header, np.uint8), **arrays)


@contextmanager
def read_archive(path: FilePath, kind: str) -> Iterator[Entries]:
    """Yield the entries of an archive of this kind.

    Build the stored object inside the block: an entry that is missing or of the wrong type then becomes a ValueError
    that names the file.
    """
    with existing(path).open("rb") as file:
        try:
            yield _entries(file, Path(path).stat().st_size, kind)
        except KeyError as error:
            raise ValueError(f"{path}: the archive is damaged: it has no entry {error}") from None
        except _WRONG_ENTRY as error:
            raise ValueError(f"{path}: the archive is damaged: {error}") from error
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None


def _entries(file: IO[bytes], size: int, kind: str) -> Entries:
    try:
        with zipfile.ZipFile(file) as archive:
            members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
            claimed = sum(member.file_size for member in members.values())
            check_size(claimed, min(MAX_BYTES, MAX_INFLATION * size + 2**20), f"bytes claimed by a file of {size:,}")
            if "header" not in members:
                raise ValueError("poisonzoo did not write this archive; give its arrays to Dataset(...) instead")
            check_size(members["header"].file_size, MAX_HEADER_BYTES, "bytes of labels and settings")
            values = _values(_array(archive, members.pop("header")).tobytes(), kind)
            return {**values, **{key: _array(archive, member) for key, member in members.items()}}
    except _NOT_A_ZIP as error:
        raise ValueError(f"it is cut off, damaged or not a .npz archive ({error})") from None


def _values(text: bytes, kind: str) -> Entries:
    header = json.loads(text)
    if header["format"] != "poisonzoo":
        raise ValueError("poisonzoo did not write this archive")
    if header["version"] not in range(1, VERSION + 1):
        raise ValueError(
            f"its format has version {header['version']!r}, and this poisonzoo reads up to {VERSION}; upgrade"
        )
    if header["kind"] != kind:
        raise ValueError(f"it holds a {header['kind']!r}, not a {kind!r}")
    return dict(header["values"])


def _array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> NDArray[Any]:
    """Read one member, after checking that it holds the numbers that it claims to."""
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{member.filename!r} is compressed in a way that NumPy does not use")
    with archive.open(member) as stream:
        read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
        shape, _, dtype = read_header(stream)
        if dtype.kind not in "biuf":
            raise ValueError(f"{member.filename!r} holds {dtype} values, and only numbers are read")
        held = member.file_size - stream.tell()
        if math.prod(shape) * dtype.itemsize != held:
            raise ValueError(f"{member.filename!r} claims the shape {shape} but holds {held:,} bytes")
        check_size(math.prod(filter(None, shape)), MAX_BYTES, f"entries in {member.filename!r}")
        stream.seek(0)
        return npy.read_array(stream, allow_pickle=False)
