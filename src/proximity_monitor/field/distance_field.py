"""A rigid body's signed distance field, and the queries that it answers."""

import math
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from proximity_monitor.compute.opencl import choose_device, describe_device
from proximity_monitor.distance.solver import Plan, Solver
from proximity_monitor.errors import ProximityError
from proximity_monitor.field.build import build_grid, cached_grid
from proximity_monitor.field.contact import Contact, no_wrench
from proximity_monitor.field.grid import BRICK, Grid, sample_error
from proximity_monitor.field.samplers import NumbaSampler, OpenclSampler
from proximity_monitor.field.surface import Surface
from proximity_monitor.geometry.checks import as_points, as_pose
from proximity_monitor.geometry.mesh import Mesh, check_mesh
from proximity_monitor.geometry.points import signed_distances
from proximity_monitor.geometry.shape import SIZE, Geometry, rigid_geometry
from proximity_monitor.penalty import PenaltyLaw
from proximity_monitor.results import Floats, Kind, PenaltyWrench, Proximity, Status

_NAMES = ("a", "b")
_IDENTITY = np.eye(4)


class DistanceField:
    """The signed distance to a rigid mesh, stored in and around it.

    `cell` is the grid's spacing in metres; without it, one is chosen that keeps the field under
    10 MB. `margin` is the largest `PenaltyLaw.margin` expected. With `dense`, the whole box around
    the mesh is stored, not only what is near it. Fields are kept on disk unless `cache` is false.
    Use a field from one thread at a time.
    """

    def __init__(
        self,
        mesh: Mesh,
        cell: float | None = None,
        device: str = "auto",
        *,
        margin: float = 0.0,
        dense: bool = False,
        cache: bool = True,
    ) -> None:
        check_mesh(mesh)
        if cell is not None and not (isinstance(cell, Real) and 0 < cell < math.inf):
            raise ProximityError(f"a field's cell must be a positive length, not {cell!r}")
        self._device = choose_device(device)
        self._device_name = describe_device(device)
        self._mesh, self._geometry = mesh, rigid_geometry(mesh)
        if not self._geometry.shape.state[SIZE]:
            raise ProximityError("a mesh of zero size has distances, but no field")
        if mesh.kind is Kind.ONE_SIDED:
            raise ProximityError(
                "a one_sided mesh has no field, because its sign jumps beside it; "
                "put the field on the other body"
            )
        self._given_cell = None if cell is None else float(cell)
        self._dense, self._cache = bool(dense), cache
        self._margin = PenaltyLaw(margin=margin).margin
        self._grid, self._sampler = self._build(self._margin)
        self._wider = self._margin, self._grid, self._sampler
        """For laws with a larger margin. Its cell may be coarser, so nothing else uses it."""
        self._solver: Solver | None = None
        self._last: tuple[Mesh, Surface] | None = None

    def _build(self, margin: float) -> tuple[Grid, NumbaSampler | OpenclSampler]:
        build = cached_grid if self._cache else build_grid
        grid = build(self._mesh, self._given_cell, float(margin), self._dense)
        return grid, NumbaSampler(grid) if self._device is None else OpenclSampler(
            grid, self._device
        )

    @property
    def mesh(self) -> Mesh:
        return self._mesh

    @property
    def cell(self) -> float:
        return self._grid.cell

    @property
    def error(self) -> float:
        """`sample` is within this many metres of the true signed distance, everywhere."""
        return sample_error(self._grid)

    @property
    def device(self) -> str:
        """Where the field's kernels run, in words."""
        return self._device_name

    @property
    def nbytes(self) -> int:
        return self._grid.values.nbytes + self._grid.table.nbytes

    def sample(self, points: ArrayLike) -> Floats:
        """Signed distances at (n, 3) points in the mesh's frame; exact where none is stored."""
        points = as_points(points, "points")
        if not len(points):
            return np.empty(0)
        grid = self._grid
        in_grid = points @ grid.to_grid[:3, :3].T + grid.to_grid[:3, 3]
        values = self.cell * self._sampler.interpolate(in_grid)
        beyond = np.isnan(values)
        if grid.by_opening.any():
            bricks = (
                (in_grid[~beyond] // BRICK).astype(np.intp).clip(0, np.array(grid.table.shape) - 1)
            )
            beyond[~beyond] = grid.by_opening[grid.table[tuple(bricks.T)]]
        if beyond.any():
            values[beyond] = signed_distances(self._geometry.with_tree(), points[beyond])
        return values

    def closest(
        self, mesh: Mesh, pose: ArrayLike | None = None, *, exact: bool = True
    ) -> Proximity:
        """The field's body at `pose` is body a, and `mesh`, in the world frame, is body b.

        The device finds the closest sample, from which an exact search then starts. Without
        `exact`, that sample is the answer while the bodies are apart and within the field.
        """
        placed = _IDENTITY if pose is None else as_pose(pose)
        surface = self._surface_of(mesh)
        contact = self._contact(placed, surface, _IDENTITY, self._margin)
        has_caps = surface.geometry.shape.surface < len(surface.triangles)
        sample = (
            None
            if exact or self._grid.by_opening.any() or has_caps
            else contact.closest_sample(_NAMES)
        )
        # No sample shows that the body is buried, so the exact search always rules on overlap.
        found = self._search(placed, surface, math.inf if sample is None else 0.0, contact.triangle)
        return sample if sample is not None and found.status is Status.BEYOND else found

    def wrench(self, mesh: Mesh, law: PenaltyLaw, pose: ArrayLike | None = None) -> PenaltyWrench:
        """What the field's body at `pose` feels from `mesh`, about its origin, in world axes."""
        placed = _IDENTITY if pose is None else as_pose(pose)
        surface = self._surface_of(mesh)
        return self._wrench(
            placed, surface, _IDENTITY, law, self._search(placed, surface, math.inf)
        )

    def _wrench(
        self,
        pose: Floats,
        surface: Surface,
        surface_pose: Floats,
        law: PenaltyLaw,
        closest: Proximity,
    ) -> PenaltyWrench:
        if not isinstance(law, PenaltyLaw):
            raise ProximityError(f"expected a PenaltyLaw, not {type(law).__name__}")
        # In free space the force is exactly zero, whatever the field's error.
        if closest.distance > law.margin:
            return no_wrench(pose, closest, reliable=True)
        return self._contact(pose, surface, surface_pose, law.margin).wrench(law, closest)

    def _contact(
        self, pose: Floats, surface: Surface, surface_pose: Floats, margin: float
    ) -> Contact:
        if margin > self._wider[0]:
            self._wider = margin, *self._build(margin)
        grid, sampler = self._wider[1:] if margin > self._margin else (self._grid, self._sampler)
        return Contact(grid, sampler, pose, surface, surface_pose, margin)

    def _surface_of(self, mesh: Mesh) -> Surface:
        """Deforming anatomy comes as a new mesh each time, so keep what the last one shares."""
        check_mesh(mesh)
        if self._last is not None and self._last[0] is mesh:
            return self._last[1]
        if self._last is not None and _same_connectivity(self._last[0], mesh):
            surface = self._last[1]
            surface.geometry.move(mesh.vertices)
        else:
            surface = Surface(Geometry(mesh, rigid=False))
        self._last = mesh, surface
        return surface

    def _search(self, pose: Floats, surface: Surface, within: float, guess: int = -1) -> Proximity:
        if self._solver is None:
            self._solver, self._plan = Solver(), Plan([(0, 1)], [_NAMES])
        self._solver.place(0, self._geometry, pose)
        self._solver.place(1, surface.geometry, _IDENTITY)
        if guess >= 0:
            self._plan.suggest(0, guess)
        query = self._plan.query(np.array([within]), "auto", always_nearest=False)
        self._solver.solve(self._plan.pairs, query, self._plan.slots)
        return self._plan.results(query)[1][0]


def _same_connectivity(a: Mesh, b: Mesh) -> bool:
    """Equal triangles are not enough: all soups of one size have those."""
    return (len(a.vertices), a.kind) == (len(b.vertices), b.kind) and all(
        np.array_equal(getattr(a._topology, name), getattr(b._topology, name))
        for name in ("rule", "triangles", "welded", "weights")
    )
