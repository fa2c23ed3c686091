"""SIMD vectors of unsigned integers or floats for numba, which cannot vectorize a recurrence.

The operations are portable LLVM, which lowers them to AVX-512, AVX2 or NEON. `load` and
`broadcast` give vectors of VECTOR_BYTES; their `_narrow` forms give NARROW_VECTOR_BYTES, which
is one AVX2 register, for kernels that keep many vectors live.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

VECTOR_BYTES = 64
NARROW_VECTOR_BYTES = 32
_FLOAT_TYPES = {types.float32: ir.FloatType(), types.float64: ir.DoubleType()}

# numba's annotations keep the typing context as a parameter, which callers do not pass.
intrinsic: Any = extending.intrinsic


class SimdVector(types.Type):
    def __init__(self, dtype: Any, n_bytes: int) -> None:
        self.is_float = dtype in _FLOAT_TYPES
        element_type = _FLOAT_TYPES.get(dtype) or ir.IntType(dtype.bitwidth)
        self.llvm_type = ir.VectorType(element_type, 8 * n_bytes // dtype.bitwidth)
        super().__init__(f"SimdVector({dtype}, {n_bytes})")


@register_model(SimdVector)
class _SimdVectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: SimdVector) -> None:
        super().__init__(manager, vector_type, vector_type.llvm_type)


def _get_row_pointer(
    context: Any, builder: Any, array_type: Any, vector_type: SimdVector, array: Any, row: Any
) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.gep(builder.bitcast(data, vector_type.llvm_type.as_pointer()), [row])


def _make_load(n_bytes: int) -> Any:
    @intrinsic
    def load_row(_typing: Any, array: Any, _row: Any) -> Any:
        """Load one row of a C-contiguous array whose rows are `n_bytes` wide."""
        vector_type = SimdVector(array.dtype, n_bytes)

        def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            pointer = _get_row_pointer(context, builder, array, vector_type, *values)
            return builder.load(pointer, align=1)

        return vector_type(array, types.intp), emit

    return load_row


def _make_broadcast(n_bytes: int) -> Any:
    @intrinsic
    def broadcast_value(_typing: Any, array: Any, _value: Any) -> Any:
        """Repeat a value in every lane, with the dtype of `array`."""
        vector_type = SimdVector(array.dtype, n_bytes)
        llvm_type = vector_type.llvm_type

        def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            first = builder.insert_element(llvm_type(None), values[1], cgutils.int32_t(0))
            zero_indices = ir.VectorType(cgutils.int32_t, llvm_type.count)(None)
            return builder.shuffle_vector(first, first, zero_indices)

        return vector_type(array, array.dtype), emit

    return broadcast_value


@intrinsic
def store(_typing: Any, array: Any, _row: Any, vector: Any) -> Any:
    """Store `vector` in one row of a C-contiguous array whose rows are as wide as it is."""

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        pointer = _get_row_pointer(context, builder, array, vector, *values[:2])
        builder.store(values[2], pointer, align=1)

    return types.void(array, types.intp, vector), emit


def _make_binary_operation(
    emit_integer: Callable[..., Any] | None, emit_float: Callable[..., Any] | None = None
) -> Any:
    @intrinsic
    def apply(_typing: Any, a: Any, b: Any) -> Any:
        emit = emit_float if a.is_float else emit_integer
        if emit is None or a != b:
            return None  # numba raises a TypingError
        return a(a, b), lambda _context, builder, _signature, values: emit(builder, *values)

    return apply


def _make_llvm_call(name: str) -> Callable[..., Any]:
    def call(builder: Any, *values: Any) -> Any:
        vector_type = values[0].type
        function_type = ir.FunctionType(vector_type, [vector_type] * len(values))
        full_name = f"llvm.{name}.v{vector_type.count}{vector_type.element.intrinsic_name}"
        function = cgutils.get_or_insert_function(builder.module, function_type, full_name)
        return builder.call(function, values)

    return call


@intrinsic
def multiply_add(_typing: Any, a: Any, b: Any, c: Any) -> Any:
    """Return `a * b + c` for float vectors, as one instruction where the processor has it."""
    emit = _make_llvm_call("fmuladd")
    return a(a, b, c), lambda _context, builder, _signature, values: emit(builder, *values)


@intrinsic
def square_root(_typing: Any, a: Any) -> Any:
    emit = _make_llvm_call("sqrt")
    return a(a), lambda _context, builder, _signature, values: emit(builder, *values)


def allocate_vectors(n_vectors: int, dtype: Any) -> np.ndarray:
    """Return (n_vectors, lanes) zeros on cache lines: a store that straddles two is slow."""
    n_bytes = n_vectors * VECTOR_BYTES
    buffer = np.zeros(n_bytes + VECTOR_BYTES, np.uint8)
    start = -buffer.ctypes.data % VECTOR_BYTES
    return buffer[start : start + n_bytes].reshape(n_vectors, VECTOR_BYTES).view(dtype)


def _overload_operator(symbol: Any, operation: Any) -> None:
    @overload(symbol)
    def select_implementation(a, b):  # type: ignore[no-untyped-def]  # numba compares signatures
        return (lambda a, b: operation(a, b)) if isinstance(a, SimdVector) else None


load, load_narrow = _make_load(VECTOR_BYTES), _make_load(NARROW_VECTOR_BYTES)
broadcast, broadcast_narrow = _make_broadcast(VECTOR_BYTES), _make_broadcast(NARROW_VECTOR_BYTES)
subtract_saturating = _make_binary_operation(_make_llvm_call("usub.sat"))
maximum = _make_binary_operation(
    _make_llvm_call("umax"),
    lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b),
)
_overload_operator(operator.add, _make_binary_operation(ir.IRBuilder.add, ir.IRBuilder.fadd))
_overload_operator(operator.sub, _make_binary_operation(ir.IRBuilder.sub, ir.IRBuilder.fsub))
_overload_operator(operator.mul, _make_binary_operation(ir.IRBuilder.mul, ir.IRBuilder.fmul))
minimum = _make_binary_operation(
    _make_llvm_call("umin"),
    lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b),
)
copy_sign = _make_binary_operation(None, _make_llvm_call("copysign"))
_overload_operator(operator.truediv, _make_binary_operation(None, ir.IRBuilder.fdiv))
