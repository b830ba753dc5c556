"""The settings that may change while the nodes run."""

from collections.abc import Mapping
from typing import Any

from proximity_monitor.config.reader import parse_settings
from proximity_monitor.config.settings import Settings
from proximity_monitor.errors import ProximityError, unknown_name

_GROUPS = ("robots", "tools", "anatomy")
_KEYS = ("stop_distance", "slow_distance", "self_stop_distance", "self_slow_distance")


def is_threshold(name: str) -> bool:
    """Whether a parameter's name has the form `anatomy.liver.stop_distance`."""
    parts = name.split(".")
    return len(parts) == 3 and parts[0] in _GROUPS and parts[2] in _KEYS


def threshold(settings: Settings, name: str) -> float:
    """The value of one that exists."""
    group, source, key = name.split(".")
    return float(getattr(getattr(settings, group)[source], key))


def thin_zones(settings: Settings) -> list[str]:
    """In words: each slow zone in which a robot at its `max_speed` could not stop."""
    found, movers = [], settings.movers
    for robot, own in movers.items():
        needed = settings.safety.stopping_distance(own.max_speed)
        widths = {
            n: a.slow_distance - a.stop_distance for n, a in settings.anatomy.items() if a.guard
        }
        for name, other in movers.items():
            if name != robot:
                slow = max(own.slow_distance, other.slow_distance)
                widths[name] = slow - max(own.stop_distance, other.stop_distance)
        if thin := [name for name, width in widths.items() if width < needed]:
            found.append(
                f"{robot} needs {1e3 * needed:.3g} mm to stop from its max_speed, more than the "
                f"slow zone of {', '.join(thin)}: speed_scale alone will not stop it in time"
            )
    return found


def with_thresholds(settings: Settings, changes: Mapping[str, float]) -> Settings:
    """`settings` with the thresholds changed, checked as a file is. Raises `ProximityError`."""
    if not changes:
        return settings
    values: dict[str, Any] = {key: getattr(settings, key) for key in settings.model_fields_set}
    values |= {group: dict(getattr(settings, group)) for group in _GROUPS}
    for name, value in changes.items():
        if not is_threshold(name):
            raise ProximityError(f"{name} is not a threshold, so it cannot change while running")
        group, source, key = name.split(".")
        if source not in values[group]:
            raise unknown_name(f"name in {group}", source, values[group])
        entry = values[group][source]
        given = entry if isinstance(entry, dict) else entry.model_dump(exclude_unset=True)
        values[group][source] = given | {key: value}
    return parse_settings(values)
