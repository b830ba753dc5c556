"""Work that can be timed: some frames, and what a user calls for each of them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.results import Floats, Indices
from proximity_monitor.scene import Scene

Options = Mapping[str, Any]
"""Keywords of a query: `method`, `culling` and `device`."""


class Task(ABC):
    """Holds only the input, so that any number of contenders can start from it."""

    HAS_SCENE: ClassVar[bool] = True
    """Whether it searches, and so holds the working memory that even an empty scene has."""

    frames: Sequence[Any]

    @property
    @abstractmethod
    def size(self) -> int:
        """In triangles, or in tetrahedra."""

    @abstractmethod
    def start(self) -> Callable[[Any], Any]:
        """Set up from nothing, and return what answers one frame."""


class Change(NamedTuple):
    """Of one body: its pose, or its vertices, or its vertices and triangles."""

    vertices: Floats | None = None
    triangles: Indices | None = None
    pose: Floats | None = None


Frame = dict[str, Change]


def fresh(mesh: Mesh) -> Mesh:
    """A copy with which nothing that was derived from the mesh is shared."""
    return Mesh(mesh.vertices, mesh.triangles, mesh.given_kind)


@dataclass
class SceneTask(Task):
    """Updates a scene, and asks it one thing. A body that is given poses is rigid."""

    bodies: dict[str, Mesh]
    frames: Sequence[Frame]

    FORCED: ClassVar[Sequence[Options]] = [
        {"method": method, "culling": culling}
        for culling in ("boxes", "voronoi")
        for method in ("tree", "gjk_hash")
    ]
    """The ways that `auto` chooses among."""

    @property
    def size(self) -> int:
        return sum(len(mesh.triangles) for mesh in self.bodies.values())

    def is_rigid(self, name: str) -> bool:
        return self.frames[0].get(name, Change()).vertices is None

    def tolerance(self, answers: Sequence[Any]) -> float:
        """Between two of our ways. A depth is known less finely than a distance."""
        return 1e-7 if all(min(each, default=0) >= 0 for each in answers) else 1e-5

    def start(self, **options: Any) -> "Runner":
        return Runner(self, options)

    @abstractmethod
    def ask(self, scene: Scene, frame: Frame, options: Options) -> Any:
        """Apply the frame, and return the answer as a sequence of numbers."""


class Runner:
    def __init__(self, task: SceneTask, options: Options) -> None:
        self.scene, self._task, self._options = Scene(), task, options
        for name, mesh in task.bodies.items():
            self.scene.add(name, fresh(mesh), rigid=task.is_rigid(name))

    def __call__(self, frame: Frame) -> Any:
        return self._task.ask(self.scene, frame, self._options)


def _apply(scene: Scene, frame: Frame) -> None:
    for name, (vertices, triangles, pose) in frame.items():
        if vertices is None or triangles is None:
            scene.update(name, pose, vertices)
        elif name in scene:
            scene.update(name, mesh=Mesh(vertices, triangles))
        else:
            scene.add(name, Mesh(vertices, triangles))


@dataclass
class Distances(SceneTask):
    """Of each pair, or `within` if that is less."""

    pairs: list[tuple[str, str]] = field(default_factory=lambda: [("a", "b")])
    within: float = math.inf

    def ask(self, scene: Scene, frame: Frame, options: Options) -> list[float]:
        _apply(scene, frame)
        within = self.within
        return [min(n.distance, within) for n in scene.distances(self.pairs, within, **options)]


class Nearest(SceneTask):
    """Each body's distance to its nearest neighbour. Every frame changes every body."""

    def ask(self, scene: Scene, frame: Frame, options: Options) -> list[float]:
        _apply(scene, frame)
        found = scene.nearest(**options)
        return [found[name].distance for name in frame]


class SelfDistances(SceneTask):
    """Each triangle's distance to its nearest neighbour, within the only body."""

    FORCED: ClassVar = [{"culling": "boxes"}, {"culling": "voronoi"}]

    def tolerance(self, answers: Sequence[Any]) -> float:
        return 1e-12

    def ask(self, scene: Scene, frame: Frame, options: Options) -> Floats:
        _apply(scene, frame)
        return scene.self_distances(next(iter(self.bodies)), **options)


@dataclass
class SelfSweep(SceneTask):
    """The times of the only body's impacts on itself, on its way from rest to each frame."""

    first_only: bool = False

    FORCED: ClassVar = [{"culling": culling} for culling in ("boxes", "chromatic", "voronoi")]

    def tolerance(self, answers: Sequence[Any]) -> float:
        return 1e-9

    def ask(self, scene: Scene, frame: Frame, options: Options) -> Floats:
        ((name, rest),) = self.bodies.items()
        scene.update(name, vertices=rest.vertices)
        before = scene.snapshot()
        _apply(scene, frame)
        return scene.self_impacts(name, before, first_only=self.first_only, **options).times
