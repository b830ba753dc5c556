"""Where a ray crosses a triangle, decided so that no ray slips between two neighbours."""

from proximity_monitor.compute.jit import inline, inner
from proximity_monitor.geometry.triangles import Triangle
from proximity_monitor.geometry.vectors import Axes, Vec, rotate, sub

OBLIQUE: Vec = (0.801783807118962, 0.31827156175642324, 0.5058121584332965)
"""A direction along which the faces of made objects are unlikely to lie."""


@inline
def _edge_turn(p: Vec, q: Vec) -> tuple[float, int]:
    """Twice the area of (origin, p, q) seen along z, and how often pq cuts the positive x axis.

    Swapping p and q negates both exactly, so the two triangles at an edge always agree.
    """
    area = p[0] * q[1] - p[1] * q[0]
    if p[1] <= 0.0 < q[1] and area > 0.0:
        return area, 1
    if q[1] <= 0.0 < p[1] and area < 0.0:
        return area, -1
    return area, 0


@inner
def crossing(t: Triangle, origin: Vec, axes: Axes) -> int:
    """For the ray along the last of `axes`: 1 if it meets the back, -1 the front, else 0."""
    a = rotate(axes, sub(t[0], origin))
    b = rotate(axes, sub(t[1], origin))
    c = rotate(axes, sub(t[2], origin))
    share_a, turn_a = _edge_turn(b, c)
    share_b, turn_b = _edge_turn(c, a)
    share_c, turn_c = _edge_turn(a, b)
    turns = turn_a + turn_b + turn_c
    ahead = turns * (share_a * a[2] + share_b * b[2] + share_c * c[2]) > 0.0
    return turns if ahead else 0
