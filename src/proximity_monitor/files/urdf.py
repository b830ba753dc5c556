"""Builds a robot from its URDF."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from urdf_parser_py import urdf

from proximity_monitor.errors import ProximityError, naming
from proximity_monitor.files import primitives
from proximity_monitor.files.markup import parse_xml
from proximity_monitor.files.meshes import read_surface
from proximity_monitor.files.resources import resolve
from proximity_monitor.files.surface import Surface, join_placed
from proximity_monitor.files.text import PathLike, as_path, decode, read_bytes
from proximity_monitor.files.urdf_elements import children, parse_joint, parse_link
from proximity_monitor.geometry.checks import MAX_COORDINATE, as_points
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.limits import MAX_BODIES, check_limit
from proximity_monitor.results import Floats, Kind
from proximity_monitor.robot.kinematics import Robot
from proximity_monitor.robot.rotations import pose_from, quaternion_from_rpy
from proximity_monitor.robot.tree import Joint, Motion, find_root, fold_mimics

_MOTIONS = {
    "fixed": Motion.FIXED,
    "revolute": Motion.TURN,
    "continuous": Motion.TURN,
    "prismatic": Motion.SLIDE,
}


def load_robot(
    path: PathLike,
    package_paths: Iterable[PathLike] = (),
    *,
    xacro_args: Mapping[str, str | float | bool] | None = None,
) -> Robot:
    """Read a URDF or xacro file and its meshes.

    `package://` URIs and `$(find)` look in `package_paths`, which are folders that hold packages,
    and then in the ament index. A link with no collision geometry gets its visual geometry.
    """
    file, packages = as_path(path), _as_paths(package_paths)
    with naming(str(path)):
        if not isinstance(xacro_args, Mapping | None):
            raise ProximityError(f"xacro_args must map names to values, not be {xacro_args!r}")
        text = decode(read_bytes(file))
        root = parse_xml(text, "robot")
        substitutes = any("$" in value for item in root.iter() for value in item.attrib.values())
        declared = "xmlns:xacro" in root.attrib or file.suffix.lower() == ".xacro"
        if xacro_args or _has_macros(root) or (declared and substitutes):
            from proximity_monitor.files.macros import expand_xacro  # A plain URDF needs no xacro.

            text = expand_xacro(file, packages, xacro_args or {})
        return parse_robot(text, packages, file.parent)


def _as_paths(paths: Iterable[PathLike]) -> list[Path]:
    return [as_path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def _has_macros(root: Element) -> bool:
    return any(element.tag.startswith("xacro:") for element in root.iter())


def parse_robot(
    xml_text: str, package_paths: Iterable[PathLike] = (), folder: PathLike | None = None
) -> Robot:
    """As `load_robot`, from the text of a URDF. Relative mesh paths start at `folder`."""
    packages = _as_paths(package_paths)
    start = None if folder is None else as_path(folder)
    read_once = cache(_mesh_file)

    root = parse_xml(xml_text, "robot")
    if _has_macros(root):  # Macros are programs, so those in a message are never run.
        raise ProximityError("it is a xacro file; expand it first, with `xacro FILE > robot.urdf`")
    named = [(_name(element), element) for element in children(root)]
    links = [(name, element) for name, element in named if element.tag == "link"]
    check_limit(len(links), MAX_BODIES, "links")
    joints = [_joint(name, element) for name, element in named if element.tag == "joint"]
    root_link = find_root([name for name, _ in links], joints)
    joints = fold_mimics(joints)

    meshes = {}
    for name, element in links:
        with naming(f"link {name!r}"):
            parts = [
                _placed(item, lambda uri: read_once(resolve(uri, packages, start)))
                for item in parse_link(element)
            ]
            if parts:
                whole = join_placed(parts)
                meshes[name] = Mesh(whole.vertices, whole.triangles, Kind.SOLID)
    return Robot(root_link, joints, meshes)


def _name(element: Element) -> str:
    if not (name := element.get("name")):
        raise ProximityError(f"a <{element.tag}> has no name")
    return name


def _finite(what: str, *values: float) -> list[float]:
    if not all(abs(value) <= MAX_COORDINATE for value in values):
        raise ProximityError(f"{what} is not finite, or is beyond {MAX_COORDINATE:g}: {values}")
    return list(values)


def _sizes(what: str, *values: float) -> list[float]:
    if min(values) < 0:
        raise ProximityError(f"{what} is negative: {values}")
    return _finite(what, *values)


def _pose(origin: Any) -> Floats:
    if origin is None:
        return np.eye(4)
    rotation = quaternion_from_rpy(*_finite("rpy", *origin.rpy))
    return pose_from(_finite("xyz", *origin.xyz), rotation)


def _joint(name: str, element: Element) -> Joint:
    with naming(f"joint {name!r}"):
        if (kind := element.get("type")) not in _MOTIONS:
            raise ProximityError(f"type {kind!r} is not supported; use {', '.join(_MOTIONS)}")
        motion = _MOTIONS[kind]
        if motion is Motion.FIXED:  # Exporters leave empty and zero axes on fixed joints.
            element[:] = [child for child in element if child.tag not in ("axis", "mimic")]
        joint, limits = parse_joint(element), None if kind == "continuous" else _limits(element)
        axis = np.array(_finite("the axis", *(joint.axis or (1.0, 0.0, 0.0))))
        if (length := np.linalg.norm(axis)) < 1e-9:
            raise ProximityError("the axis is zero")
        driver, multiplier, offset = name, 1.0, 0.0
        if (mimic := joint.mimic) is not None:
            if mimic.joint == name:
                raise ProximityError("it mimics itself")
            driver = mimic.joint
            multiplier = 1.0 if mimic.multiplier is None else mimic.multiplier
            multiplier, offset = _finite("the mimic", multiplier, mimic.offset or 0.0)
        origin = _pose(joint.origin)
    ends = joint.parent, joint.child
    return Joint(name, motion, *ends, origin, axis / length, driver, multiplier, offset, limits)


def _limits(joint: Element) -> tuple[float, float] | None:
    """They only guide sampling, so ones that are absent or unusable are no error."""
    limit = joint.find("limit")
    try:
        low, high = (float(limit.get(k, 0)) if limit is not None else 0 for k in ("lower", "upper"))
    except ValueError:
        return None
    return (low, high) if -MAX_COORDINATE < low < high < MAX_COORDINATE else None


def _placed(item: Any, read: Callable[[str], Surface]) -> tuple[Surface, Floats]:
    """A shape, and the matrix that takes it into its link's frame."""
    geometry, pose = item.geometry, _pose(item.origin)
    if not isinstance(geometry, urdf.Mesh):
        return _primitive(geometry), pose
    with naming(f"mesh {geometry.filename!r}"):
        scale = _finite("the scale", *(geometry.scale or (1.0, 1.0, 1.0)))
        return read(geometry.filename), pose @ np.diag([*scale, 1.0])


def _primitive(geometry: Any) -> Surface:
    if isinstance(geometry, urdf.Box):
        return primitives.box(_sizes("the box's size", *geometry.size))
    if isinstance(geometry, urdf.Cylinder):
        return primitives.cylinder(*_sizes("the cylinder's size", geometry.radius, geometry.length))
    return primitives.sphere(*_sizes("the sphere's radius", geometry.radius))


def _mesh_file(file: Path) -> Surface:
    """A mesh in a URDF is in metres, unless its file declares otherwise."""
    surface = read_surface(file)
    return Surface(as_points(surface.vertices * (surface.unit or 1.0)), surface.triangles)
