"""The files that a run writes. Each is whole at every moment, so a late failure loses nothing."""

import json
import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from proximity_monitor.bench.markdown import as_markdown
from proximity_monitor.bench.peers import load
from proximity_monitor.bench.record import Record
from proximity_monitor.errors import ProximityError, check_choice

_PICTURES = ("png", "svg", "pdf")


@dataclass(frozen=True)
class Outputs:
    json: Path | None = None
    markdown: Path | None = None
    plot: Path | None = None

    def check(self, inputs: Iterable[Path]) -> None:
        """Raise now for what could not be written after the run, or would replace an input."""
        taken = {os.path.realpath(path) for path in inputs}
        for path in filter(None, (self.json, self.markdown, self.plot)):
            real = os.path.realpath(path)
            if os.path.exists(path) and not os.path.isfile(path):
                raise ProximityError(f"cannot write {path}: it is not a plain file")
            folder = os.path.dirname(real)
            if not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
                raise ProximityError(f"cannot write {path}: its folder is missing or read-only")
            if real in taken:
                raise ProximityError(f"cannot write {path}: it is an input, or another output")
            taken.add(real)
        if self.plot:
            check_choice("format for --plot", _extension(self.plot), _PICTURES)
            load("matplotlib")

    def update(self, record: Record) -> None:
        """After each row. A fault here does not end the run, since a later write may succeed."""
        try:
            self._write_texts(record)
        except ProximityError as error:
            print(error, file=sys.stderr)

    def finish(self, record: Record) -> None:
        self._write_texts(record)
        if self.plot:
            from proximity_monitor.bench.plot import as_picture

            _replace(self.plot, as_picture(record, _extension(self.plot)))

    def _write_texts(self, record: Record) -> None:
        if self.json:
            text = json.dumps(record.document(), indent=2, allow_nan=False)
            _replace(self.json, f"{text}\n".encode())
        if self.markdown:
            _replace(self.markdown, as_markdown(record).encode())


def _extension(path: Path) -> str:
    return path.suffix.lower().lstrip(".")


def _replace(path: Path, content: bytes) -> None:
    real = Path(os.path.realpath(path))
    try:
        with TemporaryDirectory(dir=real.parent) as folder:
            draft = Path(folder, "draft")
            draft.write_bytes(content)
            draft.replace(real)
    except OSError as error:
        raise ProximityError(f"cannot write {path}: {error.strerror}") from error
