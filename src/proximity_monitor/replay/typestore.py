"""The standard message types and ours, made from their text, so that no ROS is needed."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

import proximity_monitor
from proximity_monitor.replay import moveit_types
from proximity_monitor.wire.parts import header_message

OURS = "proximity_monitor/msg/"


@cache
def typestore() -> Typestore:
    store = get_typestore(Stores.ROS2_JAZZY)
    package = Path(proximity_monitor.__file__).parent
    # An editable pip install has the definitions only where the checkout keeps them.
    files = [*package.glob("interfaces/msg/*.msg")] or [*package.parents[1].glob("msg/*.msg")]
    types: dict[str, Any] = {}
    for file in sorted(files):
        types |= get_types_from_msg(file.read_text(encoding="utf-8"), OURS + file.stem)
    for name, text in moveit_types.DEFINITIONS.items():
        types |= get_types_from_msg(text, name)
    store.register(types)
    return store


def message_type(name: str) -> Any:
    """The class for a name such as "std_msgs/msg/Header"."""
    return typestore().types[name]


def sequence(code: str, values: Any) -> NDArray[Any]:
    """An array of numbers as rosbags holds it. The arguments are those of `array.array`."""
    return np.frombuffer(values, code) if isinstance(values, bytes) else np.array(values, code)


def header(stamp: int, frame: str = "") -> Any:
    return header_message(message_type, stamp, frame)


def blank(name: str) -> Any:
    """A message with every field zero or empty. rosbags' classes have no defaults."""
    return message_type(name)(*(_blank_field(field) for _, field in typestore().fielddefs[name][1]))


def _blank_field(field: Any) -> Any:
    kind, details = field
    if kind == Nodetype.NAME:
        return blank(details)
    if kind == Nodetype.BASE:
        return "" if details[0] == "string" else np.dtype(details[0]).type(0).item()
    values = [_blank_field(details[0]) for _ in range(details[1] if kind == Nodetype.ARRAY else 0)]
    element, of_element = details[0]
    is_numeric = element == Nodetype.BASE and of_element[0] != "string"
    return np.array(values, of_element[0]) if is_numeric else values
