"""The `nbody_node` executable: exact signed distances on `proximity/pairs`."""

import sys
from collections.abc import Sequence

from proximity_monitor.ros.process import Runnable, run_node


def _make() -> Runnable:
    # Imported late: loading takes seconds, and Ctrl-C must already be handled by then.
    from proximity_monitor.ros.proximity_node import NBodyNode

    return NBodyNode()


def main(args: Sequence[str] | None = None) -> int:
    """Run the node until it is interrupted, and return the exit code."""
    return run_node(_make, args)


if __name__ == "__main__":
    sys.exit(main())
