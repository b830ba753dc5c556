"""Draws a run: the scene at one moment, and the distances and forces over time."""

from collections.abc import Mapping, Sequence
from io import BytesIO
from pathlib import Path

import numpy as np
import trimesh
from matplotlib.axes import Axes
from matplotlib.collections import TriMesh
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.tri import Triangulation
from PIL import Image
from scipy.spatial.transform import Rotation

from proximity_monitor.demo.procedure import PORT, URDF, Script
from proximity_monitor.demo.readings import Recording
from proximity_monitor.errors import ProximityError
from proximity_monitor.files.urdf import load_robot
from proximity_monitor.results import Floats

_COLOURS = {"organ": "#c0594c", "vessel": "#3567c2", "piece": "#d99a3d"}
_STEEL, _DARK_STEEL, _INK, _FORCE = "#c9ced6", "#555c68", "#22262d", "#ffd23f"

# Rows: the picture's right, its up, and toward the viewer.
_VIEW = Rotation.from_euler("ZX", [8, 52], degrees=True).as_matrix().T
_LIGHT = np.array([-0.35, 0.6, 0.72])
_FINEST_EDGE = 0.0008
_ARROW_METRES_PER_NEWTON = 0.028
_DPI, _OVERSAMPLING = 125, 3


def draw(procedure: Script, recording: Recording, path: Path) -> None:
    """Write the picture. Every number in it is one that the monitor reported."""
    deepest = recording.nearest("organ")
    if deepest is None:
        raise ProximityError("there is nothing to draw: the monitor gave no distances")
    moment = procedure.highlight or deepest[0]

    figure = Figure(figsize=(12, 4.8), facecolor="white")
    scene = figure.add_axes((0.0, 0.0, 0.58, 1.0))
    _draw_bodies(scene, procedure, moment)
    _annotate(scene, recording, moment)

    above = figure.add_axes((0.645, 0.50, 0.335, 0.41))
    below = figure.add_axes((0.645, 0.115, 0.335, 0.25), sharex=above)
    for name in procedure.structures:
        times, distances = recording.distance_series(name).T
        above.plot(times, distances * 1000, color=_COLOURS[name], linewidth=2, label=f"to {name}")
    above.axhline(0, color=_INK, linewidth=0.7)
    above.legend(frameon=False, loc="upper left", bbox_to_anchor=(0.14, 1.0))
    times, forces = recording.force_series("organ").T
    below.plot(times, forces, color=_COLOURS["organ"], linewidth=2)
    below.fill_between(times, forces, color=_COLOURS["organ"], alpha=0.15, linewidth=0)
    below.set(xlabel="time (s)", xlim=(0, procedure.duration))
    for axes, title in ((above, "Signed distance (mm)"), (below, "Force from the organ (N)")):
        axes.set_title(title, loc="left", fontsize=11, fontweight="bold", color=_INK)
        axes.axvline(moment, color=_DARK_STEEL, linewidth=0.8, linestyle=":")
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.25)
    _save(figure, path)


def draw_gaps(
    curves: Mapping[str, Sequence[tuple[float, float]]], stop_distance: float, path: Path
) -> None:
    """Write a picture of some named runs, each a list of times and distances."""
    figure = Figure(figsize=(8, 4), facecolor="white", layout="constrained")
    axes = figure.add_subplot(xlabel="time (s)", ylabel="gap to the vessel (mm)")
    for (name, curve), colour in zip(curves.items(), _COLOURS.values(), strict=False):
        axes.plot(*(np.array(curve) * (1, 1e3)).T, color=colour, label=name)
    axes.axhline(1e3 * stop_distance, color=_INK, linestyle="--", label="stop_distance")
    axes.legend(frameon=False)
    _save(figure, path)


def _save(figure: Figure, path: Path) -> None:
    # matplotlib does not smooth the edges of shaded triangles, so draw large and shrink.
    large = BytesIO()
    figure.savefig(large, format="tiff", dpi=_DPI * _OVERSAMPLING)
    try:
        Image.open(large).convert("RGB").reduce(_OVERSAMPLING).save(path, optimize=True)
    except OSError as error:
        raise ProximityError(f"cannot write {path}: {error.strerror}") from None


def _draw_bodies(axes: Axes, procedure: Script, moment: float) -> None:
    parts = []
    for name, shape in procedure.shapes(moment).items():
        body = trimesh.Trimesh(shape.vertices, shape.triangles, process=False)
        parts.append((body, _COLOURS[name]))
    robot = load_robot(URDF)
    poses = robot.link_poses(procedure.joints(moment))
    for link, mesh in robot.meshes.items():
        body = trimesh.Trimesh(mesh.vertices, mesh.triangles).apply_transform(poses[link])
        body.apply_translation(PORT)
        creased = trimesh.graph.smooth_shade(body, np.radians(50), facet_minarea=None)
        parts.append((creased, _DARK_STEEL if link == "shaft" else _STEEL))

    corners, colours = map(np.concatenate, zip(*(_shaded(*part) for part in parts), strict=True))
    # matplotlib has no depth buffer, so small triangles are painted from back to front.
    order = np.argsort(corners[..., 2].mean(axis=1))
    x, y, _ = corners[order].reshape(-1, 3).T
    triangles = Triangulation(x, y, np.arange(len(x)).reshape(-1, 3))
    axes.add_collection(TriMesh(triangles, facecolors=colours[order].reshape(-1, 3)))
    axes.set(xlim=(-0.088, 0.092), ylim=(-0.045, 0.079), aspect="equal")
    axes.set_axis_off()


def _shaded(body: trimesh.Trimesh, colour: str) -> tuple[Floats, Floats]:
    """The corners, in view axes, of small triangles that face the viewer, and their colours."""
    points = np.concatenate([body.vertices @ _VIEW.T, body.vertex_normals @ _VIEW.T], axis=1)
    corners = _split(points[body.faces[body.face_normals @ _VIEW[2] > -0.05]])
    normals = corners[..., 3:] / np.linalg.norm(corners[..., 3:], axis=-1, keepdims=True)
    halfway = _LIGHT + np.array([0, 0, 1])
    diffuse = np.clip(normals @ _LIGHT, 0, 1)[..., None]
    gloss = np.clip(normals @ halfway / np.linalg.norm(halfway), 0, 1)[..., None] ** 50
    lit = np.array(to_rgb(colour)) * (0.42 + 0.62 * diffuse) + 0.16 * gloss
    return corners[..., :3], np.clip(lit, 0, 1)


def _split(corners: Floats) -> Floats:
    """Halve the longest edge of each triangle (n, 3, k) until none is long; 0:3 is position."""
    done = []
    while len(corners):
        lengths = np.linalg.norm((np.roll(corners, -1, axis=1) - corners)[..., :3], axis=2)
        long = lengths.max(axis=1) > _FINEST_EDGE
        done.append(corners[~long])
        turned = (lengths[long].argmax(axis=1)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(corners[long], turned[..., None], axis=1).transpose(1, 0, 2)
        middle = (a + b) / 2
        corners = np.concatenate([np.stack([a, middle, c], 1), np.stack([middle, b, c], 1)])
    return np.concatenate(done)


def _annotate(axes: Axes, recording: Recording, moment: float) -> None:
    gaps = min(recording.gaps, key=lambda cycle: abs(cycle[0] - moment))[1]
    forces = min(recording.forces, key=lambda cycle: abs(cycle[0] - moment))[1]

    def label(text: str, at: Floats, offset: tuple[float, float]) -> None:
        axes.annotate(
            text,
            tuple(at),
            offset,
            textcoords="offset points",
            ha="center",
            color=_INK,
            bbox={"boxstyle": "round,pad=0.35", "facecolor": "white", "edgecolor": "#c8ccd2"},
            arrowprops={"arrowstyle": "-", "color": _INK, "linewidth": 0.8},
        )

    if gap := gaps.get("vessel"):
        ends = np.array([gap.on_link, gap.on_structure]) @ _VIEW[:2].T
        axes.plot(*ends.T, "o-", color="white", linewidth=2, markersize=5)
        label(f"{gap.distance * 1000:.1f} mm to the vessel", ends.mean(axis=0), (-24, -50))
    if gap := gaps.get("organ"):
        contact = _VIEW[:2] @ gap.on_structure
        where = "into" if gap.distance < 0 else "to"
        label(f"{abs(gap.distance) * 1000:.1f} mm {where} the organ", contact, (40, -78))
        if (force := forces.get("organ")) is not None and force.any():
            tail = contact + np.array([0.014, 0.0])
            head = tail + _VIEW[:2] @ force * _ARROW_METRES_PER_NEWTON
            arrow = {"arrowstyle": "-|>,head_width=0.3", "color": _FORCE, "linewidth": 3}
            axes.annotate("", tuple(head), tuple(tail), arrowprops=arrow)
            label(f"{np.linalg.norm(force):.2f} N on the jaws", (head + tail) / 2, (76, -24))
