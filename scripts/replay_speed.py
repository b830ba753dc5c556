"""Times `proximity-monitor replay`, start-up included, and measures its peak memory.

    . scripts/env.sh && python scripts/replay_speed.py CASE.json --data DIR

It records the case with joints at 100 Hz and anatomy at 30 Hz, and with joints alone against the
anatomy's files: the whole case over and over, and its first fifth, before the tool is in tissue.
Each is also made ten times as long. Run it twice, to fill the caches.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import yaml

from proximity_monitor.bench.case import ANATOMY_RATE, JOINT_RATE, Case, load_case, there_and_back
from proximity_monitor.replay.bag_writer import BagWriter

START = 1_700_000_000 * 10**9


def record(case: Case, path: Path, seconds: float, streams_anatomy: bool, turn: float) -> None:
    """The joints go back and forth through the case, up to its time `turn`."""
    times, names = list(case.joints), list(next(iter(case.joints.values())))
    values = np.array([[frame[name] for name in names] for frame in case.joints.values()])
    rates = {"joints": JOINT_RATE} | ({"anatomy": ANATOMY_RATE} if streams_anatomy else {})
    due = [(n / hz, what) for what, hz in rates.items() for n in range(int(seconds * hz) + 1)]
    with BagWriter(path) as bag:
        for name, mesh in case.rest.items() if streams_anatomy else ():
            bag.mesh(name, START, "world", 1, mesh.vertices, mesh.triangles)
        for t, what in sorted(due):
            stamp = START + round(t * 1e9)
            if what == "anatomy":
                for name, vertices in case.vertices(t).items():
                    bag.vertices(name, stamp, "world", 1, vertices)
                continue
            phase = there_and_back(t, turn)
            now = [np.interp(phase, times, column) for column in values.T]
            bag.joints("measured_js", stamp, names[:-1], now[:-1])
            bag.joints("jaw/measured_js", stamp, names[-1:], now[-1:])


def configure(raw: dict[str, Any], data: Path, streams_anatomy: bool) -> str:
    robot = {
        "urdf": str(data / raw["urdf"]),
        "package_paths": [str(data / "robots")],
        "joint_topics": ["measured_js", "jaw/measured_js"],
    }
    anatomy = {
        name: {"topic": name}
        if streams_anatomy
        else {"file": str(data / file), "units": raw["units"], "frame": "patient"}
        for name, file in raw["structures"].items()
    }
    fixed = {"patient": {"xyz": raw["offset"]}}
    settings = {"robots": {"arm": robot}, "anatomy": anatomy, "static_transforms": fixed}
    return yaml.safe_dump({"/**": {"ros__parameters": settings}})


def measure(bag: Path, config: Path) -> tuple[float, float, float]:
    """Seconds by the clock and of CPU, and megabytes."""
    command = [sys.executable, "-m", "proximity_monitor", "replay", str(bag)]
    command += ["--config", str(config), "--out", f"{bag}_out"]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if not Path(f"{bag}_out", "summary.json").exists():
        raise SystemExit(f"the replay ended with {os.waitstatus_to_exitcode(status)}")
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("case", type=Path)
    parser.add_argument("--data", type=Path, help="where its paths start (default: its folder)")
    parser.add_argument("--short", action="store_true", help="leave out the long bags")
    args = parser.parse_args()
    data = (args.data or args.case.parent).resolve()
    case, raw = load_case(args.case, data), json.loads(args.case.read_text())
    print(f"{'':16}{'bag s':>8}{'wall s':>8}{'CPU s':>8}{'x real':>8}{'peak MB':>9}")
    end = max(case.joints)
    for title, streams, length, turn in (
        ("live rates", True, end, end),
        ("joints", False, 60, end),
        ("joints, outside", False, 60, end / 5),
    ):
        for seconds in [length] if args.short else [length, 10 * length]:
            with TemporaryDirectory() as folder:
                bag, config = Path(folder, "bag"), Path(folder, "monitor.yaml")
                config.write_text(configure(raw, data, streams))
                record(case, bag, seconds, streams, turn)
                wall, cpu, peak = measure(bag, config)
            figures = f"{seconds:8.0f}{wall:8.1f}{cpu:8.1f}{seconds / wall:8.1f}{peak:9.0f}"
            print(f"{title:16}{figures}", flush=True)


if __name__ == "__main__":
    main()
