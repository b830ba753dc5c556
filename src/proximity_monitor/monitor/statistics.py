"""What one cycle ran, and how long each stage took. No result depends on any of it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from operator import attrgetter

from proximity_monitor.results import Statistics

_TEXTS = ("culling", "device")
_OF_A_QUERY = [each.name for each in fields(Statistics) if each.name not in _TEXTS]
_of_a_query = attrgetter(*_OF_A_QUERY)


@dataclass(slots=True)
class CycleStatistics(Statistics):
    """The sum of a cycle's distance queries, and the stages around them."""

    device: str = "CPU (numba)"
    """Where the Voronoi stage or the distance fields ran. All else runs on the CPU."""
    input_seconds: float = 0.0
    """Placing the bodies, and taking in their vertices and meshes."""
    reported_pairs: int = 0
    contact_searches: int = 0
    contact_seconds: float = 0.0
    separation_searches: int = 0
    separation_seconds: float = 0.0
    self_searches: int = 0
    """Structures that had changed, and so were measured against themselves."""
    self_seconds: float = 0.0
    swept_spans: int = 0
    """Spans of time for which the cycle's distances could not rule out an impact."""
    seconds: float = 0.0
    """The whole cycle."""

    @property
    def box_survivors(self) -> int:
        """The pairs that were neither answered from the last cycle nor ruled out by boxes."""
        return self.pairs - self.reused - self.by_boxes

    @property
    def methods(self) -> tuple[str, ...]:
        """The exact searches that ran."""
        counts = {"gjk_hash": self.by_gjk_hash, "tree": self.by_tree}
        counts["neighbours"] = self.by_neighbours
        return tuple(name for name, count in counts.items() if count)

    def add(self, query: Statistics) -> None:
        """Count one more distance query."""
        for name, value in zip(_OF_A_QUERY, _of_a_query(query), strict=True):
            if value:
                setattr(self, name, getattr(self, name) + value)
        if query.device:
            self.culling, self.device = query.culling, query.device


_NUMBERS = [*(f.name for f in fields(CycleStatistics) if f.name not in _TEXTS), "box_survivors"]


def summary(cycles: Sequence[CycleStatistics]) -> dict[str, str]:
    """Each number's mean per cycle, and what ran in any of them.

    One cycle would not do: while input is slower than the cycles, most only reuse the last.
    """
    if not cycles:
        return {}
    totals = map(sum, zip(*map(attrgetter(*_NUMBERS), cycles), strict=True))
    return {
        "culling": "voronoi" if any(cycle.culling == "voronoi" for cycle in cycles) else "boxes",
        "methods": ", ".join(sorted({name for cycle in cycles for name in cycle.methods})),
        **{name: f"{sum_ / len(cycles):.6g}" for name, sum_ in zip(_NUMBERS, totals, strict=True)},
    }
