"""Hands one link or joint at a time to ROS's URDF parser, cut down to what shapes the robot.

That parser stops at faults in parts that do not matter here (inertia, limits, materials), and
carries on past ones that do (a misspelt attribute, a second origin).
"""

from difflib import get_close_matches
from typing import Any
from xml.etree.ElementTree import Element, tostring

from urdf_parser_py import urdf

from proximity_monitor.errors import ProximityError, unknown_name

_SHAPES = ("box", "cylinder", "sphere", "mesh")
_CHILDREN = {
    "robot": ("link", "joint"),
    "link": ("collision", "visual"),
    "collision": ("origin", "geometry"),
    "visual": ("origin", "geometry"),
    "geometry": _SHAPES,
    "joint": ("parent", "child", "origin", "axis", "mimic"),
}
_ATTRIBUTES = {
    "link": ("name",),
    "joint": ("name", "type"),
    "origin": ("xyz", "rpy"),
    "parent": ("link",),
    "child": ("link",),
    "axis": ("xyz",),
    "mimic": ("joint", "multiplier", "offset"),
    "box": ("size",),
    "cylinder": ("radius", "length"),
    "sphere": ("radius",),
    "mesh": ("filename", "scale"),
}
_VECTORS = ("xyz", "rpy", "size", "scale")


def children(element: Element) -> list[Element]:
    """The children that matter. One that looks like a misspelling of them is an error."""
    known = _CHILDREN.get(element.tag, ())
    for child in element:
        if child.tag not in known and get_close_matches(child.tag.lower(), known, cutoff=0.8):
            raise unknown_name("element", child.tag, known)
    return [child for child in element if child.tag in known]


def parse_link(element: Element) -> list[Any]:
    """A link's collision shapes, or its visual ones if it has none."""
    found = children(element)
    used = [child for child in found if child.tag == "collision"] or found
    return [_parse(urdf.Collision if e.tag == "collision" else urdf.Visual, e) for e in used]


def parse_joint(element: Element) -> Any:
    """A joint, without its limits and dynamics."""
    return _parse(urdf.Joint, element)


def _parse(model: Any, element: Element) -> Any:
    text = tostring(_pruned(element), encoding="unicode")
    try:
        return model.from_xml_string(text)
    except Exception as error:  # It raises bare Exception and AssertionError.
        raise ProximityError(" ".join(str(error).split())) from error


def _pruned(element: Element) -> Element:
    known = _ATTRIBUTES.get(element.tag, ())
    kept = Element(element.tag)
    for key, value in element.attrib.items():
        if key in known:
            kept.set(key, _vector(element.tag, key, value) if key in _VECTORS else value)
        elif ":" not in key and (element.tag == "origin" or get_close_matches(key.lower(), known)):
            raise unknown_name(f"<{element.tag}> attribute", key, known)
    for child in children(element):
        if kept.find(child.tag) is not None:
            raise ProximityError(f"<{element.tag}> has more than one <{child.tag}>")
        kept.append(_pruned(child))
    if element.tag == "geometry" and len(kept) != 1:
        found = ", ".join(f"<{child.tag}>" for child in element) or "nothing"
        raise ProximityError(f"<geometry> must hold one of {', '.join(_SHAPES)}, not {found}")
    return kept


def _vector(tag: str, key: str, value: str) -> str:
    words = value.split()
    if key == "scale" and len(words) == 1:
        words *= 3
    if len(words) != 3:
        raise ProximityError(f"<{tag}> {key} must be 3 numbers with spaces between, not {value!r}")
    return " ".join(words)
