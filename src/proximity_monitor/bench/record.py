"""All that one run of the benchmark has found, and what it ran on."""

import math
import os
import platform
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import datetime, timezone
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from proximity_monitor import __version__
from proximity_monitor.bench.given import Given
from proximity_monitor.bench.timing import LeftOut, Row

FORMAT = 1
"""Of the JSON document. It rises when a key is removed or changes its meaning."""

_LIBRARIES = (
    *("numpy", "scipy", "numba", "llvmlite", "pyopencl", "rclpy"),
    *("coal", "python-fcl", "ipctk", "libigl", "fcpw"),
)


@dataclass
class Section:
    """What came of one workload."""

    name: str
    rows: list[Row] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    failure: str | None = None
    seconds: float | None = None
    """How long it took, once it has ended."""


@dataclass
class Record:
    started: str
    machine: dict[str, Any]
    versions: dict[str, str]
    inputs: dict[str, Any]
    sections: list[Section] = field(default_factory=list)
    complete: bool = False
    """Whether every workload has had its turn."""

    @classmethod
    def begin(cls, given: Given) -> "Record":
        machine = {
            "processor": _processor(),
            "cores": _cores(),
            "system": platform.platform(),
            "devices": given.devices,
        }
        inputs = {
            "scale": given.scale,
            "case": given.case_file and given.case_file.name,
            "meshes": [specimen.name for specimen in given.meshes],
        }
        now = datetime.now(timezone.utc).isoformat(timespec="seconds")
        return cls(now, machine, _versions(), inputs)

    @property
    def rows(self) -> list[Row]:
        return [row for section in self.sections for row in section.rows]

    @property
    def is_sound(self) -> bool:
        """No answers differ, and no workload failed."""
        return all(row.agrees for row in self.rows) and all(
            section.failure is None for section in self.sections
        )

    def document(self) -> Any:
        """For strict JSON: what is not finite becomes null."""
        return _plain(
            {
                "format": FORMAT,
                "started": self.started,
                "complete": self.complete,
                "machine": self.machine,
                "versions": self.versions,
                "inputs": self.inputs,
                "workloads": {
                    section.name: {
                        "seconds": section.seconds,
                        "failure": section.failure,
                        "left_out": [each._asdict() for each in section.left_out],
                    }
                    for section in self.sections
                },
                "results": [
                    {"of": section.name, **asdict(row), "ratio": row.ratio, "agrees": row.agrees}
                    for section in self.sections
                    for row in section.rows
                ],
            }
        )


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_plain(each) for each in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    models = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    return models[0] if models else platform.machine()


def _cores() -> int | None:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


def _versions() -> dict[str, str]:
    versions = {"proximity_monitor": __version__, "python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions
