"""What the charts and the 3D view share. A figure is plain data, which plotly.js draws.

Plotly follows tags in its labels, links among them, so it is never asked to show a name.
"""

from base64 import b64encode
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

Figure = dict[str, Any]

MM = 1000.0
"""Millimetres in a metre."""

COLOURS = {
    "clear": "#2e9e6b",
    "slow": "#f2b632",
    "stop": "#d93a32",
    "contact": "#6b0f3a",
    "unknown": "#7b8494",
    "line": "#1f5fbf",
    "other": "#9a4fd0",
    "ink": "#1b2430",
    "grid": "#e6e9ee",
}

FONT = {"family": "system-ui, sans-serif", "size": 12, "color": COLOURS["ink"]}


def packed(values: ArrayLike, dtype: str = "f4") -> dict[str, str]:
    """Numbers in plotly's binary form, which is smaller than JSON and can hold NaN."""
    data = np.ascontiguousarray(values, f"<{dtype}").tobytes()
    return {"dtype": dtype, "bdata": b64encode(data).decode()}
