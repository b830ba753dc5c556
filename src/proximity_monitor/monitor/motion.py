"""How the two closest points of each pair move, and how the joints would move them."""

from collections import defaultdict
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.geometry.poses import inverted
from proximity_monitor.monitor.robot_source import RobotSource
from proximity_monitor.monitor.source import Body, corners, top_speed
from proximity_monitor.monitor.velocities import velocities_at
from proximity_monitor.results import Floats

JacobianRow = tuple[tuple[str, ...], list[float]]

_BOXES: WeakKeyDictionary[Mesh, Floats] = WeakKeyDictionary()


def point_velocities(bodies: Sequence[Body], points: Floats, triangles: Sequence[int]) -> Floats:
    """Shape (n, 3): the world velocity of each point, which lies on a triangle of its body."""
    motions = np.concatenate([body.pose for body in bodies] + [body.rate for body in bodies])
    rows, places, speeds = [], [], []
    for row, (body, triangle) in enumerate(zip(bodies, triangles, strict=True)):
        if body.vertex_velocities is not None and triangle >= 0:
            ends = body.mesh.triangles[triangle].astype(np.intp)
            rows.append(row)
            places.append(body.vertices.take(ends, 0))
            speeds.append(body.vertex_velocities.take(ends, 0))
    around = np.concatenate(places + speeds) if rows else np.empty(0)
    return velocities_at(
        points, motions.reshape(-1, 4, 4), np.array(rows, np.int64), around.reshape(-1, 3, 3)
    )


def relative_speed(a: Body, b: Body) -> float:
    """How fast two rigid bodies move as seen from each other. What they share cancels."""
    if not (a.rate.any() or b.rate.any()):
        return 0.0
    return min(
        top_speed(one.rate - other.rate @ inverted(other.pose) @ one.pose, _box(one.mesh))
        for one, other in ((a, b), (b, a))
    )


def _box(mesh: Mesh) -> Floats:
    if mesh not in _BOXES:
        _BOXES[mesh] = corners(mesh)
    return _BOXES[mesh]


def jacobian_rows(bodies: Sequence[Body], points: Floats, normals: Floats) -> list[JacobianRow]:
    """The joints of each body's robot, and how fast each moves its point along `-normal`."""
    found: list[JacobianRow] = [((), [])] * len(bodies)
    by_robot: dict[RobotSource, dict[int, str]] = defaultdict(dict)
    for row, (body, x) in enumerate(zip(bodies, points[:, 0].tolist(), strict=True)):
        if body.carrier is not None and x == x:
            by_robot[body.carrier[0]][row] = body.carrier[1]
    for source, links in by_robot.items():
        robot = source.robot
        if robot is None or not robot.joint_names or not source.settings.joint_topics:
            continue
        rows = list(links)
        jacobians = robot.jacobian(source.link_poses, list(links.values()), points[rows])
        derivatives = -(normals[rows, None] @ jacobians)[:, 0]
        for row, values in zip(rows, derivatives.tolist(), strict=True):
            found[row] = robot.joint_names, values
    return found
