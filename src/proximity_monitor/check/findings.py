"""What a check found, ready to be shown."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from proximity_monitor.monitor.doubts import Doubt
from proximity_monitor.monitor.source import Body


class Table(NamedTuple):
    title: str
    columns: tuple[str, ...]
    rows: list[tuple[str, ...]]


@dataclass
class Findings:
    """A grave doubt is a fault, and any other is a warning."""

    tables: list[Table] = field(default_factory=list)
    facts: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    """What only a running system can tell."""
    bodies: list[Body] = field(default_factory=list)
    """Those that could be placed."""
    guessed: set[str] = field(default_factory=set)
    """The bodies that were put at the world's origin for want of a transform."""

    def add(self, doubts: Iterable[Doubt]) -> None:
        self.doubts += [doubt for doubt in dict.fromkeys(doubts) if doubt not in self.doubts]

    def accept(self, subjects: Collection[str]) -> None:
        """Make warnings of the faults of these bodies, robots and topics."""
        self.doubts = [
            Doubt(each.subject, f"{each.text} (accepted)")
            if each.grave and each.subject in subjects
            else each
            for each in self.doubts
        ]

    @property
    def faults(self) -> list[Doubt]:
        return [doubt for doubt in self.doubts if doubt.grave]

    @property
    def warnings(self) -> list[Doubt]:
        return [doubt for doubt in self.doubts if not doubt.grave]
