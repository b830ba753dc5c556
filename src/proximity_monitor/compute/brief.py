"""A decorator for the kernels of a thread that cannot afford to wait for the interpreter."""

from typing import Any, cast

from proximity_monitor.compute.jit import Function, kernel


def brief(function: Function) -> Function:
    """As `kernel`, but it keeps the interpreter: getting that back takes longer than it runs."""
    compiled = kernel(function)
    getattr(cast(Any, compiled), "targetoptions", {})["nogil"] = False
    return compiled
