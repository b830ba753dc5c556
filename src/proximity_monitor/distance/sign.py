"""Turns the distance between two surfaces into the signed distance between two bodies."""

import math
from typing import NamedTuple

from proximity_monitor.compute.jit import inline, inner, int64
from proximity_monitor.distance.depth import FINISHED, FIRST_BURIED, GAVE_UP, deepest_point
from proximity_monitor.distance.search import DEPTH_SEARCHES, Scratch, Witness, bound_only, swapped
from proximity_monitor.distance.tree_search import search_trees
from proximity_monitor.geometry.exposure import is_exposed
from proximity_monitor.geometry.points import Stack, is_inside, nearest_point
from proximity_monitor.geometry.shape import (
    BURIAL,
    ENCLOSED,
    INCOMPLETE,
    NO_INSIDE,
    REACH,
    SIZE,
    Shape,
    exit_node,
)
from proximity_monitor.geometry.tolerances import (
    DEPTH_ERROR,
    DEPTH_GAP,
    DEPTH_GAP_RATIO,
    ROUNDING,
    SLIVER_ERROR,
)
from proximity_monitor.geometry.tree import box_at
from proximity_monitor.geometry.triangles import area_normal, centroid, moved, triangle_at
from proximity_monitor.geometry.vectors import (
    UNTURNED,
    ZERO,
    Transform,
    Vec,
    apply,
    dot,
    inverse,
    row,
    scale,
    step,
    sub,
    unit,
)
from proximity_monitor.results import Status

EXACT, BEYOND, CUT_SHORT = int(Status.EXACT), int(Status.BEYOND), int(Status.CUT_SHORT)
APPROXIMATE = int(Status.APPROXIMATE)
A_BURIED, B_BURIED = -1, -2
"""In place of a status: the witness's `triangle_a` is of that body, and must be trimmed first."""


class Precision(NamedTuple):
    """The tolerances of one pair, in metres."""

    rounding: float
    """Surfaces this near touch."""
    error: float
    """No distance is off by more, so surfaces this near may cross."""
    gap: float
    """How exactly a depth is searched for."""


class Answer(NamedTuple):
    witness: Witness
    """Its distance is signed."""
    normal: Vec
    error: float
    status: int


@inline
def precision_of(a: Shape, b: Shape, shift: float) -> Precision:
    """`shift` is how far the two frames lie from the world's origin, together."""
    rounding = ROUNDING * (a.state[REACH] + b.state[REACH] + shift)
    error = 2.0 * rounding + SLIVER_ERROR * (a.state[SIZE] + b.state[SIZE])
    gap = min(DEPTH_GAP, DEPTH_GAP_RATIO * min(a.state[SIZE], b.state[SIZE]))
    return Precision(rounding, error, max(gap, 8.0 * error))


@inline
def apart(surface: Witness, error: float) -> Answer:
    normal = unit(sub(surface.point_b, surface.point_a))
    if surface.triangle_a < 0:
        return Answer(surface, surface.point_a, error, int64(BEYOND))
    return Answer(surface, normal, error, int64(EXACT))


@inner
def _lies_in(guest: Shape, host: Shape, guest_to_host: Transform, stack: Stack) -> bool:
    """For surfaces that do not meet: whether any connected piece of the guest is in material."""
    if host.rule == NO_INSIDE:
        return False
    for seed in guest.seeds:
        if is_inside(
            host, apply(guest_to_host, row(guest.vertices, guest.triangles[seed, 0])), stack
        ):
            return True
    return False


@inner
def nested(a: Shape, b: Shape, a_to_b: Transform, stack: Stack) -> bool:
    """For surfaces that do not meet: whether part of either is in the other's material."""
    return _lies_in(a, b, a_to_b, stack) or _lies_in(b, a, inverse(a_to_b), stack)


@inner
def _lies_deep(
    guest: Shape, host: Shape, guest_to_host: Transform, gap: float, stack: Stack
) -> bool:
    point = apply(guest_to_host, row(guest.vertices, guest.triangles[0, 0]))
    return is_inside(host, point, stack) and nearest_point(host, point, 0, stack)[0] > 2.0 * gap


@inner
def surely_overlap(a: Shape, b: Shape, a_to_b: Transform, gap: float, stack: Stack) -> bool:
    """A quick proof, from one vertex of each, that `signed` will find a depth.

    The distance between the surfaces is then of no use, and for a buried body it costs the most.
    """
    if a.rule == NO_INSIDE or b.rule == NO_INSIDE:
        return False
    return _lies_deep(a, b, a_to_b, gap, stack) or _lies_deep(b, a, inverse(a_to_b), gap, stack)


@inner
def _share_interior(
    guest: Shape, host: Shape, guest_to_host: Transform, gap: float, stack: Stack
) -> bool:
    """Whether a triangle of the guest has both bodies' material just behind it.

    Solids that coincide have no surface inside one another, so no depth search finds them.
    """
    for seed in guest.seeds:
        t = triangle_at(guest.vertices, guest.triangles, seed)
        for side in (-2.0 * gap, 2.0 * gap):
            point = step(centroid(t), unit(area_normal(t)), side)
            if is_inside(guest, point, stack) and is_inside(
                host, apply(guest_to_host, point), stack
            ):
                return True
    return False


@inner
def _touching_normal(
    a: Shape, b: Shape, a_to_b: Transform, touch: Witness, precision: Precision, scratch: Scratch
) -> Vec:
    """A way out for surfaces that meet: the first of a few guesses that parts them."""
    centres = sub(box_at(b.tree, 0).centre, apply(a_to_b, box_at(a.tree, 0).centre))
    on_a = unit(area_normal(moved(a_to_b, triangle_at(a.vertices, a.triangles, touch.triangle_a))))
    on_b = unit(area_normal(triangle_at(b.vertices, b.triangles, touch.triangle_b)))
    on_a = scale(on_a, math.copysign(1.0, dot(on_a, centres)))
    on_b = scale(on_b, math.copysign(1.0, dot(on_b, centres)))
    first, second = (on_a, on_b) if a.rule == NO_INSIDE and b.rule != NO_INSIDE else (on_b, on_a)
    guesses = (first, second, unit(centres), UNTURNED[2])
    for guess in guesses:
        backed = (a_to_b[0], step(a_to_b[1], guess, -precision.gap))
        parted = search_trees(
            a, b, backed, bound_only(math.inf), precision.rounding, scratch, int64(0)
        )
        if parted.distance > precision.error:
            return unit(sub(parted.point_b, parted.point_a))
    for guess in guesses:
        if guess != ZERO:
            return guess
    return ZERO


@inner
def _overlap(
    a: Shape, b: Shape, a_to_b: Transform, gap: float, scratch: Scratch
) -> tuple[Witness, float, int]:
    """`deepest_point` of either surface in the other body, in b's frame, with a status."""
    # The smaller body wins a tie: it has the plainer way out.
    a_first = a.state[SIZE] <= b.state[SIZE]
    first, second = (a, b) if a_first else (b, a)
    found, in_first, upper, ending = deepest_point(
        first, second, a_to_b if a_first else inverse(a_to_b), gap, scratch
    )
    if ending not in (FINISHED, GAVE_UP):
        return found, upper, int64(A_BURIED if (ending == FIRST_BURIED) == a_first else B_BURIED)
    if found.triangle_a >= 0 and in_first == a_first:
        ends = apply(a_to_b, found.point_a), apply(a_to_b, found.point_b)
        found = swapped(
            Witness(found.distance, ends[0], ends[1], found.triangle_a, found.triangle_b)
        )
    return found, upper, int64(EXACT if ending == FINISHED else CUT_SHORT)


@inline
def _at(distance: float, witness: Witness) -> Witness:
    return Witness(
        distance, witness.point_a, witness.point_b, witness.triangle_a, witness.triangle_b
    )


@inner
def signed(
    a: Shape, b: Shape, a_to_b: Transform, surface: Witness, precision: Precision, scratch: Scratch
) -> Answer:
    """The answer for two shapes with fitted trees whose surfaces meet, or that are `nested`."""
    rounding, error, gap = precision
    meet = surface.triangle_a >= 0 and surface.distance <= error
    sheet = a.rule == NO_INSIDE or b.rule == NO_INSIDE
    if meet and sheet and a.rule != b.rule:
        # A sheet that crosses a solid's surface is at 0, unless all that it meets is buried.
        solid, other, to_other = (a, b, a_to_b) if b.rule == NO_INSIDE else (b, a, inverse(a_to_b))
        met = search_trees(
            solid, other, to_other, bound_only(error), rounding, scratch, exit_node(solid)
        )
        if met.triangle_a >= 0 and not is_exposed(solid, met.triangle_a, scratch.stack):
            return Answer(met, ZERO, error, int64(A_BURIED if b.rule == NO_INSIDE else B_BURIED))
        crosses = met.triangle_a >= 0
    else:
        crosses = meet and sheet
    if not crosses:
        scratch.counts[DEPTH_SEARCHES] += 1
        deepest, upper, status = _overlap(a, b, a_to_b, gap, scratch)
        if status in (A_BURIED, B_BURIED):
            return Answer(deepest, ZERO, error, status)
        if deepest.distance > rounding:
            if status == EXACT and INCOMPLETE in (a.state[BURIAL], b.state[BURIAL]):
                status, error = int64(APPROXIMATE), error + upper
            normal = unit(sub(deepest.point_a, deepest.point_b))
            return Answer(_at(-upper, deepest), normal, error + gap, status)
        if status != EXACT:
            return Answer(_at(-upper, surface), UNTURNED[2], error + gap, status)
        if not meet:
            return apart(surface, error + upper)

    shared = (
        not sheet
        and (a.rule == ENCLOSED or b.rule == ENCLOSED)
        and (
            _share_interior(a, b, a_to_b, gap, scratch.stack)
            or _share_interior(b, a, inverse(a_to_b), gap, scratch.stack)
        )
    )
    distance = surface.distance if surface.distance > rounding else 0.0
    normal = _touching_normal(a, b, a_to_b, surface, precision, scratch)
    return Answer(
        _at(-DEPTH_ERROR if shared else distance, surface),
        normal,
        error + gap * (not sheet),
        int64(EXACT),
    )
