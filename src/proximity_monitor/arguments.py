"""Checks the arguments that a scene's queries share."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from proximity_monitor.errors import ProximityError, check_choice
from proximity_monitor.results import CULLINGS, DEVICES, METHODS, Floats

Pair = tuple[str, str]


def check_options(method: str, culling: str, device: str) -> None:
    check_choice("method", method, METHODS)
    check_choice("culling", culling, CULLINGS)
    check_choice("device", device, DEVICES)


def as_pairs(pairs: Iterable[Pair]) -> tuple[Pair, ...]:
    try:
        names = tuple([(a, b) for a, b in pairs])
        hash(names)
    except (TypeError, ValueError) as error:
        raise ProximityError(f"pairs must be a list of (name, name): {error}") from None
    return names


def as_limit(within: float) -> float:
    return max(float(as_limits(within, 1)[0]), 0.0)


def as_limits(within: float | Sequence[float] | Floats, count: int, what: str = "within") -> Floats:
    limits = np.empty(count)
    if isinstance(within, float) and not math.isnan(within):
        limits.fill(within)
        return limits
    try:
        limits[:] = within
    except (TypeError, ValueError, OverflowError):
        limits = np.array([math.nan])
    if np.isnan(limits).any():
        raise ProximityError(
            f"{what} must be a distance, or one for each of {count} pairs, not {within!r}"
        )
    return limits
