"""Which links belong together by the way that a robot is jointed, and the poses it can take."""

import math
from itertools import combinations

import numpy as np

from proximity_monitor.robot.kinematics import Robot
from proximity_monitor.robot.tree import Motion

LinkPair = frozenset[str]

RIGID = "rigidly joined"
ADJACENT = "adjacent"
JAWS = "moved on one part by one joint"

_UNLIMITED = {Motion.TURN: (-math.pi, math.pi), Motion.SLIDE: (-1.0, 1.0)}


def rigid_parts(robot: Robot) -> dict[str, str]:
    """For each link, the topmost one that only fixed joints lie between."""
    above = {joint.child: joint for joint in robot.joints}
    parts: dict[str, str] = {}
    for link in robot.link_names:
        fixed = link in above and above[link].motion is Motion.FIXED
        parts[link] = parts[above[link].parent] if fixed else link
    return parts


def jointed_pairs(robot: Robot) -> dict[LinkPair, str]:
    """The pairs of links with geometry that are meant to touch, each with the reason.

    A link is adjacent to the first one with geometry on its way to the root. Two branches of a
    link with none are not adjacent: they may be whole arms.
    """
    above, parts = {joint.child: joint for joint in robot.joints}, rigid_parts(robot)
    found = {}
    for link in robot.meshes:
        holder = link
        while holder in above:
            holder = above[holder].parent
            if holder in robot.meshes:
                found[frozenset((link, holder))] = ADJACENT
                break
    hinges = {
        link: (parts[above[part].parent], above[part].driver)
        for link, part in parts.items()
        if part in above
    }
    for a, b in combinations(robot.meshes, 2):
        if parts[a] == parts[b]:
            found[frozenset((a, b))] = RIGID
        elif a in hinges and hinges[a] == hinges.get(b):
            found[frozenset((a, b))] = JAWS
    return found


def sample_joints(robot: Robot, count: int) -> list[dict[str, float]]:
    """The same poses every time, spread over the joints' ranges. A third are at an end."""
    ranges = {joint.name: joint.limits or _UNLIMITED.get(joint.motion) for joint in robot.joints}
    spans = [ranges.get(name) or _UNLIMITED[Motion.TURN] for name in robot.joint_names]
    low, high = np.array(spans).reshape(-1, 2).T
    shares = np.random.default_rng(0).uniform(-0.25, 1.25, (count, len(spans))).clip(0, 1)
    rows = (low + shares * (high - low)).tolist()
    return [dict(zip(robot.joint_names, row, strict=True)) for row in rows]
