"""Open and many-part meshes as the nodes' cycle meets them."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest
import trimesh
from pytest import approx
from support.messy import charted_ball, half_shell, middles, open_tube, without
from support.shapes import MM, ball, moved, pose, sheet
from support.workbench import HAND_GAP, Workbench, at, cube, distances, gap

import proximity_monitor as pm
from proximity_monitor.bench import solids
from proximity_monitor.geometry.material import analysis

KINDS = ("solid", "one_sided", "cavity", "sheet")
CENTRE = np.array([0.25, 0, 0])
X = np.array([1, 0, 0])
IN_THE_MIDDLE = HAND_GAP + 0.055
"""The slide that puts the hand there."""
LARGE = ball(50, CENTRE / MM, splits=5)


def save(mesh, path):
    trimesh.Trimesh(mesh.vertices, mesh.triangles, process=False).export(path)
    return {"file": str(path), "units": "m", "frame": "world"}


def send(bench, t, mesh, offset=CENTRE, **more):
    bench.mesh(t, mesh.vertices + offset, mesh.triangles, **more)


def reason(report, name="organ"):
    assert report.unknown_sources == [name]
    return next(source.reason for source in report.sources if source.name == name)


def test_a_guarded_open_file_with_no_kind_is_refused_with_the_choices(tmp_path):
    shell = save(half_shell(), tmp_path / "shell.ply")
    with pytest.raises(pm.ProximityError, match=r"anatomy\.shell: its mesh is open") as refusal:
        Workbench(tmp_path, anatomy={"shell": shell})
    assert all(kind in str(refusal.value) for kind in KINDS)
    for said in ({"guard": False}, *({"kind": kind} for kind in KINDS)):
        assert (
            Workbench(tmp_path, anatomy={"shell": shell | said}).inputs.structures["shell"].bodies
        )


def test_a_guarded_open_stream_with_no_kind_is_unknown_until_it_is_closed(tmp_path):
    bench = Workbench(tmp_path)
    send(bench, 0, half_shell())
    assert all(kind in reason(bench.run(0, slide=IN_THE_MIDDLE)) for kind in KINDS)
    send(bench, 0.01, ball(50, splits=3), revision=2)
    assert gap(bench.run(0.01, slide=IN_THE_MIDDLE)) < -0.044
    send(bench, 0.02, half_shell(), offset=[0.25, 0, 0.02], revision=3)
    assert gap(bench.run(0.02, slide=IN_THE_MIDDLE)) < -0.02, "what was solid stays solid"


def test_seams_that_part_in_the_first_frame_or_a_later_one_leave_no_trace(tmp_path):
    bench, (charted, ways) = Workbench(tmp_path), charted_ball()
    whole = charted.vertices + CENTRE
    parted = whole + 0.35 * MM * ways
    bench.mesh(0, parted, charted.triangles)
    assert "kind" in reason(bench.run(0, slide=IN_THE_MIDDLE))
    for step, vertices in enumerate((whole, parted, whole), start=1):
        bench.vertices(step / 100, vertices)
        assert gap(bench.run(step / 100, slide=IN_THE_MIDDLE)) == approx(-0.0448, abs=0.0006)


@pytest.mark.parametrize(("said", "depth"), [({}, 0.02), ({"kind": "sheet"}, 0)])
def test_a_tool_is_solid_unless_told_otherwise(tmp_path, said, depth):
    """It is a short open tube with four sides, 20 mm into the organ."""
    tube = moved(open_tube(20, 30, sides=4), pose((250, 0, 45)))
    assert tube.kind == "sheet"
    bench = Workbench(tmp_path, tools={"tube": save(tube, tmp_path / "tube.ply") | said})
    bench.mesh(0)
    assert distances(bench.run(0))["tube", "organ"] == approx(-depth, abs=1e-5)


def impacts_between(bench, mesh, slides):
    found = []
    for step, slide in enumerate(slides):
        bench.vertices(step / 100, mesh.vertices) if step else send(bench, 0, mesh, offset=0)
        found += bench.run(step / 100, slide=slide).sweep.impacts
    return found


def test_a_dash_under_a_scan_between_two_cycles_is_an_impact(tmp_path):
    bench = Workbench(tmp_path, organ={"kind": "one_sided"})
    scan = sheet(100, (250, 0, 30), cells=4)
    first, *_ = impacts_between(bench, scan, (0, 0, 0.4, 0.4))
    assert first.stamp == approx(at(0.01 + 0.01 * HAND_GAP / 0.4), abs=1e4)


def test_a_skirt_that_swings_into_the_tool_between_two_cycles_is_an_impact(tmp_path):
    """The scan's vertices move by 2 mm, and its skirt, 300 mm below them, by 12."""
    bench = Workbench(tmp_path, organ={"kind": "one_sided"})
    scan = sheet(100, (250, 0, 300), cells=4)
    tilted = scan.vertices - np.outer(scan.vertices[:, 0] - 0.25, [0, 0, 0.04])
    send(bench, 0, scan, offset=0)
    found = []
    for t in (0.01, 0.03, 0.05, 0.07):
        bench.vertices(t - 0.005, tilted if t == 0.05 else scan.vertices)
        bench.vertices(t, scan.vertices)
        report = bench.run(t, slide=HAND_GAP - 0.008)
        assert gap(report) == approx(0.008)
        found += report.sweep.impacts
    assert found
    assert at(0.03) < found[0].stamp < at(0.045)


class Held:
    """A workbench whose analyser does nothing until it is let go."""

    def __init__(self, folder, **organ):
        self._pool, self._gate = ThreadPoolExecutor(1), Event()
        self.bench = Workbench(
            folder,
            analyser=self._pool,
            organ=organ,
            anatomy={"other": {"topic": "other", "timeout": 0}},
        )
        self._pool.submit(self._gate.wait)
        self.bench.mesh(0, *cube(0.1, (0.05, 0.2, 0)), name="other")

    def finish(self):
        self._gate.set()
        self._pool.submit(int).result()

    def run_until_known(self, t, **joints):
        """A second mesh starts its analysis only once a cycle has taken the first."""
        for step in range(2):
            self.finish()
            report = self.bench.run(t + step / 1000, **joints)
        return report


@pytest.fixture
def held(tmp_path):
    made = []
    yield lambda **organ: made.append(Held(tmp_path, **organ)) or made[-1]
    for each in made:
        each.finish()


def test_other_bodies_are_measured_while_a_large_mesh_is_analysed(held, monkeypatch):
    waiting = held()
    bench = waiting.bench
    send(bench, 0, LARGE, offset=0)
    bench.vertices(0.01, LARGE.vertices + 0.01 * X)
    report = bench.run(0.01)
    assert "being analysed" in reason(report)
    assert distances(report)["arm/hand", "other"] == approx(0.145)
    waiting.finish()
    monkeypatch.setattr(analysis, "plain_shell", None)  # No cycle analyses it again.
    assert distances(bench.run(0.02))["arm/hand", "organ"] == approx(HAND_GAP + 0.01, abs=1e-4)


def test_the_last_mesh_ages_while_the_next_is_analysed(held):
    waiting = held(timeout=0.1)
    bench = waiting.bench
    bench.mesh(0)
    send(bench, 0.01, LARGE, offset=[0.02, 0, 0], revision=1)
    bench.vertices(0.02, LARGE.vertices + 0.03 * X, revision=1)
    assert distances(bench.run(0.05))["arm/hand", "organ"] == approx(HAND_GAP)
    assert bench.run(0.11).unknown_sources == ["organ"]
    waiting.finish()
    assert distances(bench.run(0.115))["arm/hand", "organ"] == approx(HAND_GAP + 0.03, abs=1e-4)
    assert not bench.refused


def test_a_mesh_that_never_ages_is_unknown_while_the_next_is_analysed(held):
    waiting = held(timeout=0)
    bench = waiting.bench
    bench.mesh(0)
    for revision in (2, 3, 4):
        rolled = np.roll(LARGE.triangles, revision, axis=0)
        bench.mesh(0.01, LARGE.vertices + revision / 100 * X, rolled, revision=revision)
    assert "being analysed" in reason(bench.run(0.01))
    report = waiting.run_until_known(0.02)
    assert distances(report)["arm/hand", "organ"] == approx(HAND_GAP + 0.04, abs=1e-4)


@pytest.mark.parametrize("then", ["removed", "replaced"])
def test_a_mesh_that_is_overtaken_during_its_analysis_never_takes_effect(held, then):
    waiting = held()
    bench = waiting.bench
    send(bench, 0, LARGE, offset=[-0.1, 0, 0])
    bench.inputs.remove_body("organ", at(0.01)) if then == "removed" else bench.mesh(
        0.01, revision=2
    )
    waiting.finish()
    report = bench.run(0.02)
    assert report.valid
    assert distances(report).get(("arm/hand", "organ")) == (
        None if then == "removed" else approx(HAND_GAP)
    )


@pytest.mark.parametrize("before", ["removed", "pending"])
def test_vertices_that_come_during_the_analysis_of_a_reused_revision_count(held, before):
    waiting = held(timeout=0)
    bench = waiting.bench
    if before == "removed":
        bench.mesh(0)
        bench.inputs.remove_body("organ", at(0.005))
    else:
        bench.mesh(0, LARGE.vertices, np.roll(LARGE.triangles, 1, axis=0))
    send(bench, 0.01, LARGE, offset=0)
    bench.vertices(0.02, LARGE.vertices - 0.1 * X)
    report = waiting.run_until_known(0.03)
    assert distances(report)["arm/hand", "organ"] == approx(HAND_GAP - 0.1, abs=1e-4)


def test_a_solid_that_is_cut_open_during_its_analysis_stays_solid(held):
    waiting = held(timeout=0, guard=False)
    send(waiting.bench, 0, LARGE, offset=0)
    send(waiting.bench, 0.01, without(LARGE, middles(LARGE)[:, 2] > 20), offset=0, revision=2)
    report = waiting.run_until_known(0.02, slide=IN_THE_MIDDLE)
    assert distances(report)["arm/hand", "organ"] < -0.02


def test_large_tetrahedra_that_are_sent_again_need_no_analysis(tmp_path):
    vertices, cells = solids.cube(12, 0.0)
    assert len(cells) > 5000
    with ThreadPoolExecutor(1) as pool:
        bench = Workbench(tmp_path, organ={"timeout": 0}, analyser=pool)
        bench.inputs.add_mesh(
            "organ", at(0), at(0), "world", 1, 0.05 * vertices + CENTRE, (), cells
        )
    assert bench.run(0).valid
    bench.inputs.add_mesh(
        "organ", at(0.1), at(0.1), "world", 1, 0.05 * vertices + CENTRE, (), cells
    )
    assert bench.run(0.1).valid


def test_a_large_mesh_that_is_refused_after_its_analysis_says_why(held):
    waiting = held(stop_distance=-0.001)
    send(waiting.bench, 0, sheet(100, cells=60))
    waiting.finish()
    assert waiting.bench.run(0).unknown_sources == ["organ"]
    assert "sheet" in waiting.bench.refused[0][1]


_LATE_KERNELS = """
import sys
import numpy as np
from numba.core.dispatcher import Dispatcher
from support.messy import GENERATORS, breathing, charted_ball
from support.shapes import box
import proximity_monitor as pm
from proximity_monitor import warm_up
from proximity_monitor.mesh_analysis import analyse_ahead

def loaded():
    modules = [m for name, m in sys.modules.items() if name.startswith("proximity_monitor")]
    kernels = [k for m in modules for k in vars(m).values() if isinstance(k, Dispatcher)]
    return {(k.py_func.__name__, str(s)) for k in kernels for s in k.signatures}

warm_up.warm_up_distances("auto", "cpu")
before, rng = loaded(), np.random.default_rng(0)
for mesh in (charted_ball()[0], *(make(rng) for make in GENERATORS.values())):
    for rigid in (False, True):
        scene = pm.Scene()
        scene.add("tool", box((60, 9, 9)), rigid=True)
        scene.add("organ", analyse_ahead(mesh, rigid), rigid=rigid)
        if not rigid:
            scene.update("organ", vertices=breathing(mesh, rng)(1))
        scene.distances([("tool", "organ")], device="cpu")
print(sorted(loaded() - before))
"""


def test_no_kind_of_mesh_makes_a_running_node_load_a_kernel(request):
    script = (
        f"import sys; sys.path.append({str(request.config.rootpath / 'test')!r})" + _LATE_KERNELS
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=False
    )
    assert done.stdout.strip() == "[]", done.stderr
