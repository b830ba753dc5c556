"""Compiles the kernels that the nodes use into the cache."""

from proximity_monitor import warm_up
from proximity_monitor.volume import tissue

if __name__ == "__main__":
    warm_up.warm_up_distances("auto", "cpu")
    warm_up.warm_up_impacts("auto", "cpu")
    warm_up.warm_up_penetrations()
    warm_up.warm_up_contacts()
    warm_up.warm_up_wrenches("cpu")
    tissue.warm_up()
