"""The layout of a prepared contact: one row of numbers for each sample, in the tissue's frame.

A row is a patch of the tool, with a plane that stands for the tissue's depth around it, or a piece
of the tissue, whose depth is read from the tool's field.
"""

from proximity_monitor.compute.jit import inline
from proximity_monitor.geometry.vectors import greater, lesser

PLACE, NORMAL, AREA, BOTH_SIDES = 0, 3, 6, 7
"""A patch's centre and outward normal are those of the prepared pose."""
TRIANGLE, SHARES, VELOCITY = 8, 9, 12
"""The tissue's nearest point, by its triangle and the shares of the corners, and its velocity."""
WAY, DEPTH, SPREAD, RISE = 15, 18, 19, 20
"""For a patch: the way out; the centre's depth; half the range of depths, were they spread evenly;
and how much deeper than the centre its deepest point is."""
CORNERS = 15
"""For a piece: from its centre to two of its corners."""
COLUMNS = 21

TRUST, LIFT, WAY_IN, ANCHOR, ENTRY_COLUMNS = 6, 7, 8, 11, 14
"""An entry is the plane through which a part of the tool came in. After its PLACE and NORMAL: from
0 to 1, how sure that is; how far above the place the plane lies; and the normal and the point of
the surface to remember it by."""
RIM = 1.5
"""Cells around the tool that count as part of a cut, so that a sharp tip's has some pieces."""


@inline
def ramp(value: float, start: float, end: float) -> float:
    """0 at `start` and before it, 1 at `end` and after it."""
    return lesser(greater((value - start) / (end - start), 0.0), 1.0)
