"""The decorators that every numba kernel uses.

Fast math stays off: it would break NaN checks, and the exact antisymmetry of products that
makes the inside test watertight.
"""

import logging
import pickle
import sys
from collections.abc import Callable
from functools import partial
from hashlib import sha256
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.caching import _CacheLocator
from numba.core.serialize import dumps

from proximity_monitor.compute.cache import (
    cache_folder,
    is_writable,
    load_entry,
    source_digest,
    store_entry,
)
from proximity_monitor.compute.loading import TRIED_WITH, load_kernel

Function = TypeVar("Function", bound=Callable[..., Any])

_numba: Any = numba
_PACKAGE = __name__.partition(".")[0]
_log = logging.getLogger(__name__)

# Casts for kernels, typed as the plain numbers that they are there. An unsigned index spares the
# test for a negative one, and a cast constant keeps numba from compiling its callee once per value.
int64 = cast(Callable[[Any], int], np.int64)
uint32 = cast(Callable[[Any], int], np.uint32)
uint64 = cast(Callable[[Any], int], np.uint64)
float32 = cast(Callable[[Any], float], np.float32)


class SourceLocator(_CacheLocator):
    """Keys numba's cache on the content of our source, wherever that is installed.

    numba's own key is one file's path and time, which overlooks edits to a helper in another.
    """

    def __init__(self, function: Callable[..., Any], file: str) -> None:
        self._digest, self._py_file = source_digest(function.__module__), file

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> "SourceLocator":
        return cls(function, file)

    def get_cache_path(self) -> str:
        return str(cache_folder() / "kernels" / self._digest)

    def get_source_stamp(self) -> str:
        return self._digest

    def get_disambiguator(self) -> str:
        return "0"


class _KernelFiles:
    """Takes the place of numba's index, with one sealed file for each signature.

    numba runs whatever its files hold, and two processes that save different signatures at once
    can give both the same file.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._digest = source_digest(function.__module__)
        self._stem = f"{function.__module__.partition('.')[2]}.{function.__name__}"

    def _name(self, key: object) -> str:
        """numba's key holds the signature, the processor and the bytecode."""
        versions = sys.version_info[:2], _numba.__version__, np.__version__
        variant = sha256(repr((key, versions)).encode()).hexdigest()[:16]
        return f"kernels/{self._digest}/{self._stem}.{variant}"

    def load(self, key: object) -> object:
        if (content := load_entry(self._name(key), self._digest)) is None:
            return None
        stored_key, compiled = pickle.loads(content)
        return compiled if stored_key == key else None

    def save(self, key: object, compiled: object) -> None:
        store_entry(self._name(key), self._digest, cast(Any, dumps)((key, compiled)))


class _Notice(event.Listener):
    """Says once why a call that should take a millisecond is taking a minute."""

    given = False

    def on_start(self, started: Any) -> None:
        if not self.given and started.data["dispatcher"].py_func.__module__.startswith(_PACKAGE):
            self.given = True
            _log.warning(
                "compiling kernels into %s; this takes a minute or two, once", cache_folder()
            )

    def on_end(self, ended: Any) -> None:
        pass


_numba.core.event.register("numba:compile", _Notice())


def _compile(function: Function, **options: bool) -> Function:
    # The setting is global, but is read only while decorating.
    previous = _numba.config.CACHE_LOCATOR_CLASSES
    _numba.config.CACHE_LOCATOR_CLASSES = f"{__name__}.{SourceLocator.__name__}"
    try:
        decorate = _numba.njit(
            cache=is_writable(),
            nogil=True,
            fastmath=False,
            error_model="numpy",
            no_cfunc_wrapper=True,
            **options,
        )
        dispatcher = decorate(function)
        if is_writable() and not _numba.config.DISABLE_JIT:
            dispatcher._cache._cache_file = _KernelFiles(function)
            # Inner functions are loaded only while compiling, when nothing can be spared.
            if options["_nrt"] and _numba.version_info.short in TRIED_WITH:
                dispatcher._cache.load_overload = partial(load_kernel, dispatcher._cache)
        return cast(Function, dispatcher)
    finally:
        _numba.config.CACHE_LOCATOR_CLASSES = previous


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, or that allocates."""
    return _compile(function, _nrt=True)


def inner(function: Function) -> Function:
    """Compile a function that only kernels call, and that allocates nothing.

    It counts no references, which would otherwise cost more than the arithmetic. So one that
    returns an array may be called only by another of its kind: a kernel would free that array.
    """
    return _compile(function, _nrt=False, no_cpython_wrapper=True)


def inline(function: Function) -> Function:
    """As `inner`, for a small function that must dissolve into its callers."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True, forceinline=True)
