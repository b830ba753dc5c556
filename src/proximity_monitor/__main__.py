"""`python -m proximity_monitor` is the `proximity-monitor` command."""

import sys

from proximity_monitor.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
