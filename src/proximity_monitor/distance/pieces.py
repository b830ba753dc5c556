"""Bounds and cuts for the pieces of triangles that the depth search refines."""

from proximity_monitor.compute.jit import inline, inner, int64
from proximity_monitor.geometry.boxes import Box, box_around
from proximity_monitor.geometry.points import Stack
from proximity_monitor.geometry.shape import WALLED, Shape, exit_node
from proximity_monitor.geometry.tree import push_children, squared_gap_to_box
from proximity_monitor.geometry.triangles import (
    Triangle,
    area_normal,
    closest_on_triangles,
    distance_to_triangle,
    heights,
    triangle_at,
    turned,
)
from proximity_monitor.geometry.vectors import (
    ZERO,
    Vec,
    absolute,
    cross,
    least,
    lesser,
    most,
    step,
    sub,
    unit,
)


@inner
def corner_distances(piece: Triangle, host: Triangle) -> Vec:
    return (
        distance_to_triangle(piece[0], host),
        distance_to_triangle(piece[1], host),
        distance_to_triangle(piece[2], host),
    )


@inner
def peak(piece: Triangle, first: Vec, second: Vec) -> tuple[float, Vec]:
    """An upper bound on a piece's distance to the nearer of two triangles, and where it is met.

    `first` and `second` are `corner_distances`. Distance to a triangle is convex, so it lies below
    the linear interpolation of those. The lesser of two linear functions peaks at a corner, or on
    an edge where they cross.
    """
    bound, where = -1.0, piece[0]
    for corner in range(3):
        following = (corner + 1) % 3
        if lesser(first[corner], second[corner]) > bound:
            bound, where = lesser(first[corner], second[corner]), piece[0]
        here, there = first[corner] - second[corner], first[following] - second[following]
        if (here < 0.0) != (there < 0.0):
            share = here / (here - there)
            value = first[corner] + share * (first[following] - first[corner])
            if value > bound:
                bound, where = value, step(piece[0], sub(piece[1], piece[0]), share)
        piece = turned(piece)
    return bound, where


@inline
def straddles(sides: Vec, slack: float) -> bool:
    return least(sides) < -slack and most(sides) > slack


@inline
def plane_sides(piece: Triangle, host: Triangle) -> Vec:
    """The signed distance of each corner of the piece from the plane of `host`."""
    return heights(piece, host[0], unit(area_normal(host)))


@inline
def cuts(piece: Triangle, host: Triangle, slack: float) -> bool:
    """Whether `host` meets the piece, and has some of it on each side."""
    return (
        straddles(plane_sides(piece, host), slack) and closest_on_triangles(piece, host)[0] <= slack
    )


@inline
def _may_meet(box: Box, t: Triangle, slack: float) -> bool:
    for axis in (2, 1, 0):  # The box around a piece is thinnest along its last axis.
        along, reach = heights(t, box.centre, box.axes[axis]), box.half[axis] + slack
        if least(along) > reach or most(along) < -reach:
            return False
    return True


@inner
def find_cutter(piece: Triangle, host: Shape, slack: float, stack: Stack) -> int:
    """A boundary triangle that meets the piece and has some of it on each side, or else -1."""
    tree, box = host.tree, box_around(piece)
    stack[0], waiting = 0 if host.state[WALLED] else exit_node(host), 1
    while waiting:
        waiting -= 1
        node = stack[waiting]
        if squared_gap_to_box(tree, node, box) > slack * slack:
            continue
        waiting, places = push_children(tree, node, stack, waiting)
        for place in places:
            t = triangle_at(host.vertices, host.triangles, tree.order[place])
            if _may_meet(box, t, slack) and cuts(piece, t, slack):
                return int64(tree.order[place])
    return int64(-1)


@inner
def plateau_sides(piece: Triangle, host: Triangle, ceiling: float, slack: float) -> Vec:
    """Where to cut a piece that lies along the plane of `host` but reaches past its edges.

    Over the triangle itself the distance is at most `ceiling`, so cutting along an edge settles
    that part at once, where halving would have to trace the whole edge. Zero if that is no use.
    """
    normal = unit(area_normal(host))
    if most(absolute(heights(piece, host[0], normal))) <= ceiling:
        for _ in range(3):
            sides = heights(piece, host[0], unit(cross(sub(host[1], host[0]), normal)))
            if straddles(sides, slack):
                return sides
            host = turned(host)
    return ZERO


@inner
def cut(piece: Triangle, sides: Vec) -> tuple[Triangle, Triangle, Triangle]:
    """Three triangles that cover the piece, each on one side of the plane that gave `sides`."""
    while (sides[1] < 0.0) != (sides[2] < 0.0):
        piece, sides = turned(piece), (sides[1], sides[2], sides[0])
    left = step(piece[0], sub(piece[1], piece[0]), sides[0] / (sides[0] - sides[1]))
    right = step(piece[0], sub(piece[2], piece[0]), sides[0] / (sides[0] - sides[2]))
    return (piece[0], left, right), (left, piece[1], piece[2]), (left, piece[2], right)
