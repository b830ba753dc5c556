"""Whether the bodies stand where a theatre would have them, and are measured against each other."""

from collections.abc import Callable, Iterator
from itertools import combinations

import numpy as np

from proximity_monitor.check.findings import Findings, Table
from proximity_monitor.monitor.doubts import Doubt, length, misplacement, reach_of, size_doubts
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.pairing import anatomy_pairs
from proximity_monitor.monitor.reach import Box
from proximity_monitor.monitor.reports import PairReport, Report
from proximity_monitor.monitor.robot_source import RobotSource
from proximity_monitor.monitor.source import Source

Island = Callable[[Source], str]
"""Sources for which it gives different answers have no known distance."""

_SEARCH_SLACK = 0.02
"""Metres by which the search for an arm's nearest approach may fall short."""
_ONE_SPOT = 0.001
_ROOM = 10.0
"""Metres that a tool in someone's hand may be from a structure."""
_ADRIFT, _LOST = 1.0, 5.0
"""Metres from a link's frame to its geometry, or to a tool that it holds."""


class Layout:
    """Judges one cycle's report. `when` words the pose that the robots are in."""

    def __init__(self, inputs: Inputs, report: Report, island: Island, when: str) -> None:
        self._inputs, self._island, self._when = inputs, island, when
        self._sources = {source.name: source for source in inputs.sources}
        self._pairs = [pair for pair in report.pairs if self._is_meaningful(pair)]
        self._reaches = {name: reach_of(inputs, robot) for name, robot in inputs.robots.items()}
        self._gaps: dict[str, list[float | None]] = {name: [] for name in inputs.robots}
        """From each robot to each structure that was placed."""
        self.at_work: dict[str, list[float]] = {}
        """For each robot that can get to a structure, joint values that take it there."""

    def examine(self, findings: Findings) -> None:
        rows = [self._structure(name, findings) for name in self._inputs.structures]
        columns = "Structure", "Frame", "Stop", "Slow", f"Nearest {self._when}", "Reached by"
        findings.tables.append(Table("Anatomy", columns, rows))
        findings.add(self._idle_robots())
        findings.add(self._adrift())
        findings.add(self._twin_robots())
        findings.add(self._unwatched())
        findings.add(self._contacts())

    def _is_meaningful(self, pair: PairReport) -> bool:
        a, b = self._sources[pair.rule.owner_a], self._sources[pair.rule.owner_b]
        return self._island(a) == self._island(b)

    def _structure(self, name: str, findings: Findings) -> tuple[str, ...]:
        source, entry = self._inputs.structures[name], self._inputs.settings.anatomy[name]
        near = next((pair.near for pair in self._pairs if pair.near.body_b == name), None)
        nearest = f"{length(near.distance)} ({near.body_a})" if near else ""
        limits = length(entry.stop_distance), length(entry.slow_distance)
        reached = (
            self._reached_by(source, findings) if source.report.known and source.bodies else ""
        )
        frame = next(iter(source.frames()), "")
        return name, frame, *(limits if entry.guard else ("no guard", "")), nearest, reached

    def _reached_by(self, source: Source, findings: Findings) -> str:
        movers, box = self._inputs.settings.movers, Box.around(source.bodies[0])
        limit = self._inputs.settings.anatomy[source.name].slow_distance + _SEARCH_SLACK
        gaps = {name: self._gap(name, source, box, limit) for name in movers}
        for name, found in self._gaps.items():
            found.append(gaps[name])
        known = [gap for gap in gaps.values() if gap is not None]
        if reaching := [name for name, gap in gaps.items() if gap is not None and gap <= limit]:
            return ", ".join(reaching)
        if not known or len(known) < len(gaps):
            return "unknown"

        def is_near(other: Box) -> bool:
            return any((self._gap(name, source, other, -1) or 0) <= limit for name in movers)

        cause = misplacement(box, is_near) or "its frame or registration may be wrong"
        text = f"it is out of reach, by about {length(min(known))}; {cause}"
        findings.add([Doubt(source.name, text, True)])
        return "nothing"

    def _gap(self, mover: str, structure: Source, box: Box, keep_within: float) -> float | None:
        source = self._sources[mover]
        if not (source.report.known and source.bodies):
            return None
        if self._island(source) != self._island(structure):
            return None
        if mover not in self._reaches:
            gap = float(box.gaps(Box.around(source.bodies[0]).centre))
            return gap if gap > _ROOM else 0.0
        if (reach := self._reaches[mover]) is None:
            return None
        gap, joints = reach.nearest(box)
        if gap <= keep_within:
            self.at_work.setdefault(mover, joints.tolist())
        return gap

    def _idle_robots(self) -> Iterator[Doubt]:
        """One arm that is misplaced leaves every structure within the reach of another."""
        for name, gaps in self._gaps.items():
            known = [gap for gap in gaps if gap is not None]
            judged = len(known) == len(self._inputs.structures)
            if judged and self.at_work and name not in self.at_work:
                text = f"it reaches no structure, by about {length(min(known))}"
                yield Doubt(name, f"{text}; its base may be misplaced", min(known) > _ROOM)

    def _adrift(self) -> Iterator[Doubt]:
        for source in self._sources.values():
            for body in source.bodies if source.report.known else ():
                owner, link = body.carrier or (None, "")
                if not isinstance(owner, RobotSource) or link not in owner.link_poses:
                    continue
                if not owner.report.known or self._island(owner) != self._island(source):
                    continue
                gap = float(Box.around(body).gaps(owner.link_poses[link][:3, 3]))
                if gap > _ADRIFT and next(size_doubts(source), None) is None:
                    text = f"it is {length(gap)} from the frame of link {link!r}"
                    yield Doubt(body.name, f"{text}; its offset may be in millimetres", gap > _LOST)

    def _twin_robots(self) -> Iterator[Doubt]:
        for a, b in combinations(self._inputs.robots.values(), 2):
            shared = sorted(set(a.settings.joint_topics) & set(b.settings.joint_topics))
            if shared and a.joints.names and a.joints.names == b.joints.names:
                text = f"it reads the same joints as {a.name}, on {', '.join(shared)}"
                yield Doubt(b.name, f"{text}, so its own motion goes unseen", True)
            if a.report.known and b.report.known and self._island(a) == self._island(b):
                apart = np.abs(a.bodies[0].pose - b.bodies[0].pose).max()
                if apart < _ONE_SPOT:
                    text = f"it stands on the same spot as {a.name}"
                    yield Doubt(b.name, f"{text}: give each a base_link and a base_frame", True)

    def _unwatched(self) -> Iterator[Doubt]:
        inputs, settings = self._inputs, self._inputs.settings
        movers = [*inputs.robots.values(), *inputs.tools.values()]
        if not all(source.bodies for source in movers):
            return
        bodies = [body for source in inputs.sources for body in source.bodies]
        pairs = anatomy_pairs(settings, bodies)
        for name, source in inputs.structures.items():
            entry = settings.anatomy[name]
            on_itself = entry.self_proximity or entry.self_penetration or entry.self_collision
            known = source.bodies or not movers
            if known and not on_itself and all(pair.b.name != name for pair in pairs):
                yield Doubt(name, "no link or tool is measured against it", True)
        if not any(entry.guard for entry in settings.anatomy.values()):
            yield Doubt("anatomy", "no structure is guarded, so none will ever slow a robot")

    def _contacts(self) -> Iterator[Doubt]:
        """The nearest pair of each two owners. The monitor sees these, so they are no faults."""
        told = set()
        for pair in self._pairs:
            near, rule = pair.near, pair.rule
            limit = max(rule.stop_distance, 0.0) if rule.guard else 0.0
            if near.distance <= limit and (rule.owner_a, rule.owner_b) not in told:
                told.add((rule.owner_a, rule.owner_b))
                state = "in contact with" if near.distance <= 0 else "within stop_distance of"
                text = f"{self._when}, it is already {state} {near.body_a}"
                yield Doubt(near.body_b, f"{text}, at {length(near.distance)}")
