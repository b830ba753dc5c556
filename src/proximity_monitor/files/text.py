"""Reads users' files, with errors that say what to do and text in the encodings editors save."""

import codecs
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from proximity_monitor.errors import ProximityError
from proximity_monitor.limits import MAX_FILE_BYTES, check_limit

PathLike = str | os.PathLike[str]

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)

_noted: ContextVar[set[Path]] = ContextVar("noted")


def as_path(path: PathLike) -> Path:
    """`path` made absolute, with `~` expanded."""
    if not isinstance(path, str | os.PathLike):
        raise ProximityError(f"expected the path of a file, not a {type(path).__name__}")
    if "\0" in str(path):
        raise ProximityError(f"a path cannot hold a null character: {path!r}")
    return Path(os.path.expanduser(path)).absolute()


def read_bytes(path: Path) -> bytes:
    """The contents of a file that is not empty."""
    try:
        if path.exists() and not path.is_file():
            raise ProximityError("it is a folder" if path.is_dir() else "it is not a plain file")
        check_limit(path.stat().st_size, MAX_FILE_BYTES, "bytes")
        data = path.read_bytes()
    except FileNotFoundError:
        raise ProximityError("there is no such file") from None
    except OSError as error:
        raise ProximityError(f"cannot read it: {error.strerror}") from None
    if not data:
        raise ProximityError("the file is empty")
    if data.startswith(b"version https://git-lfs"):
        raise ProximityError("the file is a Git LFS pointer; fetch it with `git lfs pull`")
    _noted.get(set()).add(path)
    return data


@contextmanager
def noting_files() -> Iterator[set[Path]]:
    """Gathers each file that this thread reads meanwhile, whatever led to it."""
    token = _noted.set(files := set[Path]())
    try:
        yield files
    finally:
        _noted.reset(token)


def decode(data: bytes) -> str:
    """Text by its byte-order mark, else as UTF-8, else as Windows' Western encoding."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding, errors="replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.removeprefix(codecs.BOM_UTF8).decode("cp1252", errors="replace")
