"""The folder that keeps compiled kernels and built fields between runs."""

import logging
import os
import tempfile
import zipfile
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

_PACKAGE = Path(__file__).parent.parent

_EXACT = ("compute", "geometry", "distance", "nbody", "ccd")
_CALLS = {name: _EXACT[: place + 1] for place, name in enumerate(_EXACT)}
"""For each folder of kernels, the folders that they may call into."""
_CALLS |= {name: (*_CALLS["geometry"], name) for name in ("volume", "field")}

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
def source_digest(folder: str) -> str:
    """A hash of all the source that the kernels of the package's `folder` can depend on."""
    digest = sha256((_PACKAGE / "results.py").read_bytes())
    for name in _CALLS[folder]:
        for path in sorted((_PACKAGE / name).glob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def load_arrays(name: str) -> dict[str, NDArray[Any]] | None:
    """The arrays stored as `name`, or None if they are absent or fail their checksums."""
    try:
        with (cache_folder() / name).open("rb") as file, np.load(file) as stored:
            return dict(stored)
    except FileNotFoundError:
        return None
    except (OSError, ValueError, EOFError, TypeError, RuntimeError, zipfile.BadZipFile) as error:
        _log.warning("ignoring the unreadable cache entry %s: %s", name, error)
        return None


def store_arrays(name: str, arrays: dict[str, Any]) -> None:
    """Store `arrays` so that another process sees all of them or none. Failure only costs time."""
    path = cache_folder() / name
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as staging:
            draft = Path(staging) / path.name
            np.savez(draft, **arrays)
            draft.replace(path)
    except OSError as error:
        _log.warning("cannot write the cache entry %s: %s", path, error)
