"""Meshes as labs have them: with holes, in parts, and scanned from one side. Sizes are in mm."""

import numpy as np
import trimesh
from support.shapes import MM, ball, box, inverted, joined, lump, sheet

import proximity_monitor as pm


def without(mesh, dropped, kind=None):
    return pm.Mesh(mesh.vertices, mesh.triangles[~dropped], kind)


def middles(mesh):
    """Of the triangles, in millimetres."""
    return mesh.vertices[mesh.triangles].mean(axis=1) / MM


def open_tube(radius, length, sides=48, kind=None):
    """Along z, with nothing across its ends."""
    whole = trimesh.creation.cylinder(radius * MM, length * MM, sides)
    return pm.Mesh(whole.vertices, whole.faces[abs(whole.face_normals[:, 2]) < 0.5], kind)


def half_shell(radius=50, kind=None):
    whole = ball(radius, splits=3)
    return without(whole, middles(whole)[:, 2] > 0, kind)


def halves(overlap=0.0, splits=(0, 0)):
    """A cube of 100 at the origin, as two parts that meet at x = 0."""
    sides, shift = (50 + overlap / 2, 100, 100), 25 - overlap / 4
    return joined(
        *(box(sides, (way * shift, 0, 0), splits=n) for way, n in zip((-1, 1), splits, strict=True))
    )


def welded(mesh):
    """With one vertex for each place, as an STL file gives it."""
    vertices, same = np.unique(mesh.vertices, axis=0, return_inverse=True)
    return pm.Mesh(vertices, same.ravel()[mesh.triangles], mesh.given_kind)


def charted_ball(radius=50, splits=3):
    """A ball whose six charts share no vertex, and for each vertex the way that its chart faces."""
    whole = ball(radius, splits=splits)
    ways = np.vstack([np.eye(3), -np.eye(3)])
    chart = (middles(whole) @ ways.T + np.arange(6) * 1e-6).argmax(axis=1)
    keys, triangles = np.unique(whole.triangles * 6 + chart[:, None], return_inverse=True)
    return pm.Mesh(whole.vertices[keys // 6], triangles.reshape(-1, 3)), ways[keys % 6]


def curled_scan(turn, radius=10.0, flat=40.0, width=40.0, cells=24):
    """Flat along x up to 0, and then rolled toward its front by `turn` radians.

    Also gives a function from the angle and a distance behind the curl to that point.
    """
    grid = sheet(1000, cells=cells)
    along, y = (grid.vertices[:, 0] + 0.5) * (flat + turn * radius) - flat, grid.vertices[:, 1]
    angle = np.maximum(along, 0) / radius
    x, z = np.minimum(along, 0) + radius * np.sin(angle), radius * (1 - np.cos(angle))

    def behind(at, by):
        return (radius + by) * np.sin(at), 0.0, radius - (radius + by) * np.cos(at)

    return pm.Mesh(np.c_[x, width * y, z] * MM, grid.triangles, "one_sided"), behind


def sector(mesh, chosen, apex=(0, 0, 0)):
    """The closed part of a star-shaped mesh between some of its triangles and an apex within."""
    kept = mesh.triangles[chosen]
    edges = {(a, b) for t in kept.tolist() for a, b in zip(t, t[1:] + t[:1], strict=True)}
    walls = [(b, a, len(mesh.vertices)) for a, b in sorted(edges) if (b, a) not in edges]
    return pm.Mesh(np.vstack([mesh.vertices, np.multiply(apex, MM)]), np.vstack([kept, walls]))


def cut_up(whole, how, rng):
    """The same solid in parts. It must be star-shaped about the origin, and over 10 in radius."""
    ways = middles(whole) / np.linalg.norm(middles(whole), axis=1, keepdims=True)
    if how == "nested":
        return joined(whole, ball(4, rng.uniform(-2, 2, 3)), box(3, rng.uniform(-2, 2, 3)))
    if how == "overlapping":
        axis = rng.normal(size=3)
        axis /= np.linalg.norm(axis)
        return joined(*(sector(whole, ways @ way > -0.3, -2 * way) for way in (axis, -axis)))
    nearest = (ways @ rng.normal(size=(3, 4))).argmax(axis=1)
    parts = joined(*(sector(whole, nearest == part) for part in np.unique(nearest)))
    return welded(parts) if how == "welded" else parts


CUTS = ("touching", "welded", "overlapping", "nested")


def _holed(rng):
    whole = lump(rng, 20, splits=3)
    holes = whole.vertices[rng.choice(len(whole.vertices), 3)] / MM
    near = np.linalg.norm(middles(whole)[:, None] - holes, axis=2) < rng.uniform(4, 9, 3)
    return without(whole, near.any(axis=1), "solid")


def _scan(rng):
    flat = sheet(40, cells=10)
    x, y, _ = flat.vertices.T
    z = rng.uniform(-25, 25) * (x * x + y * y) + 3 * MM * np.sin(150 * rng.normal(size=2) @ [x, y])
    whole = pm.Mesh(np.c_[x, y, z + 0.5 * MM * rng.normal(size=len(x))], flat.triangles)
    return without(whole, np.linalg.norm(middles(whole)[:, :2], axis=1) < 5, "one_sided")


GENERATORS = {
    "holes": _holed,
    "cavity with holes": lambda rng: (lambda m: pm.Mesh(m.vertices, m.triangles, "cavity"))(
        _holed(rng)
    ),
    "scan": _scan,
    "curl": lambda rng: curled_scan(rng.uniform(2, 5), 8, 25, 30, cells=12)[0],
    "touching": lambda rng: cut_up(lump(rng, 20), "touching", rng),
    "overlapping": lambda rng: joined(*(lump(rng, 12, rng.uniform(-8, 8, 3)) for _ in range(3))),
    "nested": lambda rng: joined(lump(rng, 22), inverted(ball(7, (3, 0, 0))), ball(3, (3, 0, 0))),
    "organ and sheet": lambda rng: joined(lump(rng, 10), sheet(70, (0, 0, 4), cells=4)),
}


def breathing(mesh, rng, amplitude=1.5):
    """A function from time to vertices. Vertices at one place stay together."""
    waves, phases = rng.normal(size=(3, 3)) * 0.6 / np.ptp(mesh.vertices), rng.uniform(0, 6, 3)
    field = amplitude * MM * np.sin(mesh.vertices @ waves * 3 + phases)
    return lambda t: mesh.vertices + np.sin(t) * field
