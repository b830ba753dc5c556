"""Depth between the nodes, and the nodes' shares of a force between them.

The paper interpolates depth linearly. That gives 0 throughout a tetrahedron whose nodes are all
on the surface, as every one is in some real meshes, and too little in any that touches it. So
there we add back what interpolation loses of the exact distance, and fade that out over the
next layer. The result is continuous, and equals the marched depth at each node.
"""

import math

import numpy as np

from proximity_monitor.compute.jit import inner, int64, kernel
from proximity_monitor.geometry.points import Stack
from proximity_monitor.geometry.tree import MAX_STACK
from proximity_monitor.geometry.triangles import Triangle, area_normal, triangle_at
from proximity_monitor.geometry.vectors import (
    UNTURNED,
    ZERO,
    Vec,
    add,
    cross,
    dot,
    greater,
    lesser,
    norm,
    row,
    scale,
    step,
    store,
    sub,
    unit,
    unrotate,
)
from proximity_monitor.results import Floats, Indices
from proximity_monitor.volume.connectivity import UNKNOWN, Graph
from proximity_monitor.volume.location import OUTSIDE, Hosts, Solid, cell_at
from proximity_monitor.volume.march import Marched
from proximity_monitor.volume.skin import Skin, foot_on, nearest, way_out
from proximity_monitor.volume.tetrahedron import Tetrahedron, shares_of


@inner
def _depth_within(
    graph: Graph, solid: Solid, skin: Skin, marched: Marched, host: int, point: Vec, stack: Stack
) -> tuple[float, Vec]:
    shares = shares_of(cell_at(solid, host), point)
    depth, way, shallow = 0.0, ZERO, 0.0
    for corner in range(4):
        node = solid.corners[host, corner]
        depth += shares[corner] * marched.depths[node]
        if marched.depths[node] > 0.0:
            way = step(way, row(marched.ways, node), shares[corner])
        if graph.shallow[node]:
            shallow += shares[corner]
    if shallow <= 0.0 and norm(way) > 1e-9:
        return greater(depth, 0.0), unit(way)
    exact, triangle = nearest(skin, point, math.inf, stack)
    lost = exact
    for corner in range(4):
        node = solid.corners[host, corner]
        if marched.exact[node] == UNKNOWN:
            marched.exact[node] = nearest(skin, row(solid.vertices, node), math.inf, stack)[0]
        lost -= shares[corner] * marched.exact[node]
    by_skin = way_out(skin, point, exact, triangle, stack)
    way = step(scale(way, 1.0 - shallow), by_skin, shallow)
    return greater(depth + shallow * lost, 0.0), unit(way) if norm(way) > 1e-9 else by_skin


@kernel
def depths_at(
    graph: Graph,
    solid: Solid,
    skin: Skin,
    marched: Marched,
    points: Floats,
    hosts: Hosts,
    reach: float,
) -> tuple[Floats, Floats]:
    """Signed depths and ways out. The hosts' nodes must have been marched to."""
    stack = np.empty(MAX_STACK, np.uint32)
    depths, ways = np.empty(len(points)), np.empty((len(points), 3))
    for index in range(len(points)):
        point, host = row(points, index), hosts[index]
        if host == OUTSIDE:
            distance, triangle = nearest(skin, point, reach, stack)
            depth = 0.0 - distance
            way = way_out(skin, point, depth, triangle, stack) if triangle >= 0 else ZERO
        else:
            depth, way = _depth_within(graph, solid, skin, marched, host, point, stack)
        depths[index] = depth
        store(ways, index, 0, way)
    return depths, ways


@inner
def _shares_on(t: Triangle, point: Vec) -> Vec:
    """The corners' shares of a point on a triangle. One with no area gives equal shares."""
    normal, offset = area_normal(t), sub(point, t[0])
    total = dot(normal, normal)
    if total == 0.0:
        return (1 / 3, 1 / 3, 1 / 3)
    b = lesser(greater(dot(cross(offset, sub(t[2], t[0])), normal) / total, 0.0), 1.0)
    c = lesser(greater(dot(cross(sub(t[1], t[0]), offset), normal) / total, 0.0), 1.0 - b)
    return (1.0 - b - c, b, c)


@inner
def _couple(t: Tetrahedron, torque: Vec) -> Tetrahedron:
    """The least forces on the corners that sum to zero and exert `torque`.

    They are those of a rigid spin. Corners on one line cannot exert every torque, and get none.
    """
    centre = scale(add(add(t[0], t[1]), add(t[2], t[3])), 0.25)
    arms = (sub(t[0], centre), sub(t[1], centre), sub(t[2], centre), sub(t[3], centre))
    x = y = z = ZERO  # The rows of the corners' inertia.
    for arm in arms:
        x = add(x, cross(arm, cross(UNTURNED[0], arm)))
        y = add(y, cross(arm, cross(UNTURNED[1], arm)))
        z = add(z, cross(arm, cross(UNTURNED[2], arm)))
    determinant, spin = dot(x, cross(y, z)), ZERO
    if determinant > 1e-12 * (x[0] + y[1] + z[2]) ** 3:
        spin = scale(unrotate((cross(y, z), cross(z, x), cross(x, y)), torque), 1.0 / determinant)
    return (cross(spin, arms[0]), cross(spin, arms[1]), cross(spin, arms[2]), cross(spin, arms[3]))


@inner
def _push(totals: Floats, node: int, force: Vec) -> None:
    store(totals, node, 0, add(row(totals, node), force))


@kernel
def add_forces(
    solid: Solid,
    skin: Skin,
    owners: Indices,
    points: Floats,
    hosts: Hosts,
    forces: Floats,
    totals: Floats,
) -> None:
    """Add to the nodes' `totals` what has the same force and torque as `forces` at `points`.

    From outside, a force acts at the nearest point of the surface, and its tetrahedron takes the
    torque of the gap. Extrapolated shares would do as much, but grow without limit in a sliver.
    """
    stack = np.empty(MAX_STACK, np.uint32)
    for index in range(len(points)):
        point, force, host = row(points, index), row(forces, index), hosts[index]
        if host != OUTSIDE:
            shares = shares_of(cell_at(solid, host), point)
            for corner in range(4):
                _push(totals, solid.corners[host, corner], scale(force, shares[corner]))
            continue
        triangle = nearest(skin, point, math.inf, stack)[1]
        t, host = triangle_at(skin.vertices, skin.triangles, triangle), int64(owners[triangle])
        on_face = _shares_on(t, foot_on(skin, triangle, point))
        for corner in range(3):
            _push(totals, skin.triangles[triangle, corner], scale(force, on_face[corner]))
        turning = _couple(cell_at(solid, host), cross(sub(point, unrotate(t, on_face)), force))
        for corner in range(4):
            _push(totals, solid.corners[host, corner], turning[corner])
