"""A digest of settings and of users' code: the same in every process, and different once they change.

Pickles will not do. They hold importable code by its name alone, and other code with its line numbers.
"""

import copyreg
import hashlib
import logging
import os
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

PLAIN = int | float | complex | str | None
BOOKKEEPING = {"_abc_impl", "__doc__", "__dict__", "__firstlineno__", "__module__", "__slotnames__", "__weakref__"}
"""What Python itself keeps in a class."""


def fingerprint(*values: object) -> str:
    """Return a digest of `values`. A user's function or class counts by its code and the variables that it reads."""
    digest = hashlib.blake2b(digest_size=16)
    met: dict[int, tuple[int, object]] = {}

    def add(value: Any) -> None:
        if isinstance(value, PLAIN):
            digest.update(f"{value!r};".encode())
        elif isinstance(value, bytes):
            digest.update(b"%d:" % len(value) + value)
        elif id(value) in met:
            digest.update(b"@%d;" % met[id(value)][0])
        else:
            met[id(value)] = len(met), value
            digest.update(f"{type(value).__name__}(".encode())
            for part in _parts(value):
                add(part)
            digest.update(b")")
            if not isinstance(value, FunctionType | type):  # Equal data counts alike, shared or not.
                del met[id(value)]

    add(values)
    return digest.hexdigest()


def users_code(value: object) -> set[str]:
    """Return a digest of each function of a user's that `value` can reach. Unlike variables, running changes none."""
    found, waiting, met = set(), [value], {}
    while waiting:
        item = waiting.pop()
        if isinstance(item, CodeType):
            found.add(fingerprint(item))
        elif not isinstance(item, PLAIN | bytes | np.ndarray) and id(item) not in met:
            met[id(item)] = item
            waiting += _parts(item)
    return found


def _parts(value: Any) -> Iterable[Any]:
    """Return what `value` is made of."""
    if type(value) in (list, tuple):
        return list(value)
    if type(value) is dict:
        return list(value.items())
    if isinstance(value, set | frozenset):
        return sorted(map(fingerprint, value))
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tolist() if value.dtype.hasobject else value.tobytes()
    if isinstance(value, CodeType):
        return value.co_code, value.co_exceptiontable, value.co_consts, value.co_names, value.co_varnames
    if isinstance(value, FunctionType):
        return _function_parts(value)
    if isinstance(value, type):
        if _installed(value.__module__):
            return [value.__qualname__]
        return value.__bases__, {name: own for name, own in vars(value).items() if name not in BOOKKEEPING}
    if isinstance(value, ModuleType | logging.Logger):
        return []
    if isinstance(value, property | cached_property):
        return [value.fget if isinstance(value, property) else value.func]
    if callable(wrapped := getattr(value, "__wrapped__", None)):  # Static and class methods, and cached or compiled.
        return [wrapped]
    try:
        reduce: Any = copyreg.dispatch_table.get(type(value))
        reduced = reduce(value) if reduce else value.__reduce_ex__(4)
    except TypeError:  # An open file or a lock, which is no setting.
        return []
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _function_parts(function: FunctionType) -> Iterator[Any]:
    yield function.__qualname__
    yield [cell.cell_contents for cell in function.__closure__ or ()]
    if _installed(function.__globals__.get("__name__")):
        return
    yield function.__code__, function.__defaults__, function.__kwdefaults__
    names, scopes = sorted(set(_names(function.__code__))), [function.__globals__]
    for scope in scopes:
        for found in (scope[name] for name in names if name in scope):
            if not isinstance(found, ModuleType):
                yield found
            elif _installed(found.__name__):
                yield found.__name__
            elif all(vars(found) is not known for known in scopes):
                scopes.append(vars(found))


def _names(code: CodeType) -> Iterator[str]:
    """Yield the global variables and attributes that `code` may read."""
    yield from (name for name in code.co_names if not name.startswith("__"))
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


@cache
def _installed(module: str | None) -> bool:
    """Return whether a module is part of Python or of an installed package, and so not the user's to edit."""
    if str(module).partition(".")[0] in ("poisonzoo", *sys.builtin_module_names):
        return True
    folders = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
    file = getattr(sys.modules.get(str(module)), "__file__", None) or ""
    return file.startswith(tuple(folder + os.sep for folder in folders))
