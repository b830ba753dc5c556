"""Plays mesh files as live bodies."""

import signal
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rclpy
from numpy.typing import NDArray
from rclpy.exceptions import InvalidTopicNameException, NameValidationException
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

import proximity_monitor as pm
from proximity_monitor.errors import ProximityError
from proximity_monitor.results import Indices
from proximity_monitor.ros.body_publisher import BodyPublisher
from proximity_monitor.ros.process import spin_until
from proximity_monitor.wire.topics import vertices_topic

_LINGER = 0.5
"""Seconds for which a sequence's first and last shapes are held, so that neither is missed."""


class Shape(NamedTuple):
    """One file. Shapes that follow each other with the same connectivity share `cells`."""

    vertices: NDArray[np.float32]
    cells: Indices

    @property
    def kind(self) -> str:
        """What its cells are."""
        return "triangles" if self.cells.shape[1] == 3 else "tetrahedra"


@dataclass(frozen=True)
class Playing:
    """How to send the shapes."""

    frame: str
    rate: float
    loop: bool
    rigid: bool


def load_shapes(
    files: Sequence[Path], units: str | None, space: str | None, solid: bool
) -> list[Shape]:
    """Read the files of one body: their triangles, or if `solid` their tetrahedra."""
    shapes: list[Shape] = []
    for file in files:
        if solid:
            volume = pm.load_tet_mesh(file, units, space)
            vertices, cells = volume.vertices, volume.tetrahedra
        else:
            mesh = pm.load_mesh(file, units, space)
            vertices, cells = mesh.vertices, mesh.triangles
        for known in (*shapes[-1:], *shapes[:1]):
            if len(known.vertices) == len(vertices) and np.array_equal(known.cells, cells):
                cells = known.cells
                break
        shapes.append(Shape(vertices.astype(np.float32), cells))
    return shapes


def play(
    bodies: Sequence[tuple[str, Sequence[Shape]]],
    how: Playing,
    namespace: str,
    ros_args: Sequence[str],
) -> None:
    """Send each topic's shapes until a signal comes, or the longest sequence ends.

    No body is removed at the end: the monitor should find it stale, and not its place empty.
    """
    stops: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: stops.append(received))
    try:
        rclpy.init(args=["--ros-args", *ros_args], signal_handler_options=SignalHandlerOptions.NO)
        node = Node("mesh_publisher", namespace=f"/{namespace.strip('/')}")
    except (RuntimeError, ValueError, NameValidationException) as error:
        rclpy.try_shutdown()
        raise ProximityError(f"cannot start: {_first_line(error)}") from None
    try:
        player = _Player(node, bodies, how)
        spin_until(node, lambda: bool(stops) or player.finished)
    finally:
        node.destroy_node()
        rclpy.try_shutdown()
        # Python gives signals their default action back as it exits, which a late one would hit.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)


class _Body:
    def __init__(self, node: Node, topic: str, shapes: Sequence[Shape], frame: str) -> None:
        try:
            self._publisher = BodyPublisher(node, topic, frame)
        except (InvalidTopicNameException, ValueError) as error:
            raise ProximityError(f"topic {topic!r}: {_first_line(error)}") from None
        self.topic: str = node.resolve_topic_name(vertices_topic(topic))
        self.shapes = shapes
        self._connectivity: Indices | None = None

    def send(self, step: int, how: Playing) -> None:
        count = len(self.shapes)
        shape = self.shapes[step % count if how.loop else min(step, count - 1)]
        if shape.cells is not self._connectivity:
            self._publisher.publish_mesh(shape.vertices, **{shape.kind: shape.cells})
            self._connectivity = shape.cells
        elif not how.rigid:
            self._publisher.publish_vertices(shape.vertices)


class _Player:
    """One shape of every body at each tick, so that a late tick slows it and skips none."""

    def __init__(
        self, node: Node, bodies: Sequence[tuple[str, Sequence[Shape]]], how: Playing
    ) -> None:
        self._node, self._how = node, how
        self._bodies = [_Body(node, topic, shapes, how.frame) for topic, shapes in bodies]
        names = [body.topic.removesuffix("/vertices") for body in self._bodies]
        for name in names:
            if names.count(name) > 1:
                raise ProximityError(f"two bodies are on {name}; give each its own --topic")
        for name, body in zip(names, self._bodies, strict=True):
            count, first = len(body.shapes), body.shapes[0]
            what = f"{count:,} shapes, the first of " if count > 1 else ""
            print(
                f"{name}: {what}{len(first.cells):,} {first.kind}, in frame {how.frame}", flush=True
            )
        length = max(len(body.shapes) for body in self._bodies)
        linger = int(np.ceil(_LINGER * how.rate))
        self._ends = length > 1 and not how.loop
        self._step, self._last_step = -linger if self._ends else 0, length - 1 + linger
        # A sequence that is played once would be over before a monitor has found it.
        self._waiting = self._ends
        print("Waiting for a subscriber." if self._ends else "Ctrl-C stops it.", flush=True)
        node.create_timer(1 / how.rate, self._tick)
        if node.get_clock().now().nanoseconds:  # Simulated time has yet to arrive.
            self._tick()

    @property
    def finished(self) -> bool:
        return self._ends and self._step > self._last_step

    def _tick(self) -> None:
        for body in self._bodies:
            body.send(max(self._step, 0), self._how)
        if self._waiting:
            self._waiting = not any(self._node.count_subscribers(b.topic) for b in self._bodies)
            if not self._waiting:
                print("Playing.", flush=True)
        else:
            self._step += 1


def _first_line(error: Exception) -> str:
    return str(error).strip().splitlines()[0].rstrip(":")
