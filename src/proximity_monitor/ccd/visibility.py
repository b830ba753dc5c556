"""The 2.5D overlap test of Govindaraju et al., section 4.3, made conservative.

One colour at a time is drawn into a depth buffer, from each of three sides. A suspect that is in
front of that colour, or behind it, at every pixel that it covers cannot touch it. `visibility.cl`
does the same on an OpenCL device.

The paper draws edge-adjacent triangles as one object, and ignores those that only touch. Here a
pixel keeps its two nearest depths and who is nearest, so that a suspect can look past a neighbour.
The colouring is what makes two enough. A bad one culls less, but never wrongly.
"""

import math
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.ccd import footprints as columns
from proximity_monitor.ccd.descent import Sieve
from proximity_monitor.ccd.features import Mover
from proximity_monitor.ccd.footprints import (
    ABOVE,
    BELOW,
    BOTTOM,
    EDGES,
    FAR,
    LEFT,
    NEAR,
    RIGHT,
    SLOPE_X,
    SLOPE_Y,
    TOP,
    footprints,
    frame_picture,
)
from proximity_monitor.compute.jit import float32, inline, inner, int64, kernel
from proximity_monitor.compute.lanes import Floats32
from proximity_monitor.compute.opencl import Device
from proximity_monitor.geometry.tolerances import ROUNDING
from proximity_monitor.geometry.triangles import share_a_vertex
from proximity_monitor.geometry.vectors import greater, lesser
from proximity_monitor.results import Indices

Depths = NDArray[np.int32]

FIRST, OWNER, SECOND, SIDE = range(4)
"""A pixel has these for the view from the front, and again, with depths negated, from the back."""
EMPTY = 2**31 - 1
DEPTH_STEPS = 256
"""To a pixel's length. Depths are whole numbers because a device takes their minimum atomically."""
DRAW_FIRST, DRAW_OWNER, DRAW_SECOND = range(3)
_DEVICE_WORDS = 2**24
"""A device draws as many colours at once as have room for their depth buffers in this many."""


class _Picture(NamedTuple):
    """k triangles, sorted by colour."""

    prints: Floats32
    triangles: Indices
    """(k, 3)"""
    suspects: Indices
    starts: NDArray[np.int64]
    """Each colour's first row."""
    width: int


@inline
def _depths(prints: Floats32, item: int, x: int, y: int) -> tuple[bool, int, int]:
    """Whether the pixel is covered, and the least depth there from the front and from the back."""
    at_x, at_y, covered = float32(x), float32(y), True
    for edge in range(EDGES, EDGES + 9, 3):
        covered &= (
            prints[item, edge] * at_x + prints[item, edge + 1] * at_y <= prints[item, edge + 2]
        )
    plane = prints[item, SLOPE_X] * at_x + prints[item, SLOPE_Y] * at_y
    near = greater(plane + prints[item, BELOW], prints[item, NEAR])
    far = lesser(plane + prints[item, ABOVE], prints[item, FAR])
    return covered & (near <= far), math.floor(near * DEPTH_STEPS), math.floor(-far * DEPTH_STEPS)


@inner
def _draw(picture: _Picture, item: int, erase: bool, buffer: Depths) -> None:
    prints = picture.prints
    for y in range(int(prints[item, BOTTOM]), int(prints[item, TOP]) + 1):
        for x in range(int(prints[item, LEFT]), int(prints[item, RIGHT]) + 1):
            covered, front, back = _depths(prints, item, x, y)
            for side in range(2 if covered else 0):
                at, depth = (2 * (y * picture.width + x) + side) * SIDE, back if side else front
                if erase:
                    buffer[at + FIRST] = buffer[at + OWNER] = buffer[at + SECOND] = EMPTY
                elif depth < buffer[at + FIRST]:
                    buffer[at + SECOND] = buffer[at + FIRST]
                    buffer[at + FIRST], buffer[at + OWNER] = depth, item
                else:
                    buffer[at + SECOND] = min(buffer[at + SECOND], depth)


@inline
def _nearest_stranger(picture: _Picture, item: int, buffer: Depths, at: int) -> int:
    """No triangle at this pixel that shares no vertex with `item` is nearer."""
    owner = buffer[at + OWNER]
    known = owner != EMPTY and share_a_vertex(picture.triangles, item, int64(owner))
    return int64(buffer[at + (SECOND if known else FIRST)])


@inner
def _is_clear(picture: _Picture, item: int, buffer: Depths) -> bool:
    prints = picture.prints
    for y in range(int(prints[item, BOTTOM]), int(prints[item, TOP]) + 1):
        for x in range(int(prints[item, LEFT]), int(prints[item, RIGHT]) + 1):
            covered, front, back = _depths(prints, item, x, y)
            at = 2 * (y * picture.width + x) * SIDE
            if (
                covered
                and -back >= _nearest_stranger(picture, item, buffer, at)
                and -front >= _nearest_stranger(picture, item, buffer, at + SIDE)
            ):
                return False
    return True


@kernel
def _on_cpu(picture: _Picture, buffer: Depths) -> None:
    for colour in range(len(picture.starts) - 1):
        for erase in (False, True):
            for item in range(picture.starts[colour], picture.starts[colour + 1]):
                _draw(picture, item, erase, buffer)
            for item in range(0 if erase else len(picture.prints)):
                if picture.suspects[item] >> colour & 1 and _is_clear(picture, item, buffer):
                    picture.suspects[item] ^= 1 << colour


@cache
def _kernels(device: Device) -> tuple[Any, Any, Lock]:
    constants: dict[str, object] = {
        name: value
        for names in (vars(columns), globals())
        for name, value in names.items()
        if name.isupper() and name[0] != "_" and isinstance(value, int)
    }
    source = Path(__file__).with_suffix(".cl")
    return (
        device.kernel(source, "draw", constants),
        device.kernel(source, "acquit", constants),
        Lock(),
    )


def _on_device(picture: _Picture, words: int, device: Device) -> None:
    """`words` is the length of one depth buffer. Only the suspects come back."""
    count, colours = len(picture.prints), len(picture.starts) - 1
    layers = max(1, min(_DEVICE_WORDS // words, colours))
    layer_of = np.repeat(np.arange(colours) % layers, np.diff(picture.starts)).astype(np.uint8)
    with device.reporting():
        draw, acquit, lock = _kernels(device)
        prints, triangles, placed = map(
            device.upload, (picture.prints, picture.triangles, layer_of)
        )
        depths, suspects = device.allocate(4 * words * layers), device.allocate(4 * count)
        device.cl.enqueue_copy(device.queue, suspects, picture.suspects)
        frame = np.int32(picture.width), np.int32(words), depths
        with lock:
            for first in range(0, colours, layers):
                drawn = min(layers, colours - first)
                begin, end = picture.starts[[first, first + drawn]].tolist()
                if begin == end:
                    continue
                device.cl.enqueue_fill_buffer(
                    device.queue, depths, np.int32(EMPTY), 0, 4 * words * drawn
                )
                for phase in (DRAW_FIRST, DRAW_OWNER, DRAW_SECOND):
                    rows = map(np.int32, (begin, end, phase))
                    device.launch(draw, end - begin, prints, placed, *rows, *frame)
                batch = map(np.int32, (count, first, drawn))
                device.launch(acquit, count, prints, triangles, *batch, *frame, suspects)
        device.cl.enqueue_copy(device.queue, picture.suspects, suspects)


def acquit(mover: Mover, sieve: Sieve, separation: float, device: Device | None) -> None:
    """Clear each bit of the sieve's `suspects` that some view proves needless."""
    pad = separation / 2 + 4 * ROUNDING * float(
        max(np.abs(mover.start).max(), np.abs(mover.end).max())
    )
    for view in range(3):
        # A triangle that suspects no colour is proven apart from all, so it hides nobody either.
        chosen = np.flatnonzero(sieve.suspects).astype(np.uint32)
        if not len(chosen):
            return
        chosen = chosen[sieve.colours[chosen].argsort(kind="stable")]
        origins, pixel, sides = frame_picture(mover, chosen, pad)
        width, height = sides[(view + 1) % 3], sides[(view + 2) % 3]
        starts = np.concatenate([[0], np.cumsum(np.bincount(sieve.colours[chosen]))])
        picture = _Picture(
            footprints(mover, chosen, origins, pixel, pad, view),
            mover.triangles[chosen],
            sieve.suspects[chosen],
            starts,
            width,
        )
        words = width * height * 2 * SIDE
        if device is None:
            _on_cpu(picture, np.full(words, EMPTY, np.int32))
        else:
            _on_device(picture, words, device)
        present = np.bitwise_or.reduce(np.uint32(1) << sieve.colours[chosen])
        sieve.suspects[chosen] = picture.suspects & present
