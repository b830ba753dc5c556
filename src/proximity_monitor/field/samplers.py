"""Runs the field's kernels, in numba or on an OpenCL device, behind one interface."""

from pathlib import Path
from typing import Any

import numpy as np

from proximity_monitor.compute.opencl import Device
from proximity_monitor.field import sampling
from proximity_monitor.field.grid import BRICK, SIDE, Grid, interpolate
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
_TOTALS = np.dtype([("values", np.float32, sampling.TOTALS), ("triangle", np.int32)])


class NumbaSampler:
    def __init__(self, grid: Grid) -> None:
        self._grid = grid

    def interpolate(self, points: Floats) -> Floats:
        return interpolate(self._grid, points)

    def reduce(
        self, surface: Surface, to_grid: Floats, margin: float, reach: float
    ) -> tuple[Floats, int]:
        return sampling.reduce_surface(
            self._grid, surface.vertices, surface.triangles, surface.sides, to_grid, margin, reach
        )


class OpenclSampler:
    """The grid stays on the device. A query sends a transform, and reads one set of totals back."""

    def __init__(self, grid: Grid, device: Device) -> None:
        self._device = device
        with device.reporting():
            self._interpolate, self._sample, self._merge = kernels = [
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
            self._partial = device.allocate(_TOTALS.itemsize)
            self._result = device.allocate(_TOTALS.itemsize)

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

    def reduce(
        self, surface: Surface, to_grid: Floats, margin: float, reach: float
    ) -> tuple[Floats, int]:
        device, count, totals = self._device, len(surface.triangles), np.empty(1, _TOTALS)
        groups = -(-count // (self.group_size * _TRIANGLES_PER_ITEM))
        with device.reporting():
            if self._partial.size < groups * _TOTALS.itemsize:
                self._partial = device.allocate(groups * _TOTALS.itemsize)
            shared = device.cl.LocalMemory(self.group_size * _TOTALS.itemsize)
            self._launch(
                self._sample,
                groups,
                *self._grid,
                *surface.buffers(device),
                np.uint32(count),
                to_grid[:3].astype(np.float32),
                np.float32(margin),
                np.float32(reach),
                device.cl.LocalMemory(4 * self.group_size),
                shared,
                self._partial,
            )
            self._launch(
                self._merge,
                1,
                self._partial,
                np.uint32(groups),
                np.float32(reach),
                shared,
                self._result,
            )
            device.cl.enqueue_copy(device.queue, totals, self._result)
        return totals["values"][0].astype(np.float64), int(totals["triangle"][0])
