import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree

from proximity_monitor.config.reader import parse_settings
from proximity_monitor.demo.cutting import Cutting
from proximity_monitor.demo.procedure import PORT, PRESS_DEPTH, URDF, Procedure, parameters
from proximity_monitor.demo.readings import Push, Recording
from proximity_monitor.files.urdf import load_robot


@pytest.fixture(scope="module")
def procedure():
    return Procedure(12.0)


def vertex_distance(procedure, time, structure):
    """Between vertices only, so a little over the distance between the surfaces."""
    robot = load_robot(URDF)
    poses = robot.link_poses(procedure.joints(time))
    points = [trimesh.transform_points(m.vertices, poses[k]) for k, m in robot.meshes.items()]
    return (
        KDTree(procedure.shapes(time)[structure].vertices).query(np.vstack(points) + PORT)[0].min()
    )


def test_the_anatomy_is_closed_and_wound_outward(procedure):
    for mesh in procedure.meshes.values():
        body = trimesh.Trimesh(mesh.vertices, mesh.triangles, process=False)
        assert body.is_watertight and body.is_winding_consistent and body.volume > 0


def test_the_organ_breathes_within_its_speed_limit(procedure):
    times = np.linspace(0, procedure.duration, 61)
    frames = np.array([procedure.vertices(time)["organ"] for time in times])
    speed = np.linalg.norm(np.diff(frames, axis=0), axis=2).max() / times[1]

    assert 0.002 < speed < parse_settings(parameters("cpu", ["organ"])).anatomy["organ"].max_speed


def test_the_monitor_reports_what_the_script_does(procedure):
    from proximity_monitor.demo.in_process import InProcessMonitor

    monitor, recording = InProcessMonitor(procedure, "cpu"), Recording()
    for time in (0.0, 2.0, *np.linspace(5.8, 7.2, 8), 11.0):
        monitor.send(time, procedure.joints(time), procedure.vertices(time))
        monitor.receive(time, recording, deadline=0.0)
        gaps, forces = recording.latest()

        pressing = procedure.phase(time) == "pressing"
        for name in ["vessel"] if pressing else ["vessel", "organ"]:
            assert -1e-12 < vertex_distance(procedure, time, name) - gaps[name].distance < 2e-4
            assert not forces[name].any()
        if pressing:
            depth = -gaps["organ"].distance
            assert depth == pytest.approx(PRESS_DEPTH, abs=4e-4)
            # A ball's mean depth in a plane is half its deepest. Here there are two, in a dent.
            force = np.linalg.norm(forces["organ"])
            assert force == pytest.approx(500 * depth, rel=0.125)
            organ = trimesh.Trimesh(
                procedure.vertices(time)["organ"], procedure.meshes["organ"].triangles
            )
            under_jaws = KDTree(organ.vertices).query_ball_point(gaps["organ"].on_structure, 0.01)
            outward = trimesh.unitize(organ.vertex_normals[under_jaws].mean(axis=0))
            assert forces["organ"] @ outward > 0.95 * force


def test_the_cut_keeps_each_part_closed_and_the_monitor_follows_it():
    from proximity_monitor.demo.in_process import InProcessMonitor

    script, present = Cutting(10.0), []
    monitor, recording = InProcessMonitor(script, "cpu"), Recording()
    for time in (0.0, 2.0, 4.0, 6.0, 8.0, 9.5):
        monitor.send(time, script.joints(time), script.updates(time))
        monitor.receive(time, recording, deadline=0.0)
        gaps, shapes = recording.latest()[0], script.shapes(time)
        assert gaps.keys() == shapes.keys()
        present.append(len(gaps))
        for name, mesh in shapes.items():
            body = trimesh.Trimesh(mesh.vertices, mesh.triangles, process=False)
            assert body.is_watertight and body.is_winding_consistent and body.volume > 0
            assert -1e-12 < vertex_distance(script, time, name) - gaps[name].distance < 2.5e-3
    assert present == [1, 1, 1, 2, 2, 1]
    assert not recording.blind_cycles


def test_one_unreliable_link_makes_the_total_force_unknown():
    recording, up = Recording(), np.array([0.0, 0.0, 1.0])
    recording.add_pushes(0.0, [Push("organ", up, True), Push("organ", up, True)])
    recording.add_pushes(1.0, [Push("organ", up, False), Push("organ", up, True)])

    np.testing.assert_array_equal(recording.force_series("organ"), [[0, 2], [1, np.nan]])
