"""A digest of settings and of users' code: the same in every process, and different once they change.

Pickles will not do, nor `joblib.hash`, which rests on them. They hold importable code by its name alone, and other code
with its line numbers. Stores keep these digests, so the bytes that go into one cannot change.
"""

import copyreg
import hashlib
import logging
import os
import site
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

PLAIN = int | float | complex | str | None
BOOKKEEPING = {"_abc_impl", "__doc__", "__dict__", "__firstlineno__", "__module__", "__slotnames__", "__weakref__"}
"""What Python itself keeps in a class."""
PICKLE_PROTOCOL = 4
KNOWN_PACKAGES = {"poisonzoo", "numpy", *sys.stdlib_module_names}
"""Their functions and classes count by name alone, so that moving one to another module changes no digest."""


def fingerprint(*values: object) -> str:
    """Return a digest of `values`. A user's function or class counts by its code and the variables that it reads."""
    return digest(values, _identifying_parts)


def digest(root: object, parts_of: Callable[[Any], Iterable[Any]]) -> str:
    """Return a digest of `root`, where `parts_of` says what anything but a plain value is made of."""
    hasher = hashlib.blake2b(digest_size=16)
    met: dict[int, tuple[int, object]] = {}  # By id: a number, and the value, which keeps that id from being reused.

    def add(value: Any) -> None:
        if isinstance(value, PLAIN):
            hasher.update(f"{value!r};".encode())
        elif isinstance(value, bytes):
            hasher.update(b"%d:" % len(value))
            hasher.update(value)
        elif id(value) in met:
            number, _ = met[id(value)]
            hasher.update(b"@%d;" % number)
        else:
            met[id(value)] = len(met), value
            hasher.update(f"{type(value).__name__}(".encode())
            for part in parts_of(value):
                add(part)
            hasher.update(b")")
            if not isinstance(value, FunctionType | type):  # Equal data counts alike, shared or not.
                del met[id(value)]

    add(root)
    return hasher.hexdigest()


def users_code(value: object) -> set[str]:
    """Return a digest of each function of a user's that `value` can reach. Unlike variables, running changes none."""
    found = set()
    met = {}
    waiting = [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, CodeType):
            found.add(fingerprint(item))
        elif not isinstance(item, PLAIN | bytes | np.ndarray) and id(item) not in met:
            met[id(item)] = item
            waiting += pickled_parts(item)
    return found


def _identifying_parts(value: Any) -> Iterator[Any]:
    """Yield the parts of `value` without what it has cached, and then what tells it from installed namesakes."""
    fields = getattr(value, "__dict__", None)
    for part in pickled_parts(value):
        if part is fields and type(part) is dict:
            part = {name: own for name, own in part.items() if not _is_cached(type(value), name)}
        yield part
    if isinstance(value, FunctionType | type) and _is_installed(value.__module__):
        if isinstance(value, FunctionType) and value.__name__ == "<lambda>":
            yield value.__code__
        is_known = str(value.__module__).partition(".")[0] in KNOWN_PACKAGES
        if not is_known and value.__name__ != "EnvSpec":  # A spec's id tells it from the others.
            yield value.__module__


def _is_cached(kind: type, name: Any) -> bool:
    return isinstance(getattr(kind, str(name), None), cached_property)


def pickled_parts(value: Any) -> Iterable[Any]:
    """Return what `value` is made of: for most objects, what pickle would keep of it."""
    if type(value) in (list, tuple):
        return list(value)
    if type(value) is dict:
        return list(value.items())
    if isinstance(value, set | frozenset):
        return sorted(digest((member,), pickled_parts) for member in value)
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tolist() if value.dtype.hasobject else value.tobytes()
    if isinstance(value, CodeType):
        return value.co_code, value.co_exceptiontable, value.co_consts, value.co_names, value.co_varnames
    if isinstance(value, FunctionType):
        return _function_parts(value)
    if isinstance(value, type):
        return _class_parts(value)
    if isinstance(value, ModuleType | logging.Logger):
        return []
    if isinstance(value, property | cached_property):
        return [value.fget if isinstance(value, property) else value.func]
    if callable(wrapped := getattr(value, "__wrapped__", None)):  # Static and class methods, and cached or compiled.
        return [wrapped]
    reduce: Any = copyreg.dispatch_table.get(type(value))
    try:
        reduced = reduce(value) if reduce else value.__reduce_ex__(PICKLE_PROTOCOL)
    except TypeError:  # An open file or a lock, which is no setting.
        return []
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _class_parts(kind: type) -> Iterable[Any]:
    if _is_installed(kind.__module__):
        return [kind.__qualname__]
    return kind.__bases__, {name: own for name, own in vars(kind).items() if name not in BOOKKEEPING}


def _function_parts(function: FunctionType) -> Iterator[Any]:
    yield function.__qualname__
    yield [cell.cell_contents for cell in function.__closure__ or ()]
    if not _is_installed(function.__globals__.get("__name__")):
        yield function.__code__, function.__defaults__, function.__kwdefaults__
        yield from _variables_read(function)


def _variables_read(function: FunctionType) -> Iterator[Any]:
    """Yield what the names in a function's code stand for, in its module and in the user's modules that it names."""
    names = sorted(set(_names(function.__code__)))
    scopes = [function.__globals__]
    for scope in scopes:
        for found in (scope[name] for name in names if name in scope):
            if not isinstance(found, ModuleType):
                yield found
            elif _is_installed(found.__name__):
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
def _is_installed(module: str | None) -> bool:
    """Return whether a module is part of Python or of an installed package, and so not the user's to edit."""
    if str(module).partition(".")[0] in ("poisonzoo", *sys.builtin_module_names):
        return True
    folders = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
    file = getattr(sys.modules.get(str(module)), "__file__", None) or ""
    return file.startswith(tuple(folder + os.sep for folder in folders))
