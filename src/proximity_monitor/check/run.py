"""Loads a configuration as the nodes do, places it, and gathers what is wrong with it."""

from copy import copy
from pathlib import Path

from proximity_monitor.check.bodies import body_table, open_meshes
from proximity_monitor.check.findings import Findings
from proximity_monitor.check.layout import Layout
from proximity_monitor.check.links import tools_left_behind, unseen_parts
from proximity_monitor.check.live import Listening, listen, need_ros
from proximity_monitor.check.pace import judge_pace, rehearse
from proximity_monitor.check.rehearsal import Rehearsal
from proximity_monitor.check.slips import slipped_joints, slipped_settings
from proximity_monitor.compute.opencl import describe_device
from proximity_monitor.config.reader import load_config
from proximity_monitor.errors import naming
from proximity_monitor.monitor.cycle import Cycle
from proximity_monitor.monitor.doubts import Doubt, size_doubts, space_doubts
from proximity_monitor.monitor.haptic import HapticCycle
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.proximity import ProximityCycle, load_kernels


def check(config: Path, live: Listening | None = None) -> Findings:
    """Raises `ProximityError` for whatever would stop the nodes from starting."""
    settings, findings = load_config(config, "nbody_node"), Findings()
    if live:
        need_ros()
    with naming(str(config)):
        inputs = Inputs(settings)
        exact = load_kernels(settings)
        cycle = ProximityCycle(inputs)
        cycle.prepare()
        findings.facts.append(f"Device: {exact} for distances, {_try_fields(config)} for fields")
    if live:
        _on_the_topics(cycle, live, findings)
    else:
        _from_the_files(cycle, findings)
    findings.tables.insert(0, body_table(inputs))
    placing, findings.doubts = findings.doubts, []
    # A wrong size comes first, since it explains much of the rest.
    for source in inputs.sources:
        findings.add(size_doubts(source))
    findings.add(slipped_settings(settings))
    for robot in inputs.robots.values():
        findings.add([*slipped_joints(robot), *unseen_parts(inputs, robot)])
    findings.add(tools_left_behind(inputs))
    findings.add([*space_doubts(inputs), *placing, *open_meshes(inputs)])
    return findings


def _try_fields(config: Path) -> str:
    """Build the fields where their size was chosen by hand and may be refused. Name the device."""
    settings = load_config(config, "distance_field_node")
    if any(entry.cell for entry in (settings.robots | settings.tools).values()):
        HapticCycle(Inputs(settings)).prepare()
    return describe_device(settings.device)


def _keep_bodies(inputs: Inputs, findings: Findings) -> None:
    findings.bodies = [copy(b) for s in inputs.sources if s.report.known for b in s.bodies]


def _on_the_topics(cycle: Cycle, live: Listening, findings: Findings) -> None:
    session = listen(cycle, live, findings)
    _keep_bodies(cycle.inputs, findings)
    Layout(cycle.inputs, session.last, lambda _: "", "now").examine(findings)
    if session.last.pairs:
        judge_pace(cycle.inputs.settings, {"as things stand": session.times}, findings)


def _from_the_files(cycle: Cycle, findings: Findings) -> None:
    inputs = cycle.inputs
    rehearsal = Rehearsal(inputs)
    findings.add(rehearsal.loose_frames())
    rehearsal.pose(rehearsal.rest, 0.0)
    report = cycle.run(rehearsal.now)
    _keep_bodies(inputs, findings)
    world = rehearsal.root(inputs.settings.world_frame)
    findings.guessed = {b.name for b in findings.bodies if rehearsal.island(b.source) != world}
    layout = Layout(inputs, report, rehearsal.island, "at rest")
    layout.examine(findings)
    for source in inputs.sources:
        if not source.report.known and _has_all_it_needs(inputs, source.name):
            findings.add([Doubt(source.name, f"unknown: {source.report.reason}", True)])
        elif not source.report.known:
            findings.unchecked.append(source.name)
    if not report.pairs:
        return
    times = {"at rest": rehearse(cycle, rehearsal, rehearsal.rest)}
    if layout.at_work:
        rest = rehearsal.rest
        there = {n: dict(zip(rest[n], q, strict=True)) for n, q in layout.at_work.items()}
        times["at the anatomy"] = rehearse(cycle, rehearsal, {**rest, **there})
    judge_pace(inputs.settings, times, findings)


def _has_all_it_needs(inputs: Inputs, name: str) -> bool:
    """Whether files give its shape, and that of the robot that it rides on."""
    settings = inputs.settings
    if name in settings.robots:
        return settings.robots[name].urdf is not None
    if name in settings.anatomy:
        return bool(settings.anatomy[name].file and not settings.anatomy[name].cloud_topic)
    robot = (settings.tools[name].attached_to or "").partition("/")[0]
    return settings.tools[name].file is not None and (not robot or _has_all_it_needs(inputs, robot))
