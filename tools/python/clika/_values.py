"""ONNX Runtime's OrtValue, over a NumPy array."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _tensors
from ._errors import InvalidArgument
from ._providers import require_cpu_device

# A NumPy type, or a number of ONNX's TensorProto.DataType.
ElementType = DTypeLike | int


def dtype_of(element_type: ElementType) -> np.dtype[Any]:
    return _tensors.numpy_dtype(element_type) if isinstance(element_type, int) else np.dtype(element_type)


class OrtValue:
    """Holds what run takes and gives for one port, and shares its memory."""

    def __init__(self, contents: Any) -> None:
        self._contents = contents

    @staticmethod
    def ortvalue_from_numpy(
        numpy_obj: NDArray[Any], device_type: str = "cpu", device_id: int = 0, vendor_id: int = -1
    ) -> "OrtValue":
        require_cpu_device(device_type)
        return OrtValue(np.asarray(numpy_obj, order="C"))

    @staticmethod
    def ortvalue_from_numpy_with_onnx_type(data: NDArray[Any], onnx_element_type: int) -> "OrtValue":
        dtype = dtype_of(onnx_element_type)
        if dtype.itemsize != data.itemsize:
            raise InvalidArgument(f"the elements of {data.dtype} and {dtype} differ in size")
        return OrtValue(np.asarray(data, order="C").view(dtype))

    @staticmethod
    def ortvalue_from_shape_and_type(
        shape: Sequence[int],
        element_type: ElementType,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
    ) -> "OrtValue":
        require_cpu_device(device_type)
        return OrtValue(np.zeros(shape, dtype_of(element_type)))

    @staticmethod
    def from_dlpack(data: Any) -> "OrtValue":
        return OrtValue.ortvalue_from_numpy(np.from_dlpack(data))

    def numpy(self) -> NDArray[Any]:
        if not isinstance(self._contents, np.ndarray):
            raise InvalidArgument("this OrtValue holds no tensor")
        return self._contents

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def __dlpack__(self, **options: Any) -> Any:
        return self.numpy().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.numpy().__dlpack_device__()

    def update_inplace(self, data: "NDArray[Any] | OrtValue") -> None:
        source, target = np.asarray(data), self.numpy()
        if (source.dtype, source.size) != (target.dtype, target.size):
            raise InvalidArgument(f"{source.dtype}{source.shape} cannot replace {target.dtype}{target.shape}")
        target[...] = source.reshape(target.shape)

    def shape(self) -> list[int]:
        return list(self.numpy().shape)

    def element_type(self) -> int:
        return _tensors.dtype_number(self.numpy().dtype)

    def data_type(self) -> str:
        if self.is_tensor_sequence() and self._contents:
            return f"seq({OrtValue(self._contents[0]).data_type()})"
        return f"tensor({_tensors.onnx_name(self.element_type())})"

    def data_ptr(self) -> int:
        return self.numpy().ctypes.data

    def tensor_size_in_bytes(self) -> int:
        return self.numpy().nbytes

    def device_name(self) -> str:
        return "cpu"

    def has_value(self) -> bool:
        return self._contents is not None

    def is_tensor(self) -> bool:
        return isinstance(self._contents, np.ndarray)

    def is_tensor_sequence(self) -> bool:
        return isinstance(self._contents, list) and all(isinstance(item, np.ndarray) for item in self._contents)

    def is_sparse_tensor(self) -> bool:
        return False
