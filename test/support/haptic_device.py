"""A haptic device in simulation: a damped mass whose pose is sampled, and answered late."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from proximity_monitor.config.force_outputs import ForceOutputSettings
from proximity_monitor.safety.force_gate import ForceGate

MASS, DAMPING = 0.15, 2.0
START = 1_700_000_000_000_000_000
TICK = 250_000
"""Nanoseconds. The mass moves in closed form between two ticks."""


@dataclass
class Trace:
    positions: np.ndarray
    velocities: np.ndarray
    forces: np.ndarray
    """At each tick."""
    sent: np.ndarray
    """For each pose."""

    @property
    def energy_gained(self):
        """At each tick: the work of the displayed force so far, less what the device's damping
        took while there was one. A passive contact keeps this at or below zero."""
        touching = self.forces.any(axis=1)
        work = (self.forces[1:] * np.diff(self.positions, axis=0)).sum(axis=1)
        heat = DAMPING * np.square(self.velocities[1:]).sum(axis=1) * TICK * 1e-9
        return np.cumsum(work - heat * touching[1:])


def simulate(feel, hand, start, seconds, delay, period=0.001, gated=True, velocity=0.0, **keys):
    """`feel(stamp, position, velocity)` gives a `ForceSample`, and `hand(t, ...)` a force."""
    settings = ForceOutputSettings(
        robot="arm", topic="out", enable_topic="on", device_damping=DAMPING, **keys
    )
    gate, on_the_way = ForceGate(settings), deque()
    gate.enable(True, START)
    position, velocity, force = np.array(start, float), np.zeros(3) + velocity, np.zeros(3)
    decay, rows, sent = np.exp(-DAMPING / MASS * TICK * 1e-9), [], []
    for now in range(START, START + round(seconds * 1e9), TICK):
        if (now - START) % round(period * 1e9) == 0:
            on_the_way.append((now + round(delay * 1e9), feel(now, position, velocity)))
        while on_the_way and on_the_way[0][0] <= now:
            sample = on_the_way.popleft()[1]
            gate.supervise("", now)
            force = np.array((gate.take(sample, now, now) if gated else sample.wrench).force)
            sent.append(force)
        terminal = (force + hand((now - START) * 1e-9, position, velocity)) / DAMPING
        coasting = (velocity - terminal) * (1 - decay) * MASS / DAMPING
        position = position + terminal * TICK * 1e-9 + coasting
        velocity = terminal + (velocity - terminal) * decay
        rows.append((position, velocity, force))
    return Trace(*np.array(rows).transpose(1, 0, 2), np.array(sent))
