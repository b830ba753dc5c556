"""Seeded closed-loop trials: an operator drives at a breathing vessel, and then along it."""

import math
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from proximity_monitor.bench.case import Case
from proximity_monitor.bench.truth import Truth
from proximity_monitor.config.reader import parse_settings
from proximity_monitor.config.safety import JOINT_JOG, TWIST
from proximity_monitor.config.settings import AnatomySettings
from proximity_monitor.demo.procedure import direction
from proximity_monitor.demo.simulated_loop import STEP, Network, SimulatedArm, SimulatedLoop
from proximity_monitor.errors import ProximityError, check_choice
from proximity_monitor.results import Floats
from proximity_monitor.safety.state import Level

NETWORK = Network(delay=0.03, jitter=0.01, loss=0.05)
STOP = AnatomySettings.model_fields["stop_distance"].default
SLOW = AnatomySettings.model_fields["slow_distance"].default

_REACTION = 0.06
"""Seconds: the filtered command's longest delay, the step that it waits for, and one lost."""
_SPEEDS = 0.02, 0.05
_LONGEST_STEP = 0.003
"""Metres: more than robot and tissue together close in one step."""
_STEPS_PER_SHAPE = 10
_BREATH_STEPS = 400
_WAIT, _DRIVE, _SLIDE = 10, 130, 60
"""Steps in each phase."""
_RAMP = 20
"""Steps for a new command to make its round trip and to get up to speed."""


@dataclass
class Outcome:
    """Of one trial. Distances are the true ones, in metres."""

    least: float = math.inf
    intrusion: float = 0.0
    """The most that the robot's own motion took, in one stretch, from a distance below STOP."""
    crossed: bool = False
    """Whether a step of the robot alone took the distance from above STOP to below."""
    stops: list[float] = field(default_factory=list)
    """The distance at each entry into STOP."""
    missed: int = 0
    """Steps below STOP in which the state let the robot move."""
    survival: float = math.nan
    """The share of the sliding command that the robot carried out."""
    blind: int = 0
    """Steps in UNKNOWN, once everything had been heard from."""


class Trials:
    """Even seeds command twists, and odd ones joint rates. The operator is the same for both."""

    def __init__(self, case: Case, vessel: str, tip_link: str) -> None:
        check_choice("structure", vessel, case.rest)
        check_choice("link", tip_link, case.robot.link_names)
        self._case, self._robot, self._tip_link = case, case.robot, tip_link
        self._vessel = case.rest[vessel]
        self._vertices = cache(lambda step: case.vertices(step * STEP)[vessel])
        self._truth = Truth(case.robot.meshes, self._vessel.triangles)
        self._loops = [self._loop(kind) for kind in (TWIST, JOINT_JOG)]

    def _loop(self, kind: str) -> SimulatedLoop:
        command = {"type": kind, "input": "in", "output": "out", "tip_link": self._tip_link}
        arm = {
            "urdf": self._case.urdf,
            "package_paths": self._case.package_paths,
            "command": command,
        }
        settings = {
            "world_frame": self._robot.root_link,
            "robots": {"arm": arm | {"joint_topics": ["joints"]}},
            "anatomy": {"vessel": {"topic": "vessel"}},
            "safety": {"reaction_time": _REACTION},
        }
        return SimulatedLoop(parse_settings(settings), {"vessel": self._vessel})

    def run(self, seed: int, filtered: bool) -> Outcome:
        """Without the filter, it ends as soon as the robot has crossed."""
        rng, outcome = np.random.default_rng(seed), Outcome()
        first, speed = int(rng.integers(_BREATH_STEPS)), rng.uniform(*_SPEEDS)
        arm, target = self._start(rng, self._vertices(first))
        heading, turn = rng.normal(size=3), rng.normal(size=3) * 0.1 * (seed % 4 > 1)
        loop, level, taken, shares = self._loops[seed % 2], None, 0.0, []
        loop.begin(NETWORK, rng)
        vertices = self._vertices(first)
        distance, toward = self._truth.nearest(arm.poses, vertices)
        # Some lean on the vessel for a whole breath, which brings it to the waiting tool.
        drive = _DRIVE if seed % 5 else _BREATH_STEPS
        for step in range(_WAIT + drive + _SLIDE):
            sliding = step - _WAIT - drive
            if sliding >= 0:
                heading -= toward * (heading @ toward)
                twist = np.concatenate([speed * direction(heading), np.zeros(3)])
            else:
                twist = np.concatenate([speed * direction(target - arm.tip), turn]) * (
                    step >= _WAIT
                )
            rates = arm.rates(twist)
            if filtered:
                sample = {} if step % _STEPS_PER_SHAPE else {"vessel": vertices}
                state, rates = loop.step(arm, sample, twist)
                if state.level is Level.STOP and level is not Level.STOP:
                    outcome.stops.append(distance)
                outcome.missed += distance < STOP and state.speed_scale > 0
                outcome.blind += state.level is Level.UNKNOWN and step >= _WAIT
                level = state.level
            if sliding >= _RAMP:
                shares.append((arm.jacobian @ rates) @ twist / speed**2)
            # The tissue takes its step first, so that the robot's own part can be told apart.
            vertices = self._vertices(first + step + 1)
            may_cross = distance < STOP + _LONGEST_STEP
            before = self._truth.nearest(arm.poses, vertices)[0] if may_cross else distance
            arm.move(rates, STEP)
            distance, toward = self._truth.nearest(arm.poses, vertices)
            taken = max(taken + min(before, STOP) - min(distance, STOP), 0.0)
            outcome.intrusion = max(outcome.intrusion, taken)
            outcome.least = min(outcome.least, distance)
            outcome.crossed |= distance < STOP <= before
            if outcome.crossed and not filtered:
                break
        outcome.survival = float(np.mean(shares)) if shares else math.nan
        return outcome

    def _start(self, rng: np.random.Generator, vertices: Floats) -> tuple[SimulatedArm, Floats]:
        """A pose that aims at a random point of the vessel, drawn back until it is nearly clear."""
        poses = list(self._case.joints.values())
        for _ in range(100):
            joints = poses[rng.integers(len(poses))]
            arm = SimulatedArm(self._robot, self._tip_link, joints)
            target = vertices[rng.choice(self._vessel.triangles.ravel())]
            goal = target + rng.uniform(0.02, 0.035) * direction(rng.normal(size=3))
            for _ in range(20):
                arm.move(arm.rates(np.concatenate([goal - arm.tip, np.zeros(3)])), 0.3)
            in_range = all(
                joint.limits[0] <= arm.joints[joint.name] <= joint.limits[1]
                for joint in self._robot.joints
                if joint.limits and joint.name in arm.joints
            )
            if in_range and 0.8 * SLOW < self._truth.nearest(arm.poses, vertices)[0] < 1.3 * SLOW:
                return arm, target
        raise ProximityError("the arm has no pose near the vessel from which to start a trial")
