"""Opens a rosbag, a folder or a lone file, and streams its messages as they were recorded."""

import re
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from string import digits

import yaml
from rosbags.rosbag2 import Reader

from proximity_monitor.errors import ProximityError
from proximity_monitor.replay.salvage import Record, salvage, zstd

_STORAGE = re.compile(r"(.*)(\.mcap|\.db3)(\.zstd)?", re.DOTALL)
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
"""No serialised message starts so, which tells a compressed one even in a lone file."""


def bag_name(path: Path) -> str:
    """A folder's name, or a lone file's without its endings."""
    match = None if path.is_dir() else _STORAGE.fullmatch(path.name)
    return match[1] if match else path.name


def bag_files(path: Path) -> list[Path]:
    """The storage files that are there, in the order of their numbers."""
    if not path.is_dir():
        return [path]
    files = [file for file in path.iterdir() if _STORAGE.fullmatch(file.name) and file.is_file()]
    # A recorder that was stopped while it compressed leaves both forms.
    files = [file for file in files if file.with_suffix("") not in files]
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), file.name))


class Bag:
    """A context manager. Damage raises nothing: it is added to `faults`, and the rest is read."""

    def __init__(self, path: Path) -> None:
        self.faults: list[str] = []
        self.counts: Counter[tuple[str, str]] = Counter()
        """Messages, by topic and type."""
        self.length = 0
        """Nanoseconds of record time, in the files that are whole."""
        self.end = 0
        """The last record time in those."""
        self._path = path
        self._parts: list[tuple[str, Path]] = []
        """Each storage file's own name, and where it can be opened."""

    def __enter__(self) -> "Bag":
        with ExitStack() as stack:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="replay-")))
            try:
                self._survey(scratch)
            except OSError as error:
                raise ProximityError(f"cannot read it: {error.strerror or error}") from None
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def topics(self) -> dict[str, str]:
        """The type of each topic that has messages."""
        return {topic: kind for (topic, kind), count in self.counts.items() if count}

    def contents(self) -> str:
        """What it holds, for an error."""
        listed = [f"{topic} ({kind}, {n})" for (topic, kind), n in sorted(self.counts.items())]
        return "; ".join([f"it holds {', '.join(listed) or 'no topics'}", *self.faults])

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        for name, file in self._parts:
            for record in self._read(name, file, topics):
                if not record.data.startswith(_ZSTD_MAGIC):
                    yield record
                    continue
                try:
                    yield record._replace(data=zstd.decompress(record.data))
                except zstd.ZstdError:
                    self.fault(f"a message on {record.topic} cannot be decompressed")

    def fault(self, text: str) -> None:
        if text not in self.faults:
            self.faults.append(text)

    def _survey(self, scratch: Path) -> None:
        files, promised = self._storage_files()
        for number, file in enumerate(files):
            self._parts.append((file.name, self._opened(file, scratch / str(number))))
            try:
                with Reader(self._parts[-1][1]) as reader:
                    self.length += reader.duration
                    self.end = max(self.end, reader.end_time)
                    found = [
                        (each.topic, each.msgtype, each.msgcount) for each in reader.connections
                    ]
            except Exception:  # Damage surfaces as whatever the parser happened to trip over.
                self.fault(f"{file.name} is cut short or damaged")
                self.counts.update(record[:2] for record in salvage(self._parts[-1][1]))
                continue
            for topic, kind, count in found:
                self.counts[topic, kind] += count
        if (held := sum(self.counts.values())) < promised:
            self.fault(f"{held} of its {promised} messages are there")

    def _storage_files(self) -> tuple[list[Path], int]:
        """Also how many messages the metadata says that they hold."""
        path = self._path
        if not path.exists():
            raise ProximityError("there is no such file or folder")
        if not path.is_dir():
            if not (path.is_file() and _STORAGE.fullmatch(path.name)):
                raise ProximityError("a bag is a rosbag2 folder, or one .mcap or .db3 file")
            return [path], 0
        if not (files := bag_files(path)):
            within = min((each.parent.name for each in path.glob("*/metadata.yaml")), default="")
            hint = within and f" (did you mean {within!r} in it?)"
            raise ProximityError(
                f"the folder holds no .mcap or .db3 file, so it is not a bag{hint}"
            )
        try:
            text = (path / "metadata.yaml").read_bytes()
            metadata = yaml.safe_load(text)["rosbag2_bagfile_information"]
            names = [Path(name).name for name in metadata["relative_file_paths"]]
            promised = int(metadata["message_count"])
        except (OSError, yaml.YAMLError, KeyError, TypeError, ValueError):
            self.fault("it has no usable metadata.yaml, so its recorder may not have finished")
            return files, 0
        for name in names:
            if not (path / name).is_file():
                self.fault(f"{name} is missing")
        listed = [path / name for name in names if _STORAGE.fullmatch(name)]
        stems = {bag_name(file) for file in listed}
        series = {stem.rstrip(digits) for stem in stems}
        for file in files:
            if (stem := bag_name(file)) not in stems and stem.rstrip(digits) in series:
                self.fault(f"metadata.yaml does not list {file.name}")
                listed.append(file)
        return [file for file in listed if file.is_file()], promised

    def _opened(self, file: Path, stem: Path) -> Path:
        """The file under a plain name, since SQLite would read a ? or # in its own as a URI's."""
        journal = file.with_name(file.name + "-wal")
        if journal.is_file() and journal.stat().st_size:
            self.fault(f"{journal.name} holds messages that were never merged into the bag")
        if file.suffix != ".zstd":
            (plain := stem.with_suffix(file.suffix)).symlink_to(file.absolute())
            return plain
        plain = stem.with_suffix(Path(file.stem).suffix)
        with zstd.open(file, "rb") as packed, plain.open("wb") as unpacked:
            try:
                while block := packed.read1(2**20):
                    unpacked.write(block)
            except (EOFError, zstd.ZstdError):
                self.fault(f"{file.name} is cut short or damaged")
        return plain

    def _read(self, name: str, file: Path, topics: Collection[str]) -> Iterator[Record]:
        done = 0
        try:
            with Reader(file) as reader:
                wanted = [each for each in reader.connections if each.topic in topics]
                for connection, time, data in reader.messages(wanted) if wanted else ():
                    yield Record(connection.topic, connection.msgtype, time, data)
                    done += 1
        except Exception:
            self.fault(f"{name} is cut short or damaged")
            yield from islice((each for each in salvage(file) if each.topic in topics), done, None)
