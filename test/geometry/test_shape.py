"""What kernels need of a shape's layout."""

import numba
from numba.core.registry import cpu_target
from support.shapes import cube

from proximity_monitor.geometry.body_geometry import rigid_geometry


def test_a_shape_is_small_enough_for_llvm_to_keep_in_registers():
    context = cpu_target.target_context
    layout = context.get_value_type(numba.typeof(rigid_geometry(cube(1)).shape))
    assert context.get_abi_sizeof(layout) <= 126 * 8
