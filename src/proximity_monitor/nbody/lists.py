"""Arrays that kernels fill without knowing their length in advance."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.compute.jit import kernel

Array = TypeVar("Array", bound=NDArray[Any])


@kernel
def with_room(array: Array, size: int) -> Array:
    """The flat `array`, or a copy that is at least `size` long."""
    if size <= len(array):
        return array
    grown: Any = np.empty(2 * size, array.dtype)
    for index in range(len(array)):
        grown[index] = array[index]
    larger: Array = grown
    return larger
