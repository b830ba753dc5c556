"""A checked, unchanging tetrahedral mesh."""

import logging
from copy import copy
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from proximity_monitor.errors import ProximityError
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.results import Floats, Indices, Kind
from proximity_monitor.volume.location import OUTSIDE, all_rows, overlapping_cells
from proximity_monitor.volume.tissue import Tissue, as_queries

_log = logging.getLogger(__name__)


class TetMesh:
    """Tetrahedra in metres, whose corners may be listed in any order.

    The arrays are copied and are read-only. A body that deforms gets each new mesh from `moved`,
    and one that is cut gets a new `TetMesh`.
    """

    def __init__(self, vertices: ArrayLike, tetrahedra: ArrayLike) -> None:
        self._tissue = Tissue(vertices, tetrahedra)
        self._reported: set[str] = set()
        self._report_faults()

    @property
    def vertices(self) -> Floats:
        """Shape (n, 3). Vertices that no tetrahedron uses are kept, and ignored by queries."""
        return read_only(self._tissue.vertices)

    @property
    def tetrahedra(self) -> Indices:
        """Shape (k, 4): rows of `vertices`, as they were given."""
        return read_only(self._tissue.tetrahedra)

    @property
    def surface(self) -> Mesh:
        """The faces that only one tetrahedron has, wound outward, over the same vertices."""
        return Mesh(self._tissue.vertices, self._tissue.connectivity.triangles, Kind.SOLID)

    @property
    def inverted(self) -> NDArray[np.intp]:
        """The rows of `tetrahedra` that are inside out. They still count as tissue."""
        return self._tissue.faults()[0].copy()

    @property
    def flat(self) -> NDArray[np.intp]:
        """The rows of `tetrahedra` that have no volume, and so hold no point."""
        return self._tissue.faults()[1].copy()

    def moved(self, vertices: ArrayLike) -> "TetMesh":
        """The same tetrahedra at new vertices, for the price of copying them."""
        other = copy(self)
        other._tissue = self._tissue.moved(vertices)
        return other

    def locate(self, points: ArrayLike) -> NDArray[np.intp]:
        """(p,): for each point a row of `tetrahedra` that holds it, or -1."""
        hosts = self._tissue.locate(as_queries(points))
        return np.where(hosts == OUTSIDE, -1, self._tissue.connectivity.rows[hosts])

    def overlaps(self, other: "TetMesh") -> NDArray[np.intp]:
        """(p, 2), sorted: each tetrahedron of this mesh and of `other` that share some volume."""
        check_tet_mesh(other)
        own, solid = self._tissue.connectivity, other._tissue.prepare()[0]
        search = partial(overlapping_cells, solid, self._tissue.vertices, own.corners)
        first, second = all_rows(search, np.empty((1024, 2), np.uint32)).T
        pairs = np.column_stack((own.rows[first], other._tissue.connectivity.rows[second]))
        return pairs[np.lexsort(pairs.T[::-1])]

    def _report_faults(self) -> None:
        """Log them, unless the last report on these tetrahedra, wherever they were, said so."""
        fault = self._tissue.fault
        if fault and fault not in self._reported:
            _log.warning("in %r, %s; depths and forces near there are unreliable", self, fault)
        self._reported.clear()
        self._reported.add(fault)

    def __repr__(self) -> str:
        return f"TetMesh({len(self.vertices)} vertices, {len(self.tetrahedra)} tetrahedra)"


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A view for users. The array itself stays writable, as the kernels are compiled for."""
    view = array.view()
    view.setflags(write=False)
    return view


def check_tet_mesh(mesh: object) -> None:
    """Raise unless `mesh` is a `TetMesh`."""
    if not isinstance(mesh, TetMesh):
        raise ProximityError(
            f"expected a TetMesh, not {type(mesh).__name__}; "
            "make one with TetMesh(vertices, tetrahedra)"
        )
