"""Calls a kernel without numba's search for the version that suits the arguments."""

from collections.abc import Callable
from typing import Any, cast

from proximity_monitor.compute.jit import Function


def direct(function: Function) -> Function:
    """For a kernel that is given the same types every time, which is checked only at first.

    Finding the types of tuples of many arrays takes as long as a small query does.
    """
    entry: Callable[..., Any] | None = None

    def call(*arguments: Any) -> Any:
        nonlocal entry
        if entry is not None:
            return entry(*arguments)
        result = function(*arguments)
        versions = list(getattr(function, "overloads", {}).values())
        if len(versions) == 1:
            entry = versions[0].entry_point
        return result

    return cast(Function, call)
