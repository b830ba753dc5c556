"""The 3D view of the closest moment, in millimetres from the middle of the closest pair."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from proximity_monitor.replay.report.plotting import COLOURS, FONT, MM, Figure, packed
from proximity_monitor.replay.report.thinning import thinned
from proximity_monitor.replay.result import Figures, Moment, PlacedBody, StructureResult
from proximity_monitor.results import Floats

MOST_TRIANGLES = 200_000
"""In all. They make 4 MB of the page, and a laptop still turns them smoothly."""

_AT_REACH, _FAR = "#f7e9b0", "#dde1e4"
_CLOSEST_LINK, _LINK = "#2f6fd0", "#8494aa"
_PAST_REACH = 1.2
"""Where the scale ends, in units of the reach. The last stretch is for what no link came near."""
OPACITIES = {"solid": 1.0, "see-through": 0.3, "hidden": 0.0}
_OVER_THE_SHOULDER = {"x": 0.5, "y": -1.0, "z": 1.0001}
"""A light's place is in clip coordinates, where just past the far plane is far behind the eye."""
_BURIED = -0.003
"""Past this distance, a structure that is drawn solid would hide the link inside it."""
_NARROWEST_VIEW = 0.03
_EYE_DISTANCE = 1.5
"""In widths of what is to be seen."""


class Knot(NamedTuple):
    """A point of a colour scale. `position` runs from 0 to 1."""

    position: float
    colour: str
    distance: float | None


class Entry(NamedTuple):
    """A line of the legend, which also shows or hides some of the figure's traces."""

    name: str
    traces: list[int]
    opacity: float
    colour: str
    scale: list[Knot]


class Scene(NamedTuple):
    """The view, and what the page says beside it."""

    figure: Figure
    legend: list[Entry]
    is_thinned: bool


def scene(moment: Moment, structures: Mapping[str, StructureResult]) -> Scene:
    """Anatomy coloured by nearest approach, the links, and the line between the closest points."""
    focus = (moment.point_on_link + moment.point_on_structure) / 2
    whole = [replace(b, vertices=b.vertices - focus) for b in moment.bodies if len(b.triangles)]
    bodies = thinned(whole, MOST_TRIANGLES)
    bodies.sort(key=lambda body: (body.name not in (moment.structure, moment.link), body.name))
    traces: list[dict[str, Any]] = []
    anatomy, links, others = [], [], []
    for index, body in enumerate(bodies):
        trace = surface(body)
        if body.is_structure:
            known = structures.get(body.name)
            scale = _scale(body, known.figures if known else None)
            opacity = OPACITIES["see-through" if _hides(body, moment) else "solid"]
            trace |= {**_colouring(body, scale), "opacity": opacity}
            anatomy.append(Entry(body.name, [index], opacity, _FAR, scale))
        elif body.name == moment.link:
            trace["color"] = _CLOSEST_LINK
            links.append(Entry(body.name, [index], 1.0, _CLOSEST_LINK, []))
        else:
            trace["color"] = _LINK
            others.append(index)
        traces.append(trace)
    if others:
        links.append(Entry("Other links and tools", others, 1.0, _LINK, []))
    traces.append(_gap(np.array([moment.point_on_link, moment.point_on_structure]) - focus))
    is_thinned = sum(len(b.triangles) for b in bodies) < sum(len(b.triangles) for b in whole)
    return Scene({"data": traces, **_framing(moment, bodies)}, links + anatomy, is_thinned)


def surface(body: PlacedBody) -> dict[str, Any]:
    """A body as a trace, in millimetres, with no colour yet."""
    index_type = "u2" if len(body.vertices) <= 2**16 else "u4"
    return {
        "type": "mesh3d",
        **{axis: packed(body.vertices[:, n] * MM) for n, axis in enumerate("xyz")},
        **{corner: packed(body.triangles[:, n], index_type) for n, corner in enumerate("ijk")},
        "flatshading": not body.is_structure,
        "lightposition": _OVER_THE_SHOULDER,
        "lighting": {
            "ambient": 0.5,
            "diffuse": 0.55,
            "specular": 0.1,
            # The defaults take a small triangle for a degenerate one, and leave it unlit.
            "facenormalsepsilon": 0,
            "vertexnormalsepsilon": 0,
        },
        "hoverinfo": "skip",
    }


def _hides(body: PlacedBody, moment: Moment) -> bool:
    """Whether a structure may be in the way, as an organ is of the vessels inside it."""
    if body.name == moment.structure:
        return moment.distance < _BURIED
    low, high = body.vertices.min(axis=0), body.vertices.max(axis=0)
    return bool((low < _NARROWEST_VIEW).all() and (high > -_NARROWEST_VIEW).all())


def _scale(body: PlacedBody, figures: Figures | None) -> list[Knot]:
    """Contact, then each of the structure's thresholds that is within reach, then the reach."""
    if body.nearest_approach is None or not body.reach > 0:
        return []
    marks = {body.reach: _AT_REACH}
    if figures is not None:
        marks |= {figures.slow_distance: COLOURS["slow"], figures.stop_distance: COLOURS["stop"]}
    marks |= {0.0: COLOURS["contact"]}
    top = body.reach * _PAST_REACH
    knots = [Knot(d / top, marks[d], d) for d in sorted(marks) if 0 <= d <= body.reach]
    return [*knots, Knot(1.0, _FAR, None)]


def _colouring(body: PlacedBody, scale: list[Knot]) -> dict[str, Any]:
    if body.nearest_approach is None or not scale:
        return {"color": _FAR}
    top = body.reach * _PAST_REACH
    return {
        "intensity": packed(np.clip(body.nearest_approach, 0.0, top) * MM),
        "cmin": 0.0,
        "cmax": top * MM,
        "colorscale": [[knot.position, knot.colour] for knot in scale],
        "showscale": False,
    }


def _gap(ends: Floats) -> dict[str, Any]:
    return {
        "type": "scatter3d",
        **dict(zip("xyz", (ends * MM).T.tolist(), strict=True)),
        "mode": "lines+markers",
        "line": {"color": COLOURS["ink"], "width": 5},
        "marker": {"color": COLOURS["ink"], "size": 3},
        "hoverinfo": "skip",
    }


def _framing(moment: Moment, bodies: list[PlacedBody]) -> dict[str, Any]:
    """The layout, and a camera for each of the page's buttons."""
    used = {body.name: body.vertices[np.unique(body.triangles)] for body in bodies}
    everything = np.vstack([np.zeros((1, 3)), *used.values()])
    structure = used.get(moment.structure, everything)
    near = max(_NARROWEST_VIEW, 3 * abs(moment.distance))
    # Plotly's unit of length. Its camera clips what is nearer than 0.01 of it, or past 1000.
    unit = max(near, min(float(np.ptp(structure, axis=0).max()), 10 * near))
    half = max(float(np.abs(everything).max()), unit) * 1.01
    up, toward_eye = _directions(moment, used.get(moment.link), structure)

    def camera(centre: Floats, width: float) -> dict[str, Any]:
        eye = centre + toward_eye * _EYE_DISTANCE * width
        vectors = {"center": centre / unit, "eye": eye / unit, "up": up}
        return {key: dict(zip("xyz", v.tolist(), strict=True)) for key, v in vectors.items()}

    low, high = everything.min(axis=0), everything.max(axis=0)
    cameras = {
        "structure": camera(np.zeros(3), unit * 0.8),
        "close": camera(np.zeros(3), near * 0.8),
        "all": camera((low + high) / 2, max(float(np.linalg.norm(high - low)), unit)),
    }
    axis = {"visible": False, "range": [-half * MM, half * MM], "showspikes": False}
    layout = {
        "scene": {
            **{f"{name}axis": axis for name in "xyz"},
            "aspectmode": "manual",
            "aspectratio": dict.fromkeys("xyz", 2 * half / unit),
            "camera": cameras["structure"],
            "dragmode": "orbit",
            "hovermode": False,
        },
        "margin": dict.fromkeys("lrtb", 0),
        "paper_bgcolor": "#f7f8fa",
        "font": FONT,
        "showlegend": False,
    }
    return {"layout": layout, "cameras": cameras}


def _directions(moment: Moment, link: Floats | None, structure: Floats) -> tuple[Floats, Floats]:
    """Up is out of the structure. The eye looks down across the link, so as to see the gap."""
    outward = (moment.point_on_link - moment.point_on_structure) * np.sign(moment.distance)
    along = np.zeros(3) if link is None else link.mean(axis=0)
    up = _first_direction(outward, along, -structure.mean(axis=0), np.array([0.0, 0.0, 1.0]))
    side = _first_direction(np.cross(up, along), *np.cross(up, np.eye(3)))
    return up, 0.8 * side + 0.6 * up


def _first_direction(*vectors: Floats) -> Floats:
    """The first that has a length, scaled to 1."""
    return next(v / length for v in vectors if (length := float(np.linalg.norm(v))) > 1e-9)
