"""Chooses the pairs of a robot's own links that count.

Joints do not tell all: a closed linkage is a tree in its URDF, and a wrist is a stack of small
parts that are never more than millimetres apart. Those are found by moving the model.
"""

from collections.abc import Sequence
from hashlib import sha256
from itertools import combinations

import numpy as np

from proximity_monitor.compute.cache import load_arrays, source_digest, store_arrays
from proximity_monitor.files.srdf import Srdf
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.results import Floats, Kind
from proximity_monitor.robot.kinematics import Robot
from proximity_monitor.robot.neighbours import LinkPair, jointed_pairs, sample_joints
from proximity_monitor.scene import Scene

_POSES = 96
_TOGETHER = 0.01
"""Links that never part by more than this are one mechanism, whether or not they touch."""
_ALONGSIDE = 0.03
"""So are links that never part by more than this, and never touch."""

BY_SRDF = "disabled by the SRDF"
TOGETHER = f"within {_TOGETHER * 1e3:g} mm in every pose tried"
ALONGSIDE = f"within {_ALONGSIDE * 1e3:g} mm, and not touching, in every pose tried"


def left_out(robot: Robot, srdf: Srdf) -> dict[LinkPair, str]:
    """The pairs of links with geometry that are not measured, each with the reason."""
    jointed, found, open_pairs = jointed_pairs(robot), {}, []
    for a, b in combinations(robot.meshes, 2):
        pair, checked = frozenset((a, b)), srdf.checks(a, b)
        if checked is False:
            found[pair] = BY_SRDF
        elif checked is None and pair in jointed:
            found[pair] = jointed[pair]
        elif checked is None:
            open_pairs.append((a, b))
    for names, (least, most) in zip(open_pairs, _ranges(robot, open_pairs), strict=True):
        if most < _TOGETHER:
            found[frozenset(names)] = TOGETHER
        elif most < _ALONGSIDE and least > 0:
            found[frozenset(names)] = ALONGSIDE
    return found


def _ranges(robot: Robot, pairs: Sequence[tuple[str, str]]) -> Floats:
    """(n, 2): each pair's least and greatest distance, followed until it passes `_ALONGSIDE`."""
    ranges = np.tile([np.inf, -np.inf], (len(pairs), 1))
    if not pairs:
        return ranges
    placed = map(robot.link_poses, sample_joints(robot, _POSES))
    poses = np.array([[each[link] for link in robot.meshes] for each in placed])
    # With the code in its name, another version's entry is not taken for a damaged one.
    settings = source_digest(__name__), list(robot.meshes), pairs
    digest = sha256(repr(settings).encode() + poses.tobytes())
    for mesh in robot.meshes.values():
        digest.update(mesh.vertices.tobytes() + mesh.triangles.tobytes())
    entry = f"links/{digest.hexdigest()[:32]}.npz"
    if (stored := load_arrays(entry, __name__)) is not None and "ranges" in stored:
        return stored["ranges"]
    scene = Scene()
    for link, mesh in robot.meshes.items():
        # As sheets, since depths would take seconds, and all that matters is that links touch.
        scene.add(link, Mesh(mesh.vertices, mesh.triangles, Kind.SHEET), rigid=True)
    for pose in poses:
        rows = np.flatnonzero(ranges[:, 1] < _ALONGSIDE)
        for link, placement in zip(robot.meshes, pose, strict=True):
            scene.update(link, pose=placement)
        nears = scene.distances([pairs[row] for row in rows.tolist()], within=_ALONGSIDE)
        distances = [near.distance for near in nears]
        ranges[rows, 0] = np.minimum(ranges[rows, 0], distances)
        ranges[rows, 1] = np.maximum(ranges[rows, 1], distances)
    store_arrays(entry, __name__, {"ranges": ranges})
    return ranges
