"""Between NumPy's arrays and the library's tensors."""

import ctypes
import importlib
import sys
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import InvalidArgument, Unsupported

STRING = 8
# Of one port. Describing a tensor takes longer than a small model does.
REMEMBERED_SHAPES = 256

# For each clika_dtype, its names in ONNX and in NumPy. NumPy has no types that share a byte.
_NAMES: dict[int, tuple[str, str | None]] = {
    1: ("float", "float32"),
    2: ("uint8", "uint8"),
    3: ("int8", "int8"),
    4: ("uint16", "uint16"),
    5: ("int16", "int16"),
    6: ("int32", "int32"),
    7: ("int64", "int64"),
    STRING: ("string", "object"),
    9: ("bool", "bool"),
    10: ("float16", "float16"),
    11: ("double", "float64"),
    12: ("uint32", "uint32"),
    13: ("uint64", "uint64"),
    16: ("bfloat16", "bfloat16"),
    17: ("float8e4m3fn", "float8_e4m3fn"),
    18: ("float8e4m3fnuz", "float8_e4m3fnuz"),
    19: ("float8e5m2", "float8_e5m2"),
    20: ("float8e5m2fnuz", "float8_e5m2fnuz"),
    21: ("uint4", None),
    22: ("int4", None),
    23: ("float4e2m1", None),
    24: ("float8e8m0", "float8_e8m0fnu"),
    25: ("uint2", None),
    26: ("int2", None),
    27: ("float6e2m3", None),
    28: ("float6e3m2", None),
}
_DTYPES = {numpy_name: dtype for dtype, (_, numpy_name) in _NAMES.items() if numpy_name}
# The types of numbers that need no package but NumPy.
NUMPY_NUMBERS = set(range(1, 14)) - {STRING}

# Making a ctypes array type is slow, so one serves for every size.
_Memory = ctypes.c_char * sys.maxsize


def onnx_name(dtype: int) -> str:
    return _NAMES[dtype][0] if dtype in _NAMES else "undefined"


def onnx_number(name: str) -> int:
    for dtype, names in _NAMES.items():
        if names[0] == name:
            return dtype
    raise InvalidArgument(f'no tensor has the type "{name}"')


@lru_cache
def dtype_number(dtype: np.dtype[Any]) -> int:
    number = STRING if dtype.kind in "USO" else _DTYPES.get(dtype.name)
    if number is None:
        raise InvalidArgument(f"no tensor has the dtype {dtype}")
    return number


@cache
def numpy_dtype(dtype: int) -> np.dtype[Any]:
    _, name = _NAMES.get(dtype, ("", None))
    if name is None:
        raise Unsupported(f"NumPy has no type for {onnx_name(dtype)}: cast it inside the model")
    try:
        return np.dtype(name)
    except TypeError:
        return np.dtype(getattr(importlib.import_module("ml_dtypes"), name))


def _strings(array: NDArray[Any], borrowed: list[object]) -> NDArray[np.uintp]:
    """An array of clika_string."""
    if not all(isinstance(item, str | bytes) for item in array.flat):
        raise InvalidArgument("an array of objects must hold only strings")
    texts = [item if isinstance(item, bytes) else _native.encode(item) for item in array.flat]
    borrowed.append(texts)
    return np.array(
        [(ctypes.cast(ctypes.c_char_p(text), ctypes.c_void_p).value, len(text)) for text in texts], np.uintp
    )


def borrow(value: object, port_dtype: int, borrowed: list[object]) -> _native.Tensor:
    """A view of value, valid while borrowed lives. Arrays keep their dtype, and lists take the port's."""
    array = np.asarray(value, None if hasattr(value, "__array__") else numpy_dtype(port_dtype))
    dtype = dtype_number(array.dtype)
    if array.ndim > _native.MAX_RANK:
        raise InvalidArgument(f"the array has {array.ndim} axes, and the limit is {_native.MAX_RANK}")
    if dtype == STRING:
        data = _strings(array, borrowed)
    elif array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative:
        data = array
    else:
        data = array.astype(array.dtype.newbyteorder("="), order="C")
    borrowed.append(data)
    return _native.Tensor(dtype, array.ndim, array.shape, data.ctypes.data, data.nbytes)


def view(address: int | None, dtype: np.dtype[Any], shape: Sequence[int]) -> NDArray[Any]:
    """An array over memory that it does not own. Only one without elements may lack an address."""
    memory: Any = _Memory.from_address(address) if address else None
    return np.ndarray(shape, dtype, memory)


def read(tensor: _native.Tensor) -> NDArray[Any]:
    """Valid as long as the tensor's data."""
    shape = tensor.shape[: tensor.rank]
    if tensor.dtype != STRING:
        return view(tensor.data, numpy_dtype(tensor.dtype), shape)
    array = np.empty(shape, object)
    strings = ctypes.cast(tensor.data, ctypes.POINTER(_native.String))
    for index in range(array.size):
        array.flat[index] = _native.decode(ctypes.string_at(strings[index].data, strings[index].size))
    return array
