"""The deepest point of one surface, the guest, in the material of another, the host.

Branch and bound, in the host's frame. The region with the highest upper bound is probed and split
until no bound exceeds the deepest probe by more than `gap`. The deepest point can lie in the
middle of a triangle, so triangles are split too.
"""

import math
from typing import NamedTuple

from proximity_monitor.compute.jit import inline, inner, int64
from proximity_monitor.distance.pieces import (
    corner_distances,
    cut,
    find_cutter,
    peak,
    plane_sides,
    plateau_sides,
    straddles,
)
from proximity_monitor.distance.queue import BOUND, Region, offer, pop
from proximity_monitor.distance.search import DEPTH_STEPS, Scratch, Witness
from proximity_monitor.geometry.boxes import farthest_in_box, moved_box, squared_gap
from proximity_monitor.geometry.points import (
    is_inside,
    near_shadow_edge,
    nearest_point,
    to_openings,
)
from proximity_monitor.geometry.shape import Shape, has_openings, surface_node
from proximity_monitor.geometry.topology import ENCLOSED
from proximity_monitor.geometry.tree import CHILD, END, MAX_LEAF, START, box_at
from proximity_monitor.geometry.triangles import (
    Triangle,
    centroid,
    closest_on_triangle,
    farthest_corner,
    halves,
    longest_edge_first,
    moved,
    triangle_at,
)
from proximity_monitor.geometry.vectors import ZERO, Transform, least, most, norm

_BASE_STEPS, _STEPS_PER_TRIANGLE = 100_000, 2
"""The search gives up after this many regions, and returns the bound that it has reached."""

_SLACK = 1 / 8
"""The share of `gap` by which a piece may reach past a plane and still count as on one side."""


class Search(NamedTuple):
    """What stays the same throughout one search."""

    guest_to_host: Transform
    gap: float


@inline
def _host_triangle(host: Shape, index: int) -> Triangle:
    return triangle_at(host.vertices, host.triangles, index)


@inline
def _ceiling(host: Shape) -> float:
    """No point is deeper: the way to its box's nearest side meets a triangle or a cap."""
    if host.rule != ENCLOSED:
        return math.inf
    across = 0.0
    for index in range(host.surface, len(host.triangles)):
        cap = _host_triangle(host, index)
        across = max(across, farthest_corner(cap, centroid(cap)))
    return least(box_at(host.tree, 0).half) + across


@inner
def deepest_point(
    guest: Shape, host: Shape, search: Search, best: Witness, scratch: Scratch
) -> tuple[Witness, float, bool]:
    """Improve on `best`, whose distance is a depth and whose body a is the guest.

    Also returns an upper bound on the depth, and whether that is within `gap` of the witness.
    """
    queue = scratch.queue
    zero, node = int64(0), surface_node(guest)
    scratch.settled[0] = 0.0
    root = Region(_ceiling(host), node, zero, (ZERO, ZERO, ZERO), zero, zero, False)
    size = offer(scratch, zero, root, best.distance)
    steps = _BASE_STEPS + _STEPS_PER_TRIANGLE * (len(guest.triangles) + len(host.triangles))
    while size and queue[0, BOUND] > best.distance + search.gap:
        if not steps or size + MAX_LEAF > len(queue):
            return best, queue[0, BOUND], False
        steps -= 1
        scratch.counts[DEPTH_STEPS] += 1
        region, size = pop(queue, size)
        if region.node >= 0:
            size = _open_node(
                guest, host, search, region, best.distance + search.gap, size, scratch
            )
        else:
            best, size = _refine_piece(host, search.gap, region, best, size, scratch)
    return best, max(best.distance, scratch.settled[0], queue[0, BOUND] if size else 0.0), True


@inner
def _open_node(
    guest: Shape,
    host: Shape,
    search: Search,
    region: Region,
    enough: float,
    size: int,
    scratch: Scratch,
) -> int:
    """Queue the children or the triangles of a node, unless all of it is too shallow."""
    tree = guest.tree
    box = moved_box(search.guest_to_host, box_at(tree, region.node))
    if host.rule == ENCLOSED and squared_gap(box, box_at(host.tree, 0)) > 0.0:
        return size
    clear, nearest, near = nearest_point(host, box.centre, region.near, scratch.stack)
    bound, radius, buried = (
        min(region.bound, farthest_in_box(box, nearest)),
        norm(box.half),
        region.buried,
    )
    if not buried and radius - clear < bound and not near_shadow_edge(host, box.centre, radius):
        shut = to_openings(host, box.centre, scratch.stack) > radius
        if shut and is_inside(host, box.centre, scratch.stack):
            buried = radius < clear
        elif shut:
            bound = radius - clear
    if bound <= 0.0:
        return size

    witness, child = _host_triangle(host, near), int64(tree.nodes[region.node, CHILD])
    if child:
        for node in range(child, child + 2):
            part = moved_box(search.guest_to_host, box_at(tree, node))
            reach = min(bound, farthest_in_box(part, closest_on_triangle(part.centre, witness)))
            found = Region(reach, node, node, region.piece, near, near, buried)
            size = offer(scratch, size, found, enough)
        return size
    for place in range(tree.nodes[region.node, START], tree.nodes[region.node, END]):
        index = int64(tree.order[place])
        piece = moved(search.guest_to_host, triangle_at(guest.vertices, guest.triangles, index))
        reach = min(bound, most(corner_distances(piece, witness)))
        found = Region(reach, int64(-1), index, piece, near, near, buried)
        size = offer(scratch, size, found, enough)
    return size


@inner
def _refine_piece(
    host: Shape, gap: float, region: Region, best: Witness, size: int, scratch: Scratch
) -> tuple[Witness, int]:
    """Probe a piece where it may be deepest, and queue its parts that could be deeper still."""
    piece, bound, buried, stack = region.piece, region.bound, region.buried, scratch.stack
    near, also_near, slack = region.near, region.also_near, _SLACK * gap
    cutter = int64(-1)
    if not buried:
        centre = centroid(piece)
        radius = farthest_corner(piece, centre)
        also_near = near
        clear, nearest, near = nearest_point(host, centre, near, stack)
        inside = is_inside(host, centre, stack)
        if near_shadow_edge(host, centre, radius):
            inside |= radius < gap  # Too small to tell, so take the side with less room.
        else:
            opening = to_openings(host, centre, stack)
            if not inside and opening > radius:
                bound = min(bound, radius - clear)
            if bound <= best.distance:
                return best, size
            if min(clear, opening) < radius:
                cutter = find_cutter(piece, host, slack, stack)
            if cutter < 0 and not inside:
                return best, size
            buried = cutter < 0 and min(clear, opening) > slack
        if inside and clear > best.distance:
            best = Witness(clear, centre, nearest, region.triangle, near)

    first = corner_distances(piece, _host_triangle(host, near))
    second = corner_distances(piece, _host_triangle(host, also_near))
    height, summit = peak(piece, first, second)
    if height > best.distance:
        depth, nearest, probed = nearest_point(host, summit, near, stack)
        if depth > best.distance and (
            (buried and has_openings(host)) or is_inside(host, summit, stack)
        ):
            best = Witness(depth, summit, nearest, region.triangle, probed)
        third = corner_distances(piece, _host_triangle(host, probed))
        with_first, with_second = peak(piece, first, third)[0], peak(piece, second, third)[0]
        height = min(height, with_first, with_second)
        near, also_near = probed, (near if with_first <= with_second else also_near)
    bound = min(bound, height)
    rest = Region(bound, region.node, region.triangle, piece, near, also_near, buried)
    enough = best.distance + gap
    if bound <= enough:
        return best, offer(scratch, size, rest, enough)
    return best, _split_piece(host, gap, rest, cutter, enough, size, scratch)


@inner
def _split_piece(
    host: Shape, gap: float, region: Region, cutter: int, enough: float, size: int, scratch: Scratch
) -> int:
    """Cut along the host's surface or edges where that settles a part; else halve the piece."""
    piece, slack = longest_edge_first(region.piece), _SLACK * gap
    near, also_near = _host_triangle(host, region.near), _host_triangle(host, region.also_near)
    guide = near if cutter < 0 else _host_triangle(host, cutter)
    sides = ZERO
    # A cut by a much smaller triangle settles little, and leaves slivers.
    if farthest_corner(piece, piece[0]) < 4.0 * farthest_corner(guide, guide[0]):
        sides = (
            plateau_sides(piece, near, enough, slack) if cutter < 0 else plane_sides(piece, guide)
        )
    first, second = halves(piece)
    parts, count = (first, second, second), 2
    if straddles(sides, slack):
        parts, count = cut(piece, sides), 3
    for index in range(count):
        part = parts[index]
        height, _ = peak(part, corner_distances(part, near), corner_distances(part, also_near))
        bound = min(height, region.bound)
        found = Region(
            bound, region.node, region.triangle, part, region.near, region.also_near, region.buried
        )
        size = offer(scratch, size, found, enough)
    return size
