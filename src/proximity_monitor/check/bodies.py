"""The table of every link, tool and structure, and what is doubtful about their meshes."""

from collections.abc import Iterator

import numpy as np

from proximity_monitor.check.findings import Table
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.monitor.doubts import Doubt, length
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.reach import Box
from proximity_monitor.monitor.source import Body
from proximity_monitor.results import Kind


def body_table(inputs: Inputs) -> Table:
    rows = []
    for name, robot in inputs.robots.items():
        entry = robot.settings
        origin = entry.urdf.name if entry.urdf else str(entry.description_topic)
        bodies = {body.name: body for body in robot.bodies}
        if robot.robot is None:
            rows.append(_without_mesh(name, origin, "not received"))
        for link in robot.robot.link_names if robot.robot else ():
            body = bodies.get(f"{name}/{link}")
            rows.append(
                _row(body, origin)
                if body
                else _without_mesh(f"{name}/{link}", origin, "no geometry")
            )
    for name, source in (inputs.tools | inputs.structures).items():
        given = source.settings
        origin = " + ".join(
            filter(None, [given.file.name if given.file else given.topic, *given.other_topics])
        )
        absence = "removed" if source.stream.removed else "not received"
        rows += [_row(each, origin) for each in source.bodies] or [
            _without_mesh(name, origin, absence)
        ]
    return Table("Bodies", ("Body", "Source", "Size (mm)", "Triangles", "Kind", "Repairs"), rows)


def open_meshes(inputs: Inputs) -> Iterator[Doubt]:
    """A sheet that nobody asked for is often an organ with a piece missing."""
    for name, source in (inputs.tools | inputs.structures).items():
        mesh = source.stream.mesh
        if mesh is not None and source.settings.kind is None and mesh.kind is Kind.SHEET:
            yield Doubt(
                name,
                "it is open, so it is a sheet, and what has passed through it counts as clear: "
                "give its kind",
            )


def _without_mesh(name: str, origin: str, why: str) -> tuple[str, ...]:
    return name, origin, "", "", why, ""


def _row(body: Body, origin: str) -> tuple[str, ...]:
    box, mesh = Box.around(body), body.mesh
    sides = (box.high - box.low) * 1e3
    size = " x ".join(f"{side:.0f}" if side >= 100 else f"{side:.3g}" for side in sides.round(6))
    kind, repairs = (mesh.kind.value, _repairs(mesh)) if sides.any() else ("point", "")
    return body.name, origin, size, f"{len(mesh.triangles):,}", kind, repairs


def _repairs(mesh: Mesh) -> str:
    """What the monitor does to find the mesh's inside. The mesh itself is never changed."""
    topology, own = mesh._topology, len(mesh.triangles)
    weights = topology.weights[:own]
    cracks = f" across {length(topology.crack)}" if topology.crack > 1e-6 else ""
    counts = {
        f"vertices welded{cracks}": topology.twins.shape[1],
        "triangles turned": np.count_nonzero(weights < 0),
        "degenerate or repeated": np.count_nonzero(weights == 0),
        "added to close holes": len(topology.triangles) - own,
    }
    return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
