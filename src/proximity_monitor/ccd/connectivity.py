"""What continuous checks derive from the triangles of a body's material."""

from functools import cached_property
from threading import Thread
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.ccd.colouring import COLOURS, colour
from proximity_monitor.ccd.fans import Fans, Rims, fans_of, rims_of, share_out
from proximity_monitor.geometry.material.analysis import Material
from proximity_monitor.geometry.shape import Shape


class Connectivity:
    def __init__(self, material: Material) -> None:
        self.triangles, self._vertex_count = material.triangles, material.vertex_count
        self._own, self._fans = material.own(), fans_of(self.triangles, self._vertex_count)
        self.owned = share_out(self.triangles, self._fans)
        """Caps and skirts come last, and so own nothing that a real triangle has."""
        self._colours: NDArray[np.uint8] | None = None
        self._uses = 0

    @cached_property
    def adjacency(self) -> tuple[Fans, Rims]:
        """Of the body's own triangles."""
        capped = len(self._own) < len(self.triangles)
        fans = fans_of(self._own, self._vertex_count) if capped else self._fans
        return fans, rims_of(self._own, fans)

    def colours(self, shape: Shape, wait: bool) -> tuple[NDArray[np.uint8], bool]:
        """For the body's own triangles, and whether they are the true colouring.

        That is made on another thread, once this connectivity has lasted for a second step.
        Until then, triangles take turns in the tree's order. The impacts are the same.
        """
        self._uses += 1
        if self._colours is None and wait:
            self._colour()
        elif self._colours is None and self._uses == 2:
            Thread(target=self._colour, name="colouring").start()
        if self._colours is not None:
            return self._colours, True
        turns = np.empty(len(shape.tree.order), np.uint8)
        turns[shape.tree.order] = np.arange(len(turns)) % COLOURS
        return turns[: len(self._own)], False

    def _colour(self) -> None:
        self._colours = colour(self._own, self._vertex_count)


_KEPT: WeakKeyDictionary[Material, Connectivity] = WeakKeyDictionary()


def connectivity_of(material: Material) -> Connectivity:
    kept = _KEPT.get(material)
    if kept is None:
        kept = _KEPT[material] = Connectivity(material)
    return kept
