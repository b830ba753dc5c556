"""Gives kernels LLVM's own vectors, which it fits to whatever registers the processor has."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import extending, types

_extending: Any = extending
_types: Any = types


class _VectorType(_types.Type):  # type: ignore[misc]
    def __init__(self, element: str, count: int) -> None:
        super().__init__(f"{count} x {element}")
        self.element, self.count = element, count


@_extending.register_model(_VectorType)
class _Model(_extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: _VectorType) -> None:
        element = {"float32": ir.FloatType, "float64": ir.DoubleType}[numba_type.element]
        super().__init__(manager, numba_type, ir.VectorType(element(), numba_type.count))


def vector_type(element: str, count: int) -> Any:
    """numba's type for `count` numbers of `float32` or `float64`."""
    return _VectorType(element, count)


def instruction(result: Any, *arguments: Any) -> Callable[[Callable[..., Any]], Any]:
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


def binary_operator(symbol: Any, vector: Any, result: Any, emit: Callable[..., Any]) -> None:
    """Give two of `vector` an operator, such as `operator.add`."""
    _extending.type_callable(symbol)(lambda _: lambda a, b: result if a == b == vector else None)
    _extending.lower_builtin(symbol, vector, vector)(
        lambda _context, builder, _signature, values: emit(builder, *values)
    )


def extreme(vector: Any, comparison: str) -> Any:
    """In each lane, the first if it is `<` or `>` the second; so the second if either is NaN."""
    return instruction(vector, vector, vector)(
        lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)
    )
