"""Where a surface lies in the grid of a field."""

import numpy as np

from proximity_monitor.field.grid import Grid, sample_error
from proximity_monitor.field.sampling import LEAST, POINT, SAMPLE_RADIUS, SLOPE
from proximity_monitor.field.surface import Surface
from proximity_monitor.geometry.poses import inverted, placed
from proximity_monitor.geometry.shape import SIZE
from proximity_monitor.geometry.tolerances import FLOAT32_ROUNDING
from proximity_monitor.results import Floats, Proximity, Status


class Placement:
    """The field's body is at `pose` in the surface's frame."""

    def __init__(self, grid: Grid, pose: Floats, surface: Surface) -> None:
        surface.refresh()
        self.grid, self.pose, self._surface = grid, pose, surface
        self.to_grid: Floats = grid.to_grid @ inverted(pose)
        self.from_grid = np.eye(4)
        self.from_grid[:3, :3] = self.to_grid[:3, :3].T * grid.cell**2
        self.from_grid[:3, 3] = pose[:3, 3] - self.from_grid[:3, :3] @ grid.to_grid[:3, 3]
        self.for_device = self.to_grid.copy()
        """`to_grid`, for the surface's float32 vertices, which are measured from its origin."""
        self.for_device[:3, 3] = placed(self.to_grid, surface.origin)

    def closest_sample(
        self, sample: Floats, triangle: int, names: tuple[str, str]
    ) -> Proximity | None:
        """None where the field cannot give both a distance and a direction."""
        grid, shape = self.grid, self._surface.geometry.measured
        slope, distance = self.from_grid[:3, :3] @ sample[SLOPE:], float(sample[LEAST]) * grid.cell
        if triangle < 0 or distance <= 0 or not slope.any():
            return None
        normal, point = slope / np.linalg.norm(slope), placed(self.from_grid, sample[POINT:SLOPE])
        rounding = FLOAT32_ROUNDING * float(shape.state[SIZE])
        error = sample_error(grid) + SAMPLE_RADIUS * grid.cell + rounding
        on_body, owner = point - distance * normal, int(shape.owners[triangle])
        return Proximity(
            distance, on_body, point, normal, -1, owner, *names, Status.APPROXIMATE, error
        )
