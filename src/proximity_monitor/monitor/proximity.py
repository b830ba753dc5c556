"""The cycle of `nbody_node`: exact signed distances."""

from proximity_monitor.monitor.cycle import Cycle, Found
from proximity_monitor.results import Floats, Status


class ProximityCycle(Cycle):
    """`ProximityCycle(inputs).run(now)` gives the `Report` behind `proximity/pairs`."""

    def _query(self, within: Floats) -> list[Found]:
        nears = self.scene.distances(
            self._names,
            within=within,
            method=self._settings.method,
            culling=self._settings.culling,
            always_nearest=True,
        )
        beyond = Status.BEYOND
        return [(row, near, None) for row, near in enumerate(nears) if near.status != beyond]
