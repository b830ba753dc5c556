"""Draws the scene as one HTML file, which a browser turns and zooms with no network."""

from html import escape
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from plotly.io import to_html  # type: ignore[import-untyped, unused-ignore]

from proximity_monitor.check.findings import Findings
from proximity_monitor.errors import ProximityError
from proximity_monitor.replay.report.plotting import COLOURS, FONT
from proximity_monitor.replay.report.thinning import thinned
from proximity_monitor.replay.report.view import MOST_TRIANGLES, surface
from proximity_monitor.replay.result import PlacedBody

_TISSUES = ("#d9a066", "#8fbf7f", "#b48ec9", "#e6c85a", "#6fc2c9", "#d98fb0")
_ROBOTS = ("#8494aa", "#2f6fd0", "#4f5b6b")


def draw(findings: Findings, title: str, path: Path) -> None:
    """Bodies with a fault are red. Axes are the world's, in millimetres."""
    placed = [
        PlacedBody(
            body.name,
            not body.rigid,
            body.vertices @ body.pose[:3, :3].T + body.pose[:3, 3],
            body.mesh.triangles,
        )
        for body in findings.bodies
    ]
    faulty = {doubt.subject for doubt in findings.faults}
    palettes = {True: cycle(_TISSUES), False: cycle(_ROBOTS)}
    colours: dict[str, str] = {}
    traces: list[dict[str, Any]] = []
    for body in thinned(placed, MOST_TRIANGLES):
        owner = body.name.partition("/")[0]
        is_first = owner not in colours
        colours[owner] = colours.get(owner) or next(palettes[body.is_structure])
        note = " (not placed)" if body.name in findings.guessed else ""
        style = {
            "color": COLOURS["stop"] if {owner, body.name} & faulty else colours[owner],
            "opacity": 0.5 if body.is_structure else 1.0,
            "name": _literal(owner + note),
            "legendgroup": owner,
            "showlegend": is_first,
            "hovertext": _literal(body.name),
            "hoverinfo": "text+x+y+z",
        }
        traces.append(surface(body) | style)
    page = to_html(
        {"data": traces, "layout": _layout(placed, title)},
        config={"displayModeBar": False},
        default_height="96vh",
        div_id="scene",
        validate=False,
    )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page, encoding="utf-8", errors="replace")
    except OSError as error:
        raise ProximityError(f"{path}: cannot write it: {error.strerror}") from None


def _layout(bodies: list[PlacedBody], title: str) -> dict[str, Any]:
    """A cube around everything. Plotly's own "data" mode clips long scenes."""
    points = np.vstack([body.vertices[np.unique(body.triangles)] for body in bodies]) * 1e3
    low, high = points.min(axis=0), points.max(axis=0)
    half = max(float((high - low).max()), 1e-3) * 0.52
    axes = {
        f"{name}axis": {"title": {"text": f"{name} (mm)"}, "range": [mid - half, mid + half]}
        for name, mid in zip("xyz", ((low + high) / 2).tolist(), strict=True)
    }
    return {
        "title": {"text": _literal(title)},
        "scene": {**axes, "aspectmode": "cube"},
        "margin": {"l": 0, "r": 0, "t": 50, "b": 0},
        "font": FONT,
    }


def _literal(text: str) -> str:
    """Plotly would otherwise follow tags, links among them."""
    return escape(text, quote=False)
