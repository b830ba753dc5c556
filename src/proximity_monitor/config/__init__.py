"""The settings of a monitor, and their one reader."""
