"""The parts of one surface that lie behind another (Sud et al., section 3.3).

The crossing triangles cut a surface into parts, each wholly in or out of the other body. A sheet
has no inside, and neither has a body for itself, so there the part that reaches farthest is out,
and the others have gone through.

Each function gives, by vertex, the lowest vertex of its part if that lies behind, and else -1.
"""

import numpy as np

from proximity_monitor.compute.jit import inline, inner, int64, kernel, uint64
from proximity_monitor.geometry.boxes import moved_box, squared_gap
from proximity_monitor.geometry.patches import Ints, join
from proximity_monitor.geometry.points import Stack, is_inside
from proximity_monitor.geometry.poses import placed
from proximity_monitor.geometry.shape import CRACK, ENCLOSED, Shape
from proximity_monitor.geometry.tree import CHILD, END, MAX_STACK, START, box_at
from proximity_monitor.geometry.vectors import Transform, apply, inverse, row
from proximity_monitor.results import Floats, Indices

_UNTESTED, _OUT, _IN = range(3)


@inline
def root_of(parents: Ints, item: int) -> int:
    """The lowest item of its set."""
    at = uint64(item)
    while uint64(parents[at]) != at:
        parents[at] = parents[uint64(parents[at])]
        at = uint64(parents[at])
    return int64(at)


@inline
def unite(parents: Ints, one: int, other: int) -> None:
    if parents[uint64(one)] != parents[uint64(other)]:
        one, other = root_of(parents, one), root_of(parents, other)
        parents[uint64(max(one, other))] = min(one, other)


@kernel
def each_alone(count: int) -> Ints:
    """The `parents` of as many sets as items."""
    parents = np.empty(count, np.int64)
    for item in range(count):
        parents[item] = item
    return parents


@inner
def _list_near(
    guest: Shape, host: Shape, to_host: Transform, touch: float, stack: Stack, out: Indices
) -> int:
    """Write the guest's triangles that may reach into the host's material, and count them."""
    around = moved_box(inverse(to_host), box_at(host.tree, int64(0)))
    reach = 2.0 * touch + guest.state[CRACK] + host.state[CRACK]
    stack[0], waiting, count = 0, 1, 0
    while waiting:
        waiting -= 1
        node = int64(stack[waiting])
        if host.rule == ENCLOSED and squared_gap(box_at(guest.tree, node), around) > reach**2:
            continue
        child = guest.tree.nodes[node, CHILD]
        if child:
            stack[waiting], stack[waiting + 1] = child, child + 1
            waiting += 2
            continue
        for place in range(guest.tree.nodes[node, START], guest.tree.nodes[node, END]):
            out[count] = guest.tree.order[place]
            count += 1
    return count


@kernel
def parts_inside(
    guest: Shape, host: Shape, to_host: Transform, crossing: Ints, touch: float
) -> Ints:
    """For fitted trees, and a host that has an inside. `crossing` lists the guest's triangles."""
    count, stack = len(guest.vertices), np.empty(MAX_STACK, np.uint32)
    near = np.empty(len(guest.welded), np.uint32)
    near = near[: _list_near(guest, host, to_host, touch, stack, near)]
    cut, sides = np.zeros(len(guest.welded), np.uint8), np.zeros(count, np.uint8)
    for index in crossing:
        cut[index] = 1
    parents, parts = each_alone(count), np.full(count, -1)
    for index in near:
        corners = row(guest.welded, int64(index))
        if not cut[index]:
            unite(parents, corners[0], corners[1])
            unite(parents, corners[0], corners[2])
    for index in near:
        for vertex in row(guest.welded, int64(index)):
            if parts[vertex] >= 0:
                continue
            root = root_of(parents, vertex)
            if sides[root] == _UNTESTED:
                inside = is_inside(host, apply(to_host, row(guest.vertices, root)), stack)
                sides[root] = _IN if inside else _OUT
            if sides[root] == _IN:
                parts[vertex] = root
    return parts


def parts_gone_through(guest: Shape, to_b: Floats, crossing: Ints, rim: Floats) -> Ints:
    """For a host with no inside. `rim` has the points of crossing, in b's frame."""
    count = len(guest.vertices)
    if not len(crossing):
        return np.full(count, -1)
    whole = np.delete(guest.welded, crossing, axis=0)
    parts, behind = join(count, whole), np.zeros(count, bool)
    roots = np.intersect1d(parts[guest.welded[crossing]], parts[whole[:, 0]])
    reach, pieces = np.zeros(count), join(count, guest.welded)[roots]
    away = np.linalg.norm(placed(to_b, guest.vertices) - rim.mean(axis=0), axis=1)
    np.maximum.at(reach, parts, away)
    ranked = np.lexsort((reach[roots], pieces))
    behind[roots[ranked[:-1]]] = pieces[ranked[:-1]] == pieces[ranked[1:]]
    return np.where(behind[parts], parts, -1)
