"""The one way that the project compiles with numba.

Importing this loads numba, which takes a third of a second. So compiled functions live in files of their own, which
are imported by the calls that need them.

Numba checks a cached function only against the file that defines it. So keep the functions and constants that it uses
in that file, or else change that file whenever they change: stale code would stay in the cache.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile `function` on its first call. It releases the GIL, and divides by zero as NumPy does."""
    return _compile(function, inline="never")


def compiled_brief(function: Function) -> Function:
    """Compile a function that takes under a microsecond, for which releasing the GIL would cost more than it gains."""
    return _compile(function, inline="never", nogil=False)


def inlined(function: Function) -> Function:
    """Compile `function` into each compiled caller, which saves the cost of passing arrays to it in a hot loop."""
    return _compile(function, inline="always")


def subroutine(function: Function) -> Function:
    """Let compiled code call `function`, which Python goes on running as it stands."""
    return register_jitable(error_model="numpy", forceinline=False)(function)


def inlined_subroutine(function: Function) -> Function:
    """Make a `subroutine` that LLVM copies into its callers, where it can then drop the counting of references."""
    return register_jitable(error_model="numpy", forceinline=True)(function)


def _compile(function: Function, inline: str, nogil: bool = True) -> Function:
    options: dict[str, Any] = {"nogil": nogil, "error_model": "numpy", "inline": inline}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:
        # Numba can write neither beside the source nor to the user's cache folder, so each process compiles anew.
        return cast(Function, numba.njit(**options)(function))


@numba.njit(forceinline=True, locals={"address": numba.types.voidptr})
def borrowed(array: Any) -> Any:
    """Return a view of a C-contiguous array for which numba counts no references. For use in compiled code.

    Counting costs an atomic operation whenever an array is sliced or passed on, which can be most of a hot loop's
    time. The view does not keep the memory alive, so borrow only arrays that Python passed in, or views of them.
    """
    address: Any = array.ctypes
    return numba.carray(address, array.shape, array.dtype)  # type: ignore[attr-defined]
