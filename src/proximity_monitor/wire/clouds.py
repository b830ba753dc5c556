"""Takes the vertices of a structure from a `sensor_msgs/PointCloud2`."""

from typing import Any

import numpy as np

from proximity_monitor.errors import ProximityError
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.results import Floats

_FLOATS = {7: "f4", 8: "f8"}
"""By `PointField.datatype`."""
_SAMPLES = 256
_MOST_STRETCH = 4.0
"""Of the median edge. No tissue stretches so, but a cloud in another order or unit seems to."""


def cloud_points(cloud: Any) -> Floats:
    """(n, 3), row after row. Any other fields and any padding are skipped."""
    height, width = int(cloud.height), int(cloud.width)
    step, data = int(cloud.point_step), np.asarray(cloud.data, np.uint8)
    # Publishers of one row often leave its length at zero.
    row = int(cloud.row_step) if height > 1 else width * step
    if not height * width:
        raise ProximityError("the cloud is empty")
    if row < width * step or (height - 1) * row + width * step > len(data):
        raise ProximityError(
            f"the cloud holds {len(data)} bytes in rows of {row}, which is too few for "
            f"{height} x {width} points of {step} bytes"
        )
    fields, columns = {field.name: field for field in cloud.fields}, []
    for axis in "xyz":
        if (field := fields.get(axis)) is None or field.datatype not in _FLOATS:
            raise ProximityError(f"the cloud has no field {axis!r} of FLOAT32 or FLOAT64")
        dtype = np.dtype("<>"[bool(cloud.is_bigendian)] + _FLOATS[field.datatype])
        if field.offset + dtype.itemsize > step:
            raise ProximityError(f"field {axis!r} of the cloud ends past its point_step, {step}")
        columns.append(np.ndarray((height, width), dtype, data, field.offset, (row, step)).ravel())
    with np.errstate(invalid="ignore"):  # A NaN is refused by name, later.
        return np.stack(columns, axis=1, dtype=np.float64)


def check_fits(points: Floats, rest: Mesh) -> None:
    """A cloud has no revision, so only its edges can show that it is of this mesh, in order."""
    if len(points) != len(rest.vertices):
        raise ProximityError(
            f"wrong vertex count: {len(points)} arrived, but the file has {len(rest.vertices)}"
        )
    some = rest.triangles[:: len(rest.triangles) // _SAMPLES + 1]
    with np.errstate(all="ignore"):
        now, before = (
            np.linalg.norm(v[some] - v[np.roll(some, 1, axis=1)], axis=2).ravel()
            for v in (points, rest.vertices)
        )
        stretch = np.median(now[before > 0] / before[before > 0]) if before.any() else 1.0
    if stretch > _MOST_STRETCH or stretch < 1 / _MOST_STRETCH:
        raise ProximityError(
            f"its edges are {stretch:.3g} times as long as the file's, so cloud_units or units is "
            "wrong, or its points are not in the file's order"
        )
