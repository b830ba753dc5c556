"""Decides whether a device gets a force. It is given the time and knows nothing of ROS."""

from proximity_monitor.config.force_outputs import ForceOutputSettings
from proximity_monitor.monitor.reactions import ZERO, ForceSample, Wrench
from proximity_monitor.monitor.stamps import CLOCK_TOLERANCE, SECOND
from proximity_monitor.safety.force_shaping import Shaper

_SUPERVISION = 0.5
"""Seconds after which the last word on the robot's state no longer counts."""
_LARGEST = 1e12
"""No number of a real contact comes near this, and no product of such numbers overflows."""


class ForceGate:
    """Each method returns the wrench to send now, or None to send nothing.

    A device keeps the last wrench that it got, and may change its mode on any. So a release is
    one zero and then silence, and a gate that has sent nothing has nothing to release.
    `now` is in nanoseconds on a steady clock, and `clock` on that of the stamps.
    """

    def __init__(self, settings: ForceOutputSettings) -> None:
        self._settings = settings
        self._shaper: Shaper | None = None
        self._enabled_at: int | None = None
        self._supervised_at: int | None = None
        self._robot_fault = ""
        self._sampled_at = 0
        self._clock, self._clock_moved_at = 0, 0
        self._closed = False
        self._why = "no wrench has arrived"

    @property
    def is_open(self) -> bool:
        """Whether the device holds a wrench of ours."""
        return self._shaper is not None

    def enable(self, enabled: bool, now: int) -> Wrench | None:
        """The operator's wish."""
        self._enabled_at = now if enabled and not self._closed else None
        return self.watch(now)

    def supervise(self, fault: str, now: int) -> Wrench | None:
        """Why the robot's state is UNKNOWN, or "". Call it in every cycle."""
        self._robot_fault, self._supervised_at = fault, now
        return self.watch(now)

    def watch(self, now: int) -> Wrench | None:
        """Release a force that nothing has renewed."""
        if fault := self._standing_fault(now):
            return self.release(fault)
        timeout = self._settings.timeout
        if now - self._sampled_at > timeout * SECOND:
            return self.release(f"no wrench has arrived for {timeout:g} s")
        return None

    def take(self, sample: ForceSample, clock: int, now: int) -> Wrench | None:
        """A sample has arrived."""
        elapsed, self._sampled_at = (now - self._sampled_at) / SECOND, now
        if clock != self._clock:
            self._clock, self._clock_moved_at = clock, now
        if fault := self._standing_fault(now) or self._fault_of(sample, clock, now):
            return self.release(fault)
        if self._shaper is None:
            self._shaper, elapsed = Shaper(self._settings), 0.0
        age = (clock - sample.pose_stamp) / SECOND
        return self._shaper.shape(sample.wrench, sample.stiffness, sample.damping, age, elapsed)

    def release(self, why: str) -> Wrench | None:
        """Let go. The force is ramped in again once a sample finds nothing wrong."""
        held, self._shaper, self._why = self._shaper, None, why
        return None if held is None else ZERO

    def close(self) -> Wrench | None:
        """Let go for good."""
        self._closed, self._enabled_at = True, None
        return self.release("closed")

    def status(self) -> tuple[bool, str]:
        """Whether all is as the operator wishes, and in words."""
        if self._enabled_at is None:
            return True, "not enabled"
        if (shaper := self._shaper) is None:
            return False, f"released: {self._why}"
        limited = f", which limits the force to {shaper.limit:.0%}" if shaper.limit < 1 else ""
        return True, f"active, with a lag of {1e3 * shaper.lag:.1f} ms{limited}"

    def _standing_fault(self, now: int) -> str:
        if self._enabled_at is None:
            return "no wrench has arrived since it was enabled"
        patience = self._settings.enable_timeout
        if patience and now - self._enabled_at > patience * SECOND:
            return f"nothing has come on {self._settings.enable_topic} for {patience:g} s"
        if self._supervised_at is None or now - self._supervised_at > _SUPERVISION * SECOND:
            return "the robot's state is not being judged"
        return self._robot_fault

    def _fault_of(self, sample: ForceSample, clock: int, now: int) -> str:
        if sample.fault:
            return sample.fault
        timeout, age = self._settings.timeout, (clock - sample.stamp) / SECOND
        if now - self._clock_moved_at > timeout * SECOND:
            return "the clock has stopped"
        if age > timeout:
            return f"the wrench is {age:.3g} s old, past the timeout of {timeout:g} s"
        if sample.stamp > clock + CLOCK_TOLERANCE or min(sample.stamp, sample.pose_stamp) <= 0:
            return "the wrench's stamp is zero or in the future"
        numbers = (*sample.wrench.force, *sample.wrench.torque, sample.stiffness, sample.damping)
        # Written so that a NaN fails.
        if not (sum(map(abs, numbers)) < _LARGEST and min(numbers[-2:]) >= 0):
            return "the wrench holds a number that is not finite, or is out of range"
        return ""
