"""Runs the real nodes for a while, where no robot can hear them."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from proximity_monitor.demo import isolation
from proximity_monitor.errors import ProximityError
from proximity_monitor.ros.launcher import NODES, NodeProcesses

START_UP_LIMIT = 900.0
"""Seconds for a start, which may have to compile the kernels."""

_LOG_LINES_SHOWN = 20


@dataclass(frozen=True)
class Staging:
    """A ROS domain and a namespace of this process's own."""

    namespace: str
    remappings: list[str]
    folder: Path

    @contextmanager
    def nodes(
        self, parameters: Mapping[str, Any], names: Sequence[str] = NODES
    ) -> Iterator[NodeProcesses]:
        """`parameters` are what a configuration holds."""
        config = self.folder / "monitor.yaml"
        config.write_text(yaml.safe_dump({"/**": {"ros__parameters": dict(parameters)}}))
        with (
            self._log.open("w") as output,
            NodeProcesses(
                config,
                nodes=names,
                namespace=self.namespace,
                ros_args=self.remappings,
                output=output,
            ) as nodes,
        ):
            yield nodes

    def check(self, nodes: NodeProcesses) -> None:
        """Raise if one has ended."""
        for name, code in nodes.exited().items():
            raise self.failure(f"{name} ended with exit code {code}")

    def failure(self, what: str) -> ProximityError:
        """With the last that the nodes have said."""
        said = self._log.read_text(errors="replace") if self._log.exists() else ""
        return ProximityError("\n".join([what, *said.splitlines()[-_LOG_LINES_SHOWN:]]))

    @property
    def _log(self) -> Path:
        return self.folder / "nodes.txt"


@contextmanager
def staging(namespace: str = "") -> Iterator[Staging]:
    """It changes this process's environment, so it must come before any use of ROS."""
    isolation.confine(os.environ)
    namespace = namespace or isolation.new_namespace()
    with TemporaryDirectory(prefix="proximity_demo_") as folder:
        os.environ["ROS_LOG_DIR"] = folder
        yield Staging(namespace, isolation.remappings(namespace), Path(folder))
