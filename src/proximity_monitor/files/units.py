"""The lengths and patient spaces that a mesh file may be in."""

UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "um": 1e-6, "in": 0.0254}
"""Metres per unit."""

SPACES = ("RAS", "LPS")
