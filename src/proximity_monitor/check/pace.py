"""The rate that this machine can hold."""

import time
from collections.abc import Mapping, Sequence
from statistics import median

from proximity_monitor.check.findings import Findings
from proximity_monitor.check.rehearsal import Joints, Rehearsal
from proximity_monitor.config.settings import Settings
from proximity_monitor.monitor.cycle import Cycle
from proximity_monitor.monitor.doubts import Doubt

_CYCLES = 30
_SECONDS = 1.0
_STEP = 1e-4
"""Radians or metres for each joint in each cycle. Bodies at rest would cost nothing."""
_PAUSE = 3600.0
"""Seconds before a new pose: past any timeout, so that the way there is not swept."""


def rehearse(cycle: Cycle, rehearsal: Rehearsal, joints: Joints) -> list[float]:
    """The seconds of some cycles, with every joint moving near these values."""
    rehearsal.pose(joints, _PAUSE)
    cycle.run(rehearsal.now)
    times, deadline = [], time.monotonic() + _SECONDS
    for number in range(1, _CYCLES + 1):
        shift = _STEP * (number % 2)
        moved = {name: {j: q + shift for j, q in values.items()} for name, values in joints.items()}
        rehearsal.pose(moved, 1 / cycle.inputs.settings.rate)
        times.append(cycle.run(rehearsal.now).statistics.seconds)
        if number >= 3 and time.monotonic() > deadline:
            break
    return times


def judge_pace(
    settings: Settings, times: Mapping[str, Sequence[float]], findings: Findings
) -> None:
    """`times` has the seconds of some cycles, under words for the pose that they were in."""
    typical = {when: median(seconds) for when, seconds in times.items() if seconds}
    if not typical:
        return
    rates = ", ".join(f"{1 / seconds:,.0f} Hz {when}" for when, seconds in typical.items())
    findings.facts.append(f"Rate of nbody_node's cycle: {rates}; {settings.rate:g} Hz is asked for")
    when, slowest = max(typical.items(), key=lambda each: each[1])
    text = f"a cycle takes {slowest * 1e3:.3g} ms {when}"
    if slowest > settings.safety.timeout:
        late = f"past safety.timeout ({settings.safety.timeout:g} s), so every state is unknown"
        findings.add([Doubt("rate", f"{text}, {late}", True)])
    elif slowest * settings.rate > 1:
        findings.add([Doubt("rate", f"{text}, so {settings.rate:g} Hz will not be held")])
