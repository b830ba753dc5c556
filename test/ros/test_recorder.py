"""What `ros2 bag record` is told to record, and with which QoS."""

import re

import pytest
import yaml
from support.ros import require_ros, write_config
from support.workbench import write_urdf

require_ros()

from proximity_monitor.errors import ProximityError  # noqa: E402
from proximity_monitor.ros.recorder import record_command  # noqa: E402


@pytest.fixture
def config(tmp_path):
    command = {"input": "servo/in", "output": "/servo/out", "tip_link": "hand"}
    robots = {
        "arm": {"urdf": write_urdf(tmp_path), "joint_topics": ["/arm/js"], "command": command},
        "2nd": {"description_topic": "robot_description"},
    }
    outputs = {"master": {"robot": "arm", "topic": "/master/force", "enable_topic": "~/enable"}}
    bodies = {"tools": {"probe": {"topic": "/probe"}}, "anatomy": {"liver": {"topic": "liver"}}}
    return str(write_config(tmp_path, robots=robots, force_outputs=outputs, **bodies))


def options_of(command):
    assert command[:3] == ["ros2", "bag", "record"]
    return dict(word.partition("=")[::2] for word in command[3:])


def test_it_records_inputs_outputs_and_late_structures_and_nothing_else(config, tmp_path):
    command = record_command(config, tmp_path / "qos", namespace="or", extra_topics=["pedal"])
    options = options_of(command)
    assert sorted(options) == ["--qos-profile-overrides-path", "--regex"]

    outputs = "pairs", "impacts", "wrenches", "thresholds", "structures"
    states = "state", "arm/state", "_2nd/state", "probe/state"
    wanted = [
        *("/tf", "/tf_static", "/arm/js", "/or/robot_description", "/probe/mesh"),
        *("/or/liver/mesh", "/or/liver/vertices", "/added/later/mesh", "/added/later/vertices"),
        *(f"/or/proximity/{name}" for name in outputs + states),
        *("/or/servo/in", "/servo/out", "/master/force", "/or/safety_node/enable"),
        *("/diagnostics", "/or/pedal"),
    ]
    others = ["/camera", "/or/proximity/markers", "/proximity/pairs", "/x/tf", "/tf_old", "/clock"]
    assert [name for name in wanted + others if re.search(options["--regex"], name)] == wanted


def test_latched_topics_are_caught_late_and_meshes_are_not_lost(config, tmp_path):
    record_command(config, tmp_path / "qos")
    profiles = yaml.safe_load((tmp_path / "qos").read_text())

    def having(key, value):
        return {topic for topic, profile in profiles.items() if profile[key] == value}

    assert having("durability", "transient_local") == {
        *("/tf_static", "/robot_description", "/probe/mesh", "/liver/mesh"),
        *("/proximity/structures", "/proximity/thresholds"),
    }
    # A reliable reader would hear nothing from a driver that offers only best effort.
    assert having("reliability", "best_effort") == {"/arm/js"}
    assert "/servo/in" not in profiles
    assert profiles["/liver/vertices"] == {
        "history": "keep_last",
        "depth": 200,
        "reliability": "reliable",
        "durability": "volatile",
    }


def test_options_reach_the_recorder_as_they_were_given(config, tmp_path):
    given = {"output": "-my bag; $x", "storage": "sqlite3", "use_sim_time": True}
    options = options_of(record_command(config, tmp_path / "qos", **given))
    assert (options["--output"], options["--storage"]) == ("-my bag; $x", "sqlite3")
    assert "--use-sim-time" in options and re.search(options["--regex"], "/clock")


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"output": "."}, "exists already"),
        ({"namespace": "a b"}, "namespace 'a b'"),
        ({"extra_topics": ["/a.*"]}, r"topic '/a\.\*'"),
    ],
)
def test_bad_options_are_named(config, tmp_path, given, cause):
    with pytest.raises(ProximityError, match=cause):
        record_command(config, tmp_path / "qos", **given)
