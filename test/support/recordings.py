"""Bags of the workbench's arm and organ, and the command that replays them."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path

import trimesh
from support.ros import write_config
from support.workbench import HAND_GAP, ORGAN, TRIANGLES, at, write_urdf

from proximity_monitor.cli.main import main
from proximity_monitor.replay.bag_writer import BagWriter

JOINTS = ("slide", "turn", "jaw")


def configure(folder, arm=None, organ=None, **more):
    """The organ is a file, unless `organ` gives a topic. None takes a key out of `arm`."""
    folder.mkdir(exist_ok=True)
    trimesh.Trimesh(ORGAN, TRIANGLES).export(folder / "organ.obj", digits=12)
    arm = {"urdf": write_urdf(folder), "joint_topics": ["joints"], **(arm or {})}
    organ = organ or {}
    if "topic" not in organ:
        organ = {"file": "organ.obj", "units": "m", **organ}
    return write_config(
        folder,
        **{"static_transforms": {"base": {}}, **more},
        robots={"arm": {key: value for key, value in arm.items() if value is not None}},
        anatomy={"organ": organ},
    )


def times(seconds, rate=100):
    return [step / rate for step in range(round(seconds * rate) + 1)]


def put_hand(bag, t, gap, recorded=None, topic="joints"):
    """A joint state that has the hand `gap` from the organ's near face."""
    time = None if recorded is None else at(recorded)
    bag.joints(topic, at(t), JOINTS, [HAND_GAP - gap, 0.0, 0.0], time)


def dip(least, seconds=2.0):
    """The gap as a function of time: down at 40 mm/s to `least`, half way, and up again."""
    return lambda t: least + 0.04 * abs(t - seconds / 2)


def record(path, gap, seconds=2.0, storage="mcap", rate=100):
    with BagWriter(path, storage) as bag:
        for t in times(seconds, rate):
            put_hand(bag, t, gap(t))
    return path


@dataclass
class Replayed:
    code: int
    out: Path

    @property
    def summary(self):
        return json.loads((self.out / "summary.json").read_text())

    @property
    def organ(self):
        return self.summary["structures"]["organ"]

    def rows(self, name="events.csv", **having):
        with (self.out / name).open(newline="", encoding="utf-8") as file:
            return [row for row in csv.DictReader(file) if having.items() <= row.items()]


def replay(bags, config, *flags, out=None):
    bags = bags if isinstance(bags, list) else [bags]
    out = out or config.parent / "out"
    words = ["replay", *bags, "--config", config, "--out", out, *flags]
    return Replayed(main([str(word) for word in words]), out)
