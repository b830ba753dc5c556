"""Settings for every test. They are made on import, before any test module loads ROS or numba."""

import os
from pathlib import Path

from hypothesis import HealthCheck, settings

ROOT = Path(__file__).resolve().parent.parent

os.environ.setdefault("PROXIMITY_MONITOR_CACHE", str(ROOT / ".dev" / "cache"))

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"
for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "ROS2_EASY_MODE"):
    os.environ.pop(name, None)

# Not the user's domain, and very likely not that of another test run.
domains = [str(n) for n in range(1, 102) if str(n) != os.environ.get("ROS_DOMAIN_ID")]
os.environ["ROS_DOMAIN_ID"] = domains[os.getpid() % len(domains)]

settings.register_profile(
    "repeatable",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("repeatable")

_SLOW = (
    "ros/test_liver_procedure.py",
    "demo",
    "ros",
    "bench",
    "geometry/material",
    "replay",
    "check",
    "test_docs.py",
)


def pytest_collection_modifyitems(items):
    """The slow files go first, so that no core is left idle while another ends one."""

    def rank(item):
        slow = (n for n, path in enumerate(_SLOW) if item.path.is_relative_to(ROOT / "test" / path))
        return next(slow, len(_SLOW))

    items.sort(key=rank)
