"""One segment of a label map: NRRD through pynrrd, and NIfTI through nibabel."""

import bz2
import gzip
import io
import math
import re
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.errors import ProximityError, check_choice, unknown_name
from proximity_monitor.files.surface import Surface
from proximity_monitor.files.text import decode
from proximity_monitor.files.units import UNITS
from proximity_monitor.files.voxels import voxel_surface
from proximity_monitor.limits import MAX_FILE_BYTES, MAX_VOXELS, check_limit
from proximity_monitor.results import Floats

_NRRD_SPACES = {
    "right-anterior-superior": "RAS",
    "left-posterior-superior": "LPS",
    "left-anterior-superior": "LAS",
}
_OPENERS: dict[str, Callable[..., Any]] = {
    "gzip": gzip.open, "gz": gzip.open, "bzip2": bz2.open, "bz2": bz2.open,
}  # fmt: skip
_UNIT_NAMES = {"meter": "m", "millimeter": "mm", "millimeters": "mm", "micron": "um"}
_MOST_LISTED = 20
_ROUNDING = 1e-3


class _Segment(NamedTuple):
    name: str
    layer: int
    value: int | None
    """None in old files of 3D Slicer, where a segment is all that its layer holds."""


def read_nrrd(data: bytes, segment: int | str | None) -> Surface:
    """Also 3D Slicer's .seg.nrrd, whose named segments may overlap, in layers."""
    nrrd = _library("nrrd")
    end = re.search(rb"\r?\n\r?\n", data)
    if end is None:
        raise ProximityError("it has only a header; it is cut short, or its data is elsewhere")
    header = nrrd.read_header(decode(data[: end.start()]).splitlines())
    if {"data file", "datafile"} & header.keys():
        raise ProximityError("its voxels are in another file; save it as one file")
    if "space directions" not in header:
        raise ProximityError("it has no `space directions`, so nothing places its voxels")
    count = _voxel_count(header["sizes"])
    body = data[end.end() :]
    if (opener := _OPENERS.get(header["encoding"])) is not None:
        body, header["encoding"] = _unpack(opener, body, 8 * count), "raw"
    voxels = nrrd.read_data(header, io.BytesIO(body))

    directions = np.array(header["space directions"], np.float64)
    spatial = ~np.isnan(directions).all(axis=1)
    if directions[spatial].shape != (3, 3) or voxels.ndim > 4:
        raise ProximityError(f"it is not a volume in 3 dimensions: its sizes are {voxels.shape}")
    layers = voxels[None] if spatial.all() else np.moveaxis(voxels, int(spatial.argmin()), 0)
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = directions[spatial].T, header.get("space origin", 0.0)
    space = _NRRD_SPACES.get(name := header.get("space", "").lower(), name.upper())
    if space == "LAS":
        space, matrix[0] = "RAS", -matrix[0]

    segments = _slicer_segments(header)
    units = {*header.get("space units", ["mm"] if segments else [])} - {""}
    if len(units) > 1:
        raise ProximityError(f"its axes have different units: {', '.join(sorted(units))}")
    return _placed(_choose(layers, segments, segment), matrix)._replace(
        unit=_metres(units.pop()) if units else None,
        space=space if space in ("RAS", "LPS") else None,
    )


def read_nii(data: bytes, segment: int | str | None) -> Surface:
    """NIfTI 1 or 2, which is in RAS. The sform places it, or else the qform."""
    nibabel = _library("nibabel")
    opener = gzip.open if data.startswith(b"\x1f\x8b") else lambda file: file
    start = opener(io.BytesIO(data)).read(540)
    kind = nibabel.Nifti2Image if start[4:7] == b"n+2" else nibabel.Nifti1Image
    header = kind.header_class(start[: kind.header_class.sizeof_hdr], check=False)
    if header["magic"] not in (b"n+1", b"n+2"):
        raise ProximityError("it does not start with the header of a NIfTI file")
    shape = header.get_data_shape()
    size = header.get_data_offset() + _voxel_count(shape) * header.get_data_dtype().itemsize
    if len(data := _unpack(opener, data, size)) < size:
        raise ProximityError("the file is cut short")
    if len(shape) < 3 or math.prod(shape[3:]) != 1:
        raise ProximityError(f"it is not one volume in 3 dimensions: its sizes are {shape}")
    image = kind.from_bytes(data)
    if not (image.header["sform_code"] or image.header["qform_code"]):  # Invalid ones are now 0.
        raise ProximityError("it has neither an sform nor a qform, so nothing places its voxels")
    layers = np.asanyarray(image.dataobj).reshape(shape[:3])[None]
    unit = header.get_xyzt_units()[0]
    surface = _placed(_choose(layers, [], segment), image.affine)
    return surface._replace(unit=None if unit == "unknown" else _metres(unit), space="RAS")


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise ProximityError("label maps need `pip install 'proximity_monitor[labels]'`") from None


def _voxel_count(sizes: Any) -> int:
    if min(sizes) < 1:
        raise ProximityError(f"its sizes must be positive, not {[*map(int, sizes)]}")
    count = math.prod(map(int, sizes))
    check_limit(count, MAX_VOXELS, "voxels")
    return count


def _unpack(opener: Callable[..., Any], data: bytes, most: int) -> bytes:
    """Piece by piece, so that neither a count nor the data can claim more than the other."""
    file, pieces, size = opener(io.BytesIO(data)), [], 0
    while size <= most and (piece := file.read(2**20)):
        pieces.append(piece)
        size += len(piece)
        check_limit(size, MAX_FILE_BYTES, "unpacked bytes")
    return b"".join(pieces)


def _metres(unit: str) -> float:
    unit = _UNIT_NAMES.get(unit, unit)
    check_choice("unit", unit, UNITS)
    return UNITS[unit]


def _slicer_segments(header: dict[str, Any]) -> list[_Segment]:
    segments = []
    for key, name in header.items():
        if found := re.fullmatch(r"(Segment(\d+)_)Name", key):
            layer = header.get(f"{found[1]}Layer", found[2])
            value = header.get(f"{found[1]}LabelValue")
            segments.append(_Segment(name, int(str(layer)), None if value is None else int(value)))
    return segments


def _choose(
    layers: NDArray[Any], segments: list[_Segment], wanted: int | str | None
) -> NDArray[np.bool_]:
    """The voxels of the one segment that `wanted` can mean."""
    if not segments:
        if len(layers) > 1:
            raise ProximityError(f"it holds {len(layers)} volumes, and names no segments")
        if layers.dtype.kind == "f":  # Labels that were stored scaled come back a little off.
            stored, layers = layers, np.round(layers)
            if not (np.abs(stored - layers) <= _ROUNDING).all():
                raise ProximityError("it is not a label map: its values are not whole numbers")
        values = np.unique(layers[layers != 0])
        segments = [_Segment(str(int(value)), 0, int(value)) for value in values]
    if not segments:
        raise ProximityError("no voxel is labelled")
    names = [segment.name for segment in segments]
    matches = [s for s in segments if wanted in (None, s.name)]
    matches = matches or [s for s in segments if str(s.value) == str(wanted)]
    if not matches:
        raise unknown_name("segment", wanted, names)
    if len(matches) > 1:
        listed = ", ".join(f"{s.name!r} ({s.value})" for s in matches[:_MOST_LISTED])
        raise ProximityError(f"give a segment that picks one of these {len(matches)}: {listed}")
    name, layer, value = matches[0]
    inside: NDArray[np.bool_] = layers[layer] != 0 if value is None else layers[layer] == value
    if not inside.any():
        raise ProximityError(f"segment {name!r} has no voxels")
    return inside


def _placed(inside: NDArray[np.bool_], matrix: Floats) -> Surface:
    if not (np.isfinite(matrix).all() and np.linalg.det(matrix)):
        raise ProximityError("its voxels have no volume, or their place is not finite")
    return voxel_surface(inside).moved(matrix)
