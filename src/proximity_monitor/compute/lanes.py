"""Sixteen float32 numbers as one value, for kernels that do the same to each.

A product may be fused with a sum, which only rounds less. A set of lanes is an integer, with bit k
for lane k. Nothing here can be called from Python, and no index is checked.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numpy.typing import NDArray

from proximity_monitor.compute.instructions import (
    binary_operator,
    extreme,
    instruction,
    vector_type,
)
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

_types: Any = types
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_FLOATS, _INDICES, _POINTS = _types.float32[::1], _types.uint32[::1], _types.float64[:, ::1]


_LANES = vector_type("float32", LANES)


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


binary_operator(operator.add, _LANES, _LANES, partial(ir.IRBuilder.fadd, flags=["contract"]))
binary_operator(operator.sub, _LANES, _LANES, partial(ir.IRBuilder.fsub, flags=["contract"]))
binary_operator(operator.mul, _LANES, _LANES, partial(ir.IRBuilder.fmul, flags=["contract"]))
binary_operator(operator.truediv, _LANES, _LANES, ir.IRBuilder.fdiv)
binary_operator(
    operator.gt,
    _LANES,
    _types.int64,
    lambda builder, a, b: _as_set(builder, builder.fcmp_ordered(">", a, b)),
)

load: Callable[[Floats32, int], Lanes] = instruction(_LANES, _FLOATS, _types.int64)(_load)
"""The items of a flat array from an index on."""
save: Callable[[Floats32, int, Lanes], None]
save = instruction(_types.none, _FLOATS, _types.int64, _LANES)(_save)
spread: Callable[[float], Lanes] = instruction(_LANES, _types.float32)(_spread)
"""One number in every lane."""
spread_at: Callable[[Floats32, int], Lanes]
spread_at = instruction(_LANES, _FLOATS, _types.int64)(_spread_at)
"""One item of a flat array in every lane."""
offsets: Callable[[Floats, Indices, int, tuple[float, float, float]], tuple[Lanes, Lanes, Lanes]]
offsets = instruction(
    _types.UniTuple(_LANES, 3), _POINTS, _INDICES, _types.int64, _types.UniTuple(_types.float64, 3)
)(_offsets)
"""The rows of (n, 3) points that the indices from a place on choose, less an origin, by axis.
They are rounded only after the subtraction."""
matching: Callable[[Indices, int, int], int]
matching = instruction(_types.int64, _INDICES, _types.int64, _types.int64)(_matching)
"""The set of the items from the first index on that equal the one at the second."""
root: Callable[[Lanes], Lanes] = instruction(_LANES, _LANES)(_root)
if_positive: Callable[[Lanes, Lanes, Lanes], Lanes]
if_positive = instruction(_LANES, _LANES, _LANES, _LANES)(_if_positive)
"""The second where the first is above 0, and elsewhere the third."""
smaller: Callable[[Lanes, Lanes], Lanes] = extreme(_LANES, "<")
"""The second where either is NaN, as for `larger`."""
larger: Callable[[Lanes, Lanes], Lanes] = extreme(_LANES, ">")
first_lane: Callable[[int], int] = instruction(_types.int64, _types.int64)(
    lambda builder, lanes: builder.cttz(lanes, ir.IntType(1)(1))
)
"""Of a set that is not empty."""
