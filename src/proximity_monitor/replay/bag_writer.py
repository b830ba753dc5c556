"""Writes a rosbag with no ROS. Stamps and times are in nanoseconds."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from types import TracebackType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from rosbags import interfaces
from rosbags.rosbag2 import StoragePlugin, Writer

from proximity_monitor.errors import ProximityError, check_choice
from proximity_monitor.replay.typestore import OURS, header, message_type, typestore
from proximity_monitor.wire import topics

STORAGES = ("mcap", "sqlite3")

_FOREVER = interfaces.QosTime(9223372036, 854775807)


class BagWriter:
    """A context manager. The bag's folder appears, whole, only when it is left without an error.

    The shorthands record a message at its stamp, unless they are given a `time`.
    """

    def __init__(self, path: str | Path, storage: str = "mcap") -> None:
        check_choice("storage", storage, STORAGES)
        self._path = Path(path).absolute()
        self._storage = StoragePlugin[storage.upper()]
        self._connections: dict[str, interfaces.Connection] = {}
        self._latest = 0
        self._check_free()
        # rosbags hands the path to SQLite as a URI, which would then name another file.
        if storage == "sqlite3" and set("?#%") & set(str(self._path)):
            raise ProximityError(f"{path}: the path of an sqlite3 bag may not hold ?, # or %")

    def __enter__(self) -> "BagWriter":
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._draft = tempfile.TemporaryDirectory(prefix=".draft-", dir=self._path.parent)
        except OSError as error:
            raise ProximityError(f"cannot write {self._path}: {error.strerror}") from None
        folder = Path(self._draft.name, self._path.name)
        # Version 8 states QoS in the form that every distribution reads.
        self._writer = Writer(folder, version=8, storage_plugin=self._storage)
        self._writer.open()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        with self._draft:
            self._writer.__exit__(kind, error, traceback)
            if error is None:
                self._check_free()
                self._writer.path.rename(self._path)

    def write(self, topic: str, message: Any, time: int, latched: bool = False) -> None:
        """Record a message of rosbags' types. A `latched` topic is offered as transient-local."""
        name = message.__msgtype__
        self.write_raw(topic, name, typestore().serialize_cdr(message, name), time, latched)

    def write_raw(
        self, topic: str, type_name: str, data: bytes | memoryview, time: int, latched: bool = False
    ) -> None:
        """Record a message that is serialised already."""
        topic = "/" + topic.lstrip("/")
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, type_name, typestore=typestore(), offered_qos_profiles=[_offer(latched)]
            )
        self._writer.write(self._connections[topic], time, data)
        self._latest = max(self._latest, time)

    def joints(
        self,
        topic: str,
        stamp: int,
        names: Sequence[str],
        positions: ArrayLike,
        time: int | None = None,
    ) -> None:
        message = message_type("sensor_msgs/msg/JointState")(
            header(stamp), list(names), _flat(positions, "d"), np.empty(0), np.empty(0)
        )
        self.write(topic, message, stamp if time is None else time)

    def mesh(
        self,
        body_topic: str,
        stamp: int,
        frame: str,
        revision: int,
        vertices: ArrayLike,
        triangles: ArrayLike,
        time: int | None = None,
        tetrahedra: ArrayLike = (),
    ) -> None:
        arrays = _flat(vertices, "f"), _flat(triangles, "I"), _flat(tetrahedra, "I")
        message = message_type(OURS + "BodyMesh")(header(stamp, frame), revision, False, *arrays)
        self.write(topics.mesh_topic(body_topic), message, stamp if time is None else time, True)

    def vertices(
        self,
        body_topic: str,
        stamp: int,
        frame: str,
        revision: int,
        vertices: ArrayLike,
        time: int | None = None,
    ) -> None:
        flat = _flat(vertices, "f")
        message = message_type(OURS + "BodyVertices")(header(stamp, frame), revision, flat)
        self.write(topics.vertices_topic(body_topic), message, stamp if time is None else time)

    def transform(
        self,
        stamp: int | None,
        parent: str,
        child: str,
        xyz: Sequence[float] = (0.0, 0.0, 0.0),
        xyzw: Sequence[float] = (0.0, 0.0, 0.0, 1.0),
        time: int | None = None,
    ) -> None:
        """With no `stamp` it is static, and is recorded at the time of the latest message."""
        shift = message_type("geometry_msgs/msg/Vector3")(*xyz)
        turn = message_type("geometry_msgs/msg/Quaternion")(*xyzw)
        item = message_type("geometry_msgs/msg/TransformStamped")(
            header(stamp or 0, parent),
            child,
            message_type("geometry_msgs/msg/Transform")(shift, turn),
        )
        message, static = message_type("tf2_msgs/msg/TFMessage")([item]), stamp is None
        if time is None:
            time = self._latest if stamp is None else stamp
        self.write(topics.TF_STATIC if static else topics.TF, message, time, static)

    def description(self, topic: str, text: str, time: int | None = None) -> None:
        """With no `time`, it is recorded at that of the latest message."""
        message = message_type("std_msgs/msg/String")(text)
        self.write(topic, message, self._latest if time is None else time, True)

    def _check_free(self) -> None:
        if os.path.lexists(self._path):
            raise ProximityError(f"{self._path} exists already, and a bag is never overwritten")


def _flat(values: ArrayLike, code: str) -> Any:
    return np.ascontiguousarray(values, code).ravel()


def _offer(latched: bool) -> interfaces.Qos:
    durability = interfaces.QosDurability
    return interfaces.Qos(
        history=interfaces.QosHistory.KEEP_LAST,
        depth=100,
        reliability=interfaces.QosReliability.RELIABLE,
        durability=durability.TRANSIENT_LOCAL if latched else durability.VOLATILE,
        deadline=_FOREVER,
        lifespan=_FOREVER,
        liveliness=interfaces.QosLiveliness.AUTOMATIC,
        liveliness_lease_duration=_FOREVER,
        avoid_ros_namespace_conventions=False,
    )
