"""Finds the outside of the union of a body's parts, by trimming away its buried faces.

Triangles that nothing comes near are exposed or buried region by region, so one probe settles each
region. The rest are split into convex cells along their sections, and each cell is probed. The
trimmed surface serves only to measure distances to, so it need not be watertight.
"""

import math

import numpy as np

from proximity_monitor.compute.jit import inline, inner, int64, kernel, uint64
from proximity_monitor.compute.threads import run_spans
from proximity_monitor.geometry.boxes import squared_box_gap
from proximity_monitor.geometry.exposure import (
    INSET,
    Face,
    face_of,
    front_lift,
    list_sections,
    section_of,
)
from proximity_monitor.geometry.patches import Ints, find_mates, join
from proximity_monitor.geometry.points import Stack, is_inside, touching_gap
from proximity_monitor.geometry.shape import (
    BURIAL,
    INCOMPLETE,
    NO_INSIDE,
    RESOLVED,
    UNFITTED,
    WALLED,
    Shape,
    moved_to,
)
from proximity_monitor.geometry.tree import CHILD, END, MAX_STACK, START, build_tree
from proximity_monitor.geometry.triangles import (
    Triangle,
    area_normal,
    centroid,
    is_degenerate,
    longest_edge_first,
    point_on,
    share_a_vertex,
    triangle_at,
)
from proximity_monitor.geometry.vectors import (
    ZERO,
    axes_around,
    cross,
    dot,
    highest,
    lowest,
    norm,
    step,
    store,
    sub,
    unit,
)
from proximity_monitor.results import Flags, Floats

_BURIED, _EXPOSED, _TRIMMED, _UNRESOLVED = range(4)

_MOST_SECTIONS, _MOST_WAITING, _MOST_CORNERS = 8192, 512, 24
"""For one triangle: its sections, the cells that wait to be split, and the corners of a cell."""
_BASE_CELLS, _CELLS_PER_TRIANGLE = 50_000, 32
"""Past so many cells the remaining triangles are left unresolved, which makes depths err deeper."""
_ON_LINE = 1e-10
"""In shares of a triangle: a corner this near to a section is on it."""
_SLIVER = 8.0
"""In lifts. A narrower cell may lie in the hairline between two faces that touch."""
_SHARP = -0.7
"""The cosine between two normals below which their triangles may lie face to face."""
_LEAVES_PER_TASK, _TRIANGLES_PER_TASK = 128, 256


def without_buried_faces(shape: Shape, rigid: bool) -> Shape:
    """The shape whose exits are what is exposed of these. It is `shape` if that is all of them.

    Triangles keep their numbers. The exposed pieces of trimmed ones come last, with no weight.
    """
    count = len(shape.triangles)
    fates, parents, shares = np.full(count, _EXPOSED), np.zeros(0, np.int64), np.zeros((0, 3, 2))
    if shape.rule != NO_INSIDE:
        fates, parents, shares = _classify(moved_to(shape, _along_its_length(shape)))
    is_exit = np.append(fates == _EXPOSED, np.ones(len(parents), bool))
    is_exit[shape.exits : count] = False
    exits = int(np.count_nonzero(is_exit))
    if not exits or (exits == shape.exits and not len(parents)):
        shape.state[BURIAL] = RESOLVED
        return shape

    a, b, c = shape.vertices[shape.triangles[parents]].transpose(1, 0, 2)[:, :, None]
    corners = a + shares[:, :, :1] * (b - a) + shares[:, :, 1:] * (c - a)
    vertices = np.concatenate([shape.vertices, corners.reshape(-1, 3)])
    pieces = np.arange(len(shape.vertices), len(vertices), dtype=np.uint32).reshape(-1, 3)
    triangles = np.concatenate([shape.triangles, pieces])
    order = np.argsort(~is_exit, kind="stable").astype(np.uint32)
    tree, state = build_tree(vertices, triangles[order], exits, rigid), shape.state.copy()
    state[BURIAL], state[UNFITTED] = RESOLVED, 0.0
    if (fates == _UNRESOLVED).any():
        state[BURIAL], state[WALLED] = INCOMPLETE, 1.0
    return shape._replace(
        vertices=vertices,
        triangles=triangles,
        owners=np.append(shape.owners, shape.owners[parents]),
        welded=np.concatenate([shape.welded, pieces]),
        weights=np.append(shape.weights, np.zeros(len(parents), np.int64)),
        sides=np.append(shape.sides, shape.sides[parents]) * is_exit,
        exits=exits,
        state=state,
        tree=tree._replace(order=order[tree.order]),
    )


def _along_its_length(shape: Shape) -> Floats:
    """The vertices on their principal axes, where aligned boxes fit the slivers of a shaft."""
    used = shape.vertices[shape.used[:: len(shape.used) // 1000 + 1]]
    offsets = used - used.mean(axis=0)
    axes = np.linalg.eigh(offsets.T @ offsets)[1]
    turned: Floats = np.einsum("ij,jk->ik", shape.vertices, axes * np.sign(np.linalg.det(axes)))
    return np.ascontiguousarray(turned)


def _classify(shape: Shape) -> tuple[Ints, Ints, Floats]:
    """Each triangle's fate; and each exposed piece's triangle, and (3, 2) shares of its corners."""
    count, mates = len(shape.triangles), find_mates(shape.welded)[1]
    halves = np.flatnonzero(mates > np.arange(len(mates)))
    neighbours = np.column_stack([halves, mates[halves]]) // 3
    patch, touched = join(count, neighbours), np.ones(count, bool)
    boxes, nodes = _boxes(shape), shape.tree.nodes
    leaves = np.flatnonzero((nodes[:, CHILD] == 0) & (nodes[:, START] < shape.exits))
    run_spans(
        lambda begin, end: _mark_touched(shape, boxes, patch, leaves[begin:end], touched),
        len(leaves),
        _LEAVES_PER_TASK,
    )
    region = join(count, neighbours[_are_alike(shape, neighbours, touched)])
    probed = np.flatnonzero(region[: shape.exits] == np.arange(shape.exits))
    fates = np.full(count, _BURIED)
    pieces = run_spans(
        lambda begin, end: _trim(shape, probed[begin:end], touched, fates),
        len(probed),
        _TRIANGLES_PER_TASK,
    )
    rows = np.concatenate(pieces)
    return fates[region], rows[:, 0].astype(np.int64), rows[:, 1:].reshape(-1, 3, 2)


@kernel
def _boxes(shape: Shape) -> Floats:
    """(M, 6): the aligned box of each triangle, in the tree's order."""
    boxes = np.empty((len(shape.triangles), 6))
    for place in range(len(boxes)):
        a, b, c = triangle_at(shape.vertices, shape.triangles, shape.tree.order[place])
        store(boxes, place, 0, lowest(a, lowest(b, c)))
        store(boxes, place, 3, highest(a, highest(b, c)))
    return boxes


@inner
def _near_leaf(
    shape: Shape, boxes: Floats, leaf: int, reach: float, stack: Stack, out: Ints
) -> int:
    """List the places in the tree of the triangles whose boxes come within `reach` of a leaf's."""
    tree, count = shape.tree, 0
    stack[0], waiting = 0, 1
    while waiting:
        waiting -= 1
        node = stack[waiting]
        if squared_box_gap(tree.bounds, node, tree.bounds, leaf) > reach * reach:
            continue
        child = tree.nodes[node, CHILD]
        if child:
            stack[waiting], stack[waiting + 1] = child, child + 1
            waiting += 2
            continue
        for place in range(tree.nodes[node, START], tree.nodes[node, END]):
            out[uint64(count)] = place
            count += squared_box_gap(boxes, uint64(place), tree.bounds, leaf) <= reach * reach
    return count


@kernel
def _mark_touched(shape: Shape, boxes: Floats, patch: Ints, leaves: Ints, touched: Flags) -> None:
    """Clear `touched` for each triangle of these leaves that only its own neighbours come near."""
    tree, lift = shape.tree, touching_gap(shape)
    stack, near = np.empty(MAX_STACK, np.uint32), np.full(len(boxes) + 1, -1)
    reach = 2.0 * INSET * lift
    for leaf in leaves:
        count = _near_leaf(shape, boxes, leaf, reach, stack, near)
        for place in range(tree.nodes[leaf, START], tree.nodes[leaf, END]):
            index = tree.order[uint64(place)]
            t = triangle_at(shape.vertices, shape.triangles, index)
            inner_face, outer_face = face_of(t, INSET * lift), face_of(t, -INSET * lift)
            cut = is_degenerate(t)
            for other_place in near[: 0 if cut else count]:
                if (
                    squared_box_gap(boxes, uint64(place), boxes, uint64(other_place))
                    > reach * reach
                ):
                    continue
                other = tree.order[uint64(other_place)]
                adjoins = patch[index] == patch[other] and share_a_vertex(
                    shape.welded, index, other
                )
                face = inner_face if adjoins else outer_face
                u = triangle_at(shape.vertices, shape.triangles, other)
                if section_of(face, u, lift)[0] or section_of(face, u, -lift)[0]:
                    cut = True
                    break
            touched[index] = cut


@kernel
def _are_alike(shape: Shape, neighbours: Ints, touched: Flags) -> Flags:
    """For (k, 2) triangles that share an edge: whether both must be exposed if one is."""
    alike = np.empty(len(neighbours), np.bool_)
    for pair in range(len(neighbours)):
        a, b = neighbours[pair, 0], neighbours[pair, 1]
        first = area_normal(triangle_at(shape.vertices, shape.triangles, a))
        second = area_normal(triangle_at(shape.vertices, shape.triangles, b))
        turn = dot(first, second) * np.sign(shape.sides[a] * shape.sides[b])
        alike[pair] = (
            not (touched[a] or touched[b])
            and shape.sides[a] * shape.sides[b] != 0
            and turn > _SHARP * math.sqrt(dot(first, first) * dot(second, second))
        )
    return alike


@inline
def _corner(cells: Floats, cell: int, corner: int) -> tuple[float, float]:
    return cells[cell, corner, 0], cells[cell, corner, 1]


@inline
def _append(cells: Floats, sizes: Ints, cell: int, corner: tuple[float, float]) -> None:
    cells[cell, sizes[cell], 0], cells[cell, sizes[cell], 1] = corner
    sizes[cell] += 1


@inner
def _split(
    cells: Floats, sizes: Ints, top: int, u0: float, v0: float, u1: float, v1: float
) -> bool:
    """If the segment runs through the cell `top`, leave the two sides at `top` and the next row."""
    size, along_u, along_v = sizes[top], u1 - u0, v1 - v0
    squared = along_u * along_u + along_v * along_v
    slack = _ON_LINE * math.sqrt(squared)
    low = high = 0.0
    for corner in range(size):
        u, v = _corner(cells, top, corner)
        side = along_u * (v - v0) - along_v * (u - u0)
        low, high = min(low, side), max(high, side)
    if low >= -slack or high <= slack:
        return False
    left, right, first, last = top + 1, top + 2, math.inf, -math.inf
    sizes[left] = sizes[right] = 0
    for corner in range(size):
        (u, v), (next_u, next_v) = (
            _corner(cells, top, corner),
            _corner(cells, top, (corner + 1) % size),
        )
        side = along_u * (v - v0) - along_v * (u - u0)
        next_side = along_u * (next_v - v0) - along_v * (next_u - u0)
        _append(cells, sizes, left if side > 0.0 else right, (u, v))
        if (side > 0.0) != (next_side > 0.0):
            share = side / (side - next_side)
            u, v = u + share * (next_u - u), v + share * (next_v - v)
            _append(cells, sizes, left, (u, v))
            _append(cells, sizes, right, (u, v))
            place = along_u * (u - u0) + along_v * (v - v0)
            first, last = min(first, place), max(last, place)
    if last <= 0.0 or first >= squared:
        return False
    sizes[top] = 0
    for corner in range(sizes[right]):
        _append(cells, sizes, top, _corner(cells, right, corner))
    return True


@inner
def _is_free(shape: Shape, face: Face, lift: float, cell: Floats, stack: Stack) -> bool:
    """Whether free space lies over a cell of the face, given as (k, 2) shares."""
    middle, longest, area, t = ZERO, ZERO, 0.0, face.corners
    first = point_on(t, cell[0, 0], cell[0, 1])
    for corner in range(len(cell)):
        last, point = (
            point_on(t, cell[corner - 1, 0], cell[corner - 1, 1]),
            point_on(t, cell[corner, 0], cell[corner, 1]),
        )
        middle = step(middle, sub(point, first), 1.0 / len(cell))
        area += norm(area_normal((first, last, point)))
        longest = sub(point, last) if norm(sub(point, last)) > norm(longest) else longest
    probe = step(step(first, middle, 1.0), face.normal, lift)
    if is_inside(shape, probe, stack):
        return False
    if area > _SLIVER * abs(lift) * norm(longest):
        return True
    across, aside = unit(cross(longest, face.normal)), 2.0 * _SLIVER * lift
    return not (
        is_inside(shape, step(probe, across, aside), stack)
        and is_inside(shape, step(probe, across, -aside), stack)
    )


@inner
def _fate_of_degenerate(shape: Shape, t: Triangle, lift: float, stack: Stack) -> int:
    t = longest_edge_first(t)
    axes = axes_around(unit(sub(t[1], t[0])))
    for probe in range(6):
        point = step(t[probe % 2] if probe < 2 else centroid(t), axes[probe // 2 % 2], lift)
        if not is_inside(shape, point, stack):
            return _EXPOSED
        lift = -lift
    return _BURIED


@kernel
def _trim(shape: Shape, chosen: Ints, touched: Flags, fates: Ints) -> Floats:
    """Set the fates of the `chosen` triangles. Returns a row for each exposed piece: its triangle,
    and the shares of its three corners."""
    stack, sections = np.empty(MAX_STACK, np.uint32), np.empty((_MOST_SECTIONS, 4))
    cells = np.empty((_MOST_WAITING + 2, 2 * _MOST_CORNERS, 2))
    sizes, applied = np.full(len(cells), int64(0)), np.full(len(cells), int64(0))
    cells_left = _BASE_CELLS + _CELLS_PER_TRIANGLE * len(chosen)
    pieces, made = np.empty((4 * cells_left, 7)), 0
    for index in chosen:
        t, lift = triangle_at(shape.vertices, shape.triangles, index), front_lift(shape, index)
        if is_degenerate(t):
            fates[index] = _fate_of_degenerate(shape, t, lift, stack)
            continue
        face, begin = face_of(t, INSET * abs(lift)), made
        for _ in range(2):  # Tissue may have turned inside out.
            count = list_sections(shape, face, lift, stack, sections) if touched[index] else 0
            sizes[0] = applied[0] = top = 0
            for shares in ((0.0, 0.0), (1.0, 0.0), (0.0, 1.0)):
                _append(cells, sizes, int64(0), shares)
            whole = True
            while 0 <= top < _MOST_WAITING and count <= _MOST_SECTIONS:
                size = sizes[top]
                if size > _MOST_CORNERS:
                    (u0, v0), (u1, v1) = _corner(cells, top, 0), _corner(cells, top, size // 2)
                    if not _split(cells, sizes, top, u0, v0, u1, v1):
                        top -= 1  # It has no width.
                        continue
                elif applied[top] < count:
                    # A scattered order keeps few cells waiting. The stride is a large prime.
                    at = applied[top] * 10007 % count
                    applied[top] += 1
                    u0, v0, u1, v1 = (
                        sections[at, 0],
                        sections[at, 1],
                        sections[at, 2],
                        sections[at, 3],
                    )
                    if not _split(cells, sizes, top, u0, v0, u1, v1):
                        continue
                elif (cells_left <= 0 and count) or made + size > len(pieces):
                    break
                else:
                    free = _is_free(shape, face, lift, cells[top, :size], stack)
                    for corner in range(2, size if free else 0):
                        pieces[made, 0] = index
                        pieces[made, 1], pieces[made, 2] = _corner(cells, top, 0)
                        pieces[made, 3], pieces[made, 4] = _corner(cells, top, corner - 1)
                        pieces[made, 5], pieces[made, 6] = _corner(cells, top, corner)
                        made += 1
                    whole, top, cells_left = whole and free, top - 1, cells_left - 1
                    continue
                applied[top + 1], top = applied[top], top + 1
            fates[index] = _UNRESOLVED if top >= 0 else _EXPOSED if whole else _TRIMMED
            if top >= 0 or whole or made > begin:
                break
            lift = -lift
        if fates[index] != _TRIMMED:
            made = begin
    return pieces[:made]
