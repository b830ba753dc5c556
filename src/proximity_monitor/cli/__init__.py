"""The `proximity-monitor` command."""
