"""Reads from an SRDF file which pairs of a robot's links are to be checked."""

from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches
from xml.etree.ElementTree import Element

from proximity_monitor.errors import ProximityError, naming, unknown_name
from proximity_monitor.files.markup import parse_xml
from proximity_monitor.files.text import PathLike, as_path, decode, read_bytes

_ATTRIBUTES = {
    "disable_collisions": ("link1", "link2"),
    "enable_collisions": ("link1", "link2"),
    "disable_default_collisions": ("link",),
}

_Entries = frozenset[frozenset[str]]


@dataclass(frozen=True)
class Srdf:
    """Each entry is a set of link names."""

    disabled: _Entries = frozenset()
    enabled: _Entries = frozenset()
    disabled_by_default: _Entries = frozenset()
    path: str = ""

    def checks(self, a: str, b: str) -> bool | None:
        """Whether the pair counts, or None if the file does not say. The order is MoveIt's."""
        if {a, b} in self.disabled:
            return False
        if {a, b} in self.enabled:
            return True
        return False if {a} in self.disabled_by_default or {b} in self.disabled_by_default else None

    def check_links(self, known: Collection[str]) -> None:
        """Raise unless every link that it names is one of `known`."""
        named = frozenset[str]().union(*self.disabled, *self.enabled, *self.disabled_by_default)
        with naming(self.path):
            if unknown := named.difference(known):
                raise unknown_name("link", min(unknown), known)


def load_srdf(path: PathLike) -> Srdf:
    """Groups, states and the rest of the file are ignored."""
    entries: dict[str, set[frozenset[str]]] = {tag: set() for tag in _ATTRIBUTES}
    with naming(str(path)):
        root = parse_xml(decode(read_bytes(as_path(path))), "robot")
        if any(element.tag.startswith("xacro:") for element in root.iter()):
            raise ProximityError("it is a xacro file; expand it first, with `xacro FILE > a.srdf`")
        if root.find("link") is not None:
            raise ProximityError("it describes links, so it is a URDF and not an SRDF")
        for element in root:
            if element.tag in entries:
                entries[element.tag].add(_links(element))
            elif get_close_matches(element.tag.lower(), _ATTRIBUTES, cutoff=0.8):
                raise unknown_name("element", element.tag, _ATTRIBUTES)
    disabled, enabled, by_default = map(frozenset, entries.values())
    return Srdf(disabled, enabled, by_default, str(path))


def _links(element: Element) -> frozenset[str]:
    links = {key: element.get(key, "").strip() for key in _ATTRIBUTES[element.tag]}
    for key, link in links.items():
        if not link:
            raise ProximityError(f"a <{element.tag}> has no {key}, only {element.attrib}")
    return frozenset(links.values())
