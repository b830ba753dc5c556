"""The dVRK arm and the breathing liver, from a bag, against the case's own distances."""

import pytest
from pytest import approx
from support.liver_case import load_liver_case
from support.recordings import replay
from support.ros import write_config
from support.workbench import at

from proximity_monitor.replay.bag_writer import STORAGES, BagWriter


@pytest.fixture(scope="module")
def replays(tmp_path_factory):
    """One for each storage format. The robot comes from the bag."""
    case, folder = load_liver_case(), tmp_path_factory.mktemp("liver")
    arm = {
        "description_topic": "/robot_description",
        "package_paths": [str(path) for path in case.package_paths],
        "joint_topics": ["/measured_js", "/jaw/measured_js"],
        "timeout": 0.3,
    }
    anatomy = {name: {"topic": f"/anatomy/{name}"} for name in case.rest}
    config = write_config(folder, rate=5.0, robots={"psm1": arm}, anatomy=anatomy)
    for storage in STORAGES:
        with BagWriter(folder / storage, storage) as bag:
            for name, mesh in case.rest.items():
                bag.mesh(f"anatomy/{name}", at(0), "world", 1, mesh.vertices, mesh.triangles)
            bag.description("robot_description", case.urdf.read_text())
            for frame in case.frames:
                joints, stamp = dict(frame.joints), at(frame.t)
                bag.joints("jaw/measured_js", stamp, ["jaw"], [joints.pop("jaw")])
                bag.joints("measured_js", stamp, list(joints), list(joints.values()))
                for name in case.rest:
                    bag.vertices(f"anatomy/{name}", stamp, "world", 1, case.vertices(name, frame.t))
    return [replay(folder / each, config, out=folder / f"{each}_out") for each in STORAGES]


def test_both_formats_give_the_minima_of_the_case(replays):
    case = load_liver_case()
    for result in replays:
        summary = result.summary
        assert (result.code, summary["duration"], summary["blind_time"]) == (1, 8.0, 0.0)
        for name, figures in summary["structures"].items():
            nearest = [
                min((d, frame.t, link) for (link, s), d in frame.distances.items() if s == name)
                for frame in case.frames
            ]
            distance, t, link = min(nearest)
            assert figures["min_distance"] == approx(distance, abs=2e-7 if distance > 0 else 2e-5)
            assert figures["min_distance_stamp"] == at(t) / 1e9
            assert figures["min_distance_link"] == f"psm1/{link}"
            assert figures["contacts"] == (distance < 0)
            for key, edge in (("time_below_slow", 0.02), ("time_below_stop", 0.005)):
                assert figures[key] == approx(0.2 * sum(d <= edge for d, _, _ in nearest))


def test_two_runs_give_identical_json_and_csv(replays):
    for name in ("summary.json", "series.csv", "events.csv"):
        assert len({(result.out / name).read_bytes() for result in replays}) == 1


def test_an_approach_that_ends_short_of_the_stop_distance_passes(tmp_path):
    """The sweep's searches end in bare bounds here, which it must not take for distances."""
    case = load_liver_case()
    with BagWriter(tmp_path / "bag") as bag:
        liver = case.rest["liver"]
        bag.mesh("liver", at(1.32), "world", 1, liver.vertices, liver.triangles)
        for step in range(132, 155):
            joints = case.joints(step / 100)
            bag.joints("joints", at(step / 100), list(joints), list(joints.values()))
    packages = [str(path) for path in case.package_paths]
    arm = {"urdf": str(case.urdf), "package_paths": packages, "joint_topics": ["joints"]}
    anatomy = {"liver": {"topic": "liver", "timeout": 0}}
    result = replay(tmp_path / "bag", write_config(tmp_path, robots={"psm1": arm}, anatomy=anatomy))
    assert result.code == 0
    assert 0.0052 < result.summary["structures"]["liver"]["min_distance"] < 0.006
