"""The one reader of configuration files, which have the shape of a ROS parameter file."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from proximity_monitor.config.document import parse_yaml
from proximity_monitor.config.settings import AnatomySettings, Settings
from proximity_monitor.errors import ProximityError, check_choice, naming
from proximity_monitor.files.text import PathLike, as_path, decode, read_bytes

_NODES = ("nbody_node", "distance_field_node", "safety_node")
_PARAMETERS = "ros__parameters"
_SHAPE = f"the settings belong under '/**:' and then '{_PARAMETERS}:'"
_EXPECTED = {
    "float_parsing": "a plain number, with no unit",
    "float_type": "a number",
    "int_parsing": "a whole number",
    "int_type": "a whole number",
    "int_from_float": "a whole number",
    "finite_number": "a finite number",
    "bool_parsing": "true or false",
    "bool_type": "true or false",
    "string_type": "text",
    "tuple_type": "a list",
    "dict_type": "named entries (name: ...)",
    "model_type": "keys and values (key: value)",
    "too_short": "3 numbers",
    "too_long": "3 numbers",
}


def load_config(path: PathLike, node: str | None = None) -> Settings:
    """Read and check a configuration. Its paths come back absolute, but are not opened.

    A file's only section serves every node, whatever its name. Where there are several, the one
    named after `node` overrides `/**`.
    """
    file = as_path(path)
    with naming(str(path)):
        sections = dict(_sections(parse_yaml(decode(read_bytes(file))), ""))
        if len(sections) == 1:
            return _read(sections.popitem()[1], file.parent)
        own = _by_node(sections)
        shared = own.pop("*", {})
        # Every node's view is checked, so that whichever starts first reports a mistake.
        views = {name: _read(_merged(shared, own[name]), file.parent) for name in own}
        if node in views:
            return views[node]
        return _read(shared, file.parent) if shared or not views else next(iter(views.values()))


def parse_settings(parameters: Mapping[str, Any], folder: PathLike = ".") -> Settings:
    """Check what a file holds under `ros__parameters`. Relative paths start at `folder`."""
    try:
        return Settings.model_validate(dict(parameters), context={"folder": as_path(folder)})
    except ValidationError as error:
        raise ProximityError("; ".join(map(_describe, error.errors()))) from None


def with_structure(settings: Settings, name: str, topic: str, keys: str = "") -> Settings:
    """`settings` with one more structure, whose other `keys` are YAML. It may be there already."""
    with naming(f"anatomy.{name}"):
        given = parse_yaml(keys) or {}
        if not isinstance(given, dict):
            raise ProximityError(f"expected keys and values (key: value), not {given!r:.80}")
        # Each node would read a file for itself, perhaps on another host.
        if "file" in given or "topic" in given:
            raise ProximityError("its body comes on the topic given beside these settings")
    added = parse_settings({"anatomy": {name: {"topic": topic, **given}}}).anatomy[name]
    if name in settings.anatomy:
        _check_same(name, settings.anatomy[name], added)
        return settings
    values = {key: getattr(settings, key) for key in settings.model_fields_set}
    return parse_settings(values | {"anatomy": {**settings.anatomy, name: added}})


def _check_same(name: str, old: AnatomySettings, new: AnatomySettings) -> None:
    if differing := [key for key, value in old if getattr(new, key) != value]:
        raise ProximityError(f"anatomy.{name}: it exists, with another {', '.join(differing)}")


def _read(parameters: dict[str, Any], folder: Path) -> Settings:
    # ROS gives every node this parameter, and it is on the node that it takes effect.
    if "use_sim_time" in parameters:
        raise ProximityError("use_sim_time is a parameter of the nodes: give it when starting them")
    settings = parse_settings(parameters, folder)
    if not (settings.robots or settings.tools or settings.anatomy):
        raise ProximityError("there is nothing to monitor: give robots, tools or anatomy")
    return settings


def _sections(document: Any, name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each node name, with any namespaces that it is nested in, and its parameters."""
    if not isinstance(document, dict) or not document:
        raise ProximityError(f"unexpected key {name!r}: {_SHAPE}" if name else _SHAPE)
    for key, value in document.items():
        if key != _PARAMETERS and re.fullmatch(r"ros[_-]*param\w*", key):
            raise ProximityError(f"unknown key {key!r} (did you mean {_PARAMETERS!r}?)")
        if key != _PARAMETERS:
            yield from _sections(value, f"{name}/{key}" if name else key)
        elif isinstance(value, dict):
            yield name or "/**", value
        else:
            raise ProximityError(f"{_PARAMETERS} holds no settings; indent them beneath it")


def _by_node(sections: Mapping[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for name, parameters in sections.items():
        node = name.rpartition("/")[2].replace("**", "*")
        if node != "*":
            check_choice("node", node, _NODES)
        if found.setdefault(node, parameters) is not parameters:
            raise ProximityError(f"section {name!r} is the second for the same nodes")
    return found


def _merged(base: Any, override: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(override, dict)):
        return override
    return base | {key: _merged(base.get(key), value) for key, value in override.items()}


def _describe(error: Mapping[str, Any]) -> str:
    key = ".".join(str(part) for part in error["loc"] if part != "[key]")
    given = "nothing" if error["input"] is None else f"{error['input']!r:.80}"
    if error["type"] == "missing":
        cause = "it must be given"
    elif error["type"] == "value_error":
        cause = str(error["ctx"]["error"])
    elif error["type"] in _EXPECTED:
        cause = f"expected {_EXPECTED[error['type']]}, not {given}"
    else:
        cause = f"{error['msg'].replace('Input should', 'must')}, not {given}"
    return f"{key}: {cause}" if key else cause
