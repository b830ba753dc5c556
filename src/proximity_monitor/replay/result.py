"""What the replay of one bag found, as plain values whose size does not grow with the bag.

Metres, seconds and newtons. A `stamp` is header time. A `time` counts from the start of the replay,
and keeps rising where a looped bag's stamps jump back. None stands for a missing value.
"""

from dataclasses import dataclass, field

from proximity_monitor.results import Floats, Indices


@dataclass(frozen=True)
class Series:
    """Buckets of equal width, each holding its worst value, and NaN where none was known."""

    times: Floats
    """Shape (n,), rising: when each bucket's worst value occurred."""
    values: Floats


@dataclass(frozen=True)
class Figures:
    """One entry of `structures` in summary.json."""

    min_distance: float | None
    min_distance_stamp: float | None
    min_distance_link: str | None
    time_below_slow: float
    time_below_stop: float
    contacts: int
    stop_distance: float
    slow_distance: float
    guard: bool


@dataclass(frozen=True)
class StructureResult:
    figures: Figures
    min_distance_time: float | None
    distance: Series
    """To the nearest link or tool."""
    thresholds: list[tuple[float, float, float]]
    """From each time on: the stop and slow distances. One entry unless they changed."""


@dataclass(frozen=True)
class Span:
    """A period in which something held."""

    start: float
    end: float
    label: str
    """A level's name (UNKNOWN, CLEAR, SLOW, STOP), or why the monitor was blind."""


@dataclass(frozen=True)
class Event:
    """One row of events.csv."""

    time: float
    stamp: float
    kind: str
    """contact, stop, slow or blind, each also with _end; state, refused, restart or thresholds."""
    subject: str
    """A structure, robot or tool, or "" for the whole."""
    link: str = ""
    distance: float | None = None
    detail: str = ""


@dataclass(frozen=True)
class PlacedBody:
    """One body at the closest moment."""

    name: str
    is_structure: bool
    vertices: Floats
    """Shape (n, 3), in the world."""
    triangles: Indices
    nearest_approach: Floats | None = None
    """Of a structure, shape (n,): how near any link came to each vertex over the whole replay.

    It is inf where none came within `reach`.
    """
    reach: float = 0.0


@dataclass(frozen=True)
class Moment:
    """The scene when a link came nearest to a structure, a guarded one if there is any."""

    time: float
    stamp: float
    link: str
    structure: str
    distance: float
    point_on_link: Floats
    point_on_structure: Floats
    bodies: list[PlacedBody]


@dataclass(frozen=True)
class LiveComparison:
    """What the live nodes recorded, against the replay. None where a topic was not recorded."""

    agrees: bool
    compared: int
    """Distances that both measured on input with the same stamps."""
    max_difference: float | None
    latency_median: float | None
    """From the stamp of a pair's newer input to that of the live cycle that first used it."""
    latency_max: float | None
    missed_events: int
    """Contacts and entries into a stop distance that the live nodes did not report."""
    extra_events: int
    """Those that only the live nodes reported."""
    examples: list[Event]
    """The first few of both; `detail` says which."""


@dataclass(frozen=True)
class Verification:
    """Sampled frames against brute force."""

    frames: int
    pairs: int
    max_difference: float
    mismatches: list[Event]


@dataclass
class BagResult:
    bag: str
    config: str
    """Both are file names, without their folders."""
    passed: bool
    reasons: list[str]
    """Why it did not pass, one sentence each."""
    complete: bool
    """False for a bag that could be read only in part."""
    start_stamp: float
    duration: float
    blind_time: float
    structures: dict[str, StructureResult]
    states: dict[str, list[Span]]
    """By robot or free tool: its levels. In a long bag, short spans merge into their worst."""
    forces: dict[str, Series]
    """By robot or free tool: the size of its contact force."""
    blind: list[Span]
    events: list[Event]
    """The first thousand."""
    event_count: int
    closest: Moment | None
    warnings: list[str] = field(default_factory=list)
    """What a reader should know, although it decides nothing."""
    live: LiveComparison | None = None
    verification: Verification | None = None
    other: "BagResult | None" = None
    """The same bag under the configuration of `--compare`."""
