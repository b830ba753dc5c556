"""Every tolerance of the exact geometry. Lengths are in metres unless they are ratios."""

ROUNDING = 16 * 2.0**-52
"""Error of a distance from float64 rounding, as a ratio to the largest coordinate involved."""

FLOAT32_ROUNDING = 16 * 2.0**-23
"""The same from float32, as a ratio to the largest length involved."""

SLIVER_ERROR = 1e-8
"""Worst error of a distance to a needle-shaped triangle, as a ratio to the body's size.

At a corner angle t the normal is good to 1e-16 / t, and the edges alone are good to t.
"""

DEPTH_ERROR = 1e-5
"""How exactly a depth is promised."""

DEPTH_GAP = DEPTH_ERROR / 2
"""A depth search stops when its upper and lower bounds are this close..."""

DEPTH_GAP_RATIO = 1e-3
"""...or this share of the smaller body's size, if that is less."""

IMPACT_GAP = 2e-7
"""A curved path is followed this closely where it makes an impact."""

WELDS = (1e-6, 1e-5, 1e-4, 1e-3)
"""Vertices on open edges are one within the first of these ratios to the mesh's size, or within
a later one if that closes the mesh."""

SEAM = 1e-7
"""A hole no wider than this ratio to the mesh's size is a seam, as at a T-junction."""

SMALL_HOLES = 0.1
"""A mesh encloses a volume if its holes have at most this share of its area."""
