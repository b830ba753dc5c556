"""The monitor itself. It is handed messages and the time, and never reads a clock."""
