"""Runs the field's kernels, in numba or on an OpenCL device, behind one interface."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.compute.opencl import Device
from proximity_monitor.errors import ProximityError
from proximity_monitor.field import sampling
from proximity_monitor.field.grid import BRICK, SIDE, Floats32, Grid, interpolate
from proximity_monitor.field.placement import Placement
from proximity_monitor.field.sampling import Request, sample_surface, triangles_near
from proximity_monitor.field.surface import Surface
from proximity_monitor.results import Floats

_SOURCE = Path(__file__).with_name("sampling.cl")
_TRIANGLES_PER_ITEM = 8
_CONSTANTS: dict[str, object] = {
    "BRICK": BRICK,
    "SIDE": SIDE,
    "TRIANGLES_PER_ITEM": _TRIANGLES_PER_ITEM,
    **{
        name: f"{value!r}f" if isinstance(value, float) else value
        for name, value in vars(sampling).items()
        if name.isupper()
    },
}
_CLOSEST = np.dtype([("values", np.float32, sampling.CLOSEST_SIZE), ("triangle", np.int32)])
_FIRST_ROOM, _FEW = 1024, 256
_SORTING_DIRECTION = np.tile([1.0, math.e, math.pi], 3)


class Pieces(NamedTuple):
    """The parts of a surface that are near a field's body."""

    corners: Floats32
    """(k, 9), in grid coordinates."""
    owners: NDArray[np.int32]
    """(k,): the triangle that each is part of."""


def _room_for(count: int) -> Pieces:
    return Pieces(np.empty((count, 9), np.float32), np.empty(count, np.int32))


def _in_order(pieces: Pieces) -> Pieces:
    """The same on every run, whichever work-item found a piece first."""
    order = np.lexsort((pieces.corners @ _SORTING_DIRECTION, pieces.owners))
    return Pieces(pieces.corners[order], pieces.owners[order])


class NumbaSampler:
    def __init__(self, grid: Grid) -> None:
        self._grid, self._room = grid, _room_for(_FIRST_ROOM)

    def interpolate(self, points: Floats) -> Floats:
        return interpolate(self._grid, points)

    def closest(self, surface: Surface, to_grid: Floats, request: Request) -> tuple[Floats, int]:
        """The closest sample, and its triangle or -1."""
        mesh = surface.vertices, surface.triangles
        return sample_surface(self._grid, *mesh, to_grid, request, *_room_for(0))[:2]

    def gather(self, surface: Surface, placement: Placement, request: Request) -> Pieces:
        shape = surface.shape
        near = triangles_near(self._grid, shape, placement.to_grid, request.window)
        query = self._grid, surface.vertices, surface.triangles[near], placement.for_device, request
        while (kept := sample_surface(*query, *self._room)[2]) > len(self._room.owners):
            self._room = _room_for(2 * kept)
        owners = near[self._room.owners[:kept]].astype(np.int32)
        return Pieces(self._room.corners[:kept].copy(), owners)


class OpenclSampler:
    """The grid stays on the device. A query sends a transform, and reads back only what is near."""

    def __init__(self, grid: Grid, device: Device) -> None:
        self._device, self._expected = device, _FIRST_ROOM
        with device.reporting():
            self._interpolate, self._sample_surface, self._merge = kernels = [
                device.kernel(_SOURCE, name, _CONSTANTS)
                for name in ("interpolate", "sample_surface", "merge_groups")
            ]
            self.group_size = device.group_size(*kernels)
            self._grid = (
                device.upload(grid.table),
                device.upload(grid.values),
                np.array([*grid.table.shape, 0], np.int32),
                np.pad(grid.body, ((0, 0), (0, 1))).astype(np.float32),
            )
            self._partial = device.allocate(_CLOSEST.itemsize)
            self._result = device.allocate(_CLOSEST.itemsize)
            self._kept = device.allocate(4)
            self._make_room(_FIRST_ROOM)

    def _make_room(self, count: int) -> None:
        self._pieces = [self._device.allocate(array.nbytes) for array in _room_for(count)]
        self._room = count

    def _launch(self, kernel: Any, groups: int, *arguments: object) -> None:
        device, size = self._device, self.group_size
        kernel.set_args(*arguments)
        device.cl.enqueue_nd_range_kernel(device.queue, kernel, (groups * size,), (size,))

    def interpolate(self, points: Floats) -> Floats:
        device, values = self._device, np.empty(len(points), np.float32)
        with device.reporting():
            given, result = device.upload(points.astype(np.float32)), device.allocate(values.nbytes)
            groups = -(-len(points) // self.group_size)
            self._launch(
                self._interpolate, groups, *self._grid, given, np.uint32(len(points)), result
            )
            device.cl.enqueue_copy(device.queue, values, result)
        return values.astype(np.float64)

    def closest(self, surface: Surface, to_grid: Floats, request: Request) -> tuple[Floats, int]:
        device, closest = self._device, np.empty(1, _CLOSEST)
        with device.reporting():
            groups = np.uint32(self._sample(surface, to_grid, request, room=0))
            reach, shared = np.float32(request.reach), self._shared(_CLOSEST.itemsize)
            self._launch(self._merge, 1, self._partial, groups, reach, shared, self._result)
            device.cl.enqueue_copy(device.queue, closest, self._result)
        return closest["values"][0].astype(np.float64), int(closest["triangle"][0])

    def gather(self, surface: Surface, placement: Placement, request: Request) -> Pieces:
        """One wait for the device, unless many more pieces are near than last time."""
        with self._device.reporting():
            while True:
                kept, pieces = self._gather(surface, placement.for_device, request)
                self._expected = kept + kept // 4 + _FEW
                if kept <= len(pieces.owners):
                    break
        corners, owners = pieces.corners[:kept], pieces.owners[:kept]
        in_range = (owners >= 0) & (owners < len(surface.triangles))
        if not (in_range.all() and np.isfinite(corners).all()):
            raise ProximityError(
                f"the OpenCL device {self._device.name!r} failed: it gave nonsense"
            )
        return _in_order(Pieces(corners, owners))

    def _gather(self, surface: Surface, to_grid: Floats, request: Request) -> tuple[int, Pieces]:
        """How many pieces there are, and room for those expected, filled as far as they go."""
        if self._expected > self._room:
            self._make_room(2 * self._expected)
        cl, queue = self._device.cl, self._device.queue
        kept, pieces = np.empty(1, np.uint32), _room_for(self._expected)
        cl.enqueue_fill_buffer(queue, self._kept, np.uint32(0), 0, kept.nbytes)
        self._sample(surface, to_grid, request, self._expected)
        reads = zip((kept, *pieces), (self._kept, *self._pieces), strict=True)
        cl.wait_for_events([cl.enqueue_copy(queue, *read, is_blocking=False) for read in reads])
        return int(kept[0]), pieces

    def _shared(self, size: int) -> Any:
        """Local memory of `size` bytes for each work-item."""
        return self._device.cl.LocalMemory(self.group_size * size)

    def _sample(self, surface: Surface, to_grid: Floats, request: Request, room: int) -> int:
        """Start the kernel, and return its number of work-groups."""
        count = len(surface.triangles)
        groups = -(-count // (self.group_size * _TRIANGLES_PER_ITEM))
        if self._partial.size < groups * _CLOSEST.itemsize:
            self._partial = self._device.allocate(groups * _CLOSEST.itemsize)
        self._launch(
            self._sample_surface,
            groups,
            *self._grid,
            *surface.buffers(self._device),
            np.uint32(count),
            to_grid[:3].astype(np.float32),
            *map(np.float32, request),
            np.uint32(room),
            self._kept,
            *self._pieces,
            self._shared(4),
            self._shared(_CLOSEST.itemsize),
            self._partial,
        )
        return groups
