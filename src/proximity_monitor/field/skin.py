"""A rigid body's own samples: patches of its outer surface, made once.

The surface is diced, and the chips that share a small cube and face much the same way make one
patch. So the number of patches depends on the body's area and not on its mesh, and a part thinner
than a patch, such as a needle's tip, still has patches of its own.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.compute.jit import inline, kernel
from proximity_monitor.field.grid import Floats32, Grid
from proximity_monitor.field.hubs import Hubs, make_hubs
from proximity_monitor.field.surface import Surface
from proximity_monitor.geometry.body_geometry import Geometry
from proximity_monitor.geometry.patches import triangle_areas
from proximity_monitor.geometry.poses import placed
from proximity_monitor.geometry.shape import SIZE, TWO_SIDED
from proximity_monitor.geometry.triangles import (
    Triangle,
    closest_on_segment,
    longest_edge_first,
    triangle_at,
)
from proximity_monitor.geometry.vectors import Vec, add, norm, row, step, store, sub
from proximity_monitor.results import Floats, Indices

_PATCHES = 4000
"""What a large body gets, roughly. A small one's patches are `_CELLS` wide, or as need be."""
_CELLS, _ACROSS = 4, 24
_CHIPS = 2.003
"""Along a patch's side. Not round, so that made shapes do not land on the limit."""


class Skin(NamedTuple):
    """n patches, in the body's frame. They are in the order of their hubs."""

    centres: Floats
    """(n, 3)"""
    normals: Floats
    """(n, 3): outward."""
    areas: Floats
    """(n,)"""
    moments: Floats
    """(n, 3, 3): the covariance of a patch's points."""
    radii: Floats
    """(n,): no point of a patch is farther from its centre."""
    starts: NDArray[np.int64]
    """(n + 1,): each patch's rows of `corners`."""
    corners: Floats32
    """(k, 3): the corners of the chips, from their patch's centre."""
    hubs: Hubs
    two_sided: bool
    spacing: float
    """A patch's width in metres."""


@inline
def _node(foot: Vec, along: Vec, across: Vec, length: float, width: float) -> Vec:
    return step(step(foot, along, length), across, width * (1.0 - length))


@inline
def _add_chip(chips: Floats, count: int, t: Triangle) -> int:
    if count < len(chips):
        for corner in range(3):
            store(chips, count, 3 * corner, t[corner])
    return count + 1


@kernel
def _dice(
    vertices: Floats, triangles: Indices, size: float, chips: Floats, counts: NDArray[np.int64]
) -> None:
    """Count each triangle's chips, and store those that fit.

    A triangle is two right ones, each cut into strips across its longer leg. Halving would make
    far more of a shaft's long slivers.
    """
    total = 0
    for index in range(len(triangles)):
        t, first = longest_edge_first(triangle_at(vertices, triangles, index)), total
        foot = closest_on_segment(t[2], t[0], sub(t[1], t[0]))
        whole = norm(sub(t[1], t[0])) <= size
        if whole:
            total = _add_chip(chips, total, t)
        for end in range(0 if whole else 2):
            along, across = sub(t[end], foot), sub(t[2], foot)
            if norm(along) < norm(across):
                along, across = across, along
            strips = math.ceil(norm(along) / size)
            for strip in range(strips):
                near, far = strip / strips, (strip + 1) / strips
                columns = math.ceil((1.0 - near) * norm(across) / size)
                for column in range(columns):
                    left, right = column / columns, (column + 1) / columns
                    a = _node(foot, along, across, near, left)
                    b = _node(foot, along, across, near, right)
                    c = _node(foot, along, across, far, right)
                    d = _node(foot, along, across, far, left)
                    total = _add_chip(chips, _add_chip(chips, total, (a, b, c)), (a, c, d))
        counts[index] = total - first


def _outer_chips(surface: Surface, spacing: float) -> tuple[Floats, Floats, Floats]:
    """The corners, outward normals and areas of the chips that no other part of the body covers."""
    shape = surface.shape
    triangles, sides = shape.triangles[surface.sides != 0], surface.sides[surface.sides != 0]
    counts, size = np.empty(len(triangles), np.int64), spacing / _CHIPS
    _dice(shape.vertices, triangles, size, np.empty((0, 9)), counts)
    chips, whole = np.empty((counts.sum(), 3, 3)), shape.vertices[triangles]
    _dice(shape.vertices, triangles, size, chips.reshape(-1, 9), counts)
    owners = np.repeat(np.arange(len(counts)), counts)
    facing = _area_normals(whole) * sides[:, None]
    lengths = np.linalg.norm(facing, axis=1, keepdims=True)
    normals = (facing / np.where(lengths > 0, lengths, 1.0))[owners]
    areas = np.linalg.norm(_area_normals(chips), axis=1) / 2
    keep = (areas > 0) & normals.any(axis=1)
    return chips[keep], normals[keep], areas[keep]


def _area_normals(corners: Floats) -> Floats:
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def _patch_keys(grid: Grid, spacing: float, centres: Floats, normals: Floats) -> NDArray[np.int64]:
    """One number for each cube, and each of the six ways to face in it."""
    middle = grid.body.mean(axis=0)
    cubes = np.floor((placed(grid.to_grid, centres) - middle) * grid.cell / spacing + 0.4993)
    cubes = (cubes - cubes.min(axis=0, initial=0)).astype(np.int64)
    turned = normals @ grid.to_grid[:3, :3].T
    axis = np.abs(turned).argmax(axis=1)
    way = 2 * axis + (turned[np.arange(len(axis)), axis] > 0)
    x, y, z = cubes[:, np.argsort(-np.ptp(grid.body, axis=0))].T
    keys: NDArray[np.int64] = x << 43 | y << 23 | z << 3 | way
    return keys


@kernel
def _measure(
    chips: Floats, shares: Floats, spans: NDArray[np.int64], centres: Floats
) -> tuple[Floats, Floats, NDArray[np.int64], Floats32]:
    """`Skin.moments` to `Skin.corners`, for patches that are (n, 2) `spans` of the chips."""
    moments, radii = np.zeros((len(spans), 3, 3)), np.zeros(len(spans))
    starts, corners = np.zeros(len(spans) + 1, np.int64), np.empty((3 * len(chips), 3), np.float32)
    for patch in range(len(spans)):
        centre, count = row(centres, patch), starts[patch]
        for chip in range(spans[patch, 0], spans[patch, 1]):
            a, b, c = (
                sub(row(chips[chip], 0), centre),
                sub(row(chips[chip], 1), centre),
                sub(row(chips[chip], 2), centre),
            )
            # A triangle's second moment is a twelfth of those of its corners and of their sum.
            for term in (a, b, c, add(a, add(b, c))):
                for i in range(3):
                    for j in range(3):
                        moments[patch, i, j] += shares[chip] / 12 * term[i] * term[j]
            for corner in (a, b, c):
                radii[patch], same = max(radii[patch], norm(corner)), starts[patch]
                store(corners, count, 0, corner)
                while row(corners, same) != row(corners, count):
                    same += 1
                count += same == count
        starts[patch + 1] = count
    return moments, radii, starts, corners


def make_skin(geometry: Geometry, grid: Grid) -> Skin:
    shape, surface = geometry.outer(), Surface(geometry)
    surface.refresh()
    area, size = (
        triangle_areas(shape.vertices, shape.triangles[shape.sides != 0]).sum(),
        shape.state[SIZE],
    )
    spacing = float(max(math.sqrt(area / _PATCHES), min(_CELLS * grid.cell, size / _ACROSS)))
    chips, normals, areas = _outer_chips(surface, spacing)
    keys = _patch_keys(grid, spacing, chips.mean(axis=1), normals)
    order = np.argsort(keys, kind="stable")
    chips, normals, areas = chips[order], normals[order], areas[order]
    _, firsts, counts = np.unique(keys[order], return_index=True, return_counts=True)
    totals = np.add.reduceat(areas, firsts)
    shares = areas / np.repeat(totals, counts)
    centres = np.add.reduceat(shares[:, None] * chips.mean(axis=1), firsts)
    normals = np.add.reduceat(shares[:, None] * normals, firsts)
    hubs = make_hubs(grid, centres, float(totals.sum()))
    order = np.argsort(hubs.of_patch, kind="stable")
    spans = np.column_stack([firsts, firsts + counts])[order]
    moments, radii, starts, corners = _measure(chips, shares, spans, centres[order])
    return Skin(
        centres[order],
        (normals / np.linalg.norm(normals, axis=1, keepdims=True))[order],
        totals[order],
        moments,
        radii,
        starts,
        corners[: starts[-1]].copy(),
        hubs._replace(of_patch=hubs.of_patch[order]),
        bool((surface.sides == TWO_SIDED).any()),
        spacing,
    )
