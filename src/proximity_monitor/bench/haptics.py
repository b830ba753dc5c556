"""From a pose to its force through the real nodes, beside two nodes that only relay."""

import math
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from proximity_monitor.bench.case import Case
from proximity_monitor.bench.press import RATE, ROBOT, STREAM_RATE, TISSUE, Press
from proximity_monitor.bench.timing import Row, largest_difference
from proximity_monitor.demo.staging import START_UP_LIMIT, Staging, staging
from proximity_monitor.errors import ProximityError
from proximity_monitor.results import Floats
from proximity_monitor.ros.launcher import why_no_ros
from proximity_monitor.ros.priority import EXPRESS
from proximity_monitor.ros.scheduler import set_priority, threads_of

if TYPE_CHECKING:
    from proximity_monitor.ros.stopwatch import Stopwatch

_SECONDS = 8.0
_HURRIED = "two real-time relays"


def haptics(scale: float, case: Case) -> Iterator[Row]:
    """The relays run before and after the monitor, and with the machine to themselves.

    Where the monitor has a real-time priority, there is a row for relays that have it too.
    """
    if reason := why_no_ros():
        raise ProximityError(f"the haptics workload runs the nodes, but {reason}")
    from proximity_monitor.ros import stopwatch

    press, seconds = Press(case), max(_SECONDS * scale, 0.2)
    output: dict[str, Any] = {
        "topic": stopwatch.FORCE,
        "enable_topic": stopwatch.ENABLE,
        "robot": ROBOT,
    }
    # Nothing is to soften or cap the force, so that it can be compared with the library's.
    output |= {"device_damping": 1e6, "max_force": 1e3, "ramp_time": 0.05, "timeout": 0.4}
    parameters = press.parameters(stopwatch.JOINTS) | {"force_outputs": {"hand": output}}
    with (
        staging() as stage,
        closing(
            stopwatch.Stopwatch(stage.namespace, stage.remappings, case.robot.joint_names)
        ) as watch,
    ):
        loop = _Loop(watch, press, stage, seconds / 5)
        arguments = ["--ros-args", "-r", f"__ns:={stage.namespace}", *stage.remappings]
        hops = ("joints", stopwatch.JOINTS, "relayed"), ("wrench", "relayed", stopwatch.FORCE)

        theirs: defaultdict[str, list[float]] = defaultdict(list)

        def relay() -> None:
            with _relays(hops, arguments) as relays:
                loop.start(lambda: any(each.poll() is not None for each in relays))
                theirs["two relays"] += loop.latencies(loop.run(seconds / 2)).tolist()
                if watch.has_priority:
                    for thread in (t for each in relays for t in threads_of(each.pid)):
                        set_priority(thread, EXPRESS)
                    theirs[_HURRIED] += loop.latencies(loop.run(seconds / 2)).tolist()

        relay()
        with stage.nodes(parameters) as nodes:
            loop.start(nodes.exited)
            watch.cycle_rates()
            stamps, rates = loop.run(seconds), watch.cycle_rates()
            ours, answered = loop.latencies(stamps), len(watch.answered.intersection(stamps))
            expected = press.force()
            held = loop.hold(expected)
        relay()
    median, worst = np.quantile(ours, [0.5, 0.99]).tolist()
    for peer, latencies in theirs.items():
        relay_median, relay_worst = np.quantile(latencies, [0.5, 0.99]).tolist()
        yield Row(
            f"haptic latency, 99th percentile, {len(press.mesh.triangles):,} triangles",
            worst,
            peer,
            relay_worst,
            1 / 3,
            largest_difference(held, expected),
            1e-6,
            {
                "our priority": "real-time" if _HURRIED in theirs else "ordinary",
                "poses a second": (len(stamps) - 1) * 1e9 / (stamps[-1] - stamps[0]),
                "with a wrench (%)": 100 * answered / len(stamps),
                "with a force (%)": 100 * len(ours) / len(stamps),
                # Fewer than the tissue's frames, if cycles were thinned out for nbody_node.
                "cycles a second": float(np.median(rates)) if rates else "not heard",
                "median (ms)": 1e3 * median,
                "relays' median (ms)": 1e3 * relay_median,
                "force (N)": float(np.linalg.norm(expected)),
            },
            goal=1 / 1.5,
        )


class _Loop:
    """Sends the press's poses and vertices on time."""

    def __init__(self, watch: "Stopwatch", press: Press, stage: Staging, settling: float) -> None:
        self._settling = settling
        self._watch, self._press, self._stage = watch, press, stage
        self._poses = [watch.pose(press.joints(tick / RATE)) for tick in range(RATE)]
        """Those of one stroke, which takes a second."""
        self._body = watch.body(TISSUE, press.frame)
        self._body.publish_mesh(press.mesh.vertices, press.mesh.triangles)

    def run(self, seconds: float, rate: int = RATE, still: Any = None) -> list[int]:
        """The stamps of the poses that were sent. Given a `still` pose, nothing moves."""
        poses, moving = (self._poses, True) if still is None else ([still], False)
        press, stamps, shown, start = self._press, [], -1, time.monotonic()
        while (elapsed := time.monotonic() - start) < seconds:
            stamps.append(self._watch.send(poses[int(elapsed * RATE) % len(poses)]))
            if (frame := int(elapsed * STREAM_RATE)) != shown:
                shown = frame
                self._body.publish_vertices(press.vertices(frame * moving))
            elif len(stamps) % 10 == 0:
                self._watch.count_wrenches()
            # A tick that has been missed is left out, as a controller would.
            due = (math.floor(elapsed * rate) + 1) / rate
            time.sleep(max(start + due - time.monotonic(), 0.0))
        return stamps

    def start(self, ended: Callable[[], Any]) -> None:
        """Return once forces are coming back, and have been for a while."""
        deadline = time.monotonic() + START_UP_LIMIT
        while self._watch.latencies.keys().isdisjoint(self.run(0.5, rate=50)):
            self._watch.enable()
            if ended() or time.monotonic() > deadline:
                raise self._stage.failure("no force came back from the nodes")
        self.run(self._settling)

    def latencies(self, stamps: list[int]) -> Floats:
        """In seconds, for those of the poses that got a force."""
        self.run(0.2, rate=50)
        self._watch.count_wrenches()
        found = [self._watch.latencies[each] for each in stamps if each in self._watch.latencies]
        if not found or self._watch.failures:
            raise ProximityError("the forces stopped coming; is the machine overloaded?")
        return np.array([each * 1e-9 for each in found])

    def hold(self, expected: Floats) -> Floats:
        """The force once all is still. On a busy machine it may be released and ramped again."""
        # A contact remembers its way in, so it must begin anew, as the expected one did.
        self.run(0.5, rate=50, still=self._watch.pose(self._press.withdrawn()))
        for _ in range(20):
            self.run(0.5, rate=50, still=self._poses[0])
            if np.allclose(held := np.array(self._watch.force), expected, rtol=0, atol=1e-7):
                break
        return held


@contextmanager
def _relays(hops: Any, ros_args: list[str]) -> Iterator[list[subprocess.Popen[bytes]]]:
    with ExitStack() as stack:
        processes = []
        for hop in hops:
            command = [sys.executable, "-m", "proximity_monitor.ros.relay", *hop, TISSUE, *ros_args]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.terminate)
            processes.append(process)
        yield processes
