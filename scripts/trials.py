"""Runs the closed-loop trials on a case's arm and vessel, and prints what came of them.

    . scripts/env.sh && python scripts/trials.py CASE.json --data DIR

It exits with 1 if the filtered robot ever went below stop_distance by its own motion.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from rich.progress import track

from proximity_monitor.bench.case import load_case
from proximity_monitor.bench.trials import SLOW, STOP, Outcome, Trials
from proximity_monitor.errors import ProximityError


def summary(on: list[Outcome], off: list[Outcome]) -> dict[str, str]:
    stops = 1e3 * np.array([distance for each in on for distance in each.stops] or [np.nan])
    survival = 100 * np.array([each.survival for each in on])
    pushed = [each for each in on if each.least < STOP]
    return {
        "trials": f"{len(on)}",
        "the robot crossed stop_distance, filter off": f"{sum(each.crossed for each in off)}",
        "the robot crossed stop_distance, filter on": f"{sum(each.crossed for each in on)}",
        "the tissue brought the distance below it": f"{len(pushed)}",
        "the most that the robot then took (mm)": f"{1e3 * max(e.intrusion for e in on):.4f}",
        "least distance (mm)": f"{1e3 * min(each.least for each in on):.2f}",
        "steps below it with a speed scale above 0": f"{sum(each.missed for each in on)}",
        "entries into STOP": f"{sum(len(each.stops) for each in on)}",
        "their distance: least, median, most (mm)": _spread(stops, [0, 0.5, 1]),
        "those beyond slow_distance": f"{(stops > 1e3 * SLOW).sum()}",
        "trials with a STOP that never came to it": str(
            sum(bool(each.stops) and each.least >= STOP for each in on)
        ),
        "steps in UNKNOWN": f"{sum(each.blind for each in on)}",
        "sliding that survived: mean (%)": f"{survival.mean():.1f}",
        "the same: least, 5th percentile, median": _spread(survival, [0, 0.05, 0.5]),
    }


def _spread(values: np.ndarray, shares: list[float]) -> str:
    return ", ".join(f"{value:.1f}" for value in np.quantile(values, shares))


def main() -> int:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("case", type=Path)
    parser.add_argument("--data", type=Path, help="where its paths start (default: its folder)")
    parser.add_argument("--vessel", default="portal_vein")
    parser.add_argument("--tip-link", default="PSM1_tool_tip_link")
    parser.add_argument("--count", type=int, default=1000, help="the seeds start at 0")
    args = parser.parse_args()
    if args.count < 1:
        parser.error("--count must be at least 1")
    trials = Trials(load_case(args.case, args.data or args.case.parent), args.vessel, args.tip_link)
    on, off = [], []
    for seed in track(range(args.count), "Trials", transient=True):
        on.append(trials.run(seed, filtered=True))
        off.append(trials.run(seed, filtered=False))
        if on[-1].crossed or on[-1].intrusion:
            print(f"seed {seed}: {on[-1]}", flush=True)
    for name, value in summary(on, off).items():
        print(f"{name:46}{value}")
    return int(any(each.crossed for each in on))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except ProximityError as error:
        sys.exit(f"trials.py: {error}")
