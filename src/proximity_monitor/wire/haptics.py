"""Makes the haptic path's lesser messages, of rclpy's types or of rosbags'."""

from array import array
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from proximity_monitor.monitor.reactions import BodyForces, ContactModel
from proximity_monitor.monitor.reports import Report
from proximity_monitor.wire.parts import MessageType, header_message, time_message, xyz_message


def body_forces(
    message_type: MessageType,
    stamp: int,
    found: BodyForces,
    sequence: Callable[[str, Any], Any] = array,
) -> Any:
    """A `BodyForces`. `sequence` is as for `Encoder`."""
    return message_type("proximity_monitor/msg/BodyForces")(
        header=header_message(message_type, stamp, found.frame),
        revision=found.revision,
        indices=sequence("I", found.indices.astype(np.uint32).tobytes()),
        forces=sequence("f", found.forces.astype(np.float32).tobytes()),
        valid=found.valid,
        unknown_sources=found.unknown_sources,
    )


def contact_models(
    message_type: MessageType, report: Report, models: Sequence[ContactModel]
) -> Any:
    """A `ContactModelArray`."""
    xyz = partial(xyz_message, message_type)

    reliable = all(pair.wrench and pair.wrench.reliable for pair in report.pairs)
    return message_type("proximity_monitor/msg/ContactModelArray")(
        header=header_message(message_type, report.stamp, report.frame),
        valid=report.valid and reliable,
        unknown_sources=report.unknown_sources,
        models=[
            message_type("proximity_monitor/msg/ContactModel")(
                body=model.body,
                robot=model.robot,
                structure=model.structure,
                body_point=xyz("Point", model.body_point),
                point=xyz("Point", model.point),
                plane_point=xyz("Point", model.plane_point),
                plane_velocity=xyz("Vector3", model.plane_velocity),
                normal=xyz("Vector3", model.normal),
                stiffness=float(model.law.stiffness),
                damping=float(model.law.damping),
                friction=float(model.law.friction),
                valid_until=time_message(message_type, model.valid_until),
            )
            for model in models
        ],
    )
