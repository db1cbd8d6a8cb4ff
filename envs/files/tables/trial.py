"""Decoding a Parquet file in a child process first, because polars aborts the process on some damaged pages.

The child is kept for later files, since starting it takes far longer than a small file does. It ends with its parent.
"""

import atexit
import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

_PROGRAM = """
import json, sys, polars
for line in sys.stdin:
    scan = polars.scan_parquet(json.loads(line), glob=False, hive_partitioning=False)
    scan.select(polars.all().null_count()).collect(engine="streaming")  # This decodes it all and keeps none.
    print(flush=True)
"""
_Child = subprocess.Popen[bytes]
_idle: dict[int, _Child] = {}
"""The waiting child, by its parent's process id, so that a fork starts its own."""


def start() -> None:
    """Have a child waiting. Starting it early lets it import polars while this process does."""
    child = _taken()
    if _idle.setdefault(os.getpid(), child) is not child:
        _end(child)


def _taken() -> _Child:
    child = _idle.pop(os.getpid(), None)
    if child is None or child.poll() is not None:
        command, pipe = [sys.executable, "-P", "-c", _PROGRAM], subprocess.PIPE
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        child = subprocess.Popen(command, 0, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment)
    return child


def decodes(path: Path) -> bool:
    """Return whether polars gets through the whole file."""
    child, survived = _taken(), False
    assert child.stdin is not None
    assert child.stdout is not None
    try:
        child.stdin.write(json.dumps(str(path)).encode() + b"\n")
        survived = bool(child.stdout.readline())
    finally:
        if not survived or _idle.setdefault(os.getpid(), child) is not child:
            _end(child)
    return survived


def _end(child: _Child) -> None:
    with child:
        child.kill()


@atexit.register
def _end_idle() -> None:
    with suppress(KeyError):
        _end(_idle.pop(os.getpid()))
