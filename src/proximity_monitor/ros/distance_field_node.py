"""The `distance_field_node` executable: penalty wrenches on `proximity/wrenches`."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from proximity_monitor.ros.process import run_node

if TYPE_CHECKING:
    from proximity_monitor.ros.monitor_node import MonitorNode


def _make() -> "MonitorNode":
    # Imported late: loading takes seconds, and Ctrl-C must already be handled by then.
    from proximity_monitor.ros.haptic_node import DistanceFieldNode

    return DistanceFieldNode()


def main(args: Sequence[str] | None = None) -> int:
    """Run the node until it is interrupted, and return the exit code."""
    return run_node(_make, args)


if __name__ == "__main__":
    sys.exit(main())
