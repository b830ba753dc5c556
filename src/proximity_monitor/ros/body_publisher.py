"""Publishes a body to the monitor from a simulator or tracker."""

import secrets
import time
from array import array
from copy import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.time import Time

from proximity_monitor.errors import ProximityError, naming
from proximity_monitor.geometry.checks import as_points, as_triangles
from proximity_monitor.msg import BodyMesh, BodyVertices
from proximity_monitor.ros import qos
from proximity_monitor.volume.cells import as_tetrahedra
from proximity_monitor.wire.topics import mesh_topic, vertices_topic

_NO_WAIT = Duration(nanoseconds=0)
_REPEAT = 0.1
"""Seconds between looks at whether all have the mesh. It is sent again after two that fail."""


class BodyPublisher:
    """Sends one body on `<topic>/mesh` and `<topic>/vertices`, in metres in `frame_id`.

    A `stamp` says when the vertices were true. It is an `rclpy.time.Time` or a
    `builtin_interfaces/Time`, and defaults to the node's present time. Keep this object for as
    long as the body exists: it hands the mesh to monitors that start later.
    """

    def __init__(self, node: Node, topic: str, frame_id: str = "world") -> None:
        self._node = node
        self._subject = f"body on {topic}"
        self._frame_id = frame_id
        self._meshes = node.create_publisher(BodyMesh, mesh_topic(topic), qos.MESH)
        self._vertices = node.create_publisher(BodyVertices, vertices_topic(topic), qos.VERTICES)
        self._revision = 0
        self._vertex_count = 0
        self._mesh, self._repeat_at, self._lagging = BodyMesh(), 0.0, False

    def publish_mesh(
        self,
        vertices: ArrayLike,
        triangles: ArrayLike = (),
        tetrahedra: ArrayLike = (),
        stamp: Any = None,
    ) -> None:
        """Send connectivity: once at first, and again after every cut.

        The arrays have shapes (n, 3), (m, 3) and (k, 4). With tetrahedra, triangles are optional.
        """
        message = BodyMesh()
        with naming(self._subject):
            points = as_points(vertices)
            cells = as_tetrahedra(tetrahedra, len(points))
            if np.size(triangles) or not len(cells):
                message.triangles = array("I", as_triangles(triangles, len(points)).tobytes())
        message.tetrahedra = array("I", cells.tobytes())
        message.vertices = array("f", points.astype(np.float32).tobytes())
        # Random, so that a publisher which restarts does not repeat itself.
        self._revision, self._vertex_count = secrets.randbits(64), len(points)
        self._send(self._meshes, message, stamp)
        self._mesh, self._lagging = message, False

    def publish_vertices(self, vertices: ArrayLike, stamp: Any = None) -> None:
        """Send new positions, shape (n, 3), for the vertices of the last mesh."""
        with naming(self._subject):
            points = as_points(vertices)
            if not self._vertex_count:
                raise ProximityError("it has no mesh; call publish_mesh first")
            if len(points) != self._vertex_count:
                raise ProximityError(
                    f"{len(points)} vertices were given, but its mesh has {self._vertex_count}"
                )
        message = BodyVertices()
        message.vertices = array("f", points.astype(np.float32).tobytes())
        self._send(self._vertices, message, stamp)
        self._repeat_lost_mesh()

    def remove(self, stamp: Any = None) -> None:
        """Tell the monitor that the body is gone. `publish_mesh` brings it back."""
        self._revision, self._vertex_count = secrets.randbits(64), 0
        self._send(self._meshes, BodyMesh(removed=True), stamp)

    def _repeat_lost_mesh(self) -> None:
        """A burst of meshes overflows Fast DDS's shared memory, which it mends only after 3 s."""
        stamp = self._mesh.header.stamp
        # With no stamp, the repeat could not be told from news, and would undo later vertices.
        if time.monotonic() < self._repeat_at or not (stamp.sec or stamp.nanosec):
            return
        self._repeat_at = time.monotonic() + _REPEAT
        if self._meshes.wait_for_all_acked(_NO_WAIT):
            self._lagging = False
        elif self._lagging:
            self._meshes.publish(self._mesh)
        else:
            self._lagging = True

    def _send(self, publisher: Any, message: Any, stamp: Any) -> None:
        if stamp is None:
            stamp = self._node.get_clock().now()
        message.header.stamp = stamp.to_msg() if isinstance(stamp, Time) else copy(stamp)
        message.header.frame_id = self._frame_id
        message.revision = self._revision
        publisher.publish(message)
