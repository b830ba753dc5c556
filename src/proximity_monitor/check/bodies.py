"""The table of every link, tool and structure, and what is doubtful about their meshes."""

from collections.abc import Iterator

import numpy as np

from proximity_monitor.check.findings import Table
from proximity_monitor.geometry.body_geometry import Geometry, rigid_geometry
from proximity_monitor.monitor.doubts import Doubt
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
    """A sheet that nobody asked for is often an organ with a piece missing.

    One that is guarded is not taken for a sheet at all.
    """
    for name, source in inputs.structures.items():
        mesh, unstated = source.stream.mesh, source.settings.kind is None and not source.guard
        if mesh is not None and unstated and mesh.kind is Kind.SHEET:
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
    kind, repairs = (mesh.kind.value, _repairs(body)) if sides.any() else ("point", "")
    return body.name, origin, size, f"{len(mesh.triangles):,}", kind, repairs


def _repairs(body: Body) -> str:
    """What the monitor does to find the mesh's inside. The mesh itself is never changed."""
    geometry = rigid_geometry(body.mesh) if body.rigid else Geometry(body.mesh, rigid=False)
    material, own = geometry.material, geometry.own_triangles
    sides, closure, skirt = material.sides[:own], material.closure, material.skirt
    counts = {
        "vertices welded": len(closure.twins) if closure else 0,
        "vertices joined across cracks": len(closure.bridged) if closure else 0,
        "triangles turned": np.count_nonzero(material.weights[:own] < 0),
        "degenerate or repeated": np.count_nonzero(sides == 0),
        "holes capped": closure.holes_capped if closure else 0,
        "rim edges extruded": skirt.rim_edges if skirt else 0,
        "curled triangles backed": np.count_nonzero(skirt.curls.turned) if skirt else 0,
        "triangles buried": np.count_nonzero(sides)
        - np.count_nonzero(geometry.outer().sides[:own]),
    }
    return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
