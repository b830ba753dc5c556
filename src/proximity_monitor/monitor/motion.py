"""How the two closest points of each pair move, and how the joints would move them."""

from collections import defaultdict
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.geometry.poses import inverted
from proximity_monitor.monitor.robot_source import RobotSource
from proximity_monitor.monitor.source import Body, corners, top_speed
from proximity_monitor.results import Floats

JacobianRow = tuple[tuple[str, ...], list[float]]

_BOXES: WeakKeyDictionary[Mesh, Floats] = WeakKeyDictionary()


def point_velocities(bodies: Sequence[Body], points: Floats, triangles: Sequence[int]) -> Floats:
    """Shape (n, 3): the world velocity of each point, which lies on a triangle of its body."""
    poses = np.array([body.pose for body in bodies])
    rotations = poses[:, :3, :3]
    local = np.ones((len(bodies), 4, 1))
    local[:, :3, 0] = ((points - poses[:, :3, 3])[:, None] @ rotations)[:, 0]
    velocities: Floats = (np.array([body.rate for body in bodies]) @ local)[:, :3, 0]
    rows, places, speeds = [], [], []
    for row, (body, triangle) in enumerate(zip(bodies, triangles, strict=True)):
        if body.vertex_velocities is not None and triangle >= 0:
            ends = body.mesh.triangles[triangle]
            rows.append(row)
            places.append(body.vertices.take(ends, axis=0))
            speeds.append(body.vertex_velocities.take(ends, axis=0))
    if rows:
        weights = _barycentric(np.array(places), local[rows, :3, 0])
        deforming = weights[:, None] @ np.array(speeds)
        velocities[rows] += (rotations[rows] @ deforming.transpose(0, 2, 1))[:, :, 0]
    return velocities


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


def _barycentric(triangles: Floats, points: Floats) -> Floats:
    weights = []
    for (a, b, c), point in zip(triangles.tolist(), points.tolist(), strict=True):
        ux, uy, uz = b[0] - a[0], b[1] - a[1], b[2] - a[2]
        vx, vy, vz = c[0] - a[0], c[1] - a[1], c[2] - a[2]
        px, py, pz = point[0] - a[0], point[1] - a[1], point[2] - a[2]
        uu, vv = ux * ux + uy * uy + uz * uz, vx * vx + vy * vy + vz * vz
        uv = ux * vx + uy * vy + uz * vz
        pu, pv = px * ux + py * uy + pz * uz, px * vx + py * vy + pz * vz
        area = uu * vv - uv * uv
        if area > 1e-12 * uu * vv:
            s, t = (vv * pu - uv * pv) / area, (uu * pv - uv * pu) / area
        elif uu >= vv:  # A flat triangle: follow its longer edge.
            s, t = (pu / uu if uu else 0.0), 0.0
        else:
            s, t = 0.0, pv / vv
        weights.append((1.0 - s - t, s, t))
    return np.array(weights)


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
