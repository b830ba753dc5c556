"""Stands in for a running system: the joints, and what `robot_state_publisher` would send."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches

from scipy.spatial.transform import Rotation

from proximity_monitor.check.links import rest_joints
from proximity_monitor.geometry.poses import inverted
from proximity_monitor.monitor.doubts import Doubt
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.source import IDENTITY, Source
from proximity_monitor.monitor.stamps import SECOND
from proximity_monitor.results import Floats

Joints = Mapping[str, Mapping[str, float]]
"""By robot, then by joint."""


class Rehearsal:
    """Places all that the files describe. A frame that nothing places is put at the origin."""

    def __init__(self, inputs: Inputs) -> None:
        self._inputs, self.now = inputs, SECOND
        settings = inputs.settings
        self._parents = {each.child: each.parent for each in settings.static_transforms.values()}
        self._links: list[tuple[str, str, str]] = []
        """The robot, parent and child of each transform that a description gives."""
        self.rest: Joints = {
            name: rest_joints(source.robot)
            for name, source in inputs.robots.items()
            if source.robot
        }
        for name, source in inputs.robots.items():
            robot, base = source.robot, source.settings.base_frame
            for joint in robot.joints if robot else ():
                # Stock descriptions share their root's name, so it cannot stand for each base.
                is_base = robot and joint.parent == robot.root_link and source.settings.joint_topics
                parent = base if base and is_base else joint.parent
                if joint.child not in self._parents and self.root(parent) != joint.child:
                    self._parents[joint.child] = parent
                    self._links.append((name, parent, joint.child))
        roots = {self.root(frame) for source in inputs.sources for frame in self._needs(source)}
        self._loose = sorted(roots - {self.root(settings.world_frame)})

    def root(self, frame: str) -> str:
        """The topmost frame that the files connect it to."""
        while frame in self._parents:
            frame = self._parents[frame]
        return frame

    def island(self, source: Source) -> str:
        """Sources on different islands have no known distance. "" for one with no frame yet."""
        return next(map(self.root, self._needs(source)), "")

    def loose_frames(self) -> Iterator[Doubt]:
        """TF may yet place them, so only one that looks misspelt is a fault."""
        settings, sources = self._inputs.settings, self._inputs.sources
        used = {*self._parents.values(), *(f for s in sources for f in self._needs(s))}
        spare = [each.child for each in settings.static_transforms.values()]
        spare = [frame for frame in spare if frame not in used] + [settings.world_frame]
        for source in sources:
            if (root := self.island(source)) not in self._loose:
                continue
            frame = self._needs(source)[0]
            through = f", which hangs from {root!r}," if frame != root else ""
            text = f"no file connects frame {frame!r}{through} to {settings.world_frame!r}"
            if meant := _misspelt(root, spare):
                yield Doubt(source.name, f"{text} (did you mean {meant!r}?)", True)
            else:
                yield Doubt(source.name, f"{text}, so TF must: see that it does with --live")

    def pose(self, joints: Joints, seconds: float) -> None:
        """Let time pass, and send these joint values."""
        inputs = self._inputs
        now = self.now = self.now + round(seconds * SECOND)
        poses = {}
        for name, values in joints.items():
            source = inputs.robots[name]
            assert source.robot is not None
            inputs.add_joints(name, now, now, list(values), list(values.values()))
            poses[name] = source.robot.link_poses(values)
        for name, parent, child in self._links:
            above = poses[name].get(parent, IDENTITY)
            self._send(parent, child, inverted(above) @ poses[name][child])
        for frame in self._loose:
            self._send(inputs.settings.world_frame, frame, IDENTITY)

    def _send(self, parent: str, child: str, pose: Floats) -> None:
        rotation = Rotation.from_matrix(pose[:3, :3].copy()).as_quat()
        self._inputs.add_transform(
            self.now, self.now, parent, child, pose[:3, 3].tolist(), rotation
        )

    def _needs(self, source: Source) -> list[str]:
        """Its first frame. A tool with none rides on its link."""
        tool = self._inputs.settings.tools.get(source.name)
        link = (tool.attached_to or "").partition("/")[2] if tool else ""
        return [frame or link for frame in source.frames() if frame or link][:1]


def _misspelt(frame: str, known: list[str]) -> str | None:
    """Names that differ in their digits, as those of two arms do, are both meant."""
    digits = [letter for letter in frame if letter.isdigit()]
    alike = {each.lower(): each for each in known if [c for c in each if c.isdigit()] == digits}
    return next((alike[each] for each in get_close_matches(frame.lower(), alike, 1, 0.8)), None)
