"""Hands messages to `Inputs`. Only fields are read, so rclpy's and rosbags' types both serve."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from proximity_monitor.errors import ProximityError
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.stamps import nanoseconds
from proximity_monitor.wire import foreign
from proximity_monitor.wire.inlets import Channel as Channel
from proximity_monitor.wire.inlets import Inlet, inlets
from proximity_monitor.wire.joint_bytes import Joints, joints_of
from proximity_monitor.wire.shapes import CollisionObject


@dataclass(frozen=True)
class Route:
    """A topic to listen to. `deliver(message, now)` takes the time in nanoseconds."""

    topic: str
    channel: Channel
    deliver: Callable[[Any, int], None]
    """On a topic of joints, the message may also be the `Joints` that were read from its bytes."""


def routes(inputs: Inputs) -> list[Route]:
    """Every topic that the configuration names, in the order in which to read what is waiting."""
    listed = inlets(inputs.settings)
    return [Route(each.topic, each.channel, _deliverer(inputs, each)) for each in listed]


def _deliverer(inputs: Inputs, inlet: Inlet) -> Callable[[Any, int], None]:
    topic, channel, name = inlet
    if channel in (Channel.TF, Channel.TF_STATIC):
        return partial(_transforms, inputs, channel is Channel.TF_STATIC)
    if channel is Channel.JOINTS:
        return partial(_joints, inputs, name, topic)
    if channel is Channel.OBJECT:
        body = inputs.settings.tools.get(name) or inputs.settings.anatomy[name]
        state = CollisionObject(body.object_id or name)
        return partial(foreign.deliver_object, inputs, name, state)
    plain: dict[Channel, Callable[[Inputs, str, Any, int], None]] = {
        Channel.DESCRIPTION: _description,
        Channel.MESH: _mesh,
        Channel.VERTICES: _vertices,
        Channel.CLOUD: foreign.deliver_cloud,
        Channel.SHAPE: foreign.deliver_shape,
    }
    return partial(plain[channel], inputs, name)


def _rows(flat: Any, dtype: DTypeLike, width: int, what: str) -> NDArray[Any]:
    # rclpy gives an array.array and rosbags an ndarray; neither is copied here.
    values = np.asarray(flat, dtype)
    if len(values) % width:
        raise ProximityError(f"{what} holds {len(values)} numbers, not a multiple of {width}")
    return values.reshape(-1, width)


def _mesh(inputs: Inputs, name: str, message: Any, now: int) -> None:
    stamp, frame = nanoseconds(message.header.stamp), message.header.frame_id
    if message.removed:
        inputs.remove_body(name, stamp)
        return
    try:
        vertices = _rows(message.vertices, np.float32, 3, "vertices")
        triangles = _rows(message.triangles, np.uint32, 3, "triangles")
        tetrahedra = _rows(message.tetrahedra, np.uint32, 4, "tetrahedra")
    except ProximityError as error:
        inputs.refuse(name, "mesh", error)
        return
    inputs.add_mesh(name, now, stamp, frame, int(message.revision), vertices, triangles, tetrahedra)


def _vertices(inputs: Inputs, name: str, message: Any, now: int) -> None:
    try:
        vertices = _rows(message.vertices, np.float32, 3, "vertices")
    except ProximityError as error:
        inputs.refuse(name, "vertices", f"wrong vertex count: {error}")
        return
    stamp, frame = nanoseconds(message.header.stamp), message.header.frame_id
    inputs.add_vertices(name, now, stamp, frame, int(message.revision), vertices)


def _description(inputs: Inputs, name: str, message: Any, now: int) -> None:
    inputs.set_description(name, message.data)


def _joints(inputs: Inputs, name: str, topic: str, message: Any, now: int) -> None:
    joints = message if isinstance(message, Joints) else joints_of(message)
    stamp, names, positions, velocities = joints
    inputs.add_joints(name, now, stamp, names, positions, velocities, topic)


def _transforms(inputs: Inputs, static: bool, message: Any, now: int) -> None:
    for item in message.transforms:
        header, shift, turn = item.header, item.transform.translation, item.transform.rotation
        inputs.add_transform(
            now,
            None if static else nanoseconds(header.stamp),
            header.frame_id,
            item.child_frame_id,
            (shift.x, shift.y, shift.z),
            (turn.x, turn.y, turn.z, turn.w),
        )
