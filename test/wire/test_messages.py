"""Real messages in, and real messages out through serialisation."""

import math
import subprocess
import sys
from array import array
from contextlib import suppress
from random import Random

import pytest
from pytest import approx
from support.ros import message_type, require_ros, xyz
from support.shapes import box, joined
from support.workbench import HAND_GAP, ORGAN, TRIANGLES, URDF, Workbench, at, gap, write_urdf

require_ros()

from geometry_msgs.msg import TransformStamped  # noqa: E402
from rclpy.serialization import deserialize_message, serialize_message  # noqa: E402
from rclpy.time import Time  # noqa: E402
from sensor_msgs.msg import JointState  # noqa: E402
from std_msgs.msg import Header, String  # noqa: E402
from tf2_msgs.msg import TFMessage  # noqa: E402

from proximity_monitor import msg  # noqa: E402
from proximity_monitor.monitor.haptic import HapticCycle  # noqa: E402
from proximity_monitor.monitor.reports import PairKind, SourceState  # noqa: E402
from proximity_monitor.monitor.stamps import nanoseconds  # noqa: E402
from proximity_monitor.results import Status  # noqa: E402
from proximity_monitor.wire.incoming import routes  # noqa: E402
from proximity_monitor.wire.outgoing import Encoder  # noqa: E402
from proximity_monitor.wire.report_bytes import (  # noqa: E402
    impacts_bytes,
    pairs_bytes,
    wrenches_bytes,
)
from proximity_monitor.wire.reports import report_of, sweep_of  # noqa: E402


def sent(message):
    return deserialize_message(serialize_message(message), type(message))


def header(t, frame=""):
    return Header(stamp=Time(nanoseconds=at(t)).to_msg(), frame_id=frame)


def deliver(bench, topic, message):
    [route] = [route for route in routes(bench.inputs) if route.topic == topic]
    route.deliver(sent(message), at(0.1))


def organ_mesh(**changes):
    fields = {"vertices": array("f", ORGAN.ravel()), "triangles": array("I", TRIANGLES.ravel())}
    return msg.BodyMesh(header=header(0, "patient"), revision=2**64 - 1, **fields | changes)


def transform(child, x):
    item = TransformStamped(header=header(0, "world"), child_frame_id=child)
    item.transform.translation.x = x
    return TFMessage(transforms=[item])


def test_every_kind_of_input_reaches_the_cycle(tmp_path):
    arm = {"urdf": None, "description_topic": "description"}
    bench = Workbench(tmp_path, arm=arm, static_transforms={})
    deliver(bench, "description", String(data=URDF))
    deliver(bench, "/tf_static", transform("base", 0.001))
    deliver(bench, "/tf", transform("patient", -0.002))
    deliver(bench, "organ/mesh", organ_mesh())
    moved = array("f", (ORGAN - 0.004).ravel())
    vertices = msg.BodyVertices(header=header(0.1, "patient"), revision=2**64 - 1, vertices=moved)
    deliver(bench, "organ/vertices", vertices)
    joints = JointState(header=header(0.1), name=["jaw", "turn", "slide"], position=[0, 0, 0.008])
    deliver(bench, "joints", joints)
    report = bench.cycle.run(at(0.1))
    assert gap(report) == approx(HAND_GAP - 0.015, abs=1e-7)
    assert (report.pairs[0].stamp_a, report.pairs[0].stamp_b) == (at(0.1), at(0))
    deliver(bench, "organ/mesh", msg.BodyMesh(removed=True))
    assert bench.run(0.1).sources[1].state is SourceState.REMOVED


@pytest.mark.parametrize("field", ["vertices", "triangles", "tetrahedra"])
def test_an_array_that_is_not_whole_rows_is_refused(tmp_path, field):
    bench = Workbench(tmp_path)
    deliver(bench, "organ/mesh", organ_mesh(**{field: [1.0 if field == "vertices" else 1] * 5}))
    assert f"organ: refused mesh: {field} holds 5 numbers" in bench.refused[0][1]


def test_every_field_of_a_report_reaches_its_message(tmp_path):
    bench = Workbench(tmp_path, HapticCycle, organ={"uncertainty": 0.001, "slow_distance": 1})
    bench.mesh(0)
    bench.run(0, slide=0.14)
    bench.vertices(0.01, ORGAN + 0.0001)
    bench.vertices(0.01, ORGAN[:2])
    report, encoder = bench.run(0.02, slide=0.146, turn=0.1), Encoder(message_type)
    pairs, wrenches = sent(encoder.pairs(report)), sent(encoder.wrenches(report))
    assert len(report.pairs) == 2 and report.pairs[0].wrench.torque.any()
    for message in (pairs, wrenches):
        assert (message.header, message.valid) == (header(0.02, "world"), True)
        for written, source in zip(message.sources, report.sources, strict=True):
            assert_same(written, source)
    for written, felt, pair in zip(pairs.pairs, wrenches.wrenches, report.pairs, strict=True):
        assert_same(written, pair)
        assert (felt.body, felt.structure, felt.closest) == (written.body_a, "organ", written)
        assert_same(felt.wrench, pair.wrench)
        assert xyz(felt.point) == list(pair.wrench.point)
        assert (felt.area, felt.reliable) == (pair.wrench.area, pair.wrench.reliable)

    assert deserialize_message(wrenches_bytes(report), type(wrenches)) == wrenches

    # The encoder reuses its messages, and must leave nothing behind in them.
    blind = sent(encoder.pairs(bench.cycle.run(at(9))))
    assert (blind.valid, blind.unknown_sources, blind.pairs) == (False, ["arm", "organ"], [])


def test_contacts_separations_and_folds_reach_their_messages(tmp_path):
    other = {"urdf": write_urdf(tmp_path), "joint_topics": ["other"], "base_frame": "other"}
    bench = Workbench(
        tmp_path,
        organ={"contacts": 4, "self_proximity": 0.001, "self_penetration": True, "guard": False},
        robots={"other": other},
        static_transforms={"base": {}, "other": {"xyz": [0.008, 0.001, 0.002]}},
    )
    walls = [box(20, (50, y, 0)) for y in (-17, 19)]
    organ = joined(*walls, box(10, (50, 31, 1)))
    bench.mesh(0, organ.vertices, organ.triangles, revision=2**64 - 1)
    bench.joints(0, "other")
    report, encoder = bench.run(0), Encoder(message_type)
    assert report.pairs[0].penetrations and report.pairs[0].jacobian_b
    assert report.pairs[1].other_contacts and report.structures[0].penetrations
    for written, pair in zip(sent(encoder.pairs(report)).pairs, report.pairs, strict=True):
        assert_same(written, pair)
    [written] = sent(encoder.structures(report)).structures
    assert_same(written, report.structures[0], report.sources[-1])
    assert written.revision == 2**64 - 1 and len(written.triangles)

    assert_same_bytes(report)

    # Fewer of each than the reused messages held.
    bench.joints(0.01, "other", slide=-0.5)
    report = bench.run(0.01, slide=-0.1)
    for written, pair in zip(sent(encoder.pairs(report)).pairs, report.pairs, strict=True):
        assert_same(written, pair)


def assert_same_bytes(report):
    encoder = Encoder(message_type)
    for ours, fill in ((pairs_bytes, encoder.pairs), (impacts_bytes, encoder.impacts)):
        message = sent(fill(report))
        # As text, since NaN equals nothing.
        assert repr(deserialize_message(ours(report), type(message))) == repr(message)

    pairs, impacts = sent(encoder.pairs(report)), sent(encoder.impacts(report))
    read = report_of(serialize_message(pairs))
    stamp, read.sweep = sweep_of(serialize_message(impacts))
    impacts.impacts = []
    for pair in pairs.pairs:
        pair.penetrations, pair.penetrations_known = [], False
    assert stamp == report.stamp
    assert repr(sent(encoder.pairs(read))) == repr(pairs)
    assert repr(sent(encoder.impacts(read))) == repr(impacts)


@pytest.mark.parametrize("frame", ["w", "wo", "wor", "worl", "world", "wörld_", "worlds_"])
def test_the_bytes_of_a_report_are_its_messages_at_any_alignment(tmp_path, frame):
    command = {"tip_link": "hand", "input": "asked", "output": "allowed"}
    bench = Workbench(tmp_path, arm={"command": command}, organ={"timeout": 0}, world_frame=frame)
    bench.inputs.set_thresholds({"anatomy.organ.stop_distance": 0.003})
    bench.mesh(0, frame=frame)
    reports = [bench.run(0), bench.run(0.01, slide=0.16), bench.run(0.02), bench.run(0.5)]
    reports.append(bench.cycle.run(at(9)))
    assert reports[0].arms and reports[0].thresholds and reports[1].sweep.impacts
    assert reports[2].sweep.breaches and reports[3].sweep.restarts and reports[4].unknown_sources
    for report in reports:
        assert_same_bytes(report)


def test_a_report_that_is_cut_short_or_garbled_raises_only_value_error(tmp_path):
    bench = Workbench(tmp_path, arm={"command": {"tip_link": "hand", "input": "a", "output": "b"}})
    bench.mesh(0)
    bench.run(0)
    report, random = bench.run(0.01, slide=0.16), Random(1)
    for read, data in ((report_of, pairs_bytes(report)), (sweep_of, impacts_bytes(report))):
        for size in range(len(data)):
            with pytest.raises(ValueError, match=r"ends too soon|encoding"):
                read(data[:size])
            with suppress(ValueError):
                read(data[:size] + random.randbytes(2) + data[size + 2 :])


def assert_same(message, *origins):
    origins += tuple(getattr(origins[0], k) for k in ("near", "rule") if hasattr(origins[0], k))
    for name, kind in message.get_fields_and_field_types().items():
        value = getattr(message, name)
        if name == "penetrations_known":
            assert value == (origins[0].penetrations is not None)
            continue
        expected = next(getattr(origin, name) for origin in origins if hasattr(origin, name))
        if kind.startswith("sequence<proximity_monitor"):
            for item, origin in zip(value, expected or (), strict=True):
                assert_same(item, origin)
            continue
        if kind.endswith("/Time"):
            value = nanoseconds(value)
        elif kind.startswith(("geometry_msgs", "sequence")):
            value, expected = (xyz if "/" in kind else list)(value), list(expected)
        assert value == expected, name


def test_a_default_message_never_means_clear():
    assert not (msg.ProximityArray().valid or msg.PenaltyWrenchArray().valid)
    assert not msg.PenaltyWrench().reliable
    assert msg.Source().state == msg.Source.MISSING
    assert msg.Source().guard and not msg.SelfProximityArray().valid
    pair = msg.Proximity()
    assert pair.guard and not pair.penetrations_known
    assert pair.status == msg.Proximity.UNKNOWN
    assert pair.clearance <= 0 and pair.time_to_contact < math.inf


def test_the_constants_are_those_of_the_library():
    for kind, members in (
        (msg.Proximity, Status),
        (msg.Source, SourceState),
        (msg.Proximity, PairKind),
    ):
        assert all(getattr(kind, member.name) == member for member in members)


@pytest.mark.parametrize("module", ["msg import ProximityArray", "ros import BodyPublisher"])
def test_a_controller_or_simulator_loads_neither_numba_nor_opencl(module):
    code = f"from proximity_monitor.{module}; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "proximity_monitor.msg" in loaded
    assert not {"numba", "llvmlite", "pyopencl"}.intersection(loaded)
