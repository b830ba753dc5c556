"""What the demo keeps of the monitor's output, whichever way the monitor runs."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from proximity_monitor.results import Floats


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

    def add_gaps(self, time: float, gaps: Iterable[Gap]) -> None:
        """Record one distance cycle."""
        farthest_first = sorted(gaps, key=lambda gap: -gap.distance)
        self.gaps.append((time, {gap.structure: gap for gap in farthest_first}))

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
