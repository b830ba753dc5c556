"""The cycle of `nbody_node`: exact signed distances."""

from proximity_monitor.monitor.cycle import Cycle, Found
from proximity_monitor.results import Floats


class ProximityCycle(Cycle):
    """`ProximityCycle(inputs).run(now)` gives the `Report` behind `proximity/pairs`."""

    def _query(self, within: Floats) -> list[Found]:
        nears = self.scene.distances(
            self._names,
            within=within,
            method=self._settings.method,
            culling=self._settings.culling,
            device=self._settings.device,
            always_nearest=True,
            drop_beyond=True,
        )
        return [(self._row_of[near.body_a, near.body_b], near, None) for near in nears]
