"""Sixteen float32 numbers as one value, for kernels that do the same to each.

These are LLVM's own vectors, which it fits to whatever registers the processor has. It may fuse a
product with a sum, which only rounds less. A set of lanes is an integer, with bit k for lane k.
Nothing here can be called from Python, and no index is checked.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import extending, types
from numpy.typing import NDArray

from proximity_monitor.results import Floats, Indices

LANES = 16


class Lanes(Protocol):
    def __add__(self, other: "Lanes") -> "Lanes": ...
    def __sub__(self, other: "Lanes") -> "Lanes": ...
    def __mul__(self, other: "Lanes") -> "Lanes": ...
    def __truediv__(self, other: "Lanes") -> "Lanes": ...
    def __gt__(self, other: "Lanes") -> int:
        """The set of lanes that are greater, which NaN never is."""


Floats32 = NDArray[np.float32]

_extending: Any = extending
_types: Any = types
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_FLOATS, _INDICES, _POINTS = _types.float32[::1], _types.uint32[::1], _types.float64[:, ::1]


class _LanesType(_types.Type):  # type: ignore[misc]
    pass


_LANES = _LanesType("Lanes")


@_extending.register_model(_LanesType)
class _Model(_extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _instruction(result: Any, *arguments: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make a function for kernels of one that is given LLVM's builder and the arguments' values.

    An array comes as the address of its first item.
    """

    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            plain = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, _types.Array)
                else value
                for kind, value in zip(arguments, values, strict=True)
            ]
            return emit(builder, *plain) or context.get_dummy_value()

        typed = result(*arguments), generate
        # numba reads the number of arguments from the signature of the function that types them.
        typers = {
            1: lambda _, a: typed,
            2: lambda _, a, b: typed,
            3: lambda _, a, b, c: typed,
            4: lambda _, a, b, c, d: typed,
        }
        return _extending.intrinsic(typers[len(arguments)])

    return define


def _operator(symbol: Any, result: Any, emit: Callable[..., Any]) -> None:
    _extending.type_callable(symbol)(lambda _: lambda a, b: result if a == b == _LANES else None)
    _extending.lower_builtin(symbol, _LanesType, _LanesType)(
        lambda _context, builder, _signature, values: emit(builder, *values)
    )


def _address(builder: Any, data: Any, at: Any) -> Any:
    return builder.bitcast(builder.gep(data, [at]), _VECTOR.as_pointer())


def _load(builder: Any, data: Any, at: Any) -> Any:
    return builder.load(_address(builder, data, at), align=4)


def _save(builder: Any, data: Any, at: Any, lanes: Any) -> None:
    builder.store(lanes, _address(builder, data, at), align=4)


def _spread(builder: Any, number: Any) -> Any:
    empty, index = ir.VectorType(number.type, LANES)(None), ir.IntType(32)
    first = builder.insert_element(empty, number, index(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(index, LANES)(None))


def _spread_at(builder: Any, data: Any, at: Any) -> Any:
    return _spread(builder, builder.load(builder.gep(data, [at])))


def _offsets(builder: Any, points: Any, indices: Any, at: Any, origin: Any) -> Any:
    index, columns = ir.IntType(64), [ir.VectorType(ir.DoubleType(), LANES)(None)] * 3
    for lane in range(LANES):
        chosen = builder.load(builder.gep(indices, [builder.add(at, index(lane))]))
        point = builder.gep(points, [builder.mul(builder.zext(chosen, index), index(3))])
        for axis in range(3):
            number = builder.load(builder.gep(point, [index(axis)]))
            columns[axis] = builder.insert_element(columns[axis], number, index(lane))
    result = ir.ArrayType(_VECTOR, 3)(None)
    for axis in range(3):
        offset = builder.fsub(columns[axis], _spread(builder, builder.extract_value(origin, axis)))
        result = builder.insert_value(result, builder.fptrunc(offset, _VECTOR), axis)
    return result


def _as_set(builder: Any, truths: Any) -> Any:
    return builder.zext(builder.bitcast(truths, ir.IntType(LANES)), ir.IntType(64))


def _matching(builder: Any, data: Any, at: Any, other: Any) -> Any:
    wanted = _spread_at(builder, data, other)
    indices = builder.bitcast(_load(builder, data, at), wanted.type)
    return _as_set(builder, builder.icmp_unsigned("==", indices, wanted))


def _root(builder: Any, lanes: Any) -> Any:
    name, signature = f"llvm.sqrt.v{LANES}f32", ir.FunctionType(_VECTOR, [_VECTOR])
    function = builder.module.globals.get(name) or ir.Function(builder.module, signature, name)
    return builder.call(function, [lanes])


def _if_positive(builder: Any, lanes: Any, chosen: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", lanes, _VECTOR(None)), chosen, otherwise)


def _extreme(comparison: str) -> Any:
    return _instruction(_LANES, _LANES, _LANES)(
        lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)
    )


_operator(operator.add, _LANES, partial(ir.IRBuilder.fadd, flags=["contract"]))
_operator(operator.sub, _LANES, partial(ir.IRBuilder.fsub, flags=["contract"]))
_operator(operator.mul, _LANES, partial(ir.IRBuilder.fmul, flags=["contract"]))
_operator(operator.truediv, _LANES, ir.IRBuilder.fdiv)
_operator(
    operator.gt,
    _types.int64,
    lambda builder, a, b: _as_set(builder, builder.fcmp_ordered(">", a, b)),
)

load: Callable[[Floats32, int], Lanes] = _instruction(_LANES, _FLOATS, _types.int64)(_load)
"""The items of a flat array from an index on."""
save: Callable[[Floats32, int, Lanes], None]
save = _instruction(_types.none, _FLOATS, _types.int64, _LANES)(_save)
spread: Callable[[float], Lanes] = _instruction(_LANES, _types.float32)(_spread)
"""One number in every lane."""
spread_at: Callable[[Floats32, int], Lanes]
spread_at = _instruction(_LANES, _FLOATS, _types.int64)(_spread_at)
"""One item of a flat array in every lane."""
offsets: Callable[[Floats, Indices, int, tuple[float, float, float]], tuple[Lanes, Lanes, Lanes]]
offsets = _instruction(
    _types.UniTuple(_LANES, 3), _POINTS, _INDICES, _types.int64, _types.UniTuple(_types.float64, 3)
)(_offsets)
"""The rows of (n, 3) points that the indices from a place on choose, less an origin, by axis.
They are rounded only after the subtraction."""
matching: Callable[[Indices, int, int], int]
matching = _instruction(_types.int64, _INDICES, _types.int64, _types.int64)(_matching)
"""The set of the items from the first index on that equal the one at the second."""
root: Callable[[Lanes], Lanes] = _instruction(_LANES, _LANES)(_root)
if_positive: Callable[[Lanes, Lanes, Lanes], Lanes]
if_positive = _instruction(_LANES, _LANES, _LANES, _LANES)(_if_positive)
"""The second where the first is above 0, and elsewhere the third."""
smaller: Callable[[Lanes, Lanes], Lanes] = _extreme("<")
"""The second where either is NaN, as for `larger`."""
larger: Callable[[Lanes, Lanes], Lanes] = _extreme(">")
first_lane: Callable[[int], int] = _instruction(_types.int64, _types.int64)(
    lambda builder, lanes: builder.cttz(lanes, ir.IntType(1)(1))
)
"""Of a set that is not empty."""
