"""Four float64 in one vector register, for the loops that numba leaves scalar.

LLVM splits a quad into whatever registers the processor has, so this runs anywhere.
"""

from collections.abc import Callable
from typing import Any, NewType, cast

from llvmlite import ir  # type: ignore[import-untyped]
from numba import extending, types
from numba.core import cgutils

from proximity_monitor.results import Floats

Quad = NewType("Quad", object)
"""It exists only inside kernels."""

_numba: Any = extending
_VECTOR = ir.VectorType(ir.DoubleType(), 4)
_INT32, _MASK = ir.IntType(32), ir.VectorType(ir.IntType(1), 4)


class _QuadType(types.Type):
    def __init__(self) -> None:
        cast(Any, super()).__init__(name="Quad")


@_numba.register_model(_QuadType)
class _QuadModel(_numba.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, models: Any, quad_type: _QuadType) -> None:
        super().__init__(models, quad_type, _VECTOR)


_QUAD = _QuadType()


def _instruction(result: Any, emit: Callable[[Any, Any, Any], Any]) -> Any:
    """A function of two arguments for kernels. `emit` gets the builder too, and arrays as data."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(
            builder,
            *(
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(signature.args, values, strict=True)
            ),
        )

    def typed(context: Any, first: Any, second: Any) -> Any:
        if isinstance(first, types.Array) and (first.dtype, first.layout) != (types.float64, "C"):
            return None
        return result(first, types.int64 if isinstance(second, types.Integer) else second), generate

    return _numba.intrinsic(typed)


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


def _choose(comparison: str) -> Any:
    return _instruction(
        _QUAD, lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)
    )


quad_at: Callable[[Floats, int], Quad] = _instruction(_QUAD, _load)
"""Four entries of a contiguous array, from a flat index on."""
triple_at: Callable[[Floats, int], Quad] = _instruction(_QUAD, _load_three)
"""Three entries, and a zero."""
quad_lowest: Callable[[Quad, Quad], Quad] = _choose("<")
quad_highest: Callable[[Quad, Quad], Quad] = _choose(">")
quad_sum: Callable[[Quad, Quad], Quad] = _instruction(_QUAD, ir.IRBuilder.fadd)
lane: Callable[[Quad, int], float] = _instruction(types.float64, ir.IRBuilder.extract_element)
