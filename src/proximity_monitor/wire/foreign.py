"""Hands `Inputs` the bodies that come in other packages' messages."""

from typing import Any

from proximity_monitor.errors import ProximityError
from proximity_monitor.files.surface import Surface
from proximity_monitor.files.units import UNITS
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.mesh_source import StructureSource, ToolSource
from proximity_monitor.monitor.stamps import nanoseconds
from proximity_monitor.wire.clouds import check_fits, cloud_points
from proximity_monitor.wire.shapes import CollisionObject, mesh_surface


def deliver_cloud(inputs: Inputs, name: str, message: Any, now: int) -> None:
    """A `PointCloud2` with the vertices of a structure whose triangles are in its file."""
    source = inputs.structures[name]
    rest, revision = source.stream.mesh, source.stream.revision
    assert rest is not None and revision is not None
    try:
        points = cloud_points(message) * UNITS[source.settings.cloud_units or "m"]
        check_fits(points, rest)
    except ProximityError as error:
        inputs.refuse(name, "vertices", error)
        return
    stamp, frame = nanoseconds(message.header.stamp), message.header.frame_id
    inputs.add_vertices(name, now, stamp, frame, revision, points)


def deliver_shape(inputs: Inputs, name: str, message: Any, now: int) -> None:
    """A `shape_msgs/Mesh`. It has no header, so the settings give its frame."""
    entry = _source(inputs, name).settings
    try:
        surface = mesh_surface(message)
    except ProximityError as error:
        inputs.refuse(name, "mesh", error)
        return
    link = (getattr(entry, "attached_to", None) or "").partition("/")[2]
    scaled = surface._replace(vertices=surface.vertices * UNITS[entry.units or "m"])
    _replace(inputs, name, now, entry.frame or link, scaled)


def deliver_object(
    inputs: Inputs, name: str, state: CollisionObject, message: Any, now: int
) -> None:
    """A `moveit_msgs/CollisionObject`, which may be about another object."""
    if not state.is_about(message):
        return
    source = _source(inputs, name)
    try:
        if (surface := state.apply(message)) is None:
            inputs.remove_body(name)
        else:
            _replace(inputs, name, now, state.frame, surface)
    except ProximityError as error:
        inputs.refuse(name, "mesh", error)
    # It never ages, so it would otherwise stay for ever where it no longer is.
    if "mesh" in source.refusals:
        state.forget()
        source.stream.forget()


def _source(inputs: Inputs, name: str) -> ToolSource | StructureSource:
    return inputs.tools.get(name) or inputs.structures[name]


def _replace(inputs: Inputs, name: str, now: int, frame: str, surface: Surface) -> None:
    revision = (_source(inputs, name).stream.revision or 0) + 1
    inputs.add_mesh(name, now, 0, frame, revision, surface.vertices, surface.triangles)
