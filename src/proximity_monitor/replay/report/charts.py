"""The rows of the timeline: states, blind periods, distances and forces, on one time axis."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from proximity_monitor.replay.report.plotting import COLOURS, FONT, MM, Figure, packed
from proximity_monitor.replay.result import BagResult, Series, Span, StructureResult

Trace = dict[str, Any]

_LEVELS = ("CLEAR", "SLOW", "STOP", "UNKNOWN")
"""In the order of drawing, so that a brief span is never hidden by a better one."""


class Row(NamedTuple):
    """`name` stays out of the figure: the page shows it, as text."""

    kind: str
    name: str
    figure: Figure


def timeline(result: BagResult, structures: Sequence[tuple[str, StructureResult]]) -> list[Row]:
    """Every row, from the top."""
    other, end = result.other, max(result.duration, 1e-3)
    rows = []
    for name, spans in result.states.items():
        rows.append(Row("state", name, _strip(_levels(spans), end)))
        if other and name in other.states:
            rows.append(Row("compared state", name, _strip(_levels(other.states[name]), end)))
    rows.append(Row("blind", "", _strip([_bars(result.blind, COLOURS["unknown"])], end)))
    for name, structure in structures:
        traces = _distance(structure, other.structures.get(name) if other else None, end)
        rows.append(Row("distance", name, _plot(traces, result.blind, "mm", end, 220)))
    for name, force in result.forces.items():
        traces = _curve(force, 1.0, "force", "N", COLOURS["line"])
        if other and name in other.forces:
            traces[:0] = _curve(other.forces[name], 1.0, "compared", "N", COLOURS["other"])
        rows.append(Row("force", name, _plot(traces, result.blind, "N", end, 160)))
    return rows


def _distance(structure: StructureResult, other: StructureResult | None, end: float) -> list[Trace]:
    traces = _thresholds(structure, end, compared=False)
    if other is not None:
        if other.thresholds != structure.thresholds:
            traces += _thresholds(other, end, compared=True)
        traces += _curve(other.distance, MM, "compared", "mm", COLOURS["other"])
    traces += _curve(structure.distance, MM, "distance", "mm", COLOURS["line"])
    least, when = structure.figures.min_distance, structure.min_distance_time
    if least is not None and when is not None:
        ring = {"size": 9, "color": "white", "line": {"color": COLOURS["ink"], "width": 2}}
        point = {"x": [when], "y": [least * MM], "mode": "markers", "marker": ring}
        traces.append({**point, "name": "nearest", "hoverinfo": "skip"})
    return traces


def _thresholds(structure: StructureResult, end: float, compared: bool) -> list[Trace]:
    """Steps, since thresholds may be changed while the monitor runs."""
    if not structure.thresholds:
        return []
    times, stop, slow = np.array([*structure.thresholds, (end, *structure.thresholds[-1][1:])]).T
    traces = []
    for name, values, fill in (("stop", stop, "tozeroy"), ("slow", slow, "tonexty")):
        colour = COLOURS["other" if compared else name]
        traces.append(
            {
                "name": f"compared {name}" if compared else name,
                "x": times.tolist(),
                "y": (values * MM).tolist(),
                "mode": "lines",
                "line": {
                    "shape": "hv",
                    "color": colour,
                    "width": 1.2,
                    "dash": "dot" if compared else "dash",
                },
                # Under a negative stop distance, the band up to zero is allowed.
                "fill": "none" if compared or (name == "stop" and stop.min() < 0) else fill,
                "fillcolor": f"{colour}1f",
                "hoverinfo": "skip",
            }
        )
    return traces


def _curve(series: Series, scale: float, name: str, unit: str, colour: str) -> list[Trace]:
    """A line with a gap wherever nothing was known, and dots for values that stand alone."""
    known = np.isfinite(series.values)
    values = np.where(known, series.values * scale, np.nan)
    padded = np.pad(known, 1)
    alone = known & ~padded[:-2] & ~padded[2:]
    line = {
        "name": name,
        "x": packed(series.times, "f8"),
        "y": packed(values),
        "mode": "lines",
        # Simplifying would be by pixels, and could shave the tip off a brief approach.
        "line": {"color": colour, "width": 1.8, "simplify": False},
        "hovertemplate": f"%{{y:.3f}} {unit} at %{{x:.3f}} s<extra></extra>",
    }
    dots = {
        "x": packed(series.times[alone], "f8"),
        "y": packed(values[alone]),
        "mode": "markers",
        "marker": {"color": colour, "size": 4},
        "hoverinfo": "skip",
    }
    return [line, dots] if alone.any() else [line]


def _levels(spans: Sequence[Span]) -> list[Trace]:
    return [
        _bars([span for span in spans if span.label == level], COLOURS[level.lower()])
        for level in _LEVELS
    ]


def _bars(spans: Sequence[Span], colour: str) -> Trace:
    """Outlined, so that a span shorter than a pixel still shows."""
    return {
        "type": "bar",
        "x": [(span.start + span.end) / 2 for span in spans],
        "y": [1] * len(spans),
        "width": [max(span.end - span.start, 1e-6) for span in spans],
        "marker": {"color": colour, "line": {"color": colour, "width": 1}},
        # The page shows this beside the row's heading, while the pointer is on the span.
        "customdata": [f"{s.start:.3f} to {s.end:.3f} s: {s.label}" for s in spans],
        "hoverinfo": "none",
    }


def _strip(traces: list[Trace], end: float) -> Figure:
    layout = _layout(end, height=28, bottom=2)
    layout["xaxis"]["visible"] = False
    layout |= {"yaxis": _full_height(), "plot_bgcolor": "#f1f3f6", "hovermode": "closest"}
    return {"data": traces, "layout": layout}


def _plot(traces: list[Trace], blind: Sequence[Span], unit: str, end: float, height: int) -> Figure:
    shade = {**_bars(blind, COLOURS["unknown"]), "opacity": 0.22, "yaxis": "y2"}
    del shade["customdata"]
    layout = _layout(end, height, bottom=26)
    layout["yaxis"] = {
        **_axis(unit),
        "zerolinecolor": COLOURS["unknown"],
        "rangemode": "tozero",
    }
    layout["yaxis2"] = {**_full_height(), "overlaying": "y"}
    return {"data": [*traces, {**shade, "hoverinfo": "skip"}], "layout": layout}


def _axis(unit: str) -> dict[str, Any]:
    colours = dict.fromkeys(("gridcolor", "tickcolor"), COLOURS["grid"])
    return {"ticksuffix": f" {unit}", "ticks": "outside", **colours}


def _full_height() -> dict[str, Any]:
    return {"visible": False, "range": [0, 1], "fixedrange": True}


def _layout(end: float, height: int, bottom: int) -> dict[str, Any]:
    return {
        "height": height,
        # The same at the sides in every row, so that their time axes line up.
        "margin": {"l": 68, "r": 16, "t": 6, "b": bottom, "autoexpand": False},
        "xaxis": {**_axis("s"), "range": [0, end], "zeroline": False},
        "font": FONT,
        "barmode": "overlay",
        "hovermode": "x",
        "showlegend": False,
    }
