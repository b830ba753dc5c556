"""The workloads, by name. It loads none of them, so that `--help` is quick."""

import inspect
from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from proximity_monitor.bench.given import Given
    from proximity_monitor.bench.timing import LeftOut, Row


class Workload(NamedTuple):
    """A generator of rows, whose parameters are named after what it needs of `Given`."""

    function: str
    """`module.name`, within this folder."""
    summary: str
    needs_ros: bool = False
    only_when_named: bool = False

    def rows(self, given: "Given") -> Iterator["Row | LeftOut"]:
        module, name = self.function.split(".")
        function = getattr(import_module(f"{__package__}.{module}"), name)
        yield from function(*(getattr(given, p) for p in inspect.signature(function).parameters))


WORKLOADS = {
    "pair": Workload("pair.pair", "two large meshes, both deforming, 1% of their size apart"),
    "procedure": Workload("procedure.procedure", "every link of an arm against every structure"),
    "rigid": Workload("pair.rigid", "two rigid meshes, at unrelated poses"),
    "crowd": Workload("nbody.crowd", "the nearest neighbour of each of 200 deforming bodies"),
    "breaking": Workload("nbody.breaking", "the crowd, with new connectivity in every frame"),
    "material": Workload(
        "material.material", "meshes with voids, in parts or scanned, beside clean ones"
    ),
    "folds": Workload("within_one.folds", "the nearest neighbour of each triangle of one body"),
    "cloth": Workload("cloth.cloth", "a mesh's first impact on itself, and all of them"),
    "field": Workload("field_build.field_build", "building a signed distance field"),
    "query": Workload("field_query.field_query", "a large mesh in a field, on each device"),
    "voronoi": Workload("papers.voronoi", "the Voronoi stage, on each device"),
    "tetrahedra": Workload("tetrahedra.tetrahedra", "depth within a tetrahedral mesh"),
    "papers": Workload("papers.papers", "each paper's method at the sizes of its scenes"),
    "cycle": Workload("cycle.cycle", "the whole cycle of nbody_node, in one process"),
    "haptics": Workload("haptics.haptics", "from a pose to its force", needs_ros=True),
    "live": Workload("live.live", "from a joint message to the safety state", needs_ros=True),
    "start": Workload("start.warm", "the first result of the library and of the nodes"),
    "history": Workload("history.history", "cycle time and memory after a simulated day"),
    "auto": Workload("auto.auto", "`auto` against every forced method, on awkward shapes"),
    "scaling": Workload("scaling.scaling", "time and memory at ten times the size"),
    "cold-start": Workload(
        "start.cold", "as start, with an empty cache: minutes", only_when_named=True
    ),
    "soak": Workload(
        "live.soak", "30 minutes at ten times the rates", needs_ros=True, only_when_named=True
    ),
}
