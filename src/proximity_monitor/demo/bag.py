"""`demo --record`: a folder with a bag, and all that is needed to replay it."""

import shlex
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import yaml

from proximity_monitor.demo.procedure import (
    JOINT_TOPIC,
    ROBOT,
    URDF,
    WORLD,
    Script,
    Update,
    body_topic,
    parameters,
)
from proximity_monitor.errors import ProximityError
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.monitor.reports import Report
from proximity_monitor.replay.bag_writer import BagWriter
from proximity_monitor.replay.typestore import OURS, header, message_type, sequence, typestore
from proximity_monitor.safety.guard import Verdict
from proximity_monitor.wire import topics
from proximity_monitor.wire.outgoing import Encoder
from proximity_monitor.wire.safety import state_message

_BAG, _CONFIG, _OUT = "demo", "monitor.yaml", "replay"


def check_folder(folder: Path) -> None:
    """Raise unless it is new or empty."""
    try:
        taken = any(folder.iterdir())
    except FileNotFoundError:
        return
    except OSError as error:
        raise ProximityError(f"cannot record into {folder}: {error.strerror}") from None
    if taken:
        raise ProximityError(f"cannot record into {folder}: it is not empty")


def replay_command(folder: Path) -> str:
    """What to type in a shell."""
    start = folder.absolute() if str(folder).startswith("-") else folder
    bag, config, out = (str(start / name) for name in (_BAG, _CONFIG, _OUT))
    options = ["--config", config, "--out", out, "--live"]
    return shlex.join(["proximity-monitor", "replay", bag, *options])


@contextmanager
def recorded(folder: Path, procedure: Script, device: str) -> Iterator[BagWriter]:
    """Yield the bag. Ctrl-C keeps what it holds by then; an error leaves nothing."""
    check_folder(folder)
    typestore()  # Slow to load, which would otherwise stall the procedure's first step.
    interrupted = False
    with BagWriter(folder / _BAG) as bag:
        try:
            yield bag
        except KeyboardInterrupt:
            interrupted = True
    # The robot travels with the bag, so that the folder can be moved to another machine.
    settings = parameters(device, procedure.meshes)
    settings["robots"][ROBOT]["urdf"] = Path(shutil.copy(URDF, folder)).name
    document = {"/**": {"ros__parameters": settings}}
    (folder / _CONFIG).write_text(yaml.safe_dump(document, sort_keys=False))
    if interrupted:
        raise KeyboardInterrupt


class Transcript:
    """For the monitor in one process: writes the messages that its nodes would have exchanged."""

    def __init__(self, bag: BagWriter, procedure: Script) -> None:
        self._bag = bag
        self._configured = set(procedure.meshes)
        self._added: list[str] = []
        self._encoder = Encoder(message_type, sequence)

    def inputs(
        self,
        stamp: int,
        joints: Mapping[str, float],
        bodies: Mapping[str, Update],
        revisions: Mapping[str, int],
    ) -> None:
        """The joints, and what is new of `bodies`."""
        self._bag.joints(JOINT_TOPIC, stamp, list(joints), list(joints.values()))
        for name, update in bodies.items():
            if name not in self._configured and name not in self._added:
                self._add(name, stamp)
            start = body_topic(name), stamp, WORLD, revisions[name]
            if update is None:
                nothing = (sequence(code, []) for code in "fII")
                gone = message_type(OURS + "BodyMesh")(header(stamp, WORLD), 0, True, *nothing)
                self._bag.write(topics.mesh_topic(body_topic(name)), gone, stamp, latched=True)
            elif isinstance(update, Mesh):
                self._bag.mesh(*start, update.vertices, update.triangles)
            else:
                self._bag.vertices(*start, update)

    def outputs(self, distances: Report, forces: Report, verdict: Verdict) -> None:
        """One cycle of each node."""
        stamp, write = distances.stamp, self._bag.write
        write(topics.PAIRS, self._encoder.pairs(distances), stamp)
        write(topics.IMPACTS, self._encoder.impacts(distances), stamp)
        write(topics.WRENCHES, self._encoder.wrenches(forces), stamp)
        state = state_message(message_type, verdict.worst, stamp, WORLD)
        for topic in (topics.STATE, topics.state_topic(ROBOT)):
            write(topic, state, stamp)

    def _add(self, name: str, stamp: int) -> None:
        self._added.append(name)
        entries = [message_type(OURS + "Structure")(n, body_topic(n), "") for n in self._added]
        message = message_type(OURS + "StructureArray")(
            header=header(stamp), node="/nbody_node", structures=entries
        )
        self._bag.write(topics.STRUCTURES, message, stamp, latched=True)
