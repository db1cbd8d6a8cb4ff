"""Writing a file whole or not at all."""

import os
import shutil
import signal
import threading
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

ABANDONED_AFTER = 600
"""A partial file that has not grown for this many seconds was left by a process that was killed outright."""
_ENDING_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which replaces `path` once the block has written it."""
    final = Path(path).resolve()
    if not final.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {final.parent}")
    if final.exists() and not final.is_file():
        raise ValueError(f"cannot write {path}: it is not an ordinary file")
    prefix = f".partial-{zlib.crc32(os.fsencode(final.name)):08x}-"
    _remove_abandoned(final.parent, prefix)
    temporary = final.with_name(prefix + uuid.uuid4().hex + Path(path).suffix)
    with _removed_at_exit(temporary):
        try:
            yield temporary
            with temporary.open("rb+") as written:
                os.fsync(written.fileno())
            if final.exists():
                shutil.copymode(final, temporary)
            temporary.replace(final)
        except OSError as error:
            raise OSError(error.errno, f"cannot write {path}: {error.strerror or error}") from error


def _remove_abandoned(folder: Path, prefix: str) -> None:
    for partial in folder.glob(prefix + "*"):
        with suppress(OSError):
            if time.time() - partial.stat().st_mtime > ABANDONED_AFTER:
                partial.unlink()


@contextmanager
def _removed_at_exit(path: Path) -> Iterator[None]:
    """Remove `path` when the block ends, even by a signal that would end the process without running `finally`."""

    def remove_and_end(number: int, _frame: object) -> None:
        path.unlink(missing_ok=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    may_handle = threading.current_thread() is threading.main_thread()
    unhandled = [number for number in _ENDING_SIGNALS if may_handle and signal.getsignal(number) is signal.SIG_DFL]
    for number in unhandled:
        signal.signal(number, remove_and_end)
    try:
        yield
    finally:
        path.unlink(missing_ok=True)
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)
