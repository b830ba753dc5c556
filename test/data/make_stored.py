"""Writes `stored_<summary version>/`: a bag with every message type, and its summary.

    . scripts/env.sh && PYTHONPATH=test:$PYTHONPATH python test/data/make_stored.py

Once a version is released, its folder must never be made again: it is what later ones must read.
"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from support.recordings import configure, dip, put_hand, replay, times
from support.workbench import ORGAN, TRIANGLES, URDF, at, shifted

from proximity_monitor.replay.bag_writer import BagWriter
from proximity_monitor.replay.summary import VERSION
from proximity_monitor.replay.typestore import OURS, blank, header, typestore


def main():
    folder = Path(__file__).parent / f"stored_{VERSION}"
    shutil.rmtree(folder, ignore_errors=True)
    with BagWriter(folder / "bag") as bag:
        bag.mesh("organ", at(0), "world", 7, ORGAN, TRIANGLES)
        bag.description("robot_description", URDF)
        for t in times(1, 20):
            put_hand(bag, t, dip(-0.002, 1)(t))
            bag.vertices("organ", at(t), "world", 7, shifted(0.001 * t))
        for name in sorted(name for name in typestore().types if name.startswith(OURS)):
            message = blank(name)
            if hasattr(message, "header"):
                message.header = header(at(1), "world")
            bag.write(f"types/{name.removeprefix(OURS)}", message, at(1))
    with TemporaryDirectory() as scratch:
        arm = {"urdf": None, "description_topic": "robot_description"}
        config = configure(Path(scratch), arm, {"topic": "organ"})
        shutil.copy(config, folder)
        shutil.copy(replay(folder / "bag", config).out / "summary.json", folder)


if __name__ == "__main__":
    main()
