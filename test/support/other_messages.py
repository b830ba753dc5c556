"""Clouds, shapes and collision objects, in rclpy's types or those of rosbags."""

import numpy as np
from scipy.spatial.transform import Rotation


def cloud(kind, header, points, dtype="<f4", rows=1, padding=0):
    """With an intensity ahead of the coordinates, which are stored as z, x, y."""
    size = np.dtype(dtype).itemsize
    table = np.zeros(len(points), [("i", "u1", 3), *((axis, dtype) for axis in "zxy")])
    table["x"], table["y"], table["z"] = np.transpose(points)
    data = np.pad(table.view("u1").reshape(rows, -1), ((0, 0), (0, padding)))
    fields = [
        kind("sensor_msgs/msg/PointField")(
            name=axis, offset=3 + size * n, datatype={4: 7, 8: 8}[size], count=1
        )
        for n, axis in enumerate("zxy")
    ]
    is_rclpy = not hasattr(header, "__msgtype__")
    return kind("sensor_msgs/msg/PointCloud2")(
        header=header,
        height=rows,
        width=len(points) // rows,
        fields=fields,
        is_bigendian=dtype[0] == ">",
        point_step=table.itemsize,
        row_step=data.shape[1],
        data=data.tobytes() if is_rclpy else data.ravel(),
        is_dense=True,
    )


def point(kind, xyz):
    return kind("geometry_msgs/msg/Point")(**dict(zip("xyz", map(float, xyz), strict=True)))


def shape(kind, vertices, triangles):
    triangle = kind("shape_msgs/msg/MeshTriangle")
    return kind("shape_msgs/msg/Mesh")(
        triangles=[triangle(vertex_indices=row) for row in np.array(triangles, np.uint32)],
        vertices=[point(kind, row) for row in vertices],
    )


def pose(kind, xyz=(0, 0, 0), rpy=(0, 0, 0)):
    turn = dict(zip("xyzw", Rotation.from_euler("xyz", rpy).as_quat().tolist(), strict=True))
    return kind("geometry_msgs/msg/Pose")(
        position=point(kind, xyz), orientation=kind("geometry_msgs/msg/Quaternion")(**turn)
    )
