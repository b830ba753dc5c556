"""The folder that keeps compiled kernels and built fields between runs."""

import io
import logging
import os
import re
import tempfile
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

_PACKAGE = Path(__file__).parent.parent

_IMPORT = re.compile(rb"^from (proximity_monitor[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
"""The one form in which our modules import each other. Parsing them all would slow every start."""

_SEAL_BYTES = sha256().digest_size

_log = logging.getLogger(__name__)


def cache_folder() -> Path:
    """`PROXIMITY_MONITOR_CACHE`, or the user's cache folder. It may not exist yet."""
    chosen = os.environ.get("PROXIMITY_MONITOR_CACHE")
    return Path(chosen).expanduser() if chosen else user_cache_path("proximity_monitor")


@cache
def is_writable() -> bool:
    """Whether the cache can be used. If not, that is logged once."""
    try:
        cache_folder().mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache_folder()).close()
    except OSError as error:
        _log.warning(
            "every start will compile the kernels, because the cache cannot be written (%s); "
            "set PROXIMITY_MONITOR_CACHE to another folder",
            error,
        )
        return False
    return True


@cache
def _source(module: str) -> tuple[bytes, frozenset[str]]:
    """The hash of a module's text, and the dotted names that it imports from. Nothing if absent."""
    try:
        text = (_PACKAGE.parent / f"{module.replace('.', '/')}.py").read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return b"", frozenset()
    imported = set()
    for home, names in _IMPORT.findall(text):
        # A module is imported by its own name, or as one of its folder's names.
        imported.add(home.decode())
        if home.count(b".") < 2:
            imported.update(f"{home.decode()}.{n}" for n in re.findall(r"\w+", names.decode()))
    return sha256(text).digest(), frozenset(imported)


@cache
def source_digest(module: str) -> str:
    """A hash of one of our modules, and of all of ours that it imports, directly or not."""
    reached, waiting = {module}, [module]
    while waiting:
        further = _source(waiting.pop())[1] - reached
        reached |= further
        waiting += further
    return sha256(b"".join(_source(name)[0] for name in sorted(reached))).hexdigest()[:16]


def load_entry(name: str, maker: str) -> bytes | None:
    """What `store_entry` kept under the same name and maker, or None unless it is intact."""
    try:
        with (cache_folder() / name).open("rb") as file:
            seal, content = file.read(_SEAL_BYTES), file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        _log.warning("ignoring the unreadable cache entry %s: %s", name, error)
        return None
    if seal != _seal(name, maker, content):
        _log.warning("ignoring the cache entry %s, which is unreadable or outdated", name)
        return None
    return content


def store_entry(name: str, maker: str, content: bytes) -> None:
    """Store it so that another process sees all of it or none. Failure only costs time.

    `maker` stands for the code that made the content.
    """
    path = cache_folder() / name
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as staging:
            draft = Path(staging) / path.name
            with draft.open("wb") as file:
                file.writelines((_seal(name, maker, content), content))
            draft.replace(path)
    except OSError as error:
        _log.warning("cannot write the cache entry %s: %s", path, error)


def _seal(name: str, maker: str, content: bytes) -> bytes:
    digest = sha256(repr((name, maker)).encode())
    digest.update(content)
    return digest.digest()


def load_arrays(name: str, module: str) -> dict[str, NDArray[Any]] | None:
    """The arrays that `module` stored as `name`, unless they are damaged or out of date."""
    content = load_entry(name, source_digest(module))
    return None if content is None else dict(np.load(io.BytesIO(content)))


def store_arrays(name: str, module: str, arrays: dict[str, Any]) -> None:
    content = io.BytesIO()
    np.savez(content, **arrays)
    store_entry(name, source_digest(module), content.getvalue())
