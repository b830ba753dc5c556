"""What every mesh reader returns, and the helpers that they share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.errors import ProximityError
from proximity_monitor.limits import check_mesh_size
from proximity_monitor.results import Floats, Indices

Integers = NDArray[np.int64]


class Surface(NamedTuple):
    """A file's triangles, in its own units."""

    vertices: Floats
    triangles: Integers
    unit: float | None = None
    """Metres per unit, where the file declares it."""
    space: str | None = None
    """The patient space, where the file is marked with one."""
    tetrahedra: Indices | None = None
    """The solid cells, if the file has any."""

    def moved(self, matrix: Floats) -> "Surface":
        """Under a 4x4 affine map. A mirror also reverses the triangles, to keep the outside out."""
        vertices = self.vertices @ matrix[:3, :3].T + matrix[:3, 3]
        mirrors = np.linalg.det(matrix[:3, :3]) < 0
        triangles = self.triangles[:, ::-1] if mirrors else self.triangles
        return self._replace(vertices=vertices, triangles=triangles)


def join(parts: Sequence[Surface]) -> Surface:
    """The parts one after another, sharing no vertex."""
    vertices, triangles, count = [np.empty((0, 3))], [np.empty((0, 3), dtype=np.int64)], 0
    for part in parts:
        # Checked now, because an index past one part would land in the next.
        check_indices(part.triangles, len(part.vertices))
        vertices.append(part.vertices)
        triangles.append(part.triangles + count)
        count += len(part.vertices)
    return Surface(np.concatenate(vertices), np.concatenate(triangles))


def join_placed(instances: Sequence[tuple[Surface, Floats]]) -> Surface:
    """Each part under its matrix. They are counted first: a small file can repeat one endlessly."""
    parts = [part for part, _ in instances]
    check_mesh_size(sum(len(p.vertices) for p in parts), sum(len(p.triangles) for p in parts))
    return join([part.moved(matrix) for part, matrix in instances])


@contextmanager
def reading(extension: str) -> Iterator[None]:
    """Around a reader. The libraries raise anything at all on a damaged file."""
    try:
        with np.errstate(all="ignore"):  # What is not finite is refused by name, later.
            yield
    except ProximityError:
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error!s:.200}"
        raise ProximityError(f"cannot read it as {extension.upper()} ({cause})") from error


def check_indices(indices: Integers, vertex_count: int) -> None:
    """Raise unless every index is that of a vertex."""
    wrong = indices[(indices < 0) | (indices >= vertex_count)]
    if wrong.size:
        raise ProximityError(
            f"a face has an index out of range for {vertex_count} vertices: {wrong[0]}"
        )


def numbers(words: Sequence[Any], dtype: type[np.float64 | np.int64], what: str) -> NDArray[Any]:
    """Words of text as an array."""
    try:
        return np.array(words, dtype=dtype)
    except (ValueError, OverflowError) as error:
        raise ProximityError(f"cannot read the {what}: {error!s:.120}") from None
