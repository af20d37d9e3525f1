import importlib
from typing import Any

import numpy as np

from clika import _tensors


class TypeHelper:
    """Converts a NodeArg's type, such as "tensor(float)"."""

    @staticmethod
    def ort_type_to_numpy_type(ort_type: str) -> type[Any]:
        name = ort_type.removeprefix("tensor(").removesuffix(")")
        return _tensors.numpy_dtype(_tensors.onnx_number(name)).type

    @staticmethod
    def ort_type_to_torch_type(ort_type: str) -> Any:
        dtype = np.dtype(TypeHelper.ort_type_to_numpy_type(ort_type))
        return getattr(importlib.import_module("torch"), dtype.name)
