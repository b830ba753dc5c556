"""Compiles the kernels that the nodes use into the cache, each node's in a process of its own."""

from multiprocessing import get_context

from proximity_monitor import warm_up
from proximity_monitor.config.reader import parse_settings
from proximity_monitor.monitor.outlook import warm_up_steps
from proximity_monitor.monitor.proximity import load_kernels
from proximity_monitor.volume import tissue

_EVERYTHING = {"topic": "tissue", "contacts": 2, "self_proximity": 0.001, "self_collision": True}


def compile_forces() -> None:
    warm_up.warm_up_wrenches("cpu")
    tissue.warm_up()
    warm_up_steps()


if __name__ == "__main__":
    # Both nodes need these, and would otherwise each compile them.
    warm_up.warm_up_distances("auto", "cpu")
    get_context("spawn").Process(target=compile_forces).start()
    load_kernels(parse_settings({"device": "cpu", "anatomy": {"tissue": _EVERYTHING}}))
    warm_up.warm_up_distances("voronoi", "cpu")
