"""The settings for one bag: the configuration, with what a file beside the bag changes."""

from pathlib import Path
from typing import Any

from proximity_monitor.config.document import parse_yaml
from proximity_monitor.config.reader import load_config, parse_settings
from proximity_monitor.config.settings import Settings
from proximity_monitor.errors import ProximityError, naming
from proximity_monitor.files.text import decode, read_bytes
from proximity_monitor.replay.bag import bag_name

_OF_FILE = ("file", "space", "segment", "cloud_topic", "cloud_units")
_OF_OBJECT = ("object_topic", "object_id")
_DISPLACES = {
    "file": ("topic", "shape_topic", *_OF_OBJECT),
    "topic": ("shape_topic", "units", "frame", *_OF_FILE, *_OF_OBJECT),
    "shape_topic": ("topic", *_OF_FILE, *_OF_OBJECT),
    "object_topic": ("topic", "shape_topic", "units", "frame", *_OF_FILE),
    "cloud_topic": ("frame", "space"),
    "urdf": ("description_topic",),
    "description_topic": ("urdf", "xacro_args"),
    "rpy": ("quaternion",),
    "quaternion": ("rpy",),
}
"""The keys that cannot stand beside a key, and so go when it is given."""


def load_settings(config: Path) -> Settings:
    """As `nbody_node` reads the file, with the safety settings that `safety_node` reads."""
    safety = load_config(config, "safety_node").safety
    return load_config(config, "nbody_node").model_copy(update={"safety": safety})


def override_file(bag: Path) -> Path:
    return bag.parent / f"{bag_name(bag)}.monitor.yaml"


def for_bag(settings: Settings, bag: Path) -> Settings:
    file = override_file(bag)
    if not (file.exists() or file.is_symlink()):
        return settings
    with naming(file.name):
        changes = parse_yaml(decode(read_bytes(file)))
        for wrapper in ("/**", "ros__parameters"):
            if isinstance(changes, dict) and list(changes) == [wrapper]:
                changes = changes[wrapper]
        if not isinstance(changes, dict):
            raise ProximityError("expected keys and values (key: value)")
        return parse_settings(
            _merged(settings.model_dump(exclude_unset=True), changes), file.parent
        )


def _merged(base: Any, changes: Any, depth: int = 0) -> Any:
    """A null takes a key away."""
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    # At any other depth, such a key is a name that the user chose.
    gone = {other for key in changes for other in _DISPLACES.get(key, ()) if depth == 2}
    merged = {key: value for key, value in base.items() if key not in gone}
    merged |= {key: _merged(base.get(key), value, depth + 1) for key, value in changes.items()}
    return {key: value for key, value in merged.items() if value is not None}
