"""`proximity-monitor check` on set-ups with one mistake each."""

import base64
import json
import re
import subprocess
import sys

import numpy as np
import pytest
import trimesh
from support.liver_case import public_data
from support.ros import write_config
from support.shapes import box, joined, sheet
from support.workbench import HAND_GAP, URDF, cube

from proximity_monitor.check import pace
from proximity_monitor.check.findings import Findings
from proximity_monitor.check.slips import slipped_joints
from proximity_monitor.cli.main import main
from proximity_monitor.config.reader import parse_settings
from proximity_monitor.monitor.inputs import Inputs

SHORT_ARM = URDF.replace('lower="-1" upper="1"', 'lower="0" upper="0.2"')
"""Its hand gets to x = 0.255 and, turned back, to x = -0.055."""
FINGER = '<collision><geometry><box size="0.004 0.004 0.004"/></geometry></collision>'


def write_cube(path, side, centre, mark="", without=0):
    vertices, triangles = cube(side, centre)
    data = trimesh.Trimesh(vertices, triangles[without:]).export(file_type="stl")
    path.write_bytes((f"SPACE={mark}" if mark else "").encode().ljust(80) + data[80:])


@pytest.fixture
def check(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(pace, "_CYCLES", 3)
    write_cube(tmp_path / "organ.stl", 100, (250, 0, 0))

    def check(*flags, urdf=SHORT_ARM, arm=None, organ=None, **more):
        (tmp_path / "arm.urdf").write_text(urdf)
        settings = {
            "static_transforms": {"base": {}},
            "safety": {"timeout": 100},
            "robots": {"arm": {"urdf": "arm.urdf", "joint_topics": "js", **(arm or {})}},
            "anatomy": {"organ": {"file": "organ.stl", "units": "mm", **(organ or {})}},
        }
        config = write_config(tmp_path, **settings | more)
        code = main(["check", str(config), "--picture", str(tmp_path / "scene.html"), *flags])
        return code, "".join(capsys.readouterr())

    return check


def faults(text):
    return re.findall(r"(?m)^FAULT (.*)", text)


def only_fault(result):
    code, text = result
    assert code == 1, text
    assert len(faults(text)) == 1, text
    return faults(text)[0]


def test_a_good_set_up_is_listed_and_drawn(check, tmp_path):
    code, text = check()
    assert code == 0, text
    assert re.search(r"arm/carriage +arm.urdf +no geometry", text)
    assert re.search(r"arm/hand +arm.urdf +10 x 10 x 10 +12 +solid", text)
    assert re.search(r"organ +organ.stl +100 x 100 x 100 +12 +solid", text)
    assert re.search(rf"organ +world +5 mm +20 mm +{HAND_GAP * 1e3:g} mm \(arm/hand\) +arm", text)
    assert re.search(r"Device: .*\nRate .* Hz at rest, .* Hz at the anatomy", text)
    assert all("rate" in line for line in re.findall(r"(?m)^warning.*", text))
    page = (tmp_path / "scene.html").read_text(encoding="utf-8")
    traces, _ = json.JSONDecoder().raw_decode(page, re.search(r'"scene",\s*(?=\[)', page).end())
    drawn = {t["hovertext"]: np.frombuffer(base64.b64decode(t["x"]["bdata"]), "f4") for t in traces}
    spans = {name: (round(x.min()), round(x.max())) for name, x in drawn.items()}
    assert spans == {"arm/hand": (45, 55), "arm/finger": (18, 22), "organ": (200, 300)}


def test_millimetres_as_metres(check):
    code, text = check(organ={"units": "m"})
    assert code == 1
    assert re.match(r"organ: it is 100 m across; millimetres .* units: mm", faults(text)[0])


def test_metres_as_millimetres(check, tmp_path):
    write_cube(tmp_path / "organ.stl", 0.1, (0.25, 0, 0))
    assert re.match(r"organ: it is 0.1 mm across; metres .* units: m$", only_fault(check()))
    code, text = check("--accept", "organ")
    assert code == 0
    assert "units: m (accepted)" in text


def test_a_links_mesh_in_millimetres(check, tmp_path):
    write_cube(tmp_path / "hand.stl", 10, (0, 0, 0))
    urdf = SHORT_ARM.replace('<box size="0.01 0.01 0.01"/>', '<mesh filename="hand.stl"/>')
    assert re.match(r"arm/hand: it is 10 m across; .*scale", only_fault(check(urdf=urdf)))


def test_a_joints_origin_in_millimetres(check):
    urdf = SHORT_ARM.replace('xyz="0.02 0 0"', 'xyz="20 0 0"')
    assert only_fault(check(urdf=urdf)).startswith("arm: joint 'jaw' is 20 m from its parent")


def test_a_mirrored_organ(check, tmp_path):
    write_cube(tmp_path / "organ.stl", 100, (-250, 0, 0), mark="LPS")
    result = check()
    assert re.match(r"organ: it is out of reach, by about 14\d mm; .*LPS", only_fault(result))
    assert "give space: RAS" in result[1]
    code, text = check(organ={"space": "RAS"})
    assert code == 0
    assert "LPS" not in text


def test_two_spaces_in_one_frame(check, tmp_path):
    anatomy = {}
    for mark in ("LPS", "RAS"):
        write_cube(tmp_path / f"{mark}.stl", 100, (250, 0, 0), mark=mark)
        anatomy[mark.lower()] = {"file": f"{mark}.stl", "units": "mm"}
    assert "one is mirrored" in only_fault(check(anatomy=anatomy))


def test_a_space_that_converts_nothing(check):
    assert "space: RAS converts nothing" in check(organ={"space": "RAS"})[1]


def test_a_registration_in_millimetres(check):
    frames = {"base": {}, "patient": {"xyz": [0, 20, 0]}}
    result = check(organ={"frame": "patient"}, static_transforms=frames)
    assert "translation of its frame is probably in millimetres" in only_fault(result)


def test_a_frame_that_tf_must_place_is_named_and_not_judged(check, tmp_path):
    write_cube(tmp_path / "organ.stl", 100, (900, 0, 0))
    code, text = check(organ={"frame": "patient"})
    assert code == 0
    assert "warning organ: no file connects frame 'patient' to 'world'" in text
    assert "organ (not placed)" in (tmp_path / "scene.html").read_text(encoding="utf-8")
    result = check(organ={"frame": "patient"}, static_transforms={"base": {}, "Pateint": {}})
    assert "did you mean 'Pateint'" in only_fault(result)


@pytest.mark.parametrize("geometry", ["", FINGER.replace("0.004", "0")])
def test_a_jaw_with_no_geometry(check, geometry):
    urdf = SHORT_ARM.replace(FINGER, geometry)
    assert only_fault(check(urdf=urdf)).startswith("arm/finger: joint 'jaw' moves it, but")


def test_an_attached_tool_gives_a_link_its_geometry(check, tmp_path):
    write_cube(tmp_path / "jaw.stl", 4, (0, 0, 0))
    tools = {"jaw": {"file": "jaw.stl", "units": "mm", "attached_to": "arm/finger"}}
    assert check(urdf=SHORT_ARM.replace(FINGER, ""), tools=tools)[0] == 0


def test_one_bare_jaw_beside_a_real_one_that_mimics_it(check):
    jaws = "".join(
        f'<link name="{name}">{shape}</link><joint name="{name}" type="continuous">'
        f'<parent link="hand"/><child link="{name}"/>{mimic}</joint>'
        for name, shape, mimic in (
            ("left", "", ""),
            ("right", FINGER, '<mimic joint="left" multiplier="-1"/>'),
        )
    )
    result = check(urdf=SHORT_ARM.replace("</robot>", f"{jaws}</robot>"))
    assert only_fault(result).startswith("arm/left: joint 'left' moves it")


def test_a_shapes_origin_in_millimetres(check):
    moved = FINGER.replace("<geometry>", '<origin xyz="0 0 45"/><geometry>')
    assert "45 m from the frame of link" in only_fault(check(urdf=SHORT_ARM.replace(FINGER, moved)))


@pytest.mark.parametrize(
    ("grip", "cause"),
    [({"parent": "hand", "xyz": [0, 0, 150]}, "in millimetres"), ({}, "does not move with")],
)
def test_a_tool_that_is_not_where_its_link_is(check, tmp_path, grip, cause):
    write_cube(tmp_path / "tip.stl", 5, (0, 0, 0))
    tools = {"tip": {"file": "tip.stl", "units": "mm", "attached_to": "arm/hand", "frame": "grip"}}
    assert cause in only_fault(check(tools=tools, static_transforms={"base": {}, "grip": grip}))


def test_a_second_arms_base_in_millimetres(check):
    robots = {n: {"urdf": "arm.urdf", "joint_topics": n, "base_frame": f"at_{n}"} for n in "ab"}
    result = check(robots=robots, static_transforms={"at_a": {}, "at_b": {"xyz": [0, 300, 0]}})
    assert only_fault(result).startswith("b: it reaches no structure")


def test_degrees_and_millimetres_in_the_settings(check):
    assert "degrees" in only_fault(check(static_transforms={"base": {"rpy": [180, 0, 0]}}))
    assert "never reached" in only_fault(check(organ={"stop_distance": -3}))


@pytest.mark.parametrize(("value", "doubts"), [(0.1, 0), (0.5, 0), (120.0, 2)])
def test_a_joint_that_is_sent_in_millimetres(tmp_path, value, doubts):
    (tmp_path / "arm.urdf").write_text(SHORT_ARM)
    robots = {"arm": {"urdf": "arm.urdf", "joint_topics": "js"}}
    arm = Inputs(parse_settings({"robots": robots}, tmp_path)).robots["arm"]
    sliding = {joint.name for joint in arm.robot.joints if joint.limits == (0, 0.2)}
    arm.joints.add(1.0, arm.joints.names, [value * (n in sliding) for n in arm.joints.names])
    assert ["sent in millimetres" in each.text for each in slipped_joints(arm)] == [True] * doubts


def test_a_tip_far_beyond_all_geometry(check):
    tip = """<link name="tip"/><joint name="t" type="fixed">
      <parent link="hand"/><child link="tip"/><origin xyz="0.155 0 0"/></joint></robot>"""
    code, text = check(urdf=SHORT_ARM.replace("</robot>", tip))
    assert code == 0
    assert "warning arm/tip: it is 100 mm beyond all geometry" in text


def test_contact_and_an_open_mesh_that_is_not_guarded_are_warnings(check, tmp_path):
    write_cube(tmp_path / "organ.stl", 8, (55, 0, 0), without=6)
    code, text = check(arm={"joint_topics": []}, organ={"guard": False})
    assert code == 0, text
    assert "warning organ: it is open, so it is a sheet" in text
    assert "warning organ: at rest, it is already in contact with arm/hand" in text


def test_repairs_are_listed(check, tmp_path):
    ball = trimesh.creation.icosphere(2, radius=50).apply_translation((250, 0, 0))
    faces = np.vstack([ball.faces[1:4, ::-1], ball.faces[4:], ball.faces[-2:]])
    trimesh.Trimesh(ball.vertices, faces, process=False).export(tmp_path / "organ.stl")
    assert "3 triangles turned, 2 degenerate or repeated, 1 holes capped" in check()[1]


def test_what_is_extruded_or_buried_is_listed(check, tmp_path):
    def save(mesh):
        placed = mesh.vertices * 1000 + (250, 0, 0)
        trimesh.Trimesh(placed, mesh.triangles, process=False).export(tmp_path / "organ.stl")

    save(joined(box(100), box(20)))
    assert "12 triangles buried" in check()[1]
    save(sheet(100, cells=3))
    assert "12 rim edges extruded" in check(organ={"kind": "one_sided"})[1]
    code, text = check()
    assert code == 2
    assert all(kind in text for kind in ("solid", "one_sided", "cavity", "sheet"))


def test_two_arms_on_one_joint_topic(check):
    robots = {n: {"urdf": "arm.urdf", "joint_topics": "js", "base_frame": n} for n in "ab"}
    result = check(robots=robots, static_transforms={"a": {}, "b": {"xyz": [0, 0.3, 0]}})
    assert only_fault(result).startswith("b: it reads the same joints as a, on js")


def test_a_structure_that_nothing_is_measured_against(check):
    result = check(allowed_collisions={"arm": "organ"})
    assert only_fault(result) == "organ: no link or tool is measured against it"


def test_what_comes_on_topics_is_said_to_be_unchecked(check):
    anatomy = {"a": {"topic": "a"}, "b": {"file": "organ.stl", "units": "mm", "cloud_topic": "b"}}
    code, text = check(robots={"arm": {"description_topic": "d"}}, anatomy=anatomy)
    assert code == 0
    assert "Not checked, for want of their topics: arm, a, b." in text


def test_names_stay_text(check, tmp_path):
    name = "[red]&lt;/script&gt;&#x9b;"
    code, text = check(urdf=SHORT_ARM.replace('"finger"', f'"{name}"'))
    assert code == 0
    assert r"arm/[red]</script>\x9b" in text
    assert "[red]</script>" not in (tmp_path / "scene.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"organ": {"file": "absent.stl"}}, "anatomy.organ: .*absent.stl: there is no such file"),
        ({"organ": {"stop_distanse": 1}}, "did you mean 'stop_distance'"),
        ({"arm": {"cell": 1e-7}}, "distance field of arm/"),
    ],
)
def test_bad_input(check, change, message):
    code, text = check(**change)
    assert code == 2
    assert re.search(f"monitor.yaml: .*{message}", text)


@pytest.mark.parametrize(("seconds", "verdict"), [(0.009, []), (0.011, [False]), (0.31, [True])])
def test_a_slow_machine(seconds, verdict):
    findings = Findings()
    pace.judge_pace(parse_settings({}), {"here": [0.001], "there": [0, seconds, 9]}, findings)
    assert [doubt.grave for doubt in findings.doubts] == verdict


def stock(name, **more):
    folder = public_data("robots")
    urdf = folder / "flat" / f"{name}.urdf"
    return {"urdf": str(urdf), "package_paths": str(folder), "joint_topics": name, **more}


def test_stock_arms_pass_unless_they_stand_on_one_spot(check):
    names = "dvrk_psm1_classic", "dvrk_psm2_classic", "dvrk_ecm_classic", "lbr_med7"
    robots = {name: stock(name, self_collision=False) for name in names}
    # They all overlap, and depths would take seconds.
    _, text = check(robots=robots, anatomy={}, allowed_collisions={n: list(names) for n in names})
    assert [fault.split(": give")[0] for fault in faults(text)] == [
        "dvrk_psm2_classic: it stands on the same spot as dvrk_psm1_classic"
    ]
    assert re.search(r"PSM1_outer_pitch_link +\S+ +no geometry", text)
    assert "beyond all geometry" not in text


def test_a_dvrk_with_no_shaft_or_jaws(check):
    arm = stock("dvrk_psm1_classic", self_collision=False)
    with open(arm.pop("urdf")) as file:
        urdf = file.read()
    for link in ("main_link", "wrist_sca_ee_link_1", "wrist_sca_ee_link_2"):
        urdf = re.sub(rf'(?s)(<link name="PSM1_tool_{link}">).*?(</link>)', r"\1\2", urdf)
    code, text = check(urdf=urdf, arm=arm, anatomy={})
    assert code == 1
    assert re.search(r"FAULT arm/PSM1_tool_main_link: no geometry covers the 416 mm", text)
    assert len(re.findall(r"FAULT arm/PSM1_tool_wrist_sca_ee_link_[12]: joint", text)) == 2


def test_a_bad_count_of_threads_is_refused_before_any_query_needs_it(check, monkeypatch):
    monkeypatch.setenv("PROXIMITY_MONITOR_THREADS", "many")
    code, text = check()
    assert code == 2 and "PROXIMITY_MONITOR_THREADS" in text


def test_it_needs_no_ros(check, tmp_path):
    check()
    script = f"""
import sys
sys.modules["rclpy"] = None
from proximity_monitor.check.slips import slipped_joints
from proximity_monitor.cli.main import main
words = ["check", {str(tmp_path / "monitor.yaml")!r}, "--picture", {str(tmp_path / "b.html")!r}]
assert (main(words), main([*words, "--live"])) == (0, 2)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "--live needs ROS 2" in done.stderr
    assert (tmp_path / "b.html").exists()
