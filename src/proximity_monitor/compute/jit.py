"""The decorators that every numba kernel uses.

Fast math stays off: it would break NaN checks, and the exact antisymmetry of products that
makes the inside test watertight.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from proximity_monitor.compute.cache import cache_folder, source_digest

Function = TypeVar("Function", bound=Callable[..., Any])

_numba: Any = numba

# Casts for kernels, typed as the plain numbers that they are there. An unsigned index spares the
# test for a negative one, and a cast constant keeps numba from compiling its callee once per value.
int64 = cast(Callable[[Any], int], np.int64)
uint32 = cast(Callable[[Any], int], np.uint32)
uint64 = cast(Callable[[Any], int], np.uint64)
float32 = cast(Callable[[Any], float], np.float32)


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
