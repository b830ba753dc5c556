"""The slow half of a wrench: finds the samples that can touch, and the tissue's depth at them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from proximity_monitor.errors import ProximityError
from proximity_monitor.field import rows as at
from proximity_monitor.field.burial import Span, way_when_buried
from proximity_monitor.field.cuts import entries_by_cut
from proximity_monitor.field.entries import Trail, anchored, settle_entries
from proximity_monitor.field.grid import Grid
from proximity_monitor.field.placement import Placement
from proximity_monitor.field.probing import exits_read, read_patches
from proximity_monitor.field.samplers import Pieces
from proximity_monitor.field.sampling import SPACING, Request
from proximity_monitor.field.skin import Skin
from proximity_monitor.field.springs import move_to_owners, patch_rows, piece_rows
from proximity_monitor.field.surface import Surface
from proximity_monitor.field.thinning import thin_rows
from proximity_monitor.field.zones import find_zones
from proximity_monitor.geometry.checks import as_numbers, as_points, as_rows
from proximity_monitor.geometry.poses import placed
from proximity_monitor.geometry.shape import BURIAL, UNCHECKED
from proximity_monitor.geometry.vectors import ZERO
from proximity_monitor.results import Floats, Indices
from proximity_monitor.volume.loads import Numbers

Depth = Callable[[Floats], tuple[ArrayLike, ArrayLike]]
"""From (k, 3) points in a tissue to their (k,) depths and (k, 3) ways out."""

_LINK = 0.25
"""In patches: a dip shallower than this does not part two contacts. Samples are that rough."""
_ZONE = 2.0
"""A zone's side in samples, so that samples side by side are in zones side by side."""
_PIECE, _PIECES_ACROSS = 1.5003, 3.999
"""The most patches along a piece's longest edge, and the fewest pieces across the tool."""
_BURIAL, _SLENDER_BURIAL = (0.15, 0.5), (0.5, 0.95)
"""Shares of a tool's area in the tissue, over which the surface around it replaces its cut.
A needle's cut is clean to the last."""
_AROUND = 2.0
"""Widths of the tool by which that surface may be farther from it than it is deep."""
_LEAP = 0.01
"""Metres. A tool that went farther since the last cycle was put there, and came by no way."""


class Tissue(NamedTuple):
    """The body without the field."""

    surface: Surface
    pose: Floats
    twist: Floats | None
    """In world axes. The other two are in the body's own frame."""
    velocities: Floats | None
    depth: Depth | None


class Springs(NamedTuple):
    """What the law reads. None of it changes, or is shared with anything that does."""

    grid: Grid
    rows: Floats
    """The tool's patches, then the tissue's pieces."""
    patches: int
    zones: Numbers
    beside: Numbers
    link: float
    spacing: float
    """Cells between rows."""
    to_grid: Floats
    """From the tissue's frame, at the prepared pose."""
    tissue_pose: Floats
    triangles: Indices


def as_velocities(values: ArrayLike | None, count: int) -> Floats | None:
    """(count, 3), from one velocity for each vertex or one for all."""
    if values is None:
        return None
    velocities = as_points(np.atleast_2d(as_numbers(values, "velocities")), "velocities")
    if len(velocities) not in (1, count):
        raise ProximityError(
            f"got {len(velocities)} velocities for {count} vertices; give one each, or one for all"
        )
    return np.broadcast_to(velocities, (count, 3))


def request_for(grid: Grid, skin: Skin, window: float) -> Request:
    """Pieces within `window` metres, fine enough that several lie across the thinnest tool."""
    across = float((grid.body[1] - grid.body[0]).min()) / _PIECES_ACROSS
    cells = max((window + _LINK * skin.spacing) / grid.cell, at.RIM)
    return Request(-np.inf, cells, max(min(across, _PIECE * skin.spacing / grid.cell), SPACING))


def prepare_springs(
    placement: Placement,
    skin: Skin,
    tissue: Tissue,
    pieces: Pieces,
    request: Request,
    trail: Trail | None,
) -> tuple[Springs, Trail | None] | None:
    """With the `trail` of the last cycle, if there is one; and this cycle's.

    None if the tool met a buried face. The tissue's surface is then without those: sample it again.
    """
    grid, pose, to_grid = placement.grid, placement.pose, placement.to_grid
    shape, sides, geometry = tissue.surface.shape, tissue.surface.sides, tissue.surface.geometry
    window, centres = request.window * grid.cell, placed(pose, skin.hubs.centres)
    readings, deepest, inside = read_patches(shape, sides, skin, pose, window)
    if geometry.uncover(np.append(exits_read(readings), pieces.owners.astype(np.uint32))):
        return None
    cut = piece_rows(shape, sides, placement.from_grid, *pieces)
    if trail is None or np.square(centres - trail.centres).sum(axis=1).min() > _LEAP**2:
        trail = Trail(np.zeros((len(centres), at.ENTRY_COLUMNS)), centres, 0.0)
    entries = entries_by_cut(grid, to_grid, cut, skin.hubs, centres, deepest, trail.entries)
    cut_until, buried_from = _SLENDER_BURIAL if skin.hubs.is_slender else _BURIAL
    buried = min(max((inside - cut_until) / (buried_from - cut_until), 0.0), 1.0)
    way_out, span = ZERO, Span(deepest, deepest + min(deepest, _AROUND * skin.hubs.width))
    if buried and not trail.entries[:, at.TRUST].all():
        way_out = way_when_buried(shape, sides, centres, span)
    settle_entries(entries, shape, sides, centres, trail, way_out, buried, span.far)
    own, pierced = patch_rows(shape, sides, skin, pose, window, readings, entries)
    depth = float(pierced[:, at.DEPTH].max(initial=deepest))
    trail = Trail(anchored(shape, entries), centres, depth) if depth > skin.spacing / 2 else None
    if tissue.depth is not None:
        _ask_depths(tissue.depth, shape.state[BURIAL] != UNCHECKED, own)
    rows = np.concatenate([own, pierced, cut])
    move_to_owners(rows, shape)
    if tissue.velocities is not None or tissue.twist is not None:
        rows[:, at.VELOCITY : at.VELOCITY + 3] = _velocities(tissue, shape.triangles, rows)
    spacing = max(skin.spacing / grid.cell, request.spacing / _PIECE)
    layout = *find_zones(rows, to_grid, _ZONE * spacing), _LINK * skin.spacing, spacing, to_grid
    return Springs(
        grid, rows, len(own) + len(pierced), *layout, tissue.pose, shape.triangles
    ), trail


def thinned(springs: Springs, samples: Floats, limit: int) -> Springs:
    """With at most `limit` patches, and as many pieces. `samples` are the prepared pose's."""
    rows, split, lattice = springs.rows, springs.patches, (springs.to_grid, springs.spacing, limit)
    patches, own_spacing = thin_rows(rows[:split], samples[:split], True, *lattice)
    pieces, other_spacing = thin_rows(rows[split:], samples[split:], False, *lattice)
    rows, spacing = np.concatenate([patches, pieces]), max(own_spacing, other_spacing)
    zones, beside = find_zones(rows, springs.to_grid, _ZONE * spacing)
    link = springs.link * spacing / springs.spacing
    return springs._replace(
        rows=rows, patches=len(patches), zones=zones, beside=beside, link=link, spacing=spacing
    )


def _ask_depths(depth: Depth, has_buried_faces: bool, rows: Floats) -> None:
    """Where the answer is no depth or no direction, the surface's stands.

    So it does where the answer is the shallower, and may be to a buried face, such as a cut's lip.
    """
    if not callable(depth):
        raise ProximityError(f"depth must be a function of points, not {type(depth).__name__}")
    inside = np.flatnonzero(rows[:, at.DEPTH] > 0)
    if not len(inside):
        return
    answer = depth(rows[inside, :3])
    if not (isinstance(answer, tuple | list) and len(answer) == 2):
        raise ProximityError("depth(points) must return the depths and the ways out")
    depths, ways = as_numbers(answer[0], "depths"), as_rows(answer[1], "ways out")
    if depths.shape != inside.shape or len(ways) != len(inside):
        raise ProximityError(
            f"depth(points) gave {depths.size} depths and {len(ways)} ways out "
            f"for {len(inside)} points"
        )
    lengths = np.linalg.norm(ways, axis=1)
    known = np.isfinite(depths) & np.isfinite(lengths) & (depths > 0) & (lengths > 0)
    if has_buried_faces:
        known &= depths >= rows[inside, at.DEPTH]
    rows[inside[known], at.DEPTH] = depths[known]
    rows[inside[known], at.WAY : at.WAY + 3] = ways[known] / lengths[known, None]


def _velocities(tissue: Tissue, triangles: Indices, rows: Floats) -> Floats:
    result = np.zeros((len(rows), 3))
    if tissue.velocities is not None:
        corners = tissue.velocities[triangles[rows[:, at.TRIANGLE].astype(np.intp)]]
        result += np.einsum("kc,kcx->kx", rows[:, at.SHARES : at.SHARES + 3], corners)
    if tissue.twist is not None:
        linear, angular = tissue.twist.reshape(2, 3) @ tissue.pose[:3, :3]
        result += linear + np.cross(angular, rows[:, :3])
    return result
