"""Between Python's dicts and the library's ports with keys."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native, _tensors
from ._errors import InvalidArgument

_I64 = 7


def keys_of(port: _native.Port) -> list[int] | list[str]:
    keys: list[Any] = _tensors.read(port.keys.contents).tolist()
    return keys


def zip_rows(keys: list[int] | list[str], rows: NDArray[Any]) -> list[dict[Any, float]]:
    return [dict(zip(keys, row, strict=True)) for row in rows.tolist()]


def _vector(items: list[Any], dtype: int, borrowed: list[object]) -> _native.Tensor:
    # NumPy would parse text and drop fractions without a word.
    if dtype == _I64 and not all(isinstance(item, int | np.integer) for item in items):
        raise TypeError("expected integers")
    return _tensors.borrow(items, dtype, borrowed)


def borrow(name: str, value: object, port: _native.Port, borrowed: list[object]) -> _native.TensorSequence:
    """A dict as its keys and its values. Like ONNX Runtime, this takes a list of one dict too."""
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if not isinstance(value, Mapping):
        raise InvalidArgument(f'input "{name}" takes one dict')
    try:
        keys = _vector(list(value), port.keys.contents.dtype, borrowed)
        values = _vector(list(value.values()), port.dtype, borrowed)
    except (TypeError, ValueError) as error:
        raise InvalidArgument(f'input "{name}": {error}') from error
    return _native.TensorSequence(True, 2, (_native.Tensor * 2)(keys, values))
