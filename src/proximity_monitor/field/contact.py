"""Turns the totals of a sampled surface into a wrench and a closest point in the world."""

import numpy as np

from proximity_monitor.field import sampling
from proximity_monitor.field.build import BAND
from proximity_monitor.field.grid import Grid, sample_error
from proximity_monitor.field.samplers import NumbaSampler, OpenclSampler
from proximity_monitor.field.surface import Surface
from proximity_monitor.geometry.shape import SIZE
from proximity_monitor.geometry.tolerances import FLOAT32_ROUNDING
from proximity_monitor.penalty import PenaltyLaw
from proximity_monitor.results import Floats, Kind, PenaltyWrench, Proximity, Status

_SEEN_SHARE = 1 / 3
"""The share of the true depth that samples must still see: what they do at a box's corner."""
_CELLS_THICK = 3
"""A body with fewer cells across it is all surface to its field."""
_AGREEING_SHARE = 0.5
"""At a sheet, which has no depth, the share of the samples' push that must not cancel."""


def no_wrench(pose: Floats, closest: Proximity, reliable: bool) -> PenaltyWrench:
    return PenaltyWrench(np.zeros(3), np.zeros(3), pose[:3, 3].copy(), 0.0, reliable, closest)


class Contact:
    """One surface, sampled in the field of a body at `pose`."""

    def __init__(
        self,
        grid: Grid,
        sampler: NumbaSampler | OpenclSampler,
        pose: Floats,
        surface: Surface,
        surface_pose: Floats,
        margin: float,
    ) -> None:
        surface.refresh()
        self._grid, self._pose, self._surface = grid, pose, surface
        self._axes = grid.cell * grid.to_grid[:3, :3] @ pose[:3, :3].T  # World to grid.
        origin = surface_pose[:3, :3] @ surface.origin + surface_pose[:3, 3]
        to_grid = np.eye(4)
        to_grid[:3, :3] = self._axes @ surface_pose[:3, :3] / grid.cell
        to_grid[:3, 3] = self._axes @ (origin - pose[:3, 3]) / grid.cell + grid.to_grid[:3, 3]
        # Any point this near has its sample in a stored brick, so the least value can be trusted.
        reach = margin / grid.cell + BAND - sampling.SAMPLE_RADIUS
        self._totals, self.triangle = sampler.reduce(surface, to_grid, margin / grid.cell, reach)
        """`triangle` holds the closest sample; it is -1 if the surface is beyond the field."""
        rounding = FLOAT32_ROUNDING * float(surface.geometry.shape.state[SIZE])
        self._error = sample_error(grid) + sampling.SAMPLE_RADIUS * grid.cell + rounding

    def _vector(self, column: int) -> Floats:
        return self._totals[column : column + 3] @ self._axes

    def _from_origin(self, grid_point: Floats) -> Floats:
        offset: Floats = (grid_point - self._grid.to_grid[:3, 3]) @ self._axes * self._grid.cell
        return offset

    def closest_sample(self, names: tuple[str, str]) -> Proximity | None:
        """None where the field cannot give both a distance and a direction."""
        slope = self._vector(sampling.SLOPE)
        distance = float(self._totals[sampling.LEAST]) * self._grid.cell
        if self.triangle < 0 or distance <= 0 or not slope.any():
            return None
        normal = slope / np.linalg.norm(slope)
        point = self._pose[:3, 3] + self._from_origin(self._totals[sampling.POINT : sampling.SLOPE])
        triangle = int(self._surface.geometry.shape.owners[self.triangle])
        on_body = point - distance * normal
        return Proximity(
            distance, on_body, point, normal, -1, triangle, *names, Status.APPROXIMATE, self._error
        )

    def wrench(self, law: PenaltyLaw, closest: Proximity) -> PenaltyWrench:
        """The weighted mean of the samples' springs: the paper's equations 14 and 15."""
        totals, cell = self._totals, self._grid.cell
        result = no_wrench(self._pose, closest, self._sees_all(law, closest))
        result.area = float(totals[sampling.AREA]) * cell**2
        if totals[sampling.WEIGHT] > 0:
            newtons = law.stiffness * cell / totals[sampling.WEIGHT]
            result.force = newtons * self._vector(sampling.FORCE)
            # The grid's axes may be left-handed, which would turn the kernel's cross products over.
            twist = newtons * cell * np.linalg.det(self._axes) * self._vector(sampling.TORQUE)
            result.torque = twist + np.cross(
                self._from_origin(self._grid.body.mean(axis=0)), result.force
            )
        return result

    def _sees_all(self, law: PenaltyLaw, closest: Proximity) -> bool:
        """Whether the contact is shallow. Past that the samples cancel, and then there are none."""
        totals = self._totals
        if closest.distance > 0:
            return True
        if np.ptp(self._grid.body, axis=0).min() < _CELLS_THICK:
            return False
        if closest.distance < 0 and self._surface.geometry.kind is not Kind.SHEET:
            seen = max(totals[sampling.SEEN] * self._grid.cell - law.margin, 0.0)
            return bool(-closest.distance <= seen / _SEEN_SHARE + self._error)
        if not totals[sampling.PRESSURE]:
            return closest.distance == 0 and self.triangle >= 0
        net = np.linalg.norm(self._vector(sampling.NET_PUSH))
        return bool(net >= _AGREEING_SHARE * totals[sampling.PRESSURE])
