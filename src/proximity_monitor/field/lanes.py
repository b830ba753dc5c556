"""32 float32 that a kernel treats as one number, in the widest registers that the processor has.

A loop would get half that width from LLVM, and would keep its values in memory. Scalars mix freely
with lanes, and the functions of `geometry.vectors` that do not branch take triples of them.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir  # type: ignore[import-untyped]
from numba import extending, types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros

from proximity_monitor.compute.instructions import instruction, vector_type
from proximity_monitor.compute.jit import inline
from proximity_monitor.field.grid import Floats32

LANES = 32
Lanes = Any
"""These exist only inside kernels."""
Mask = Any
"""What comparing lanes gives: an integer with a bit for each."""

_numba: Any = extending
_cgutils: Any = cgutils
_VECTOR, _BITS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(1), LANES)
_INT32 = ir.IntType(LANES)
_FUSED = ("contract",)


_TYPE, _TABLE = vector_type("float32", LANES), types.float32[:, ::1]


def _as_lanes(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if kind == _TYPE:
        return value
    first = builder.insert_element(
        _VECTOR(None), context.cast(builder, value, kind, types.float32), _INT32(0)
    )
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, LANES)(None))


def _define_operator(function: Any, result: Any, emit: Callable[[Any, Any, Any], Any]) -> None:
    def typer(a: Any, b: Any) -> Any:
        return result if _TYPE in (a, b) else None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = zip(signature.args, values, strict=True)
        return emit(builder, *(_as_lanes(context, builder, *each) for each in given))

    _numba.type_callable(function)(lambda _: typer)
    for kinds in ((_TYPE, _TYPE), (_TYPE, types.Number), (types.Number, _TYPE)):
        _numba.lower_builtin(function, *kinds)(generate)


def _compare(relation: str) -> Callable[[Any, Any, Any], Any]:
    return lambda builder, a, b: builder.bitcast(builder.fcmp_ordered(relation, a, b), _INT32)


def _choose(relation: str) -> Callable[[Any, Any, Any], Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(relation, a, b), a, b)


def lanes_lesser(a: Lanes, b: Lanes) -> Lanes:
    """In each lane."""


def lanes_greater(a: Lanes, b: Lanes) -> Lanes:
    """In each lane."""


_define_operator(operator.add, _TYPE, lambda builder, a, b: builder.fadd(a, b, flags=_FUSED))
_define_operator(operator.sub, _TYPE, lambda builder, a, b: builder.fsub(a, b, flags=_FUSED))
_define_operator(operator.mul, _TYPE, lambda builder, a, b: builder.fmul(a, b, flags=_FUSED))
_define_operator(operator.truediv, _TYPE, ir.IRBuilder.fdiv)
_define_operator(operator.lt, types.uint32, _compare("<"))
_define_operator(operator.le, types.uint32, _compare("<="))
_define_operator(lanes_lesser, _TYPE, _choose("<"))
_define_operator(lanes_greater, _TYPE, _choose(">"))


def _unary(name: str) -> Any:
    def emit(builder: Any, lanes: Any) -> Any:
        kind, declare = ir.FunctionType(_VECTOR, [_VECTOR]), _cgutils.get_or_insert_function
        return builder.call(declare(builder.module, kind, f"llvm.{name}.v{LANES}f32"), [lanes])

    return instruction(_TYPE, _TYPE)(emit)


def _where(context: Any, mask: Any, a: Any, b: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = zip(signature.args[1:], values[1:], strict=True)
        choices = (_as_lanes(context, builder, *each) for each in given)
        return builder.select(builder.bitcast(values[0], _BITS), *choices)

    return _TYPE(types.uint32, a, b), generate


def _address(builder: Any, data: Any, start: Any) -> Any:
    return builder.bitcast(builder.gep(data, [start]), _VECTOR.as_pointer())


@instruction(_TYPE, _TABLE, types.int64)
def lanes_from(builder: Any, data: Any, start: Any) -> Any:
    """Entries of a contiguous table, from a flat index on."""
    return builder.load(_address(builder, data, start), align=4)


@instruction(types.void, _TABLE, types.int64, _TYPE)
def _put_from(builder: Any, data: Any, start: Any, lanes: Any) -> None:
    builder.store(lanes, _address(builder, data, start), align=4)


lanes_root, lanes_size = _unary("sqrt"), _unary("fabs")
first_lane = cast(Callable[[Mask], int], trailing_zeros)
"""Of those that are set."""
where: Callable[[Mask, Lanes, Lanes], Lanes] = _numba.intrinsic(_where)
"""The first where the mask is set, and the second elsewhere."""


@inline
def lanes_at(table: Floats32, row: int) -> Lanes:
    """A row of a (k, LANES) table."""
    return lanes_from(table, row * LANES)


@inline
def put_lanes(table: Floats32, row: int, lanes: Lanes) -> None:
    _put_from(table, row * LANES, lanes)
