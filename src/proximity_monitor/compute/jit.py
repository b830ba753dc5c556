"""The decorators that every numba kernel uses.

Fast math stays off: it would break NaN checks, and the exact antisymmetry of products that
makes the inside test watertight.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from proximity_monitor.compute.cache import cache_folder, source_digest

Function = TypeVar("Function", bound=Callable[..., Any])

_numba: Any = numba


def _compile(function: Function, **options: bool) -> Function:
    # numba's cache overlooks edits to a helper in another file, so each version of the source
    # gets a folder of its own. The setting is global, but is read only while decorating.
    folder = function.__module__.split(".")[1]
    previous = _numba.config.CACHE_DIR
    _numba.config.CACHE_DIR = str(cache_folder() / "kernels" / source_digest(folder))
    try:
        decorate = _numba.njit(
            cache=True,
            nogil=True,
            fastmath=False,
            error_model="numpy",
            no_cfunc_wrapper=True,
            **options,
        )
        return cast(Function, decorate(function))
    finally:
        _numba.config.CACHE_DIR = previous


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, or that allocates."""
    return _compile(function, _nrt=True)


def inner(function: Function) -> Function:
    """Compile a function that only kernels call, and that allocates nothing.

    It counts no references, which would otherwise cost more than the arithmetic.
    """
    return _compile(function, _nrt=False, no_cpython_wrapper=True)


def inline(function: Function) -> Function:
    """As `inner`, for a small function that must dissolve into its callers."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True, forceinline=True)
