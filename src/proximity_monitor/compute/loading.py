"""Loads a cached kernel without the preparation that only compiling needs.

numba would first import all its lowerings, scipy.linalg among them, and then parse the kernel's
bitcode in case another is to be compiled against it. The machine code needs neither.
"""

from functools import cache, partial
from importlib import import_module
from typing import Any

TRIED_WITH = ((0, 68),)
"""This leans on numba's internals, so any other release of it loads kernels in its own way."""

_llvm: Any = import_module("llvmlite.binding")
_runtime: Any = import_module("numba.core.runtime").rtsys


def load_kernel(store: Any, signature: object, context: Any) -> Any:
    """Takes the place of `load_overload` in numba's `store` for one function."""
    _runtime.initialize(context)
    entry = store._cache_file.load(store._index_key(signature, context.codegen()))
    if entry is None:
        return None
    (name, kind, (machine_code, bitcode)), description, *rest = entry
    # numba looks up only those symbols that it has seen in bitcode.
    symbols = description.llvm_func_name, description.llvm_cpython_wrapper_name
    context.codegen()._engine._defined_symbols.update(symbols)
    library = name, kind, (machine_code, _no_bitcode())
    loaded = store._impl.rebuild(context, (library, description, *rest))
    loaded.library._get_module_for_linking = cache(partial(_llvm.parse_bitcode, bitcode))
    return loaded


@cache
def _no_bitcode() -> bytes:
    return bytes(_llvm.parse_assembly("").as_bitcode())
