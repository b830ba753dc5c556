"""The standard message types and ours, made from their text, so that no ROS is needed."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

import proximity_monitor
from proximity_monitor.monitor.stamps import SECOND

OURS = "proximity_monitor/msg/"


@cache
def typestore() -> Typestore:
    store = get_typestore(Stores.ROS2_JAZZY)
    package = Path(proximity_monitor.__file__).parent
    # An editable pip install has the definitions only where the checkout keeps them.
    files = [*package.glob("interfaces/msg/*.msg")] or [*package.parents[1].glob("msg/*.msg")]
    types = {}
    for file in sorted(files):
        types |= get_types_from_msg(file.read_text(encoding="utf-8"), OURS + file.stem)
    store.register(types)
    return store


def message_type(name: str) -> Any:
    """The class for a name such as "std_msgs/msg/Header"."""
    return typestore().types[name]


def sequence(code: str, values: Any) -> NDArray[Any]:
    """An array of numbers as rosbags holds it. The arguments are those of `array.array`."""
    return np.frombuffer(values, code) if isinstance(values, bytes) else np.array(values, code)


def header(stamp: int, frame: str = "") -> Any:
    time = message_type("builtin_interfaces/msg/Time")(*divmod(stamp, SECOND))
    return message_type("std_msgs/msg/Header")(time, frame)
