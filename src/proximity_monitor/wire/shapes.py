"""Makes triangles of `shape_msgs`, and follows the edits to one MoveIt collision object."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any

import numpy as np

from proximity_monitor.errors import ProximityError
from proximity_monitor.files import primitives
from proximity_monitor.files.surface import Surface, join
from proximity_monitor.geometry.checks import as_length, as_points
from proximity_monitor.geometry.poses import inverted
from proximity_monitor.results import Floats
from proximity_monitor.robot.rotations import pose_from, unit_quaternion

_BOX, _SPHERE, _CYLINDER, _CONE = 1, 2, 3, 4
_DIMENSIONS = {_BOX: 3, _SPHERE: 1, _CYLINDER: 2, _CONE: 2}
"""By `SolidPrimitive.type`."""


class _Operation(IntEnum):
    ADD = 0
    REMOVE = 1
    APPEND = 2
    MOVE = 3


def mesh_surface(mesh: Any) -> Surface:
    """Of a `shape_msgs/Mesh`."""
    vertices = as_points([(point.x, point.y, point.z) for point in mesh.vertices])
    triangles = np.array([each.vertex_indices for each in mesh.triangles], np.int64)
    if not len(triangles):
        raise ProximityError("the mesh is empty: it has no triangles")
    return Surface(vertices, triangles)


def _primitive_surface(primitive: Any) -> Surface:
    kind = int(primitive.type)
    if kind not in _DIMENSIONS:
        raise ProximityError(f"primitive type {kind} is not a box, sphere, cylinder or cone")
    if len(primitive.dimensions) < _DIMENSIONS[kind]:
        raise ProximityError(f"a primitive of type {kind} needs {_DIMENSIONS[kind]} dimensions")
    given = primitive.dimensions[: _DIMENSIONS[kind]]
    sizes = [as_length(float(size), "a primitive's dimension") for size in given]
    if kind == _BOX:
        return primitives.box(sizes)
    if kind == _SPHERE:
        return primitives.sphere(*sizes)
    height, radius = sizes
    shape = primitives.cylinder(radius, height)
    if kind == _CONE:  # Its tip is at +z.
        shape.vertices[shape.vertices[:, 2] > 0, :2] = 0.0
    return shape


def _matrix(pose: Any) -> Floats:
    at, turn = pose.position, pose.orientation
    origin = as_points([(at.x, at.y, at.z)], "a pose's position")[0]
    return pose_from(origin.tolist(), unit_quaternion((turn.x, turn.y, turn.z, turn.w)))


def _matrices(poses: Sequence[Any], count: int) -> list[Floats]:
    """As in MoveIt, a shape with no pose is at its object's."""
    if len(poses) > count:
        raise ProximityError(f"there are {len(poses)} poses for {count} shapes")
    return [*map(_matrix, poses), *[np.eye(4)] * (count - len(poses))]


class CollisionObject:
    """The state of the object with one id. Each message is an edit to the last state."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.frame = ""
        self._pose: Floats = np.eye(4)
        self._parts: list[tuple[Surface, Floats]] | None = None
        """Each shape, and its pose in the object. None while the state is not known."""

    def is_about(self, message: Any) -> bool:
        """A removal with no id is about every object."""
        return bool(
            message.id == self._name or (not message.id and _is(message, _Operation.REMOVE))
        )

    def apply(self, message: Any) -> Surface | None:
        """The whole object in `frame`, or None if there is none now. Raises `ProximityError`."""
        if _is(message, _Operation.REMOVE):
            self._parts = []
        elif _is(message, _Operation.ADD):
            self._add(message, [])
        elif not (_is(message, _Operation.APPEND) or _is(message, _Operation.MOVE)):
            raise ProximityError(f"its operation, {message.operation!r}, is unknown")
        elif self._parts is None:
            raise ProximityError("it changes an object whose shapes are not known; ADD it again")
        elif _is(message, _Operation.APPEND):
            self._add(message, self._parts)
        elif self._parts:
            self._move(message, self._parts)
        if not self._parts:
            return None
        return join([shape.moved(self._pose @ pose) for shape, pose in self._parts])

    def forget(self) -> None:
        """An edit was lost, so no later one can be applied."""
        self._parts = None

    def _add(self, message: Any, earlier: list[tuple[Surface, Floats]]) -> None:
        if len(message.planes):
            raise ProximityError("a plane has no edge: give a box in its place")
        shapes = [*map(_primitive_surface, message.primitives), *map(mesh_surface, message.meshes)]
        if not shapes:
            raise ProximityError("it has no shapes")
        poses = _matrices(message.primitive_poses, len(message.primitives))
        poses += _matrices(message.mesh_poses, len(message.meshes))
        pose, frame = _matrix(message.pose), message.header.frame_id
        if earlier:
            if frame != self.frame:
                raise ProximityError(f"it appends in frame {frame!r} to shapes in {self.frame!r}")
            poses = [inverted(self._pose) @ pose @ each for each in poses]
        elif len(shapes) == 1 and np.array_equal(pose, np.eye(4)):
            # MoveIt then takes the shape's pose for the object's, which a later MOVE replaces.
            self._pose, poses = poses[0], [pose]
        else:
            self._pose = pose
        self.frame, self._parts = frame, [*earlier, *zip(shapes, poses, strict=True)]

    def _move(self, message: Any, parts: list[tuple[Surface, Floats]]) -> None:
        if poses := [*message.primitive_poses, *message.mesh_poses]:
            if len(poses) != len(parts):
                raise ProximityError(f"there are {len(poses)} poses for {len(parts)} shapes")
            self._parts = [(shape, _matrix(p)) for (shape, _), p in zip(parts, poses, strict=True)]
        self.frame, self._pose = message.header.frame_id, _matrix(message.pose)


def _is(message: Any, operation: _Operation) -> bool:
    # A `byte` field is bytes in rclpy, and a number in rosbags.
    return message.operation in (operation, bytes([operation]))
