"""Lets a starting node read what the running ones on its host know, without waiting for DDS.

Discovery may take seconds, and a node that has found a robot but not yet its peer would report
clear space where a structure was added. A notice counts only while its writer holds a lock on it,
so none outlives its node.
"""

import fcntl
import json
import secrets
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import IO

from proximity_monitor.compute.cache import cache_folder

Entry = tuple[str, str, str]


class Notices:
    """Lists of structures, shared by the nodes that have the same `scope`."""

    def __init__(self, scope: str) -> None:
        self._folder = cache_folder() / "structures"
        self._prefix = sha256(scope.encode()).hexdigest()[:16]
        self._path = self._folder / f"{self._prefix}.{secrets.token_hex(8)}.jsonl"
        self._file: IO[str] | None = None

    def read(self) -> list[Entry]:
        """All that running nodes have posted."""
        found: list[Entry] = []
        for path in sorted(self._folder.glob("*.jsonl")):
            with suppress(OSError, ValueError, TypeError), path.open(encoding="utf-8") as file:
                if _is_abandoned(file):
                    path.unlink()
                elif path.name.startswith(self._prefix):
                    for name, topic, settings in map(json.loads, file):
                        found.append((str(name), str(topic), str(settings)))
        return found

    def post(self, entry: Entry) -> None:
        """Add to this node's notice. Raises `OSError`."""
        if self._file is None:
            self._folder.mkdir(parents=True, exist_ok=True)
            # Locked before it has its name, or a reader could take it for abandoned.
            file = self._path.with_suffix(".draft").open("w", encoding="utf-8")
            fcntl.flock(file, fcntl.LOCK_EX)
            Path(file.name).replace(self._path)
            self._file = file
        print(json.dumps(entry), file=self._file, flush=True)

    def withdraw(self) -> None:
        """Take this node's notice down."""
        if self._file is not None:
            with suppress(OSError), self._file:
                self._path.unlink()
            self._file = None


def _is_abandoned(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
