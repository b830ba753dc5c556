"""The monitor as a lab runs it: a process for each node, fed and heard over topics."""

import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

import numpy as np

from proximity_monitor.config.reader import parse_settings
from proximity_monitor.demo.procedure import (
    JOINT_TOPIC,
    WORLD,
    Script,
    Update,
    body_topic,
    parameters,
)
from proximity_monitor.demo.readings import Gap, Push, Recording
from proximity_monitor.demo.staging import Staging, staging
from proximity_monitor.errors import ProximityError
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.replay.bag_writer import BagWriter
from proximity_monitor.results import Floats
from proximity_monitor.ros.launcher import NodeProcesses
from proximity_monitor.ros.peer import Peer
from proximity_monitor.ros.recorder import recorded_topics
from proximity_monitor.ros.tap import Tap


class RosMonitor:
    """The demo's end of the topics. Get one from `start_nodes`."""

    def __init__(self, procedure: Script, stage: Staging, peer: Peer, nodes: NodeProcesses) -> None:
        self._procedure, self._namespace = procedure, stage.namespace
        self._peer, self._nodes, self._stage = peer, nodes, stage
        self._copying: tuple[Tap, BagWriter] | None = None
        self._now, self._recording = 0.0, Recording()
        self._calls: list[Any] = []
        self._bodies = {name: peer.body(body_topic(name), WORLD) for name in procedure.meshes}
        for name, mesh in procedure.meshes.items():
            self._bodies[name].publish_mesh(mesh.vertices, mesh.triangles)
        peer.listen(self._on_pairs, self._on_wrenches)

    def record(self, bag: BagWriter) -> None:
        """From now on, write what the record launch file would, under names with no namespace."""
        settings = parse_settings(parameters("auto", self._procedure.structures))
        profiles = {self._namespace + name: qos for name, qos in recorded_topics(settings).items()}
        self._copying = self._peer.tap(profiles), bag

    def send(self, now: float, joints: Mapping[str, float], bodies: Mapping[str, Update]) -> None:
        """Publish the joints, and what is new of `bodies`."""
        self._peer.send_joints(joints)
        for name, update in bodies.items():
            if name not in self._bodies:
                self._bodies[name] = self._peer.body(body_topic(name), WORLD)
                self._calls.append(self._peer.add_structure(name, body_topic(name)))
            if update is None:
                self._bodies[name].remove()
            elif isinstance(update, Mesh):
                self._bodies[name].publish_mesh(update.vertices, update.triangles)
            else:
                self._bodies[name].publish_vertices(update)

    def receive(self, now: float, recording: Recording, deadline: float) -> None:
        """Record what the nodes publish until the monotonic clock reaches `deadline`."""
        self._stage.check(self._nodes)
        for call in self._calls:
            if call.done() and not call.result().success:
                raise ProximityError(f"the nodes refused a structure: {call.result().message}")
        self._now, self._recording = now, recording
        if self._copying is not None:
            tap, bag = self._copying
            for heard in tap.take():
                bag.write_raw(heard.topic.removeprefix(self._namespace), *heard[1:])
        # Once for each topic even when late, or a slow machine would hear nothing.
        self._peer.spin(0.0)
        self._peer.spin(0.0)
        while (left := deadline - time.monotonic()) > 0:
            self._peer.spin(left)

    def _on_pairs(self, message: Any) -> None:
        gaps = (
            Gap(p.body_a, p.body_b, p.distance, p.clearance, _array(p.point_a), _array(p.point_b))
            for p in message.pairs
        )
        self._recording.add_gaps(self._now, gaps, message.sources)

    def _on_wrenches(self, message: Any) -> None:
        pushes = (Push(w.structure, _array(w.wrench.force), w.reliable) for w in message.wrenches)
        self._recording.add_pushes(self._now, pushes)


@contextmanager
def start_nodes(procedure: Script, device: str, namespace: str) -> Iterator[RosMonitor]:
    """Run the nodes for as long as the `with` lasts, where no robot can hear them."""
    with (
        staging(namespace) as stage,
        stage.nodes(parameters(device, procedure.meshes)) as nodes,
        closing(Peer("procedure", namespace, JOINT_TOPIC, stage.remappings)) as peer,
    ):
        yield RosMonitor(procedure, stage, peer, nodes)


def _array(point: Any) -> Floats:
    return np.array([point.x, point.y, point.z])
