"""The lengths and patient spaces that a mesh file may be in."""

import math
import re

import numpy as np

from proximity_monitor.errors import ProximityError, check_choice
from proximity_monitor.geometry.checks import as_points
from proximity_monitor.results import Floats

UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "um": 1e-6, "in": 0.0254}
"""Metres per unit."""

SPACES = ("RAS", "LPS")


def check_units_and_space(units: str | None, space: str | None) -> None:
    if units is not None:
        check_choice("units", units, UNITS)
    if space is not None:
        check_choice("space", space, SPACES)


def marked_space(comment: str) -> str | None:
    """The space that 3D Slicer names in a file's comment or title."""
    mark = re.search(r"SPACE=(RAS|LPS)", comment)
    return mark[1] if mark else None


def in_metres(
    vertices: Floats, declared: float | None, mark: str | None, units: str | None, space: str | None
) -> Floats:
    """From what the file says (metres per unit, and its space) and what the user says."""
    if declared is None:
        if units is None:
            size = " x ".join(f"{side:.4g}" for side in np.ptp(as_points(vertices), axis=0))
            raise ProximityError(
                f"the file does not declare its units, so give units ({', '.join(UNITS)}); "
                f"it measures {size}"
            )
        declared = UNITS[units]
    if units is not None and not math.isclose(UNITS[units], declared, rel_tol=1e-6):
        raise ProximityError(
            f"units is {units!r}, but the file declares a unit of {declared:g} m; "
            "leave units out, or correct the file"
        )
    turn = -1 if mark and space not in (None, mark) else 1
    with np.errstate(all="ignore"):  # What is not finite is refused by name, later.
        scaled: Floats = vertices * (declared * np.array([turn, turn, 1]))
    return scaled
