"""Each triangle's nearest neighbour within one body. No peer does this, so our tree is one."""

from collections.abc import Iterator, Sequence

from proximity_monitor.bench import layouts
from proximity_monitor.bench.given import Specimen
from proximity_monitor.bench.timing import Row, difference_between, for_about, median, race

TRIANGLES = 15_000


def folds(scale: float, meshes: Sequence[Specimen]) -> Iterator[Row]:
    tasks = [(f"{each.name}, ", layouts.folds_of(each.mesh)) for each in meshes]
    for name, task in tasks or [("", layouts.folds(TRIANGLES * scale))]:
        ours, tree = race(for_about(3.0, task.frames), task.start(), task.start(culling="boxes"))
        yield Row(
            f"folds, {name}{task.size:,} triangles",
            median(ours.seconds),
            "our tree alone",
            median(tree.seconds),
            difference=difference_between(ours, tree),
            tolerance=task.tolerance(ours.answers),
        )
