"""Writes what the live nodes would have published, with markers, for RViz and Foxglove."""

from typing import Any

import numpy as np

from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.monitor.reports import Report
from proximity_monitor.monitor.stamps import SECOND
from proximity_monitor.replay.bag_writer import BagWriter
from proximity_monitor.replay.player import Cycled
from proximity_monitor.replay.survey import Placement
from proximity_monitor.replay.typestore import blank, header, message_type, sequence, typestore
from proximity_monitor.results import Floats, Indices
from proximity_monitor.wire import topics
from proximity_monitor.wire.cdr import PLACEHOLDER, with_points
from proximity_monitor.wire.coarse import coarsened
from proximity_monitor.wire.outgoing import Encoder
from proximity_monitor.wire.safety import state_message

_MARKER, _MARKERS = "visualization_msgs/msg/Marker", "visualization_msgs/msg/MarkerArray"
_METAL, _TISSUE = (0.75, 0.77, 0.8, 1.0), (0.8, 0.4, 0.35, 0.45)
_LINES = {
    "clear": (0.2, 0.85, 0.3, 1.0),
    "slow": (1.0, 0.75, 0.1, 1.0),
    "stop": (1.0, 0.15, 0.1, 1.0),
}
_EVERY = SECOND // 10
_STRUCTURES_EVERY = SECOND // 2
_REFRESH = 2 * SECOND
"""An unchanged body is sent again, for a viewer that has jumped ahead."""
_MOST_PER_LINK, _MOST_PER_STRUCTURE = 400, 3000


class ResultsBag:
    """Messages are recorded at the first stamp plus the replay's time, which never goes back."""

    def __init__(self, bag: BagWriter) -> None:
        self._bag, self._encoder = bag, Encoder(message_type, sequence)
        self._drawn: dict[str, tuple[int, Placement]] = {}
        self._coarse: dict[str, tuple[Mesh, Indices]] = {}
        self._start = self._due = 0

    def see(self, cycled: Cycled) -> None:
        bag, report, verdict = self._bag, cycled.report, cycled.verdict
        if not self._start:
            self._start = report.stamp
            # Viewers want their fixed frame to be in the tree.
            bag.transform(None, report.frame, f"{report.frame}_origin", time=self._start)
        time = self._start + cycled.instant.time
        bag.write(topics.PAIRS, self._encoder.pairs(report), time)
        bag.write(topics.IMPACTS, self._encoder.impacts(report), time)
        if cycled.haptic is not None:
            bag.write(topics.WRENCHES, self._encoder.wrenches(cycled.haptic), time)
        states = {topics.state_topic(robot): state for robot, state in verdict.states.items()}
        for topic, state in {topics.STATE: verdict.worst, **states}.items():
            bag.write(topic, state_message(message_type, state, report.stamp, report.frame), time)
        if time >= self._due:
            self._due = time + _EVERY
            shapes = [*_lines(report), *self._bodies(cycled, time)]
            bag.write_raw(topics.MARKERS, _MARKERS, _serialised(shapes), time)

    def _bodies(self, cycled: Cycled, time: int) -> list[tuple[Any, Floats]]:
        report, bodies = cycled.report, {body.name: body for body in cycled.instant.bodies}
        gone = [name for name in self._drawn if name not in bodies]
        shapes = [(_marker(report, f"body/{name}", _METAL), np.empty((0, 3))) for name in gone]
        self._drawn = {name: drawn for name, drawn in self._drawn.items() if name in bodies}
        for name, body in bodies.items():
            then, last = self._drawn.get(name, (0, body))
            moved = body.pose is not last.pose or body.vertices is not last.vertices
            if time - then < (_REFRESH if not moved else 0 if body.rigid else _STRUCTURES_EVERY):
                continue
            if name not in self._coarse or self._coarse[name][0] is not body.mesh:
                most = _MOST_PER_LINK if body.rigid else _MOST_PER_STRUCTURE
                self._coarse[name] = body.mesh, coarsened(body.vertices, body.mesh.triangles, most)
            self._drawn[name] = time, body
            marker = _marker(report, f"body/{name}", _METAL if body.rigid else _TISSUE)
            shapes.append((marker, body.in_world()[self._coarse[name][1].ravel()]))
        return shapes


def _lines(report: Report) -> list[tuple[Any, Floats]]:
    ends: dict[str, list[Floats]] = {zone: [] for zone in _LINES}
    for pair in report.pairs:
        zone = "slow" if pair.clearance <= pair.rule.slow_distance else "clear"
        zone = "stop" if pair.clearance <= pair.rule.stop_distance else zone
        if np.isfinite(pair.near.point_a + pair.near.point_b).all():
            ends[zone] += pair.near.point_a, pair.near.point_b
    shapes = []
    for zone, colour in _LINES.items():
        marker = _marker(report, f"closest/{zone}", colour)
        marker.type, marker.scale.x = marker.LINE_LIST, 0.0006
        shapes.append((marker, np.array(ends[zone])))
    return shapes


def _marker(report: Report, name: str, colour: tuple[float, ...]) -> Any:
    marker = blank(_MARKER)
    marker.header, marker.ns = header(report.stamp, report.frame), name
    marker.type, marker.pose.orientation.w = marker.TRIANGLE_LIST, 1.0
    marker.scale.x = marker.scale.y = marker.scale.z = 1.0
    marker.color = message_type("std_msgs/msg/ColorRGBA")(*colour)
    return marker


def _serialised(shapes: list[tuple[Any, Floats]]) -> bytes:
    for marker, points in shapes:
        marker.points = [message_type("geometry_msgs/msg/Point")(*PLACEHOLDER)][: len(points)]
        marker.action = marker.ADD if len(points) else marker.DELETE
    array = message_type(_MARKERS)([marker for marker, _ in shapes])
    outline = bytes(typestore().serialize_cdr(array, _MARKERS, little_endian=True))
    return with_points(outline, (points for _, points in shapes))
