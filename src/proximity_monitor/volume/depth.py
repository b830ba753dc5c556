"""How deep each point of a tetrahedral body is."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from proximity_monitor.errors import check_choice
from proximity_monitor.results import Floats
from proximity_monitor.volume.location import is_sound_around
from proximity_monitor.volume.mesh import TetMesh, check_tet_mesh, read_only
from proximity_monitor.volume.tissue import as_queries

METHODS = ("closest_feature", "closest_point")


class DepthField:
    """Depths in metres, marched only as far as each question needs.

    A depth may be too large, so it can shape a force but must not decide clearance.
    """

    def __init__(self, mesh: TetMesh, method: str = "closest_feature") -> None:
        check_tet_mesh(mesh)
        check_choice("method", method, METHODS)
        self._mesh, self._by_feature = mesh, method == "closest_feature"

    @cached_property
    def depths(self) -> Floats:
        """(n,): every vertex's depth, from a whole march. 0 on the surface, and where unused."""
        self._mesh._report_faults()
        return read_only(self._mesh._tissue.node_depths(self._by_feature))

    def sample(self, points: ArrayLike) -> Floats:
        """(p,): the depth at each point, which is 0 on the surface and outside."""
        return self._at(points, 0.0)[0]

    def ways_out(self, points: ArrayLike) -> Floats:
        """(p, 3): unit vectors toward the surface, and beyond it away from the body."""
        return self._at(points, np.inf)[1]

    def _at(self, points: ArrayLike, reach: float) -> tuple[Floats, Floats]:
        tissue, queries = self._mesh._tissue, as_queries(points)
        # Looking at every tetrahedron would cost more than a lazy march does.
        if not is_sound_around(tissue.prepare()[0], queries):
            self._mesh._report_faults()
        return tissue.depth_in(tissue.locate(queries), queries, reach, self._by_feature)


def depth_field(mesh: TetMesh, method: str = "closest_feature") -> DepthField:
    """The depth field of `mesh`. "closest_point" marches faster, and is less exact."""
    return DepthField(mesh, method)
