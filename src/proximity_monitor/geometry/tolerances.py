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

HAIRLINE = 1e-6
"""Vertices on open edges are one within this ratio to the mesh's size."""

CRACKS = (1e-5, 1e-4, 1e-3)
"""A crack within one of these ratios to the mesh's size is bridged, if that closes the mesh..."""

TEAR = 2e-2
"""...and so is a gap this wide between the open parts of a mesh that is known to have an inside."""

TOUCHING, TOUCHING_RATIO = 2.0137e-6, 1.0137e-4
"""Faces of one body bury each other within this gap, or this share of its size if that is less.

That is room for coordinates stored as float32 or to six digits. The numbers are not round, so that
made shapes do not land on them.
"""

SCAN_DEPTH = 2.0
"""How far a one-sided scan is swept back: deeper than any patient is thick."""

SMALL_HOLES = 0.1
"""A mesh encloses a volume if its holes have at most this share of its area."""
