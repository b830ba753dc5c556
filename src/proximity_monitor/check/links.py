"""Tells a link that is only a frame from a part of the robot that the monitor cannot see."""

from collections.abc import Iterator

import numpy as np

from proximity_monitor.monitor.doubts import Doubt, length
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.reach import Box
from proximity_monitor.monitor.robot_source import RobotSource
from proximity_monitor.results import Floats
from proximity_monitor.robot.kinematics import Robot
from proximity_monitor.robot.neighbours import rigid_parts
from proximity_monitor.robot.tree import Joint, Motion

_PLACEHOLDER = 0.00101
"""Metres. Geometry no larger than this only marks a frame."""
_UNCOVERED = 0.02
"""How far a frame, or the way between two joints, may be from the geometry around it."""
_CURE = "give it a <collision>, or attach a tool to it"


def rest_joints(robot: Robot) -> dict[str, float]:
    """Zero, or as near to it as each joint's limits allow."""
    limits = {joint.name: joint.limits or (0.0, 0.0) for joint in robot.joints}
    return {name: float(np.clip(0.0, *limits.get(name, (0, 0)))) for name in robot.joint_names}


def unseen_parts(inputs: Inputs, source: RobotSource) -> Iterator[Doubt]:
    """Moving ends with no geometry, gaps between two joints, and tips beyond all geometry."""
    if (robot := source.robot) is None:
        return
    parts, poses = rigid_parts(robot), robot.link_poses(rest_joints(robot))
    boxes = {
        body.carrier[1]: box._replace(pose=poses[body.carrier[1]])
        for body in source.bodies
        if body.carrier and _is_real(box := Box.around(body))
    }
    attached = [str(tool.attached_to).partition("/") for tool in inputs.settings.tools.values()]
    holding = {parts.get(link) for owner, _, link in attached if owner == source.name}
    seen = {parts[link] for link in boxes} | holding
    moving = [joint for joint in robot.joints if joint.motion is not Motion.FIXED]
    below = {part: [j for j in moving if parts[j.parent] == part] for part in parts.values()}

    def gap(points: Floats, near: set[str] | None = None) -> float:
        around = [box for link, box in boxes.items() if near is None or parts[link] in near]
        gaps = np.array([box.gaps(points) for box in around]).reshape(-1, len(points))
        return float(gaps.min(axis=0, initial=np.inf).max())

    for joint in moving:
        link, name = joint.child, f"{source.name}/{joint.child}"
        if link in seen:
            continue
        if not below[link]:
            # The dVRK's `jaw` turns a bare frame, and the two real jaws mimic it.
            followers = [j for j in moving if j.driver == joint.name and j is not joint]
            real = [follower for follower in followers if follower.child in seen]
            if not real or (len(real) == 1 and _is_twin(real[0], joint, parts)):
                unseen = f"joint {joint.name!r} moves it, but it has no geometry"
                yield Doubt(name, f"{unseen}, so it could touch anything unseen: {_CURE}", True)
        for after in below[link]:
            way = np.linspace(poses[link][:3, 3], poses[after.child][:3, 3], 17)
            span = float(np.linalg.norm(way[-1] - way[0]))
            onward = {parts[each] for each in parts if after.child in robot.chain(each)}
            ends = {parts[joint.parent], *onward}
            if span > _UNCOVERED and gap(way, ends) > _UNCOVERED and after.child not in holding:
                between = f"the {length(span)} between joints {joint.name!r} and {after.name!r}"
                yield Doubt(name, f"no geometry covers {between}: {_CURE}", True)
    parents = {joint.parent for joint in robot.joints}
    for link in robot.link_names:
        part = parts[link]
        is_tip = link not in parents and link not in boxes
        carried = part != robot.root_link and part in seen and part not in holding
        if is_tip and carried and (away := gap(poses[link][None, :3, 3])) > _UNCOVERED:
            beyond = f"it is {length(away)} beyond all geometry"
            yield Doubt(f"{source.name}/{link}", f"{beyond}; if it is an instrument's tip, {_CURE}")


def tools_left_behind(inputs: Inputs) -> Iterator[Doubt]:
    """Files that are attached to a moving link, but given a frame that stands still."""
    settings = inputs.settings
    parents = {each.child: each.parent for each in settings.static_transforms.values()}
    for name, tool in settings.tools.items():
        if not (tool.file and tool.attached_to and (frame := tool.frame)):
            continue
        owner, _, link = tool.attached_to.partition("/")
        if (robot := inputs.robots[owner].robot) is None:
            continue
        while frame in parents:
            frame = parents[frame]
        chain = robot.chain(link)
        moves = any(j.child in chain and j.motion is not Motion.FIXED for j in robot.joints)
        if moves and frame in (settings.world_frame, robot.root_link) and frame != link:
            still = f"its frame {tool.frame!r} does not move with {tool.attached_to}"
            yield Doubt(name, f"{still}: leave the frame out, or hang it from that link", True)


def _is_twin(follower: Joint, leader: Joint, parts: dict[str, str]) -> bool:
    """Whether it is the other one of two jaws."""
    return abs(follower.multiplier) == 1 and parts[follower.parent] == parts[leader.parent]


def _is_real(box: Box) -> bool:
    return bool((box.high - box.low).max() > _PLACEHOLDER)
