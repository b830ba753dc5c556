"""What continuous checks derive from a body's triangles, kept until those change."""

from concurrent.futures import Future, ThreadPoolExecutor
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.ccd.colouring import COLOURS, colour
from proximity_monitor.ccd.features import share_out
from proximity_monitor.geometry.shape import Geometry, Shape

_PAINTER = ThreadPoolExecutor(max_workers=1, thread_name_prefix="colouring")


class Connectivity:
    def __init__(self, shape: Shape) -> None:
        self.triangles, self._vertex_count = shape.triangles, len(shape.vertices)
        self.owned = share_out(shape.triangles, self._vertex_count)
        """Caps come last, and so own nothing that a real triangle has."""
        self._colouring: Future[NDArray[np.uint8]] | None = None
        self._uses = 0

    def colours(self, shape: Shape, count: int, wait: bool) -> tuple[NDArray[np.uint8], bool]:
        """For the first `count` triangles, and whether they are the true colouring.

        That is made on another thread, once this connectivity has lasted for a second step.
        Until then, triangles take turns in the tree's order. The impacts are the same.
        """
        self._uses += 1
        if self._colouring is None and (wait or self._uses > 1):
            self._colouring = _PAINTER.submit(colour, self.triangles[:count], self._vertex_count)
        if self._colouring is not None and (wait or self._colouring.done()):
            return self._colouring.result(), True
        turns = np.empty(len(shape.tree.order), np.uint8)
        turns[shape.tree.order] = np.arange(len(turns)) % COLOURS
        return turns[:count], False


_KEPT: WeakKeyDictionary[Geometry, Connectivity] = WeakKeyDictionary()


def connectivity_of(geometry: Geometry) -> Connectivity:
    kept, shape = _KEPT.get(geometry), geometry.shape
    if kept is None or kept.triangles is not shape.triangles:
        kept = _KEPT[geometry] = Connectivity(shape)
    return kept
