"""The `safety_node` executable: states, constraints, filtered commands and forces."""

import sys
from collections.abc import Sequence

from proximity_monitor.errors import naming
from proximity_monitor.ros.process import Runnable, run_node


def _make() -> Runnable:
    # Imported late, so that Ctrl-C is handled while it loads.
    from proximity_monitor.ros.guard_node import NAME, SafetyNode

    with naming(NAME):
        return SafetyNode()


def main(args: Sequence[str] | None = None) -> int:
    """Run the node until it is interrupted, and return the exit code."""
    return run_node(_make, args)


if __name__ == "__main__":
    sys.exit(main())
