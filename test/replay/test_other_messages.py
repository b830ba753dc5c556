"""A bag whose bodies are a cloud, a shape and MoveIt's collision objects."""

import numpy as np
import pytest
import trimesh
from support import other_messages as make
from support.recordings import put_hand, replay, times
from support.ros import write_config
from support.workbench import HAND_GAP, ORGAN, TRIANGLES, at, shifted, write_urdf

from proximity_monitor.replay.bag_writer import BagWriter
from proximity_monitor.replay.typestore import header, message_type


def collision_object(name, operation, x, stamp):
    polygon = message_type("geometry_msgs/msg/Polygon")([])
    box = message_type("shape_msgs/msg/SolidPrimitive")(1, np.full(3, 0.1), polygon)
    return message_type("moveit_msgs/msg/CollisionObject")(
        header=header(stamp, "world"),
        pose=make.pose(message_type, (x, 0, 0)),
        id=name,
        type=message_type("object_recognition_msgs/msg/ObjectType")("", ""),
        primitives=[box] * (operation == 0),
        operation=operation,
        **{key: [] for key in ("primitive_poses", "meshes", "mesh_poses", "planes")},
        **{key: [] for key in ("plane_poses", "subframe_names", "subframe_poses")},
    )


def test_each_is_measured_where_and_when_it_was(tmp_path):
    trimesh.Trimesh(ORGAN, TRIANGLES, process=False).export(tmp_path / "organ.off")
    config = write_config(
        tmp_path,
        static_transforms={"base": {}},
        robots={"arm": {"urdf": write_urdf(tmp_path), "joint_topics": "joints"}},
        anatomy={
            "soft": {"file": "organ.off", "units": "m", "cloud_topic": "cloud"},
            "hard": {"shape_topic": "shape"},
            "table": {"object_topic": "objects"},
            "lamp": {"object_topic": "objects"},
        },
    )
    with BagWriter(tmp_path / "bag") as bag:
        bag.write("shape", make.shape(message_type, shifted(0.01), TRIANGLES), at(0), True)
        bag.write("objects", collision_object("table", 0, 0.30, at(0.1)), at(0))
        bag.write("objects", collision_object("lamp", 0, 0.35, 0), at(0))
        for t in times(1.0, 20):
            put_hand(bag, t, HAND_GAP)
            points = shifted(0.01 * abs(t - 0.3))
            bag.write("cloud", make.cloud(message_type, header(at(t), "world"), points), at(t))
            if t == 0.6:  # Its stamp is older than that of the ADD.
                bag.write("objects", collision_object("table", 3, 0.28, at(0.05)), at(t))
    result = replay(tmp_path / "bag", config)
    found = result.summary["structures"]
    assert result.code == 0
    least = {name: figures["min_distance"] - HAND_GAP for name, figures in found.items()}
    assert least == pytest.approx({"soft": 0, "hard": 0.01, "table": 0.03, "lamp": 0.1}, abs=1e-6)
    stamps = [found[name]["min_distance_stamp"] - at(0) / 1e9 for name in ("soft", "table")]
    assert stamps == pytest.approx([0.3, 0.6], abs=1e-3)
