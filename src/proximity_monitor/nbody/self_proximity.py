"""For each triangle of one body, the nearest that shares no vertex (Sud et al., section 5.2.2).

The sites are the body's own triangles. The paper bounds each one's band by its 2-ring; here its
own tile does that, which needs no adjacency to be built.
"""

import math

import numpy as np

from proximity_monitor.compute.jit import inline, inner, int64, kernel
from proximity_monitor.compute.opencl import Device
from proximity_monitor.distance.batch import Shapes
from proximity_monitor.distance.search import BOX_TESTS, Witness, bound_only, nearer_of
from proximity_monitor.geometry.boxes import box_around, squared_gap
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.shape import REACH, Shape, fit_boxes
from proximity_monitor.geometry.tolerances import ROUNDING
from proximity_monitor.geometry.tree import CHILD, END, MAX_STACK, START, box_at
from proximity_monitor.geometry.triangles import (
    area_normal,
    longest_edge_first,
    share_a_vertex,
    triangle_at,
)
from proximity_monitor.geometry.vectors import norm, sub
from proximity_monitor.nbody.bands import list_sites, with_offsets
from proximity_monitor.nbody.diagram import Bands, Diagram, evaluator, rounding
from proximity_monitor.nbody.lists import with_room
from proximity_monitor.nbody.neighbours import balls_within
from proximity_monitor.nbody.samples import RADIUS, TILE, Tiles, ball_at, tile_surfaces
from proximity_monitor.results import Floats, Indices, SelfProximity

_FEWEST, _MOST = 600, 2_000_000
"""Triangles. With fewer the diagram costs more to set up than the tree, and with more its bands."""
_SLENDER = 8.0
"""The squares of the longest edges, per twice the area: 2 on organs, 15 up on CAD parts."""
_UNEVEN = 2.0
"""Their mean, per square of the mean longest edge."""


@kernel
def suits_voronoi(vertices: Floats, triangles: Indices) -> bool:
    """Whether the diagram beats the tree. Balls cull badly around slender or uneven triangles."""
    edges = squares = areas = 0.0
    for index in range(len(triangles)):
        t = longest_edge_first(triangle_at(vertices, triangles, index))
        edge = norm(sub(t[1], t[0]))
        edges, squares, areas = edges + edge, squares + edge * edge, areas + norm(area_normal(t))
    even = squares * len(triangles) <= _UNEVEN * edges * edges
    return _FEWEST <= len(triangles) <= _MOST and even and squares <= _SLENDER * areas


@inline
def _try(shape: Shape, own: int, other: int, best: Witness, counts: Ints) -> Witness:
    vertices, triangles = shape.vertices, shape.triangles
    if other == best.triangle_b or share_a_vertex(triangles, own, other):
        return best
    a, b = triangle_at(vertices, triangles, own), triangle_at(vertices, triangles, other)
    return nearer_of(best, a, b, own, other, counts)


@inline
def _note(shape: Shape, best: Witness, distances: Floats, partners: Ints) -> None:
    """A triangle's partner gains a bound too."""
    distance = best.distance if best.distance > ROUNDING * shape.state[REACH] else 0.0
    for own, other in ((best.triangle_a, best.triangle_b), (best.triangle_b, best.triangle_a)):
        if own >= 0 and (distance < distances[own] or partners[own] < 0):
            distances[own], partners[own] = distance, other


@inner
def _so_far(shape: Shape, own: int, within: float, partners: Ints, counts: Ints) -> Witness:
    best = bound_only(within)
    return _try(shape, own, partners[own], best, counts) if partners[own] >= 0 else best


@kernel
def by_tree(shape: Shape, within: float, distances: Floats, partners: Ints, counts: Ints) -> None:
    fit_boxes(shape)
    tree, stack = shape.tree, np.empty(MAX_STACK, np.int64)
    for place in range(len(tree.order)):
        own = int64(tree.order[place])
        if own >= len(distances):
            continue  # A cap or a skirt.
        best = _so_far(shape, own, within, partners, counts)
        box = box_around(triangle_at(shape.vertices, shape.triangles, own))
        stack[0], waiting = 0, 1
        while waiting and (best.distance or best.triangle_a < 0):
            waiting -= 1
            node, child = stack[waiting], int64(tree.nodes[stack[waiting], CHILD])
            if not tree.nodes[node, START] <= place < tree.nodes[node, END]:
                counts[BOX_TESTS] += 1
                if squared_gap(box, box_at(tree, node)) > best.distance**2:
                    continue
            if child:
                second = place >= tree.nodes[child, END]  # Its own side is searched first.
                stack[waiting], stack[waiting + 1] = child + 1 - second, child + second
                waiting += 2
                continue
            for other in tree.order[tree.nodes[node, START] : tree.nodes[node, END]]:
                if other < len(distances):
                    best = _try(shape, own, int64(other), best, counts)
        _note(shape, best, distances, partners)


@kernel
def _widen(tiles: Tiles, slot: int, own: Diagram, within: float, slack: float) -> Bands:
    """Bands as wide as the diagram within each tile shows to be enough."""
    count = len(tiles.balls)
    starts, sites = np.zeros(count + 1, np.int64), np.empty(0, np.int64)
    for tile in range(count):
        reach = 0.0
        for lane in range(TILE):
            reach = max(
                reach, own.gaps[tile, lane] + tiles.balls[tile, RADIUS + own.governors[tile, lane]]
            )
        reach = min(reach + rounding(tiles, tile, tile, reach), within) + slack
        sites = with_room(sites, starts[tile] + count + 1)
        starts[tile + 1] = list_sites(tiles, tile, slot, reach, sites, starts[tile])
    return with_offsets(tiles, np.arange(count), starts, sites[: starts[count]])


@kernel
def _among_neighbours(
    shape: Shape,
    tiles: Tiles,
    bands: Bands,
    diagram: Diagram,
    within: float,
    distances: Floats,
    partners: Ints,
    counts: Ints,
) -> None:
    slack = 2.0 * ROUNDING * shape.state[REACH]
    for tile in range(len(bands.tiles)):
        first = bands.starts[tile]
        for lane in range(TILE):
            own, governor = int64(tiles.triangles[tile, lane]), int64(diagram.governors[tile, lane])
            floor = diagram.gaps[tile, lane] - tiles.balls[tile, RADIUS + lane]
            repeated = (
                lane
                and own == tiles.triangles[tile, lane - 1]
                and ball_at(tiles, tile, lane) == ball_at(tiles, tile, lane - 1)
            )
            if repeated or floor == math.inf:
                continue
            best = _so_far(shape, own, within, partners, counts)
            site = bands.sites[first + governor // TILE]
            best = _try(shape, own, int64(tiles.triangles[site, governor % TILE]), best, counts)
            for entry in range(first, bands.starts[tile + 1]):
                if not best.distance and best.triangle_a >= 0:
                    break
                site = bands.sites[entry]
                reach = best.distance + slack + rounding(tiles, tile, site, best.distance)
                near = 0 if floor > reach else balls_within(tiles, bands, tile, lane, entry, reach)
                for ball in range(TILE if near else 0):
                    if near >> ball & 1:
                        best = _try(shape, own, int64(tiles.triangles[site, ball]), best, counts)
            _note(shape, best, distances, partners)


def by_voronoi(
    shapes: Shapes,
    slot: int,
    shape: Shape,
    within: float,
    device: Device | None,
    found: SelfProximity,
    counts: Ints,
) -> int:
    """Fill `found` for `shape`, which is in `slot`, and return the number of samples."""
    wanted = np.zeros(slot + 1, np.int64)
    wanted[slot] = len(found.distances)
    tiles = tile_surfaces(shapes, np.tile(np.eye(4), (slot + 1, 1, 1)), wanted)
    corners = shape.triangles[tiles.triangles].transpose(0, 2, 1).reshape(-1, 3 * TILE).copy()
    each = np.arange(len(corners) + 1)
    evaluate = evaluator(tiles, device, corners)
    own = evaluate(with_offsets(tiles, each[:-1], each, each[:-1]))
    bands = _widen(tiles, slot, own, within, 2.0 * ROUNDING * shape.state[REACH])
    diagram = evaluate(bands)
    _among_neighbours(shape, tiles, bands, diagram, within, found.distances, found.partners, counts)
    return diagram.gaps.size
