"""Four float64 as one value, for loops over points that numba leaves scalar.

Nothing here can be called from Python, and no index is checked.
"""

from collections.abc import Callable
from typing import Any, NewType, cast

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils

from proximity_monitor.compute.instructions import extreme, instruction, vector_type
from proximity_monitor.results import Floats

Quad = NewType("Quad", object)

_types: Any = types
_QUAD, _VECTOR = vector_type("float64", 4), ir.VectorType(ir.DoubleType(), 4)
_INT32, _MASK = ir.IntType(32), ir.VectorType(ir.IntType(1), 4)
_POINTS = _types.Array(_types.float64, 2, "C", readonly=True)


def _load(builder: Any, data: Any, start: Any) -> Any:
    address = builder.bitcast(builder.gep(data, [start]), _VECTOR.as_pointer())
    return builder.load(address, align=8)


def _load_three(builder: Any, data: Any, start: Any) -> Any:
    """The fourth lane is masked, so the last row of an array is not read past."""
    address = builder.bitcast(builder.gep(data, [start]), _VECTOR.as_pointer())
    kind = ir.FunctionType(_VECTOR, [address.type, _INT32, _MASK, _VECTOR])
    load = cast(Any, cgutils).get_or_insert_function(
        builder.module, kind, "llvm.masked.load.v4f64.p0"
    )
    return builder.call(load, [address, _INT32(8), _MASK([1, 1, 1, 0]), _VECTOR([0.0] * 4)])


quad_at: Callable[[Floats, int], Quad] = instruction(_QUAD, _POINTS, _types.int64)(_load)
"""Four coordinates of contiguous points, from a flat index on."""
triple_at: Callable[[Floats, int], Quad] = instruction(_QUAD, _POINTS, _types.int64)(_load_three)
"""Three coordinates, and a zero."""
quad_lowest: Callable[[Quad, Quad], Quad] = extreme(_QUAD, "<")
quad_highest: Callable[[Quad, Quad], Quad] = extreme(_QUAD, ">")
quad_sum: Callable[[Quad, Quad], Quad] = instruction(_QUAD, _QUAD, _QUAD)(ir.IRBuilder.fadd)
lane: Callable[[Quad, int], float]
lane = instruction(_types.float64, _QUAD, _types.int64)(ir.IRBuilder.extract_element)
