import re
from pathlib import Path

import numpy as np
import pytest
import yaml
from scipy.spatial.transform import Rotation

from proximity_monitor import Kind, PenaltyLaw, ProximityError
from proximity_monitor.config import settings as models
from proximity_monitor.config.reader import load_config
from proximity_monitor.config.safety import SafetySettings

ROOT = Path(__file__).resolve().parents[2]
MANUAL = (ROOT / "docs/configuration.md").read_text(encoding="utf-8")
EXAMPLE = re.search(r"```yaml\n(.*?)```", MANUAL, re.S)[1]


@pytest.fixture
def load(tmp_path):
    def load(content, node=None):
        path = tmp_path / "my set-up.yaml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_config(path, node)

    return load


def wrapped(keys):
    return f"/**: {{ros__parameters: {{{keys}}}}}"


def organ(keys):
    return wrapped(f"anatomy: {{liver: {{{keys}}}}}")


def test_the_manuals_example(load, tmp_path):
    settings = load(EXAMPLE)
    arm, liver = settings.robots["psm1"], settings.anatomy["liver"]
    assert (arm.urdf, arm.package_paths) == (tmp_path / "psm1.urdf", (tmp_path / "robots",))
    assert arm.joint_topics == ("/PSM1/measured_js", "/PSM1/jaw/measured_js")
    assert settings.tools["probe"].topic == "/probe"
    assert (liver.units, liver.frame, liver.guard, liver.timeout) == ("mm", "patient", False, 0)
    assert settings.anatomy["portal_vein"].stop_distance == 0.005


def test_the_shipped_file_loads_with_and_without_its_commented_keys(load):
    text = (ROOT / "config/monitor.yaml").read_text()
    assert list(load(text).anatomy) == ["portal_vein"]
    text = re.sub(r"(?m)^( +)# ( *[a-z_]+:)", r"\1\2", text)
    settings = load(re.sub(r".*description_topic.*", "", text))
    assert list(settings.tools) == ["probe", "needle"]
    assert settings.anatomy["liver"].frame in settings.static_transforms


@pytest.mark.parametrize(
    ("heading", "model"),
    [
        ("Top level", models.Settings),
        ("Robots", models.RobotSettings),
        ("Tools", models.ToolSettings),
        ("Anatomy", models.AnatomySettings),
        ("Static transforms", models.TransformSettings),
    ],
)
def test_the_manual_lists_every_key_with_its_default(heading, model):
    headings = [heading, "Meshes"] if issubclass(model, models.BodySettings) else [heading]
    section = "".join(MANUAL.split(f"\n## {h}\n")[1].split("\n## ")[0] for h in headings)
    rows = dict(re.findall(r"(?m)^\| `(\w+)` \| (.*?) \|", section))
    assert set(rows) == set(model.model_fields)
    for key, text in rows.items():
        default = model.model_fields[key].default
        if text.startswith("`"):
            assert np.array_equal(yaml.safe_load(text.strip("`")), default), key
        else:
            assert default in (None, "", (), {}, SafetySettings()), key


@pytest.mark.parametrize(
    "content",
    [
        EXAMPLE.encode("utf-8-sig"),
        EXAMPLE.encode("utf-16"),
        ("# Größe\n" + EXAMPLE).encode("cp1252"),
        EXAMPLE.replace("\n", "\r\n"),
        f"---\n{EXAMPLE}---\n",
        EXAMPLE.replace("100.0", "100").replace("0.005", "5e-3").replace("false", "no"),
        EXAMPLE.replace("100.0", "0100"),
        EXAMPLE.replace("[robots]", "robots"),
        EXAMPLE.replace("/**", "proximity_monitor"),
        EXAMPLE.replace("/**", "/cell/nbody_node"),
        "cell:\n" + re.sub(r"(?m)^", "  ", EXAMPLE.replace("/**", "nbody_node")),
        EXAMPLE.replace("tools:\n      probe: {topic: /probe}", "tools.probe.topic: /probe"),
    ],
    ids=range(12),
)
def test_other_spellings_mean_the_same(load, content):
    assert load(content) == load(EXAMPLE)


def test_names_that_yaml_would_take_for_other_things(load):
    settings = load(wrapped("anatomy: {no: {file: 1.5, frame: off}, 007: {topic: y}}"))
    assert list(settings.anatomy) == ["no", "007"]
    assert settings.anatomy["no"].frame == "off"


def test_home_and_world_frame_are_filled_in(load, monkeypatch):
    monkeypatch.setenv("HOME", "/home/a lab")
    liver = load(wrapped("world_frame: /map, anatomy: {a: {file: ~/x.stl}}")).anatomy["a"]
    assert (liver.file, liver.frame) == (Path("/home/a lab/x.stl"), "map")


def test_anchors_share_keys(load):
    text = wrapped("anatomy: {a: &a {topic: a, uncertainty: 1e-3}, b: {<<: *a, topic: b}}")
    second = load(text).anatomy["b"]
    assert (second.topic, second.uncertainty) == ("b", 0.001)


def test_a_nodes_section_overrides_the_shared_one(load):
    text = EXAMPLE + "distance_field_node: {ros__parameters: {rate: 500, robots.psm1.cell: 1e-3}}"
    assert load(text, "nbody_node") == load(text) == load(EXAMPLE)
    own = load(text, "distance_field_node")
    assert (own.rate, own.robots["psm1"].cell, own.robots["psm1"].timeout) == (500, 0.001, 0.1)


def test_a_structures_law_kind_and_ignored_links(load):
    keys = "topic: a, stiffness: 150, margin: 1e-3, kind: cavity, ignore_links: [a/shaft, jaw, pin]"
    keys += ", slip_speed: 0.01"
    liver = load(organ(keys)).anatomy["liver"]
    assert liver.law == PenaltyLaw(stiffness=150, margin=0.001, slip_speed=0.01)
    assert liver.kind is Kind.CAVITY
    bodies = ["a/shaft", "b/shaft", "b/jaw", "pin", "probe"]
    assert [body for body in bodies if liver.ignores(body)] == ["a/shaft", "b/jaw", "pin"]


@pytest.mark.parametrize(
    ("keys", "seconds"),
    [("timeout: 0.05", 0.05), ("timeout: 0", 0.5), ("timeout: 0.05, frame_timeout: 0", 0)],
)
def test_a_tools_timeout_is_for_its_pose(load, keys, seconds):
    assert load(wrapped(f"tools.p: {{topic: p, {keys}}}")).tools["p"].frame_timeout == seconds


def test_static_transforms(load):
    keys = "tools.p.topic: p, static_transforms: {a: {xyz: [0, 0.2, 1], rpy: [0.1, 0.2, 0.3]}}"
    placed = load(wrapped(keys)).static_transforms["a"]
    assert (placed.parent, placed.child, placed.xyz) == ("world", "a", (0, 0.2, 1))
    assert placed.rotation == pytest.approx(Rotation.from_euler("xyz", [0.1, 0.2, 0.3]).as_quat())


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (organ("topic: a, stop_distanse: 1"), "anatomy.liver: .*did you mean 'stop_distance'"),
        (wrapped("anatomie: {}"), "did you mean 'anatomy'"),
        (EXAMPLE + "    rate: 5\n", "line 16: key 'rate' was already given on line 4"),
        (EXAMPLE + "    robots.psm1.timeout: 5\n", "'timeout' was already given"),
        (organ("topic: a, timeout: .nan"), "liver.timeout: expected a plain number"),
        (organ("topic: a, stop_distance: NaN"), "stop_distance: expected a finite number"),
        (organ("topic: a, timeout: inf"), "timeout: expected a finite number"),
        (organ("topic: a, timeout: true"), "timeout: expected a plain number"),
        (organ("topic: a, stop_distance: 5 mm"), "with no unit, not '5 mm'"),
        (organ("topic: a, stop_distance: ~"), "expected a number, not nothing"),
        (organ("topic: a, uncertainty: -1"), "uncertainty: must be greater than or equal to 0"),
        (organ("topic: a, guard: maybe"), "guard: expected true or false"),
        (organ("topic: a, file: b"), "liver: give topic or file, not both"),
        (organ("kind: solid"), "liver: give topic or file$"),
        (organ("topic: a, units: mm"), "units goes with file"),
        (organ("topic: a, stop_distance: 0.03"), r"stop_distance \(0.03 m\) is above"),
        (organ("topic: a, kind: sheet, stop_distance: -1e-3"), "a sheet has no inside"),
        (organ("topic: a, kind: soild"), "kind: .*did you mean 'solid'"),
        (organ("file: a, units: metres"), "units: .*the choices are m, cm"),
        (organ("file: a, frame_locked: false"), "needs a topic"),
        (organ("file: 'package://a/b.stl'"), "expected a path, not the URI"),
        (organ("file: a, shape_topic: b"), "give file or shape_topic, not both"),
        (organ("topic: a, cloud_topic: b"), "cloud_topic goes with file"),
        (organ("file: a, cloud_topic: b, frame: c"), "its header places it"),
        (organ("file: a, cloud_units: mm"), "cloud_units goes with cloud_topic"),
        (organ("object_topic: a, frame: b"), "frame goes with file or shape_topic"),
        (organ("shape_topic: a, object_id: b"), "object_id goes with object_topic"),
        (wrapped("tools.a.shape_topic: a"), "needs a frame or attached_to"),
        (
            wrapped("tools: {a.object_topic: t, b: {object_topic: t, object_id: a}}"),
            "same object, 'a on t'",
        ),
        (organ("topic: /a//b"), "not a ROS topic"),
        (organ("topic: a, contacts: 0"), "contacts: must be greater than or equal to 1"),
        (organ("topic: a, contacts: 2.5"), "contacts: expected a whole number"),
        (organ("topic: a, self_proximity: true"), "self_proximity: expected a plain number"),
        (wrapped("separations: -1"), "separations: must be greater"),
        (wrapped("tools.a: {topic: a, touch_links: b}"), "touch_links goes with attached_to"),
        (wrapped("robots.a: {urdf: a, self_stop_distance: 1}"), "above self_slow_distance"),
        (wrapped("tools.pin.topic: a, allowed_collisions.pin: pn"), "did you mean 'pin'"),
        (wrapped("tools.a.topic: a, allowed_collisions.a: b/tip"), "unknown robot 'b'"),
        (wrapped("tools.a.topic: a, allowed_collisions: [a, a]"), "expected a pair of names"),
        (wrapped("rate: 0"), "rate: must be greater than 0"),
        (wrapped("rate: 1"), "nothing to monitor"),
        (wrapped("use_sim_time: true"), "give it when starting them"),
        (wrapped("anatomy: {a-b: {topic: a}}"), "'a-b' is not a name"),
        (wrapped("anatomy: [a]"), "anatomy: expected named entries"),
        (wrapped("tools.a.topic: a, anatomy.a.topic: b"), "tools.a and anatomy.a .* same name"),
        (wrapped("tools.a.topic: t, anatomy.b.topic: t"), "same topic, 't'"),
        (wrapped("tools.a.file: a"), "needs a frame or attached_to"),
        (wrapped("tools.a: {topic: a, attached_to: tip}"), "must be <robot>/<link>"),
        (wrapped("tools.a: {topic: a, attached_to: psm/tip}"), "attached_to: unknown robot"),
        (wrapped("robots.a: {urdf: a, joint_topics: [j, j]}"), "'j' twice"),
        (wrapped("robots.a: {urdf: a, description_topic: d}"), "not both"),
        (wrapped("static_transforms: {a: {parent: b}, b: {parent: a}}"), "cycle of frames"),
        (wrapped("static_transforms: {a: {}, b: {child: a}}"), "places frame 'a' already"),
        (wrapped("static_transforms.a.xyz: [1, 2]"), "xyz: expected 3 numbers"),
        (wrapped("static_transforms.a.quaternion: [0, 0, 0, 0]"), "has length 0"),
        (EXAMPLE + "nbody_nod: {ros__parameters: {rate: 5}}", "did you mean 'nbody_node'"),
        (EXAMPLE + "nbody_node: {ros__parameters: {rat: 5}}", "did you mean 'rate'"),
        (EXAMPLE.replace("ros__", "ros_"), "did you mean 'ros__parameters'"),
        (EXAMPLE.replace("    tools:\n      probe", "  tools:\n    probe"), "ros__parameters"),
        (EXAMPLE.replace("    rate", "\trate"), "line 4.*not tabs"),
        (EXAMPLE.replace("frame: world", "frame:\xa0world"), "line 4.*no-break space"),
        (organ('file: "\\UFFFFFFFF"'), "not valid YAML"),
        (organ('file: "\\ud800"'), "line 1: .* is not valid text"),
        (f"{EXAMPLE}---\n{EXAMPLE}", "second YAML document"),
        ("rate: 100", "belong under"),
        ("", "empty"),
        ("a: &a [*a]", "holds itself"),
        (LAUGHS, "more than"),
    ],
    ids=lambda value: value[-40:],
)
def test_a_mistake_names_the_file_the_key_and_the_cause(load, content, message):
    with pytest.raises(ProximityError, match=f"my set-up.yaml: .*{message}"):
        load(content)


def test_a_missing_file(tmp_path):
    with pytest.raises(ProximityError, match=r"absent\.yaml: there is no such file"):
        load_config(tmp_path / "absent.yaml")
