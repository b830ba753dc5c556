"""Finds the numbered files that are the successive shapes of one body."""

import re
from collections.abc import Sequence
from glob import glob
from pathlib import Path

from proximity_monitor.errors import ProximityError
from proximity_monitor.files.meshes import READERS

_NUMBERED = re.compile(r"(.*?)(\d+)(\D*)", re.DOTALL)


def find_files(source: str) -> list[Path]:
    """One file, the mesh files in a folder, or the matches of a pattern with wildcards."""
    path = Path(source).expanduser()
    if path.is_dir():
        found = [
            file
            for file in path.glob("[!.]*")
            if file.suffix.lower().lstrip(".") in READERS and file.is_file()
        ]
    elif path.exists() or not set("*?[") & set(source):
        return [path]
    else:
        found = [Path(match) for match in glob(str(path))]
    if not found:
        raise ProximityError(f"{source}: there are no mesh files")
    return found


def in_order(files: Sequence[Path]) -> list[Path]:
    """By the last number in their names, which must be all that tells them apart."""
    if len(files) == 1:
        return list(files)
    first = min(files)
    by_number: dict[int, Path] = {}
    for file in sorted(files):
        name, number = _split(file)
        if number is None:
            raise ProximityError(f"{file} has no number, so it has no place in a sequence")
        if name != _split(first)[0]:
            raise ProximityError(f"{first} and {file} are not named as one sequence")
        if number in by_number:
            raise ProximityError(f"{by_number[number]} and {file} have the same number")
        by_number[number] = file
    return [by_number[number] for number in sorted(by_number)]


def body_name(files: Sequence[Path]) -> str:
    """What the files have in common, in letters, digits and _."""
    text = files[0].stem if len(files) == 1 else _split(files[0])[0]
    for each in (text, files[0].absolute().parent.name):
        if name := re.sub(r"[\W_]+", "_", each, flags=re.ASCII).strip("_"):
            return name
    return "body"


def _split(file: Path) -> tuple[str, int | None]:
    match = _NUMBERED.fullmatch(file.stem)
    return (file.stem, None) if match is None else (f"{match[1]} {match[3]}", int(match[2]))
