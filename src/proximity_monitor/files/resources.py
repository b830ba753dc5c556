"""Finds the file that a URDF's mesh URI names."""

import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from proximity_monitor.errors import ProximityError


def resolve(uri: str, package_paths: Sequence[Path], folder: Path | None) -> Path:
    """The existing file for a `package://` or `file://` URI, or for a path from `folder`."""
    scheme, is_uri, rest = uri.strip().partition("://")
    base = folder
    if not is_uri:
        rest = os.path.expanduser(scheme)
    elif scheme == "package":
        package, _, rest = rest.partition("/")
        base, rest = find_package(package, package_paths), rest.lstrip("/")
    elif scheme == "file":
        rest = rest[len("localhost") :] if rest.startswith("localhost/") else rest
    else:
        raise ProximityError("only package:// and file:// URIs and plain paths can be read")
    if base is None and not os.path.isabs(rest):
        raise ProximityError(
            "a description that is not from a file has no folder for a relative path to start at; "
            "use package:// or file://"
        )
    candidates = [Path(base or "", name) for name in (rest, unquote(rest))]
    for candidate in candidates:
        if os.path.isfile(candidate):
            return candidate
    raise ProximityError(f"there is no file {candidates[0]}")


def find_package(name: str, package_paths: Sequence[Path]) -> Path:
    """The first match wins, so that two versions of a package are never mixed."""
    for path in package_paths:
        for candidate in (path / name, path):
            if candidate.name == name and os.path.isdir(candidate):
                return candidate
    # The ament index is a folder of marker files, so reading it needs no ROS library.
    for prefix in filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)):
        share = Path(prefix, "share")
        if os.path.isfile(share / "ament_index/resource_index/packages" / name):
            return share / name
    searched = ", ".join(map(str, package_paths)) or "none given"
    raise ProximityError(
        f"package {name!r} is neither in package_paths ({searched}) nor in the ament index"
    )
