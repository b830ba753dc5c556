"""The largest inputs that are accepted. Beyond them, a mistake is likelier than a need."""

from proximity_monitor.errors import ProximityError

MAX_TRIANGLES = 10_000_000
MAX_VERTICES = 3 * MAX_TRIANGLES
"""Enough for triangles that share none."""
MAX_FILE_BYTES = 2**31
"""Also for what a compressed file unpacks to."""
MAX_VOXELS = 2**30
MAX_BODIES = 100_000


def check_limit(count: int, limit: int, what: str) -> None:
    """Raise if there are more than `limit` of `what`, a plural."""
    if count > limit:
        raise ProximityError(f"{count:,} {what} are more than the limit of {limit:,}")


def check_mesh_size(vertices: int = 0, triangles: int = 0) -> None:
    """Call it with the counts that a file declares, before making room for them."""
    check_limit(triangles, MAX_TRIANGLES, "triangles")
    check_limit(vertices, MAX_VERTICES, "vertices")
