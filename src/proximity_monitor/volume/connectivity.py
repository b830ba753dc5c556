"""All that stays true of a tetrahedral mesh while it deforms. A cut makes a new one."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from proximity_monitor.errors import ProximityError
from proximity_monitor.geometry.tree import (
    NO_TREE,
    START,
    VERTEX_END,
    VERTEX_START,
    Tree,
    aligned_tree,
    fitted_to,
    split_points,
)
from proximity_monitor.results import Floats, Indices
from proximity_monitor.volume.cells import FACES, match_faces, proper_rows
from proximity_monitor.volume.tetrahedron import volumes

UNKNOWN = -1.0
"""The depth of a node that no march has reached."""

_SURFACE_LEAF = 8
_CELL_LEAVES, _CELL_LEAF = 2000, (2, 64)
"""About how many leaves hold the tetrahedra, and the limits to their size. Small leaves find a
point sooner, and large ones are refitted sooner."""


class Lists(NamedTuple):
    """List i is `items[starts[i]:starts[i + 1]]`."""

    starts: Indices
    items: Indices


class Graph(NamedTuple):
    """What a march walks over, for n nodes."""

    neighbours: Lists
    """The nodes that share an edge with each node."""
    fans: Lists
    """The surface triangles at each node."""
    boundary: Indices
    """The nodes on the surface."""
    shallow: NDArray[np.bool_]
    """(n,): whether a node is on the surface or one edge from it."""


class Connectivity:
    """Built from the first vertices, which settle which way round each part is."""

    def __init__(self, vertices: Floats, tetrahedra: Indices) -> None:
        count = len(vertices)
        self.rows = proper_rows(tetrahedra)
        """For each of `corners`, its row in `tetrahedra`."""
        cells = tetrahedra[self.rows]
        sizes = volumes(vertices, cells)
        if not sizes.any():
            raise ProximityError("every tetrahedron is flat: the mesh has no volume")
        faces = cells[:, FACES].reshape(-1, 3)
        alone, twins = match_faces(faces)
        if not len(alone):
            raise ProximityError("the tetrahedra have no surface: they lie over one another")
        backward = _backward(faces, twins, sizes)
        cells[backward] = cells[backward][:, [1, 0, 2, 3]]
        self.corners: Indices = cells
        """(k, 4), ordered so that a negative volume means an inverted tetrahedron."""
        self.triangles: Indices = np.where(
            backward[alone // 4, None], faces[alone, ::-1], faces[alone]
        )
        """(m, 3): the surface, wound outward."""
        self.owners = (alone // 4).astype(np.uint32)
        """(m,): each triangle's tetrahedron."""
        sides = vertices[self.triangles[:, 1]] - vertices[self.triangles[:, 0]]
        self.grain = float(np.linalg.norm(sides, axis=1).mean())
        """About how long an edge of the surface is."""
        self.graph = _graph(cells, self.triangles, count)
        self.unmarched: Floats = np.where(np.diff(self.graph.neighbours.starts), UNKNOWN, 0.0)
        """(n,): the depths before any march. Boundary and unused nodes have 0."""
        self.unmarched[self.graph.boundary] = 0.0
        self.cell_boxes = vertices, fitted_to(_cell_tree(vertices, cells), vertices)
        """The last vertices that the cells' boxes were fitted to, and those boxes."""
        self.surface_tree = aligned_tree(vertices, self.triangles, len(alone), _SURFACE_LEAF)

    @cached_property
    def edges(self) -> tuple[Indices, Lists]:
        """(e, 2): the surface's edges; and the triangles at each."""
        ends = np.sort(self.triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1)
        _, first, edge = np.unique(ends.view(np.uint64).ravel(), True, True)
        return ends[first], _lists(edge, np.arange(len(ends)) // 3, len(first))


def components(first: NDArray[Any], second: NDArray[Any], count: int) -> NDArray[np.int32]:
    """A label for each of `count` things, the same for any that a chain of pairs joins."""
    links = csr_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    labels: NDArray[np.int32] = connected_components(links, directed=False)[1]
    return labels


def _lists(keys: NDArray[Any], items: NDArray[Any], count: int) -> Lists:
    """For each key below `count`, its distinct items."""
    shape = count, int(items.max()) + 1
    table = csr_array((np.ones(keys.size, bool), (keys.ravel(), items.ravel())), shape=shape)
    return Lists(table.indptr.astype(np.uint32), table.indices.astype(np.uint32))


def _backward(faces: Indices, twins: NDArray[np.intp], sizes: Floats) -> NDArray[np.bool_]:
    """Which tetrahedra list their corners the wrong way round.

    Files use either order, so a sign alone does not mark an inverted one. Neighbours must wind
    their shared face oppositely, and each part's whole volume must be positive.
    """
    count, (a, b, c) = len(sizes), faces.T
    winding = (a < b) ^ (b < c) ^ (c < a)
    flip = count * (winding[twins[:, 0]] == winding[twins[:, 1]])
    first, second = (twins // 4).T
    # Each tetrahedron appears as listed and as reversed, linked to what agrees with it.
    labels = components(
        np.concatenate((first, first + count)),
        np.concatenate((second + flip, second + count - flip)),
        2 * count,
    )
    listed, opposite = labels[:count], labels[count:]
    totals = np.bincount(labels, np.concatenate((sizes, -sizes)))
    # Where cells overlap, no order may agree all round; then each is judged alone.
    backward: NDArray[np.bool_] = np.where(listed == opposite, sizes, totals[listed]) < 0
    return backward


def _graph(cells: Indices, triangles: Indices, count: int) -> Graph:
    neighbours = _lists(cells.repeat(3, axis=1), cells[:, FACES], count)
    fans = _lists(triangles, np.arange(len(triangles)).repeat(3), count)
    on_surface = np.diff(fans.starts) > 0
    shallow = np.zeros(count, bool)
    shallow[cells[on_surface[cells].any(axis=1)]] = True
    return Graph(neighbours, fans, np.flatnonzero(on_surface).astype(np.uint32), shallow)


def _cell_tree(vertices: Floats, cells: Indices) -> Tree:
    """A tree like that of triangles, whose boxes are not fitted yet."""
    size = int(np.clip(len(cells) // _CELL_LEAVES, *_CELL_LEAF))
    centres = sum((vertices[cells[:, corner]] for corner in (1, 2, 3)), vertices[cells[:, 0]])
    nodes, order = split_points(centres, size, 0)
    leaf_of = np.arange(len(cells)) // size
    starts, leaf_vertices = _lists(leaf_of.repeat(4), cells[order], int(leaf_of[-1]) + 1)
    leaf = nodes[:, START] // size
    nodes[:, VERTEX_START], nodes[:, VERTEX_END] = starts[leaf], starts[leaf + 1]
    return NO_TREE._replace(
        nodes=nodes, bounds=np.empty((len(nodes), 6)), order=order, leaf_vertices=leaf_vertices
    )
