"""A rigid body's signed distance field, and the queries that it answers."""

import logging
import math
from collections.abc import Callable
from functools import cached_property, partial
from numbers import Real
from operator import methodcaller
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from proximity_monitor.compute.opencl import choose_device, describe_device
from proximity_monitor.distance.solver import Plan, Solver
from proximity_monitor.errors import ProximityError
from proximity_monitor.field.build import BAND, build_grid
from proximity_monitor.field.contact import REACH, PreparedContact
from proximity_monitor.field.entries import Trail
from proximity_monitor.field.grid import Grid, sample_error
from proximity_monitor.field.placement import Placement
from proximity_monitor.field.prepare import (
    Depth,
    Tissue,
    as_velocities,
    prepare_springs,
    request_for,
)
from proximity_monitor.field.samplers import NumbaSampler, OpenclSampler
from proximity_monitor.field.sampling import SAMPLE_RADIUS, SPACING, Request
from proximity_monitor.field.skin import Skin, make_skin
from proximity_monitor.field.stored import kept_grid, kept_skin
from proximity_monitor.field.surface import Surface
from proximity_monitor.geometry.body_geometry import Geometry, rigid_geometry
from proximity_monitor.geometry.checks import as_length, as_points, as_pose
from proximity_monitor.geometry.mesh import Mesh, check_mesh
from proximity_monitor.geometry.points import signed_distances
from proximity_monitor.geometry.poses import inverted
from proximity_monitor.geometry.shape import SIZE
from proximity_monitor.penalty import PenaltyLaw
from proximity_monitor.results import Floats, Kind, PenaltyWrench, Proximity, Status

_NAMES = ("a", "b")
_IDENTITY = np.eye(4)
_log = logging.getLogger(__name__)

Sampler = NumbaSampler | OpenclSampler
Answer = TypeVar("Answer")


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
        self._may_fall_back = device == "auto"
        self._mesh, self._geometry = mesh, rigid_geometry(mesh)
        if not self._geometry.shape.state[SIZE]:
            raise ProximityError("a mesh of zero size has distances, but no field")
        if mesh.kind is Kind.ONE_SIDED:
            raise ProximityError(
                "a one_sided mesh has no field, because its depth jumps at its skirt; "
                "put the field on the other body"
            )
        self._given_cell = None if cell is None else float(cell)
        self._dense, self._cache = bool(dense), cache
        self._margin = PenaltyLaw(margin=margin).margin
        self._grid = self._build(self._margin)
        self._wider: tuple[float, Grid] | None = None
        """For laws with a larger margin. Its cell may be coarser, so nothing else uses it."""
        self._samplers: dict[int, Sampler] = {}
        self._on_device(self._grid, lambda _: None)
        self._solver: Solver | None = None
        self._last: tuple[Mesh, Surface] | None = None

    def _build(self, margin: float) -> Grid:
        settings = self._given_cell, float(margin), self._dense
        build = partial(build_grid, self._mesh, *settings)
        return kept_grid(self._mesh, settings, build) if self._cache else build()

    @cached_property
    def _skin(self) -> Skin:
        """The body's patches, which only forces need."""
        settings = self._given_cell, self._margin, self._dense
        make = partial(make_skin, self._geometry, self._grid)
        return kept_skin(self._mesh, settings, make) if self._cache else make()

    def _grid_for(self, margin: float) -> Grid:
        if margin <= self._margin:
            return self._grid
        if self._wider is None or margin > self._wider[0]:
            self._samplers.clear()
            self._wider = margin, self._build(margin)
        return self._wider[1]

    def _on_device(self, grid: Grid, query: Callable[[Sampler], Answer]) -> Answer:
        """With `auto`, a device that fails hands its work to the CPU for good."""
        try:
            if id(grid) not in self._samplers:
                self._samplers[id(grid)] = (
                    OpenclSampler(grid, self._device) if self._device else NumbaSampler(grid)
                )
            return query(self._samplers[id(grid)])
        except ProximityError as error:
            if not (self._device and self._may_fall_back):
                raise
            _log.warning("%s; this field now runs on the CPU", error)
            self._device, self._device_name, self._samplers = None, describe_device("cpu"), {}
            return self._on_device(grid, query)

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
        values = self.cell * self._on_device(grid, lambda sampler: sampler.interpolate(in_grid))
        beyond = np.isnan(values)
        if beyond.any():
            values[beyond] = signed_distances(self._geometry.outer(), points[beyond])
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
        placement, window = Placement(self._grid, placed, surface), self._margin / self.cell
        # Any point this near has its sample in a stored brick, so the least value can be trusted.
        request = Request(window + BAND - SAMPLE_RADIUS, window, SPACING)
        values, triangle = self._on_device(
            self._grid, lambda sampler: sampler.closest(surface, placement.for_device, request)
        )
        sample = None if exact else placement.closest_sample(values, triangle, _NAMES)
        # No sample shows that the body is buried, so the exact search always rules on overlap.
        found = self._search(placed, surface, math.inf if sample is None else 0.0, triangle)
        return sample if sample is not None and found.status is Status.BEYOND else found

    def wrench(
        self,
        mesh: Mesh,
        law: PenaltyLaw,
        pose: ArrayLike | None = None,
        *,
        twist: ArrayLike | None = None,
        velocities: ArrayLike | None = None,
        depth: Depth | None = None,
    ) -> PenaltyWrench:
        """What the field's body at `pose` feels from `mesh`, about its origin, in world axes.

        `twist` is the velocity of that origin and then the angular velocity. `velocities` are
        those of the mesh: one for each vertex, or one for all. `depth(points)` may give the
        depths and ways out of points inside the mesh, in place of the nearest surface's.
        """
        placed = _IDENTITY if pose is None else as_pose(pose)
        contact = self._prepare(mesh, law, placed, reach=0.0, velocities=velocities, depth=depth)
        return contact.wrench(placed, twist)

    def _prepare(
        self,
        mesh: Mesh,
        law: PenaltyLaw,
        pose: ArrayLike | None = None,
        *,
        reach: float = REACH,
        velocities: ArrayLike | None = None,
        depth: Depth | None = None,
    ) -> PreparedContact:
        """All that `wrench` needs until some point of the body has moved by `reach`."""
        if not isinstance(law, PenaltyLaw):
            raise ProximityError(f"expected a PenaltyLaw, not {type(law).__name__}")
        placed = _IDENTITY if pose is None else as_pose(pose)
        surface = self._surface_of(mesh)
        moving = as_velocities(velocities, len(mesh.vertices))
        tissue = Tissue(surface, _IDENTITY, None, moving, depth)
        closest = self._search(placed, surface, math.inf)
        return self._contact(placed, tissue, law, closest, as_length(reach, "reach"))

    def _contact(
        self,
        pose: Floats,
        tissue: Tissue,
        law: PenaltyLaw,
        closest: Proximity,
        reach: float,
        trail: Trail | None = None,
    ) -> PreparedContact:
        """`trail` is that of the same contact in the last cycle."""
        if closest.distance > law.margin + reach:
            return PreparedContact.apart(self._geometry, pose, law, closest)
        if not (law.damping or law.friction):
            tissue = tissue._replace(twist=None, velocities=None)
        skin, grid, prepared = self._skin, self._grid_for(law.margin), None
        request = request_for(grid, skin, law.margin + reach)
        while prepared is None:
            placement = Placement(grid, inverted(tissue.pose) @ pose, tissue.surface)
            gather = methodcaller("gather", tissue.surface, placement, request)
            pieces = self._on_device(grid, gather)
            prepared = prepare_springs(placement, skin, tissue, pieces, request, trail)
        return PreparedContact(self._geometry, pose, law, closest, reach, *prepared)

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
    return a.given_kind is b.given_kind and a._material.is_like(b._material)
