"""Runs the monitor's cycle on the real topics for a while, and judges what came on each."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median
from time import monotonic, sleep
from typing import TYPE_CHECKING, NamedTuple

from proximity_monitor.check.findings import Findings, Table
from proximity_monitor.errors import ProximityError
from proximity_monitor.monitor.cycle import Cycle
from proximity_monitor.monitor.doubts import Doubt
from proximity_monitor.monitor.reports import Report
from proximity_monitor.monitor.stamps import CLOCK_TOLERANCE, SECOND
from proximity_monitor.ros.launcher import why_no_ros
from proximity_monitor.wire.incoming import Channel

if TYPE_CHECKING:
    from proximity_monitor.ros.listener import Traffic

_POLL = 0.01
_BLIND_SHARE = 0.05
"""A source that is unknown in more of the cycles than this is a fault, and in any a warning."""
_SKEW = 0.005
"""Seconds by which a stamp may be ahead before its clock is doubted."""
_OTHER_CLOCK = 86_400.0
_STAMPED = (Channel.TF, Channel.VERTICES, Channel.JOINTS, Channel.CLOUD)


class Listening(NamedTuple):
    """How to listen: up to `wait` seconds for every source, and then for `duration`."""

    wait: float
    duration: float
    namespace: str
    use_sim_time: bool
    ros_args: list[str]


@dataclass
class Session:
    """What the cycles found once the wait was over."""

    last: Report
    times: list[float] = field(default_factory=list)
    blind: Counter[str] = field(default_factory=Counter)
    reasons: dict[str, str] = field(default_factory=dict)


def need_ros() -> None:
    if reason := why_no_ros():
        raise ProximityError(f"--live needs ROS 2: {reason}")


def listen(cycle: Cycle, how: Listening, findings: Findings) -> Session:
    from proximity_monitor.ros.listener import listening

    with listening(cycle.inputs, how.namespace, how.use_sim_time, how.ros_args) as listener:

        def step() -> Report:
            sleep(_POLL)
            listener.drain()
            return cycle.run(listener.now())

        deadline = monotonic() + how.wait
        while not step().valid and monotonic() < deadline:
            pass
        session, deadline = Session(step()), monotonic() + how.duration
        while not session.times or monotonic() < deadline:
            report = session.last = step()
            session.times.append(report.statistics.seconds)
            session.blind.update(report.unknown_sources)
            session.reasons |= {s.name: s.reason for s in report.sources if not s.known}
        traffic = listener.traffic()
        if how.use_sim_time and not listener.now():
            findings.add([Doubt("/clock", "no time has arrived on it", True)])
        findings.add(Doubt(topic, text, True) for topic, text in listener.failures.items())
    columns = "Topic", "Publishers", "Messages", "Rate", "Age of stamps", "QoS"
    findings.tables.append(Table("Topics", columns, [_row(each) for each in traffic]))
    for each in traffic:
        findings.add(_topic_doubts(each))
    findings.add(_source_doubts(session))
    return session


def _row(traffic: "Traffic") -> tuple[str, ...]:
    rate = f"{traffic.rate:.3g} Hz" if traffic.rate else ""
    timed = traffic.ages and traffic.channel in _STAMPED
    age = _seconds(median(traffic.ages)) if timed else ""
    qos = "mismatch" if traffic.mismatches else "fits" if traffic.publishers else ""
    return traffic.topic, str(traffic.publishers), str(traffic.count), rate, age, qos


def _topic_doubts(traffic: "Traffic") -> Iterator[Doubt]:
    topic = traffic.topic
    # Whether anything is lost to a mismatch on TF shows in the sources that need it.
    needed = traffic.channel not in (Channel.TF, Channel.TF_STATIC)
    for mismatch in traffic.mismatches:
        yield Doubt(topic, mismatch, needed)
    optional = not needed or traffic.channel is Channel.VERTICES
    if not (traffic.publishers or traffic.count or optional):
        yield Doubt(topic, "nothing publishes it")
    if not traffic.ages or traffic.channel not in _STAMPED:
        return
    # No message arrives before it is sent, so the least age is the clock's offset or more.
    offset = min(traffic.ages)
    if abs(offset) > _OTHER_CLOCK:
        cure = (
            "leave out --use-sim-time" if offset < 0 else "for simulated time, give --use-sim-time"
        )
        yield Doubt(topic, f"its stamps are from another clock; {cure}")
    elif offset < -_SKEW:
        ahead = f"its clock is at least {_seconds(-offset)} ahead of this one"
        yield Doubt(topic, f"{ahead}, so its data is older than it looks: synchronise the hosts")
    elif offset > CLOCK_TOLERANCE / SECOND:
        behind = f"every stamp is at least {_seconds(offset)} old on arrival"
        yield Doubt(topic, f"{behind}: its clock is behind this one, or it is sent late")


def _source_doubts(session: Session) -> Iterator[Doubt]:
    for source in session.last.sources:
        name = source.name
        if share := session.blind[name] / len(session.times):
            when = "throughout" if share == 1 else f"in {max(share, 0.01):.0%} of the cycles"
            yield Doubt(name, f"unknown {when}: {session.reasons[name]}", share > _BLIND_SHARE)
        if source.refusal:
            yield Doubt(name, source.refusal.removeprefix(f"{name}: "), True)
        if source.too_fast:
            yield Doubt(name, f"it moves at {source.speed:.3g} m/s, above its max_speed")


def _seconds(seconds: float) -> str:
    return f"{seconds * 1e3:.3g} ms" if abs(seconds) < 0.9995 else f"{seconds:.4g} s"
