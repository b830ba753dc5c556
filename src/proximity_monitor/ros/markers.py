"""RViz markers: bodies, contact lines, separations and force arrows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from geometry_msgs.msg import Point
from rclpy.duration import Duration
from rclpy.serialization import serialize_message
from rclpy.time import Time
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.reports import Report, SourceState
from proximity_monitor.monitor.source import Body
from proximity_monitor.results import Floats, Indices
from proximity_monitor.wire.cdr import PLACEHOLDER, with_points
from proximity_monitor.wire.coarse import coarsened

_Colour = tuple[float, float, float, float]

_METAL = (0.75, 0.77, 0.8, 1.0)
_TISSUES = (
    (0.75, 0.35, 0.3, 0.45),
    (0.95, 0.8, 0.3, 0.7),
    (0.35, 0.45, 0.9, 0.7),
    (0.3, 0.75, 0.8, 0.7),
    (0.9, 0.3, 0.55, 0.7),
    (0.45, 0.75, 0.35, 0.7),
)
_CLEAR, _SLOW, _STOP = (0.2, 0.85, 0.3, 1.0), (1.0, 0.75, 0.1, 1.0), (1.0, 0.15, 0.1, 1.0)
_FORCE = (0.2, 0.9, 1.0, 1.0)
_SEPARATION = (0.9, 0.3, 1.0, 1.0)
_METRES_PER_NEWTON = 0.02

_MOST_PER_LINK = 1500
_MOST_PER_STRUCTURE = 6000
_MOST_PER_MESSAGE = 8000
"""Triangles. Bodies take turns within this, so that drawing never costs a cycle."""
_REFRESH = 20
"""Messages after which an unchanged body is sent again, for a viewer that joined late."""


@dataclass(eq=False)
class _Drawn:
    mesh: Mesh | None = None
    triangles: Indices | None = None
    state: tuple[Floats, Floats] | None = None
    turn: int = -_REFRESH


class Painter:
    """Makes one serialised `MarkerArray` per call. Markers expire if the calls stop."""

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._period = 1 / inputs.settings.marker_rate
        self._turn = 0
        self._drawn: dict[str, _Drawn] = {}
        self._arrows: set[str] = set()

    def distances(self, report: Report) -> bytes:
        """A line for each contact and each separation, and the bodies whose turn it is."""
        lines: dict[_Colour, list[Floats]] = {_CLEAR: [], _SLOW: [], _STOP: []}
        for pair in report.pairs:
            for contact in pair.contacts:
                near, rule = contact.near, pair.rule
                colour = _SLOW if contact.clearance <= rule.slow_distance else _CLEAR
                if np.isfinite(near.point_a[0] + near.point_b[0]):
                    colour = _STOP if contact.clearance <= rule.stop_distance else colour
                    lines[colour] += near.point_a, near.point_b
        overlaps = [pair.penetrations for pair in report.pairs]
        overlaps += [structure.penetrations for structure in report.structures]
        regions = [region for found in overlaps for region in found or ()]
        shapes = []
        for number, (colour, ends) in enumerate(lines.items()):
            marker = self._marker(report, "closest", Marker.LINE_LIST, colour, turns=5)
            marker.id, marker.scale.x = number, 0.0006
            shapes.append((marker, np.array(ends)))
        marker = self._marker(report, "separation", Marker.LINE_LIST, _SEPARATION, turns=5)
        marker.scale.x = 0.0006
        ends = [end for each in regions for end in (each.point, each.point + each.separation)]
        shapes.append((marker, np.array(ends)))
        return _serialise([*shapes, *self._bodies(report)])

    def forces(self, report: Report) -> bytes:
        """An arrow for each reliable force, from the closest point of the link that feels it."""
        shapes, shown = [], set()
        for pair in report.pairs:
            if pair.wrench is not None and pair.wrench.reliable and pair.wrench.force.any():
                name = f"force/{pair.near.body_a}/{pair.near.body_b}"
                marker = self._marker(report, name, Marker.ARROW, _FORCE, turns=5)
                marker.scale.x, marker.scale.y, marker.scale.z = 0.001, 0.0025, 0.0
                tip = pair.near.point_a + pair.wrench.force * _METRES_PER_NEWTON
                shapes.append((marker, np.array([pair.near.point_a, tip])))
                shown.add(name)
        gone, self._arrows = sorted(self._arrows - shown), shown
        return _serialise([*shapes, *(self._erased(report, name) for name in gone)])

    def _bodies(self, report: Report) -> list[tuple[Marker, Floats]]:
        self._turn += 1
        bodies = {
            body.name: body
            for source in self._inputs.sources
            if source.report.state is SourceState.FRESH
            for body in source.bodies
        }
        # A body that is no longer known must not be shown where it last was.
        gone = [name for name in self._drawn if name not in bodies]
        shapes = [self._erased(report, f"body/{name}") for name in gone]
        self._drawn = {name: self._drawn.get(name) or _Drawn() for name in bodies}
        room = _MOST_PER_MESSAGE
        for body in sorted(filter(self._is_due, bodies.values()), key=self._urgency, reverse=True):
            drawn = self._drawn[body.name]
            if self._size(body) > room:
                continue
            if drawn.triangles is None or drawn.mesh is not body.mesh:
                drawn.triangles = coarsened(body.vertices, body.mesh.triangles, self._size(body))
                drawn.mesh = body.mesh
                room -= len(body.mesh.triangles) // 4  # Coarsening takes time too.
            room -= len(drawn.triangles)
            drawn.state, drawn.turn = (body.vertices, body.pose), self._turn
            points = body.vertices.take(drawn.triangles.ravel(), axis=0)
            points = points @ body.pose[:3, :3].T + body.pose[:3, 3]
            name, turns = f"body/{body.name}", 3 * _REFRESH + len(bodies)
            marker = self._marker(report, name, Marker.TRIANGLE_LIST, self._colour(body), turns)
            marker.scale.x = marker.scale.y = marker.scale.z = 1.0
            shapes.append((marker, points))
        return shapes

    def _is_due(self, body: Body) -> bool:
        drawn = self._drawn[body.name]
        if drawn.state is None or self._turn - drawn.turn >= _REFRESH:
            return True
        return drawn.state[0] is not body.vertices or drawn.state[1] is not body.pose

    def _urgency(self, body: Body) -> float:
        """Small bodies, such as jaws, are cheap and so are sent more often."""
        return (self._turn - self._drawn[body.name].turn) / math.sqrt(self._size(body))

    @staticmethod
    def _size(body: Body) -> int:
        return min(len(body.mesh.triangles), _MOST_PER_LINK if body.rigid else _MOST_PER_STRUCTURE)

    def _colour(self, body: Body) -> _Colour:
        if body.rigid:
            return _METAL
        return _TISSUES[list(self._inputs.structures).index(body.name) % len(_TISSUES)]

    def _marker(self, report: Report, name: str, shape: int, colour: _Colour, turns: int) -> Marker:
        marker = Marker(ns=name, type=shape, action=Marker.ADD)
        marker.header.frame_id = report.frame
        marker.header.stamp = Time(nanoseconds=report.stamp).to_msg()
        marker.pose.orientation.w = 1.0
        marker.color = ColorRGBA(**dict(zip("rgba", colour, strict=True)))
        marker.lifetime = Duration(seconds=min(turns * self._period, 3600.0)).to_msg()
        return marker

    def _erased(self, report: Report, name: str) -> tuple[Marker, Floats]:
        return self._marker(report, name, Marker.ARROW, _METAL, turns=0), np.empty((0, 3))


def _serialise(shapes: Sequence[tuple[Marker, Floats]]) -> bytes:
    """A `MarkerArray` in which each marker has its points, or is deleted if there are none."""
    x, y, z = PLACEHOLDER
    for marker, points in shapes:
        if len(points):
            marker.points = [Point(x=x, y=y, z=z)]
        else:
            marker.action = Marker.DELETE
    outline = serialize_message(MarkerArray(markers=[marker for marker, _ in shapes]))
    return with_points(outline, (points for _, points in shapes))
