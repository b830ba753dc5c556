"""One step of the depth search: probe a region of the guest, and queue its parts.

A bound from one of the host's triangles holds only if that is not buried. Each step checks the
triangles that it uses. If triangle t may be, it returns -1 - t in place of the queue's size.
"""

import math
from typing import NamedTuple

from proximity_monitor.compute.jit import inline, inner, int64
from proximity_monitor.distance.pieces import (
    corner_distances,
    cut,
    cuts,
    find_cutter,
    peak,
    plane_sides,
    plateau_sides,
    straddles,
)
from proximity_monitor.distance.queue import Ball, Region, offer
from proximity_monitor.distance.search import Scratch, Witness
from proximity_monitor.distance.slabs import box_within, halves_along, parts_within
from proximity_monitor.geometry.boxes import Box, farthest_in_box, moved_box, reach_along
from proximity_monitor.geometry.exposure import is_exposed
from proximity_monitor.geometry.points import Stack, is_ball_inside, nearest_exit, to_walls
from proximity_monitor.geometry.shape import CRACK, ENCLOSED, WALLED, Shape
from proximity_monitor.geometry.tree import CHILD, END, START, box_at, longest_side
from proximity_monitor.geometry.triangles import (
    Triangle,
    centroid,
    closest_on_triangle,
    farthest_corner,
    halves,
    heights,
    longest_edge_first,
    moved,
    triangle_at,
)
from proximity_monitor.geometry.vectors import ZERO, Transform, Vec, dot, least, most, norm, sub

_SLACK = 1 / 8
"""The share of `gap` by which a piece may reach past a plane and still count as on one side."""

_SHORTER = 0.75
"""A node is sliced rather than opened if a child is more than this share of its length."""


class Search(NamedTuple):
    """What stays the same for one guest and its host."""

    guest_to_host: Transform
    gap: float
    walls: Box
    """Around the host."""
    leeway: float
    """No point is deeper than its way to the nearest wall and this, since that way meets an
    exit or a crack. Behind a skirt it does not. Infinite if the material is not enclosed."""


@inline
def _host_triangle(host: Shape, index: int) -> Triangle:
    return triangle_at(host.vertices, host.triangles, index)


@inner
def search_in(host: Shape, guest_to_host: Transform, gap: float) -> Search:
    walls = box_at(host.tree, 0)
    leeway = 2.0 * norm(walls.half) if host.state[WALLED] else host.state[CRACK]
    return Search(guest_to_host, gap, walls, leeway if host.rule == ENCLOSED else math.inf)


@inline
def ceiling_of(search: Search) -> float:
    return least(search.walls.half) + search.leeway


@inline
def _depth_within(search: Search, room: float) -> float:
    """For a region that has no point more than `room` inside the walls."""
    return 0.0 if room < 0.0 and search.leeway < math.inf else room + search.leeway


@inline
def _box_ceiling(search: Search, box: Box) -> float:
    walls, room = search.walls, math.inf
    for axis in range(3):
        normal = walls.axes[axis]
        aside = abs(dot(sub(box.centre, walls.centre), normal)) - reach_along(box, normal)
        room = min(room, walls.half[axis] - aside)
    return _depth_within(search, room)


@inline
def _piece_ceiling(search: Search, piece: Triangle) -> float:
    walls, room = search.walls, math.inf
    for axis in range(3):
        along = heights(piece, walls.centre, walls.axes[axis])
        room = min(room, walls.half[axis] - max(least(along), -most(along)))
    return _depth_within(search, room)


@inline
def _ball_at(
    host: Shape, gap: float, point: Vec, room: float, known: Ball, stack: Stack
) -> tuple[Ball, bool]:
    """The ball about a point that has `room` to the boundary, and whether it is inside.

    Balls that overlap are on the same side, which spares a ray.
    """
    shared = room + abs(known.radius) - norm(sub(point, known.centre))
    if known.radius and shared > gap + 2.0 * host.state[CRACK]:
        inside = known.radius > 0.0
    else:
        inside = is_ball_inside(host, point, room, stack)
    sure = room > gap + host.state[CRACK]
    return Ball(point, room if inside else -room) if sure else known, inside


@inner
def open_node(
    guest: Shape,
    host: Shape,
    search: Search,
    region: Region,
    floor: float,
    size: int,
    scratch: Scratch,
) -> int:
    """Queue the slices, children or triangles of a node, unless all of it is too shallow."""
    tree, slab, to_host, stack = guest.tree, region.piece, search.guest_to_host, scratch.stack
    box, _ = box_within(moved_box(to_host, box_at(tree, region.node)), slab)
    if _box_ceiling(search, box) <= 0.0:
        return size
    clear, nearest, near = nearest_exit(host, box.centre, region.near, stack)
    bound, radius = min(region.bound, farthest_in_box(box, nearest)), norm(box.half)
    buried, ball = region.buried, region.ball
    if not buried and radius - clear < bound:
        to_wall = to_walls(host, box.centre, stack)
        if to_wall > radius:
            ball, inside = _ball_at(host, search.gap, box.centre, min(clear, to_wall), ball, stack)
            buried = inside and radius < clear
            bound = bound if inside else radius - clear
    # A point that is this near to a face may lie between two that touch.
    if (bound > 0.0 or clear <= search.gap) and not is_exposed(host, near, stack):
        return -1 - near
    if bound <= 0.0:
        return size

    node, enough = region.node, floor + search.gap
    rest = Region(bound, node, node, slab, near, near, buried, ball, region.second)
    if bound <= enough:
        return offer(scratch, size, rest, enough)
    child = int64(tree.nodes[node, CHILD])
    front, back, slender = halves_along(box, slab, longest_side(tree, node))
    if slender and child:
        longest = max(longest_side(tree, child), longest_side(tree, child + 1))
        slender = longest > _SHORTER * 2.0 * most(box.half)
    if not (slender or child):
        return _offer_triangles(guest, host, search, rest, enough, size, scratch)
    parts = ((node, front), (node, back)) if slender else ((child, slab), (child + 1, slab))
    witness = _host_triangle(host, near)
    for node, slab in parts:
        part, exists = box_within(moved_box(to_host, box_at(tree, node)), slab)
        if exists:
            reach = farthest_in_box(part, closest_on_triangle(part.centre, witness))
            reach = min(bound, reach, _box_ceiling(search, part))
            found = Region(reach, node, node, slab, near, near, buried, ball, region.second)
            size = offer(scratch, size, found, enough)
    return size


@inline
def _as_piece(parent: Region, triangle: int, piece: Triangle, bound: float) -> Region:
    return Region(
        min(bound, parent.bound),
        int64(-1),
        triangle,
        piece,
        parent.near,
        parent.also_near,
        parent.buried,
        parent.ball,
        parent.second,
    )


@inner
def _offer_triangles(
    guest: Shape,
    host: Shape,
    search: Search,
    leaf: Region,
    enough: float,
    size: int,
    scratch: Scratch,
) -> int:
    tree, witness = guest.tree, _host_triangle(host, leaf.near)
    for place in range(tree.nodes[leaf.node, START], tree.nodes[leaf.node, END]):
        index = int64(tree.order[place])
        whole = moved(search.guest_to_host, triangle_at(guest.vertices, guest.triangles, index))
        parts, count = parts_within(whole, leaf.piece)
        for part in range(count):
            piece = parts[part]
            bound = _piece_ceiling(search, piece)
            if bound > enough:
                bound = min(bound, most(corner_distances(piece, witness)))
            size = offer(scratch, size, _as_piece(leaf, index, piece, bound), enough)
    return size


@inner
def refine_piece(
    host: Shape, search: Search, region: Region, best: Witness, size: int, scratch: Scratch
) -> tuple[Witness, int]:
    """Probe a piece where it may be deepest, and queue its parts that could be deeper still."""
    piece, bound, buried, ball = region.piece, region.bound, region.buried, region.ball
    near, also_near, gap, stack = region.near, region.also_near, search.gap, scratch.stack
    cutter, slack = int64(-1), _SLACK * gap
    if not buried:
        centre = centroid(piece)
        radius = farthest_corner(piece, centre)
        also_near = near
        clear, nearest, near = nearest_exit(host, centre, near, stack)
        to_wall = to_walls(host, centre, stack)
        ball, inside = _ball_at(host, gap, centre, min(clear, to_wall), ball, stack)
        if not inside and to_wall > radius:
            bound = min(bound, radius - clear)
        if bound <= best.distance and clear > gap:
            return best, size
        if not is_exposed(host, near, stack):
            return best, -1 - near
        if clear < radius and cuts(piece, _host_triangle(host, near), slack):
            cutter = near
        elif min(clear, to_wall) < radius:
            cutter = find_cutter(piece, host, slack, stack)
        if cutter < 0 and not inside:
            return best, size
        buried = cutter < 0 and min(clear, to_wall) > slack
        if inside and clear > best.distance:
            best = Witness(clear, centre, nearest, region.triangle, near)

    first = corner_distances(piece, _host_triangle(host, near))
    second = corner_distances(piece, _host_triangle(host, also_near))
    height, summit = peak(piece, first, second)
    if height > best.distance:
        depth, nearest, probed = nearest_exit(host, summit, near, stack)
        if not is_exposed(host, probed, stack):
            return best, -1 - probed
        if depth > best.distance:
            if host.state[WALLED]:
                inside = buried or is_ball_inside(host, summit, 0.0, stack)
            else:
                ball, inside = _ball_at(host, gap, summit, depth, ball, stack)
            if inside:
                best = Witness(depth, summit, nearest, region.triangle, probed)
        third = corner_distances(piece, _host_triangle(host, probed))
        with_first, with_second = peak(piece, first, third)[0], peak(piece, second, third)[0]
        height = min(height, with_first, with_second)
        near, also_near = probed, (near if with_first <= with_second else also_near)
    bound, enough = min(bound, height), best.distance + gap
    rest = Region(
        bound, region.node, region.triangle, piece, near, also_near, buried, ball, region.second
    )
    if bound <= enough:
        return best, offer(scratch, size, rest, enough)
    return best, _split_piece(host, search, rest, cutter, enough, size, scratch)


@inner
def _split_piece(
    host: Shape,
    search: Search,
    region: Region,
    cutter: int,
    enough: float,
    size: int,
    scratch: Scratch,
) -> int:
    """Cut along the host's surface or edges where that settles a part; else halve the piece."""
    piece, slack = longest_edge_first(region.piece), _SLACK * search.gap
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
        bound = _piece_ceiling(search, part)
        if bound > enough:
            height, _ = peak(part, corner_distances(part, near), corner_distances(part, also_near))
            bound = min(bound, height)
        size = offer(scratch, size, _as_piece(region, region.triangle, part, bound), enough)
    return size
