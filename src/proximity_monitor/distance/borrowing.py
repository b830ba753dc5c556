"""Reads a shape from the solver's list without counting references to its arrays.

`shapes[slot]` would raise and lower fifteen atomic counts, each in a cache line of its own, and
threads would fight over them.
"""

from collections.abc import Callable
from typing import Any, cast

from numba import extending, types
from numba.core import cgutils

from proximity_monitor.geometry.shape import Shape

_cgutils: Any = cgutils
_types: Any = types


def _unowned(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """The value, with arrays that have no owner. numba counts no references to those."""
    if isinstance(kind, _types.Array):
        array = context.make_array(kind)(context, builder, value)
        array.meminfo, array.parent = array.meminfo.type(None), array.parent.type(None)
        return array._getvalue()
    if isinstance(kind, _types.BaseTuple):
        fields = zip(kind, _cgutils.unpack_tuple(builder, value), strict=True)
        return context.make_tuple(builder, kind, [_unowned(context, builder, *f) for f in fields])
    return value


def _typed(_: Any, shapes: Any, slot: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        listed = _cgutils.create_struct_proxy(shapes)(context, builder, value=values[0]).data
        pointer = _cgutils.voidptr_t
        kind = _cgutils.ir.FunctionType(pointer, [pointer])
        base = _cgutils.get_or_insert_function(builder.module, kind, "numba_list_base_ptr")
        model = context.data_model_manager[shapes.item_type]
        items = builder.bitcast(builder.call(base, [listed]), model.get_data_type().as_pointer())
        shape = model.load_from_data_pointer(builder, builder.gep(items, [values[1]]))
        return _unowned(context, builder, signature.return_type, shape)

    return shapes.item_type(shapes, _types.int64), generate


borrowed: Callable[[Any, int], Shape] = cast(Any, extending).intrinsic(_typed)
"""For kernels: `shapes[slot]`, with no check of the slot. The list must not change meanwhile, and
no array of the shape may be returned or kept."""
