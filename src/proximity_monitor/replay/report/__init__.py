"""The report of one bag: an HTML file that holds all that it needs."""

from proximity_monitor.replay.report.page import render

__all__ = ["render"]
