"""Plain types that the engines share with code that must not load them."""

from dataclasses import dataclass
from enum import Enum, IntEnum

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.uint32]
Flags = NDArray[np.bool_]

METHODS = ("auto", "gjk_hash", "tree")
CULLINGS = ("auto", "boxes", "voronoi")
SELF_CULLINGS = (*CULLINGS, "chromatic")
DEVICES = ("auto", "opencl", "cpu")


class Kind(str, Enum):
    """Which side of a surface is material. Members compare equal to their names as text."""

    SOLID = "solid"
    SHEET = "sheet"
    ONE_SIDED = "one_sided"
    CAVITY = "cavity"

    def __str__(self) -> str:
        return self.value


class Status(IntEnum):
    """How far a result can be taken at its word."""

    UNKNOWN = 0
    """Nothing was computed."""
    EXACT = 1
    """The distance is exact up to rounding, or is a depth known to 1e-5 m."""
    APPROXIMATE = 2
    """The distance is within `error` of the truth: it was read from a field, or is a depth that
    errs deeper because the body's parts cross too often for their union to be traced."""
    BEYOND = 3
    """The pair is farther apart than was asked for: a lower bound, with no points."""
    CUT_SHORT = 4
    """The search ran out of work: a lower bound, with the worst points found so far."""


@dataclass(slots=True, eq=False)
class Proximity:
    """How near two bodies are. Metres, in the world frame."""

    distance: float
    """The least distance when apart; minus the depth in overlap."""
    point_a: Floats
    point_b: Floats
    normal: Floats
    """Unit vector from a toward b. Body a gains room by moving along `-normal`."""
    triangle_a: int
    """Row of the mesh's `triangles` that holds `point_a`; -1 when there are no points."""
    triangle_b: int
    body_a: str
    body_b: str
    status: Status
    error: float
    """The true distance is at least `distance - error`."""


@dataclass(slots=True, eq=False)
class PenaltyWrench:
    """What a rigid body feels from one surface. Newtons and newton-metres, in world axes."""

    force: Floats
    torque: Floats
    point: Floats
    """The point that `torque` is about: the rigid body's origin."""
    area: float
    """Area of the surface in contact, in square metres."""
    reliable: bool
    """False when the bodies overlap and no way out was found: do not display the force."""
    closest: Proximity


@dataclass(slots=True, eq=False)
class Penetration:
    """One region in which two bodies overlap, or one body overlaps itself. In the world frame."""

    separation: Floats
    """The translation of body a that clears this region. It is local, and may not be the least."""
    point: Floats
    """The middle of the region."""
    triangles_a: Indices
    """The triangles of a that cross b there, or are inside it."""
    triangles_b: Indices
    body_a: str
    body_b: str
    status: Status
    """`CUT_SHORT` if the separation was still growing when its search ran out of work."""


@dataclass(slots=True, eq=False)
class SelfProximity:
    """For each of a body's m triangles, the nearest one that shares no vertex with it."""

    distances: Floats
    """(m,): infinite past `within`, and 0 where the two cross."""
    partners: NDArray[np.int64]
    """(m,): that triangle, or -1."""


@dataclass(slots=True, eq=False)
class Impact:
    """The first contact of two bodies within a step. In the world frame."""

    time: float
    """A fraction of the step, never later than the truth. 0 if the step starts in overlap."""
    body_a: str
    body_b: str
    point: Floats
    normal: Floats
    """Unit vector from a toward b."""
    status: Status
    """`CUT_SHORT` if the search gave up. `time` is then the last that was proven safe, and the
    point and normal are a guess, or NaN."""
    triangle_a: int
    triangle_b: int


@dataclass(slots=True, eq=False)
class SelfImpacts:
    """The k pairs of a mesh's features that meet within a step, earliest first."""

    times: Floats
    """(k,): fractions of the step, never later than the truth."""
    vertices: NDArray[np.int64]
    """(k, 4): a vertex and a face's corners, or the ends of one edge and of another."""
    is_edge_edge: NDArray[np.bool_]
    cut_short: NDArray[np.bool_]
    """(k,): where a test gave up. If the whole search did, the first row says so, at time 0."""


@dataclass(slots=True)
class Statistics:
    """What one query did, stage by stage."""

    pairs: int = 0
    """Pairs of bodies asked about."""
    reused: int = 0
    """Those answered from the last query, because neither body had changed."""
    by_boxes: int = 0
    """Those that the bodies' boxes ruled out."""
    by_gjk_hash: int = 0
    by_tree: int = 0
    by_neighbours: int = 0
    """Those that the Voronoi stage left so few triangles of, or none, that each was tried."""
    hulls_overlapped: int = 0
    """Those that GJK handed over to a tree."""
    depth_searches: int = 0
    box_tests: int = 0
    triangle_tests: int = 0
    """Exact tests between two triangles."""
    gjk_steps: int = 0
    rehashes: int = 0
    depth_steps: int = 0
    trees_built: int = 0
    culling: str = "boxes"
    """`voronoi` or `chromatic` if that stage ran. The next five fields describe the former."""
    device: str = ""
    samples: int = 0
    """Surface samples that found their nearest other site."""
    voronoi_pairs: int = 0
    """Pairs of bodies that survived."""
    voronoi_input: int = 0
    """Triangles that went in, counted once for each pair."""
    voronoi_triangles: int = 0
    """Triangles that survived."""
    box_seconds: float = 0.0
    voronoi_seconds: float = 0.0
    exact_seconds: float = 0.0
    swept_pairs: int = 0
    """Pairs of bodies that were near enough for their motion to be swept."""
    swept_triangle_pairs: int = 0
    feature_tests: int = 0
    """Elementary tests of a vertex and a face, or of two edges."""
    colours: int = 0
    """Independent sets of the chromatic stage; 0 while a cut mesh waits for its colouring."""
    box_suspects: int = 0
    """Triangles whose boxes met that of a non-adjacent one."""
    suspects: int = 0
    """Triangles that the chromatic or Voronoi stage could not clear of all non-adjacent ones."""
    chromatic_seconds: float = 0.0
    sweep_seconds: float = 0.0
