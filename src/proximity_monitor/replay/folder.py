"""An output folder. Each file appears whole, and only what we wrote is ever replaced.

A manifest lists our files by their digests, so one that has since been edited is the user's.
"""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from proximity_monitor.errors import ProximityError

MANIFEST = ".proximity-monitor"


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._digests: dict[str, list[str]] = {}
        self._note: Any = None
        manifest = path / MANIFEST
        if os.path.lexists(manifest):
            try:
                held = json.loads(manifest.read_bytes())
                self._digests = {
                    name: list(digests)
                    for name, digests in held["files"].items()
                    if name == Path(name).name and not name.startswith(".")
                }
                self._note = held["note"]
            except (OSError, ValueError, KeyError, TypeError, AttributeError):
                raise self._not_ours(MANIFEST) from None

    @property
    def note(self) -> Any:
        """What the last writer left with its files, if they are all still as it wrote them."""
        return self._note if all(map(self._is_ours, self._digests)) else None

    def check(self, names: Iterable[str]) -> None:
        """Raise unless these can be written."""
        for name in names:
            if os.path.lexists(self.path / name) and not self._is_ours(name):
                raise self._not_ours(name)

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """A place to write in, for `publish`. It goes away, and so does a folder left empty."""
        created = not self.path.exists()
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".draft-", dir=self.path) as draft:
                yield Path(draft)
        except OSError as error:
            raise ProximityError(
                f"cannot write in {self.path}: {error.strerror or error}"
            ) from None
        finally:
            if created:
                with suppress(OSError):
                    self.path.rmdir()

    def publish(self, draft: Path, last: str, note: Any = None) -> None:
        """Put the draft in place of all our files. Whenever `last` is there, so is the rest."""
        new = {entry.name: [_digest(entry)] for entry in sorted(draft.iterdir())}
        self.check(new)
        old = [name for name in self._digests if self._is_ours(name)]
        both = {name: self._digests.get(name, []) + new.get(name, []) for name in (*old, *new)}
        self._write_manifest(draft, both, None)
        for name in sorted(old, key=lambda name: name != last):
            if (self.path / name).is_dir():
                (self.path / name).rename(draft / f".old-{name}")
                shutil.rmtree(draft / f".old-{name}")
            elif name not in new or (name == last and len(new) > 1):
                (self.path / name).unlink()
        for name in sorted(new, key=lambda name: name == last):
            (draft / name).replace(self.path / name)
        self._write_manifest(draft, new, note)

    def _write_manifest(self, draft: Path, digests: dict[str, list[str]], note: Any) -> None:
        (draft / MANIFEST).write_text(json.dumps({"files": digests, "note": note}))
        _digest(draft / MANIFEST)
        (draft / MANIFEST).replace(self.path / MANIFEST)
        self._digests, self._note = digests, note

    def _is_ours(self, name: str) -> bool:
        path = self.path / name
        try:
            return (
                not path.is_symlink()
                and name in self._digests
                and _digest(path) in self._digests[name]
            )
        except OSError:
            return False

    def _not_ours(self, name: str) -> ProximityError:
        return ProximityError(
            f"{self.path / name} is not as a replay wrote it, so it will not be overwritten: "
            "move it, or give another --out"
        )


def _digest(path: Path) -> str:
    """Of a file or a folder. It is also flushed to the disk, so that a rename cannot outrun it."""
    digest = hashlib.sha256()
    if path.is_dir():
        for entry in sorted(path.iterdir()):
            digest.update(os.fsencode(entry.name) + _digest(entry).encode())
    elif path.is_file():
        with path.open("rb") as file:
            while block := file.read(2**20):
                digest.update(block)
            with suppress(OSError):
                os.fsync(file.fileno())
    else:
        raise FileNotFoundError(path)
    return digest.hexdigest()
