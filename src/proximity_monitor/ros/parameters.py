"""Shows a node's settings as ROS parameters, and lets parameters override the file."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from proximity_monitor.config.reader import load_config, parse_settings
from proximity_monitor.config.settings import Settings
from proximity_monitor.errors import ProximityError, naming, unknown_name

_OWN = {
    "config": ("", "Path of the configuration file"),
    "autostart": (True, "Configure and activate without waiting for a lifecycle manager"),
}
_OF_ROS = ("use_sim_time", "start_type_description_service", "qos_overrides")


class Parameters:
    """The parameters of a node that was made with its overrides declared automatically."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._declared: list[str] = []
        self._locked = False
        self._overrides: dict[str, Any] = {}
        for name, parameter in node.get_parameters_by_prefix("").items():
            if name.split(".")[0] not in _OF_ROS:
                self._overrides[name] = parameter.value
                node.undeclare_parameter(name)
        for name, (default, description) in _OWN.items():
            value = self._overrides.pop(name, default)
            if not isinstance(value, type(default)):
                wanted = "a path" if isinstance(default, str) else "true or false"
                raise ProximityError(f"parameter {name} must be {wanted}, not {value!r}")
            descriptor = ParameterDescriptor(description=description)
            node.declare_parameter(name, value, descriptor, ignore_override=True)
        node.add_on_set_parameters_callback(self._check_change)

    def load(self, node_name: str) -> Settings:
        """Read the file, apply the overrides, and declare every value."""
        known = [*_OWN, "use_sim_time", *Settings.model_fields]
        for name in self._overrides:
            if name.split(".")[0] not in Settings.model_fields:
                raise unknown_name("parameter", name, known)
        path = self._node.get_parameter("config").value
        if not path:
            raise ProximityError("no configuration was given: add --ros-args -p config:=FILE")
        settings = load_config(path, node_name)
        if self._overrides:
            with naming("parameters"):
                values = _overridden(settings.model_dump(exclude_unset=True), self._overrides)
                settings = parse_settings(values, Path(path).expanduser().absolute().parent)
        for name, value in _flattened(settings.model_dump(mode="json"), ""):
            self._node.declare_parameter(name, value, ignore_override=True)
            self._declared.append(name)
        self._locked = True
        return settings

    def unload(self) -> None:
        """Withdraw what `load` declared."""
        self._locked = False
        while self._declared:
            self._node.undeclare_parameter(self._declared.pop())

    def _check_change(self, changed: Sequence[Parameter]) -> SetParametersResult:
        # Accepting a value that has no effect would tell the user something false.
        if self._locked and changed:
            reason = f"{changed[0].name} cannot change while the node is configured"
            return SetParametersResult(successful=False, reason=reason)
        return SetParametersResult(successful=True)


def _overridden(values: dict[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    for name, value in overrides.items():
        *groups, key = name.split(".")
        level = values
        for group in groups:
            level = level.setdefault(group, {})
            if not isinstance(level, dict):
                raise ProximityError(f"unknown parameter {name!r}: {group} has no keys")
        level[key] = value
    return values


def _flattened(values: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        elif value is not None and value != []:  # Neither has a type in ROS.
            yield prefix + key, value
