"""What the demo keeps of the monitor's output, whichever way the monitor runs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from proximity_monitor.monitor.reports import SourceState
from proximity_monitor.results import Floats

_KNOWN = (SourceState.FRESH, SourceState.REMOVED)


@dataclass(frozen=True)
class Gap:
    """A link against a structure."""

    link: str
    structure: str
    distance: float
    clearance: float
    on_link: Floats
    on_structure: Floats


@dataclass(frozen=True)
class Push:
    """The force of a structure on a link."""

    structure: str
    force: Floats
    reliable: bool


@dataclass
class Recording:
    """Every cycle's result, with its time in the procedure. A structure not known is absent."""

    gaps: list[tuple[float, dict[str, Gap]]] = field(default_factory=list)
    """Each structure's nearest link."""
    forces: list[tuple[float, dict[str, Floats]]] = field(default_factory=list)
    """Each structure's force on the whole instrument; absent too when it is not reliable."""
    revisions: dict[str, set[int]] = field(default_factory=dict)
    """The meshes of each source that were measured."""
    unknown: set[str] = field(default_factory=set)
    """The sources that the newest distance cycle was blind to."""
    blind_cycles: int = 0

    def add_gaps(self, time: float, gaps: Iterable[Gap], sources: Sequence[Any]) -> None:
        """Record one distance cycle, whose `sources` are messages or reports."""
        farthest_first = sorted(gaps, key=lambda gap: -gap.distance)
        of_anatomy = {gap.structure: gap for gap in farthest_first if "/" not in gap.structure}
        self.gaps.append((time, of_anatomy))
        self.unknown = {s.name for s in sources if s.state not in _KNOWN}
        self.blind_cycles += bool(self.unknown)
        for source in sources:
            if source.name in of_anatomy:
                self.revisions.setdefault(source.name, set()).add(source.revision)

    def is_absent(self, structure: str) -> bool:
        """Whether the newest cycle knows that there is no such structure."""
        return bool(self.gaps) and not self.unknown and structure not in self.gaps[-1][1]

    def add_pushes(self, time: float, pushes: Iterable[Push]) -> None:
        """Record one force cycle."""
        totals: dict[str, Floats] = {}
        doubtful = set()
        for push in pushes:
            totals[push.structure] = totals.get(push.structure, np.zeros(3)) + push.force
            if not push.reliable:
                doubtful.add(push.structure)
        self.forces.append((time, {k: v for k, v in totals.items() if k not in doubtful}))

    def latest(self) -> tuple[dict[str, Gap], dict[str, Floats]]:
        """The newest cycle of each kind."""
        return (self.gaps[-1][1] if self.gaps else {}, self.forces[-1][1] if self.forces else {})

    def nearest(self, structure: str) -> tuple[float, Gap] | None:
        """When and where the instrument came nearest."""
        seen = [(time, gaps[structure]) for time, gaps in self.gaps if structure in gaps]
        return min(seen, key=lambda entry: entry[1].distance, default=None)

    def distance_series(self, structure: str) -> Floats:
        """Rows of time and distance, which is NaN while unknown."""
        rows = [(t, at[structure].distance if structure in at else np.nan) for t, at in self.gaps]
        return np.array(rows).reshape(-1, 2)

    def force_series(self, structure: str) -> Floats:
        """Rows of time and force magnitude, which is NaN while unknown."""
        rows = [(t, np.linalg.norm(at.get(structure, np.nan))) for t, at in self.forces]
        return np.array(rows).reshape(-1, 2)
