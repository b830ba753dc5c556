"""Shows a node's settings as ROS parameters, and lets parameters override the file."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from proximity_monitor.config.reader import load_config, parse_settings
from proximity_monitor.config.settings import Settings
from proximity_monitor.config.thresholds import is_threshold
from proximity_monitor.errors import ProximityError, naming, unknown_name

_OWN = {
    "config": ("", "Path of the configuration file"),
    "autostart": (True, "Configure and activate without waiting for a lifecycle manager"),
}
_OF_ROS = ("use_sim_time", "start_type_description_service", "qos_overrides")


class Parameters:
    """The parameters of a node that was made with its overrides declared automatically.

    `more` are this node's alone, with their defaults and descriptions. `on_thresholds` is given
    each change to thresholds, and may raise `ProximityError`. Without it, none is accepted.
    """

    def __init__(
        self,
        node: Node,
        more: Mapping[str, tuple[object, str]] | None = None,
        on_thresholds: Callable[[dict[str, float]], None] | None = None,
    ) -> None:
        self._node, self._on_thresholds = node, on_thresholds
        self._own = {**_OWN, **(more or {})}
        self._declared: list[str] = []
        self._locked = False
        self._overrides: dict[str, Any] = {}
        for name, parameter in node.get_parameters_by_prefix("").items():
            if name.split(".")[0] not in _OF_ROS:
                self._overrides[name] = parameter.value
                node.undeclare_parameter(name)
        for name, (default, description) in self._own.items():
            value = self._overrides.pop(name, default)
            if not isinstance(value, type(default)):
                wanted = "a path" if isinstance(default, str) else "true or false"
                raise ProximityError(f"parameter {name} must be {wanted}, not {value!r}")
            descriptor = ParameterDescriptor(description=description)
            node.declare_parameter(name, value, descriptor, ignore_override=True)
        node.add_on_set_parameters_callback(self._check_change)

    def load(self, node_name: str) -> Settings:
        """Read the file, apply the overrides, and declare every value."""
        known = [*self._own, "use_sim_time", *Settings.model_fields]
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
        self.show(settings)
        return settings

    def show(self, settings: Settings) -> None:
        """Declare the values that are new, and bring the others up to date."""
        node, self._locked = self._node, False
        for name, value in _flattened(settings.model_dump(mode="json"), ""):
            if not node.has_parameter(name):
                node.declare_parameter(name, value, ignore_override=True)
                self._declared.append(name)
            elif is_threshold(name) and node.get_parameter(name).value != value:
                node.set_parameters([Parameter(name, value=value)])
        self._locked = True

    def unload(self) -> None:
        """Withdraw what `load` declared."""
        self._locked = False
        while self._declared:
            self._node.undeclare_parameter(self._declared.pop())

    def _check_change(self, changed: Sequence[Parameter]) -> SetParametersResult:
        try:
            if self._locked and changed:
                self._change({parameter.name: parameter.value for parameter in changed})
        except ProximityError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _change(self, values: dict[str, Any]) -> None:
        # Accepting a value that has no effect would tell the user something false.
        for name in values:
            if not is_threshold(name):
                raise ProximityError(f"{name} cannot change while the node is configured")
        if self._on_thresholds is None:
            names = ", ".join(values)
            raise ProximityError(f"{names} cannot change here: set it on safety_node")
        self._on_thresholds(values)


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
