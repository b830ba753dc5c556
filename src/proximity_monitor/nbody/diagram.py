"""The second-order discrete Voronoi diagram, evaluated at samples on the surfaces.

After Sud, Govindaraju, Gayle, Kabul and Manocha, "Fast Proximity Computation among Deformable
Models using Discrete Voronoi Diagrams", sections 4 and 9. A sample's nearest site is its own, so
the diagram is given by the nearest other one. Sites are sampled too, as balls, and a ball's
distance is to its surface. `diagram.cl` does the same on an OpenCL device.

In place of the paper's Lemma 2: if sample s of radius r has the gap g to its nearest ball, no point
that s stands for is nearer to a site than g - r, and s itself is no farther from one than g plus
that ball's radius. `rounding` covers float32.
"""

import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.compute.jit import float32, inline, inner, kernel
from proximity_monitor.compute.opencl import Device
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.tolerances import FLOAT32_ROUNDING
from proximity_monitor.geometry.vectors import norm, row, row_at, sub
from proximity_monitor.nbody.boxes import HIGH, LOW
from proximity_monitor.nbody.samples import RADIUS, TILE, Tiles, X, Y, Z
from proximity_monitor.results import Indices

Floats32 = NDArray[np.float32]

NO_CORNERS = np.zeros((0, 3 * TILE), np.uint32)

_GAP, _LANE = 3 * TILE, 4 * TILE
"""Runs of the work array, after the places."""


class Bands(NamedTuple):
    """R rows, each a tile of samples. Its entries, E in all, are the tiles of sites near it."""

    tiles: Ints
    """(R,)"""
    starts: Ints
    """(R + 1,): each row's first entry."""
    sites: Ints
    """(E,): a tile."""
    offsets: Floats32
    """(E, 3): from the middle of the row's tile to the middle of the entry's."""


class Diagram(NamedTuple):
    """(R, TILE) each: for every sample, the nearest ball of another site."""

    gaps: Floats32
    """From the sample to that ball's surface; infinite if it has none."""
    governors: Indices
    """That ball, as TILE times its entry within the row, plus its lane."""


@inline
def rounding(tiles: Tiles, tile: int, site: int, distance: float) -> float:
    """By how much float32 may misstate a gap of up to `distance` between two tiles' samples."""
    size = norm(sub(row_at(tiles.boxes, tile, HIGH), row_at(tiles.boxes, tile, LOW)))
    site_size = norm(sub(row_at(tiles.boxes, site, HIGH), row_at(tiles.boxes, site, LOW)))
    return FLOAT32_ROUNDING * (distance + size + site_size) + 1e-18  # Below that, squares vanish.


@inline
def _gap(work: Floats32, lane: int, x: float, y: float, z: float) -> float:
    x, y, z = work[X + lane] - x, work[Y + lane] - y, work[Z + lane] - z
    return math.sqrt(x * x + y * y + z * z)


@inner
def _visit(
    balls: Floats32, corners: Indices, tile: int, site: int, offset: Any, work: Floats32
) -> None:
    """Lower each lane's gap to the balls of one tile, and note which ball did that."""
    for ball in range(TILE):
        x, y = balls[site, X + ball] + offset[0], balls[site, Y + ball] + offset[1]
        z, radius = balls[site, Z + ball] + offset[2], balls[site, RADIUS + ball]
        if len(corners):
            p, q, r = (
                corners[site, ball],
                corners[site, TILE + ball],
                corners[site, 2 * TILE + ball],
            )
            for lane in range(TILE):
                u, v, w = (
                    corners[tile, lane],
                    corners[tile, TILE + lane],
                    corners[tile, 2 * TILE + lane],
                )
                shared = (
                    (u == p)
                    | (u == q)
                    | (u == r)
                    | (v == p)
                    | (v == q)
                    | (v == r)
                    | (w == p)
                    | (w == q)
                    | (w == r)
                )
                gap = float32(np.inf) if shared else _gap(work, lane, x, y, z) - radius
                _keep_nearer(work, lane, gap, ball)
        else:
            for lane in range(TILE):
                _keep_nearer(work, lane, _gap(work, lane, x, y, z) - radius, ball)


@inline
def _keep_nearer(work: Floats32, lane: int, gap: float, ball: int) -> None:
    held, held_ball = work[_GAP + lane], work[_LANE + lane]
    work[_GAP + lane] = gap if gap < held else held
    work[_LANE + lane] = float32(ball) if gap < held else held_ball


@kernel
def _on_cpu(balls: Floats32, corners: Indices, bands: Bands, diagram: Diagram) -> None:
    work = np.empty(5 * TILE, np.float32)
    for band in range(len(bands.tiles)):
        tile = bands.tiles[band]
        for column in range(3 * TILE):
            work[column] = balls[tile, column]
        for lane in range(TILE):
            work[_GAP + lane], diagram.gaps[band, lane], diagram.governors[band, lane] = (
                np.inf,
                np.inf,
                0,
            )
        for entry in range(bands.starts[band], bands.starts[band + 1]):
            _visit(balls, corners, tile, bands.sites[entry], row(bands.offsets, entry), work)
            first = np.uint32((entry - bands.starts[band]) * TILE)
            for lane in range(TILE):
                nearer = work[_GAP + lane] < diagram.gaps[band, lane]
                held = diagram.governors[band, lane]
                diagram.governors[band, lane] = (
                    first + np.int32(work[_LANE + lane]) if nearer else held
                )
                diagram.gaps[band, lane] = work[_GAP + lane]


@cache
def _kernel(device: Device) -> tuple[Any, Lock]:
    constants: dict[str, object] = {"TILE": TILE, "X": X, "Y": Y, "Z": Z, "RADIUS": RADIUS}
    return device.kernel(Path(__file__).with_suffix(".cl"), "nearest_sites", constants), Lock()


def evaluator(
    tiles: Tiles, device: Device | None, corners: Indices = NO_CORNERS
) -> Callable[[Bands], Diagram]:
    """What evaluates the diagram in given bands: one launch each, on samples that are sent once.

    With (T, 3 TILE) `corners`, triangles that share a vertex are not each other's sites.
    """
    resident: list[Any] = []

    def evaluate(bands: Bands) -> Diagram:
        shape = (len(bands.tiles), TILE)
        diagram = Diagram(np.empty(shape, np.float32), np.empty(shape, np.uint32))
        if device is None or not len(bands.sites):
            _on_cpu(tiles.balls, corners, bands, diagram)
            return diagram
        with device.reporting():
            if not resident:
                resident.extend(
                    [device.upload(a) if a.size else None for a in (tiles.balls, corners)]
                )
            nearest_sites, lock = _kernel(device)
            given = [device.upload(array) for array in bands]
            results = [device.allocate(array.nbytes) for array in diagram]
            with lock:
                nearest_sites(device.queue, (diagram.gaps.size,), None, *resident, *given, *results)
            for array, result in zip(diagram, results, strict=True):
                device.cl.enqueue_copy(device.queue, array, result)
        return diagram

    return evaluate
