"""Keeps the latches of `safety_node` in a file, so that a restart does not release a robot."""

import json
from hashlib import sha256

from rclpy.node import Node

from proximity_monitor.compute.cache import cache_folder
from proximity_monitor.safety.guard import Guard


class KeptLatches:
    """Puts back those that were left. Call `keep` after each cycle."""

    def __init__(self, node: Node, guard: Guard) -> None:
        self._guard, self._logger = guard, node.get_logger()
        scope = f"{node.context.get_domain_id()} {node.get_fully_qualified_name()}"
        self._path = cache_folder() / "latches" / f"{sha256(scope.encode()).hexdigest()[:16]}.json"
        if guard.settings.safety.latch:
            for robot, reason in self._read().items():
                guard.latch(robot, reason)
        self._kept = guard.latched

    def keep(self) -> None:
        """It writes only when a latch has been set or released."""
        if (latched := self._guard.latched) == self._kept:
            return
        self._kept = latched
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            draft = self._path.with_suffix(".draft")
            draft.write_text(json.dumps(latched), encoding="utf-8")
            draft.replace(self._path)
        except OSError as error:
            self._logger.warning(f"the latches will not outlive this node: {error}")

    def _read(self) -> dict[str, str]:
        robots = self._guard.settings.movers
        try:
            kept = dict(json.loads(self._path.read_text(encoding="utf-8")))
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except (OSError, ValueError, TypeError):
            return dict.fromkeys(robots, f"the latches in {self._path} cannot be read")
        return {robot: str(kept[robot]) for robot in robots if robot in kept}
