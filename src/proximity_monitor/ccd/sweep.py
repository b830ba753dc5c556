"""The first contact of two bodies that each move by a screw while their vertices drift.

Over a short span a vertex's path is near its chord: within an eighth of its acceleration times the
span squared. So the chords are tested, with that much more separation, and where they meet the span
is shortened until the difference no longer matters.
"""

import math
from typing import NamedTuple

import numpy as np

from proximity_monitor.ccd.descent import Sieve, descend
from proximity_monitor.ccd.features import (
    COLUMNS,
    GAVE_UP,
    STEPS,
    TIME,
    TRIANGLE_A,
    TRIANGLE_B,
    Mover,
    Owned,
    Search,
    is_spent,
)
from proximity_monitor.ccd.nearby import triangles_near
from proximity_monitor.ccd.screw import Screw, pose_at, screw_between, speed_and_acceleration
from proximity_monitor.compute.jit import inline, inner, int64, kernel
from proximity_monitor.distance.routes import part_with_tree
from proximity_monitor.distance.search import Scratch, bound_only
from proximity_monitor.distance.sign import CUT_SHORT, EXACT, nested, precision_of
from proximity_monitor.distance.tree_search import search_trees
from proximity_monitor.geometry.boxes import moved_box
from proximity_monitor.geometry.shape import EXCLUDED, Shape, bounds_of, fit_boxes, moved_to
from proximity_monitor.geometry.tolerances import IMPACT_GAP, ROUNDING
from proximity_monitor.geometry.triangles import (
    Triangle,
    area_normal,
    closest_on_triangles,
    triangle_at,
)
from proximity_monitor.geometry.vectors import (
    NOWHERE,
    UNTURNED,
    ZERO,
    Transform,
    Vec,
    add,
    apply,
    dot,
    greater,
    norm,
    relative,
    rotate,
    row,
    scale,
    squared_distance,
    step,
    store,
    sub,
    transform_of,
    unit,
)
from proximity_monitor.results import Floats

_MAX_SPANS = 2000
_BACK_OFF = 1e-6
"""Metres of travel before the contact at which its normal is read, clear of rounding."""


class Moving(NamedTuple):
    shape: Shape
    """With a tree. Its own vertices are not used, unless it is `rigid`."""
    owned: Owned
    start: Floats
    """The vertices, in the body's frame."""
    end: Floats
    start_pose: Floats
    end_pose: Floats
    rigid: bool


class Contact(NamedTuple):
    """In the world frame. The time is infinite if there is none."""

    time: float
    point: Vec
    normal: Vec
    triangle_a: int
    triangle_b: int
    status: int


@inner
def _path(body: Moving) -> tuple[Screw, float, float, float]:
    """The screw; bounds on any point's speed and acceleration; and on its distance from 0."""
    radius = drift = 0.0
    for vertex in body.shape.used:
        start, end = row(body.start, vertex), row(body.end, vertex)
        radius = greater(radius, greater(dot(start, start), dot(end, end)))
        drift = greater(drift, squared_distance(start, end))
    screw = screw_between(transform_of(body.start_pose), transform_of(body.end_pose))
    speed, acceleration = speed_and_acceleration(screw, math.sqrt(radius), math.sqrt(drift))
    return screw, speed, acceleration, norm(screw.start[1]) + math.sqrt(radius) + speed


@inline
def _vertex_at(body: Moving, pose: Transform, time: float, vertex: int) -> Vec:
    start = row(body.start, vertex)
    return apply(pose, step(start, sub(row(body.end, vertex), start), time))


@kernel
def _chords(body: Moving, screw: Screw, start: float, end: float) -> Mover:
    mover = Mover(
        np.empty(body.start.shape), np.empty(body.start.shape), body.shape.triangles, body.owned
    )
    for points, time in ((mover.start, start), (mover.end, end)):
        pose = pose_at(screw, time)
        for vertex in body.shape.used:
            store(points, vertex, 0, _vertex_at(body, pose, time, vertex))
    return mover


@inner
def _triangle(body: Moving, screw: Screw, time: float, index: int) -> Triangle:
    pose, (p, q, r) = pose_at(screw, time), row(body.shape.triangles, index)
    return (
        _vertex_at(body, pose, time, p),
        _vertex_at(body, pose, time, q),
        _vertex_at(body, pose, time, r),
    )


@inline
def _into(shape: Shape, index: int, t: Triangle) -> Vec:
    """The normal of a shape's triangle, placed at `t`, that points into its material."""
    outward = (shape.weights[index] > 0) != (shape.rule == EXCLUDED)
    normal = scale(unit(area_normal(t)), -1.0 if outward else 1.0)
    return UNTURNED[2] if normal == ZERO else normal


@kernel
def _start_shape(body: Moving) -> Shape:
    fit_boxes(body.shape)
    return body.shape if body.rigid else moved_to(body.shape, body.start)


@inner
def _at_start(
    first: Shape,
    second: Shape,
    a_to_world: Transform,
    b_to_world: Transform,
    separation: float,
    scratch: Scratch,
) -> Contact:
    """A contact at time 0 if the bodies start within `separation`, or one inside the other."""
    a_to_b = relative(a_to_world, b_to_world)
    precision = precision_of(first, second, norm(a_to_world[1]) + norm(b_to_world[1]))
    limit, root = max(separation, precision.error), int64(0)
    near = search_trees(first, second, a_to_b, bound_only(limit), precision.rounding, scratch, root)
    inside = not near.distance <= precision.error and nested(first, second, a_to_b, scratch.stack)
    if inside:
        near = search_trees(
            first, second, a_to_b, bound_only(math.inf), precision.rounding, scratch, root
        )
    normal = scale(unit(sub(near.point_b, near.point_a)), -1.0 if inside else 1.0)
    if near.triangle_b >= 0 and near.distance <= precision.error:
        normal = _into(
            second, near.triangle_b, triangle_at(second.vertices, second.triangles, near.triangle_b)
        )
    touching = inside or (near.triangle_a >= 0 and near.distance <= limit)
    point = near.point_a if inside else scale(add(near.point_a, near.point_b), 0.5)
    return Contact(
        0.0 if touching else math.inf,
        apply(b_to_world, point),
        rotate(b_to_world[0], normal),
        near.triangle_a,
        near.triangle_b,
        int64(EXACT),
    )


@kernel
def _within_reach(b: Moving, a: Moving, reach: float) -> Moving:
    """The part of b that starts within `reach` of the box of a, which is rigid."""
    a_to_b = relative(transform_of(a.start_pose), transform_of(b.start_pose))
    box = moved_box(a_to_b, bounds_of(a.shape))
    near = triangles_near(b.start, b.shape.triangles, box, reach)
    owned = np.empty(len(near), np.uint8)
    for place in range(len(near)):
        owned[place] = b.owned[near[place]]
    part = part_with_tree(b.shape, near)
    return Moving(part, owned, b.start, b.end, b.start_pose, b.end_pose, b.rigid)


@kernel
def first_impact(
    a: Moving, b: Moving, apart: bool, search: Search, sieve: Sieve, scratch: Scratch
) -> Contact:
    """When the bodies first come within the search's separation.

    If they are known to start `apart`, and a is rigid, b needs no tree and little of it is moved.
    """
    if not apart:
        a_to_world, b_to_world = transform_of(a.start_pose), transform_of(b.start_pose)
        contact = _at_start(
            _start_shape(a), _start_shape(b), a_to_world, b_to_world, search.separation, scratch
        )
        if contact.time == 0.0:
            return contact
    screw_a, speed_a, bend_a, reach_a = _path(a)
    screw_b, speed_b, bend_b, reach_b = _path(b)
    rounding = 4.0 * ROUNDING * (reach_a + reach_b)
    missed = Contact(math.inf, NOWHERE, NOWHERE, int64(-1), int64(-1), int64(EXACT))
    reach = speed_a + speed_b + search.separation + IMPACT_GAP + 4.0 * rounding
    near = _within_reach(b, a, reach) if apart else b
    if not len(near.owned):
        return missed
    time, span, index_a, index_b, status = 0.0, 1.0, int64(-1), int64(-1), int64(CUT_SHORT)
    for _ in range(_MAX_SPANS):
        end = min(time + span, 1.0)
        span, search.limit[0] = end - time, 1.0
        sag = (bend_a + bend_b) * span * span / 8.0
        wider = Search(
            search.own,
            search.first_only,
            search.separation + sag + rounding,
            search.budget,
            search.limit,
            search.counts,
        )
        found = descend(
            _chords(a, screw_a, time, end),
            a.shape.tree,
            _chords(near, screw_b, time, end),
            near.shape.tree,
            wider,
            sieve,
        )
        search.counts[STEPS] += (len(a.start) + len(b.start)) // 4
        if len(found):
            index_a, index_b = (
                int64(found[TRIANGLE_A - COLUMNS]),
                int64(found[TRIANGLE_B - COLUMNS]),
            )
        if is_spent(search):
            break
        if not len(found):
            if end == 1.0:
                return missed
            time, span = end, 2.0 * span
            continue
        time, span = time + span * found[TIME - COLUMNS], span / 4.0
        if sag <= IMPACT_GAP:
            status = int64(CUT_SHORT if found[GAVE_UP - COLUMNS] else EXACT)
            break
    if index_a < 0:
        return Contact(time, NOWHERE, NOWHERE, index_a, index_b, status)
    index_b = int64(near.shape.owners[index_b]) if apart else index_b
    on_b = _triangle(b, screw_b, time, index_b)
    _, p, q = closest_on_triangles(_triangle(a, screw_a, time, index_a), on_b)
    before = max(time - _BACK_OFF / (speed_a + speed_b + 1e-100), 0.0)
    gap, u, v = closest_on_triangles(
        _triangle(a, screw_a, before, index_a), _triangle(b, screw_b, before, index_b)
    )
    normal = unit(sub(v, u)) if gap > rounding else _into(b.shape, index_b, on_b)
    return Contact(time, scale(add(p, q), 0.5), normal, index_a, index_b, status)


@kernel
def travels(start_poses: Floats, end_poses: Floats, radii: Floats, drifts: Floats) -> Floats:
    """(k,): how far any point of each body can be, during the step, from where it ends."""
    lengths = np.empty(len(radii))
    for body in range(len(radii)):
        screw = screw_between(transform_of(start_poses[body]), transform_of(end_poses[body]))
        lengths[body] = speed_and_acceleration(screw, radii[body], drifts[body])[0]
    return lengths


@kernel
def farthest_move(start: Floats, end: Floats) -> float:
    farthest = 0.0
    for vertex in range(len(start)):
        farthest = greater(farthest, squared_distance(row(start, vertex), row(end, vertex)))
    return math.sqrt(farthest)


@kernel
def poses_between(start: Floats, end: Floats, time: float) -> Floats:
    """(k, 4, 4): on the screws from `start` to `end`."""
    poses = start.copy()
    for body in range(len(poses)):
        axes, origin = pose_at(
            screw_between(transform_of(start[body]), transform_of(end[body])), time
        )
        for axis in range(3):
            store(poses[body], axis, 0, axes[axis])
            poses[body, axis, 3] = origin[axis]
    return poses
