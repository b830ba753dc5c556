"""Every form that a bag can take, in any order, whole or damaged."""

import shutil
import sqlite3
import tracemalloc

import numpy as np
import pytest
import trimesh
import yaml
from pytest import approx
from rosbags.rosbag2 import CompressionFormat, CompressionMode, Reader, StoragePlugin, Writer
from support.liver_case import public_data
from support.recordings import JOINTS, configure, dip, put_hand, record, replay, times
from support.ros import write_config
from support.workbench import ORGAN, TRIANGLES, URDF, at, cube, shifted

from proximity_monitor.replay.bag import Bag
from proximity_monitor.replay.bag_writer import STORAGES, BagWriter
from proximity_monitor.replay.ordering import Item, Role, in_order
from proximity_monitor.replay.salvage import zstd
from proximity_monitor.replay.typestore import typestore

GAP = dip(0.008)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """A bag, its configuration, and its summary."""
    folder = tmp_path_factory.mktemp("plain")
    bag, config = record(folder / "bag", GAP), configure(folder)
    return bag, config, replay(bag, config).summary


def rewritten(source, path, storage="mcap", compression="NONE", rows=slice(None)):
    writer = Writer(path, version=9, storage_plugin=StoragePlugin[storage.upper()])
    writer.set_compression(CompressionMode[compression], CompressionFormat.ZSTD)
    with Reader(source) as reader, writer:
        (old,) = reader.connections
        new = writer.add_connection(old.topic, old.msgtype, typestore=typestore())
        for _, time, data in list(reader.messages())[rows]:
            writer.write(new, time, data)
    return path


def storage_file(bag):
    return next(file for file in bag.iterdir() if file.name != "metadata.yaml")


def split(source, path):
    """In eleven files, so that their names do not sort as their numbers do."""
    path.mkdir()
    names = [f"part_{number}.mcap" for number in range(11)]
    for number, name in enumerate(names):
        part = rewritten(
            source, path.parent / str(number), rows=slice(19 * number, 19 * number + 19)
        )
        storage_file(part).rename(path / name)
    metadata = yaml.safe_load((source / "metadata.yaml").read_text())
    metadata["rosbag2_bagfile_information"]["relative_file_paths"] = names
    (path / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    return path


@pytest.mark.parametrize(
    ("storage", "compression"),
    [("sqlite3", "NONE"), ("sqlite3", "FILE"), ("sqlite3", "MESSAGE"), ("mcap", "STORAGE")],
)
def test_a_folder_and_its_lone_file_under_an_odd_name(tmp_path, plain, storage, compression):
    bag = rewritten(plain[0], tmp_path / "bag", storage, compression)
    file = storage_file(bag)
    lone = shutil.copy(file, tmp_path / ("trial #1?%41" + "".join(file.suffixes)))
    for path in (bag, lone):
        assert replay(path, plain[1], out=tmp_path / "out").summary == plain[2]


def test_a_bag_with_no_definitions(tmp_path, plain):
    bag = rewritten(plain[0], tmp_path / "bag", "sqlite3")
    database = sqlite3.connect(storage_file(bag))
    database.executescript("DROP TABLE message_definitions; UPDATE schema SET schema_version = 3")
    database.close()
    assert replay(bag, plain[1], out=tmp_path / "out").summary == plain[2]


def test_a_split_bag_whole_and_with_a_part_lost(tmp_path, plain):
    bag = split(plain[0], tmp_path / "bag")
    assert replay(bag, plain[1], out=tmp_path / "out").summary == plain[2]
    (bag / "part_10.mcap").unlink()
    result = replay(bag, plain[1], out=tmp_path / "out")
    assert (result.code, result.summary["complete"]) == (1, False)
    assert "part_10.mcap is missing" in result.summary["reasons"][0]


def test_a_part_that_the_metadata_leaves_out_is_read_and_fails_the_bag(tmp_path, plain):
    bag = rewritten(plain[0], tmp_path / "bag", rows=slice(50))
    rest = rewritten(plain[0], tmp_path / "rest", rows=slice(50, None))
    storage_file(bag).rename(bag / "bag_0.mcap")
    storage_file(rest).rename(bag / "bag_1.mcap")
    metadata = bag / "metadata.yaml"
    metadata.write_text(metadata.read_text().replace("bag.mcap", "bag_0.mcap"))
    result = replay(bag, plain[1], out=tmp_path / "out")
    assert result.summary["reasons"] == [
        "The bag is incomplete: metadata.yaml does not list bag_1.mcap."
    ]
    assert result.organ == plain[2]["structures"]["organ"]


def test_an_unpacked_copy_beside_a_compressed_file_changes_nothing(tmp_path, plain):
    bag = rewritten(plain[0], tmp_path / "bag", "sqlite3", "FILE")
    packed = storage_file(bag)
    packed.with_suffix("").write_bytes(zstd.decompress(packed.read_bytes()))
    assert replay(bag, plain[1], out=tmp_path / "out").summary == plain[2]


@pytest.mark.parametrize("storage", STORAGES)
def test_a_truncated_bag_yields_what_is_readable_and_does_not_pass(tmp_path, plain, storage):
    bag = record(tmp_path / "bag", GAP, seconds=6, storage=storage)
    file = storage_file(bag)
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    for path in (bag, file):
        result = replay(path, plain[1], out=tmp_path / "out")
        summary = result.summary
        assert (result.code, summary["passed"], summary["complete"]) == (1, False, False)
        assert 2 < summary["duration"] < 5 and result.organ == plain[2]["structures"]["organ"]


@pytest.mark.parametrize(("storage", "size"), [("sqlite3", 5), ("sqlite3", 3000), ("mcap", 3000)])
def test_what_is_salvaged_is_the_start_of_what_was_written(tmp_path, storage, size):
    with BagWriter(tmp_path / "bag", storage) as bag:
        for step in range(200_000 // size):
            bag.vertices("organ", at(step), "world", step, np.full((size, 3), step))
    with Reader(tmp_path / "bag") as reader:
        written = [(time, bytes(data)) for _, time, data in reader.messages()]
    file = storage_file(tmp_path / "bag")
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 4 + 17])
    with Bag(file) as bag:
        read = [record[2:] for record in bag.records(["/organ/vertices"])]
    assert len(read) > len(written) / 5 and read == written[: len(read)]


def test_a_message_that_does_not_parse_fails_the_bag(tmp_path, plain):
    with BagWriter(tmp_path / "bag") as bag:
        for t in times(0.2):
            put_hand(bag, t, 0.05)
        bag.write_raw("joints", "sensor_msgs/msg/JointState", b"\0\1\0\0\1", at(0.1))
    result = replay(tmp_path / "bag", plain[1], out=tmp_path / "out")
    assert result.code == 1 and "/joints is not a readable" in result.summary["reasons"][0]


@pytest.mark.parametrize(
    ("bag", "said"),
    [
        ("rosbag2/empty_bag", "it is empty"),
        ("rosbag2/mcap/talker", "/topic (std_msgs/msg/String, 10)"),
        ("rosbag2/sqlite3/talker/talker.db3", "/topic (std_msgs/msg/String, 10)"),
        ("rosbag2", "not a bag"),
        ("rosbag2/LICENSE", "one .mcap or .db3 file"),
    ],
)
def test_a_bag_without_the_topics_is_an_error_that_lists_its_own(
    tmp_path, plain, capsys, bag, said
):
    result = replay(public_data(f"bags/{bag}"), plain[1], out=tmp_path / "out")
    assert result.code == 2 and not result.out.exists()
    assert said in capsys.readouterr().err


@pytest.mark.parametrize("flags", [("--start", 3), ("--start", -1), ("--start", 1, "--end", 1)])
def test_a_span_with_nothing_in_it_is_an_error(tmp_path, plain, flags):
    assert replay(*plain[:2], *flags, out=tmp_path / "out").code == 2


def test_starting_five_seconds_in_keeps_the_description_mesh_and_static_transform(tmp_path):
    with BagWriter(tmp_path / "bag") as bag:
        bag.mesh("organ", at(-500), "patient", 1, ORGAN, TRIANGLES, time=at(0))
        bag.description("robot_description", URDF)
        bag.transform(None, "world", "patient", (0.01, 0.0, 0.0))
        for t in times(7, 20):
            put_hand(bag, t, 0.02 + 0.01 * (t - 5) if 4 < t < 6.5 else -0.008)
            bag.vertices("organ", at(t), "patient", 1, ORGAN)
    arm = {"urdf": None, "description_topic": "robot_description"}
    config = configure(tmp_path, arm, {"topic": "organ"})
    result = replay(tmp_path / "bag", config, "--start", 5, "--end", 6)
    assert (result.code, result.summary["duration"]) == (0, 1.0)
    assert result.organ["min_distance"] == approx(0.03, abs=1e-7)
    assert result.organ["min_distance_stamp"] == at(5) / 1e9


def test_header_stamps_give_the_order_whatever_the_record_times(tmp_path):
    config, random = configure(tmp_path, organ={"topic": "organ"}), np.random.default_rng(0)
    for name, late in (
        ("tidy", lambda _: 0),
        ("messy", lambda lag: 9e4 + random.uniform(0, 0.4) + lag),
    ):
        with BagWriter(tmp_path / name) as bag:
            bag.mesh("organ", at(0), "world", 1, ORGAN, TRIANGLES, time=at(late(0)))
            for t in times(5, 25):
                put_hand(bag, t, dip(0.008, 5)(t), recorded=t + late(0))
                bag.vertices("organ", at(t), "world", 1, shifted(0.001 * t), at(t + late(1.5)))
    tidy, messy = (
        replay(tmp_path / n, config, out=tmp_path / f"{n}_out") for n in ("tidy", "messy")
    )
    assert tidy.organ["min_distance"] == approx(0.0088 + 0.00248, abs=1e-7)
    assert messy.summary == tidy.summary and messy.rows("series.csv") == tidy.rows("series.csv")


def test_a_stream_of_whole_meshes_can_tell_the_time(tmp_path):
    with BagWriter(tmp_path / "bag") as bag:
        bag.mesh("probe", 0, "world", 1, *cube(0.01, (0.18, 0, 0)), time=at(5000))
        for t in times(1, 10):
            bag.mesh("organ", at(t), "world", 1, shifted(-0.005 * t), TRIANGLES, at(5000 + t))
    config = write_config(
        tmp_path, tools={"probe": {"topic": "probe"}}, anatomy={"organ": {"topic": "organ"}}
    )
    result = replay(tmp_path / "bag", config)
    assert (result.code, result.organ["min_distance_stamp"]) == (0, at(1) / 1e9)
    assert result.organ["min_distance"] == approx(0.01, abs=1e-7)


def test_one_wild_stamp_is_refused_and_moves_no_clock(tmp_path, plain):
    with BagWriter(tmp_path / "bag") as bag:
        for t in times(2):
            put_hand(bag, t, GAP(t))
            if t in (0.5, 1.5):
                bag.joints("joints", at(t + 1e6), JOINTS, [0.2, 0, 0], at(t))
    result = replay(tmp_path / "bag", plain[1], out=tmp_path / "out")
    assert result.organ == plain[2]["structures"]["organ"] and result.summary["duration"] == 2


def test_a_stream_that_trails_a_loop_stays_with_its_own_lap():
    items = [
        Item(name, name, Role.TIMED, at(t), at(5 * lap + t + lag), (lap, t), 0)
        for lap in range(3)
        for t in times(4.9, 10)
        for name, lag in (("joints", 0), ("late", 0.35), ("early", -0.05))
    ]
    ordered = list(in_order(sorted(items, key=lambda item: item.recorded), "joints"))
    assert [(item.lap, item.stamp) for item in ordered] == [
        (lap, at(t)) for lap, t in sorted(item.message for item in items)
    ]
    assert all((item.lap, item.stamp) == (item.message[0], at(item.message[1])) for item in ordered)


def test_two_namespaces_must_be_told_apart(tmp_path, plain, capsys):
    with BagWriter(tmp_path / "bag") as bag:
        for t in times(0.2):
            put_hand(bag, t, 0.05, topic="/left/joints")
            put_hand(bag, t, 0.03, topic="/right/joints")
    assert replay(tmp_path / "bag", plain[1], out=tmp_path / "out").code == 2
    assert "/left, /right: give --namespace" in capsys.readouterr().err
    result = replay(tmp_path / "bag", plain[1], "--namespace", "/right", out=tmp_path / "out")
    assert result.organ["min_distance"] == approx(0.03, abs=1e-9)


def test_the_turtlebot_passes_an_obstacle_despite_its_mixed_clocks(tmp_path):
    (bag,) = public_data("bags/turtlebot3_sqlite3").glob("rosbag2_*")
    trimesh.creation.box([0.1] * 3).export(tmp_path / "box.stl")
    trimesh.creation.box([0.1, 20, 1]).export(tmp_path / "wall.stl")
    config = write_config(
        tmp_path,
        world_frame="odom",
        tools={"scanner": {"file": "box.stl", "units": "m", "frame": "imu_link"}},
        anatomy={"organ": {"file": "wall.stl", "units": "m", "frame": "wall"}},
        static_transforms={"wall": {"xyz": [5.0, 0.0, 0.0]}},
    )
    reaches = []
    with Reader(bag) as reader:
        for c, _, data in reader.messages([c for c in reader.connections if c.topic == "/odom"]):
            pose = typestore().deserialize_cdr(data, c.msgtype).pose.pose
            turn = 2 * np.arctan2(pose.orientation.z, pose.orientation.w)
            half = 0.05 * (abs(np.cos(turn)) + abs(np.sin(turn)))
            reaches.append(pose.position.x - 0.032 * np.cos(turn) + half)
    result = replay(bag, config)
    assert (result.code, result.summary["blind_time"]) == (0, 0)
    assert result.summary["duration"] == approx(14.21, abs=0.01)
    assert result.organ["min_distance"] == approx(4.95 - max(reaches), abs=2e-3)
    assert 8.16 <= result.organ["min_distance_stamp"] <= 22.4


def test_ordering_ten_times_as_many_messages_needs_no_more_memory():
    def peak(seconds):
        items = (
            Item(name, name, Role.TIMED, at(step / 30), at(step / 30), bytes(20_000), 20_000)
            for step in range(30 * seconds)
            for name in ("joints", "organ")[step > 60 :]
        )
        tracemalloc.start()
        try:
            assert sum(1 for _ in in_order(items, "joints")) > 30 * seconds
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(200) < 1.1 * peak(20)
