"""A surface in the form that sampling reads, kept in step with its geometry."""

from typing import Any

import numpy as np

from proximity_monitor.compute.opencl import Device
from proximity_monitor.geometry.body_geometry import Geometry
from proximity_monitor.geometry.material.shells import part_volumes
from proximity_monitor.geometry.shape import NO_INSIDE, TWO_SIDED, Shape, Sides


class Surface:
    """Converts and uploads only when a field asks, and only what changed since."""

    def __init__(self, geometry: Geometry) -> None:
        self.geometry = geometry
        self._revision, self._outward = -1, 0
        self.triangles = np.empty((0, 3), np.uint32)
        self._triangle_buffer: Any = None
        self._vertex_buffer: Any = None

    @property
    def shape(self) -> Shape:
        """With a tree, and without its buried faces if any have been met."""
        self.geometry.with_tree()
        return self.geometry.measured

    def refresh(self) -> None:
        shape = self.geometry.measured
        if self.triangles is not shape.triangles:
            self.triangles, self._triangle_buffer, self._outward = shape.triangles, None, 0
        if self._revision != self.geometry.revision:
            self._revision, self._vertex_buffer = self.geometry.revision, None
            # Measured from one of them, float32 vertices are as good far from the origin as near.
            self.origin = shape.vertices[shape.used[0]].copy()
            self.vertices = (shape.vertices - self.origin).astype(np.float32)
            self._face_outward()

    def _face_outward(self) -> None:
        """New vertices may be a mirror image of those that the weights were found for."""
        shape, outward = self.geometry.measured, 1
        if shape.rule != NO_INSIDE:
            signs = np.sign(shape.weights)
            volume = part_volumes(shape.vertices, shape.welded, np.zeros_like(signs), signs)[0]
            outward = 1 if volume >= 0 else -1
        if outward != self._outward:
            two_sided = abs(shape.sides) == TWO_SIDED
            self.sides: Sides = np.where(two_sided, TWO_SIDED, outward * shape.sides).astype(
                np.int8
            )
            """As `Shape.sides`, but positive all over a sheet."""
            self._outward = outward

    def buffers(self, device: Device) -> tuple[Any, Any]:
        """The vertices and triangles on `device`."""
        if self._triangle_buffer is None:
            self._triangle_buffer = device.upload(self.triangles)
        if self._vertex_buffer is None:
            self._vertex_buffer = device.upload(self.vertices)
        return self._vertex_buffer, self._triangle_buffer
