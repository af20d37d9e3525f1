"""Operators that are written in Python."""

import ctypes
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native, _tensors

_FLOAT, _INT, _STRING, _TENSOR, _FLOATS, _INTS = 1, 2, 3, 4, 6, 7


@dataclass(frozen=True)
class TensorType:
    """What a shape function takes for each input, and gives for each output. Only a constant input has a value."""

    dtype: DTypeLike
    shape: Sequence[int]
    value: NDArray[Any] | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Operator:
    """Both functions take the node's inputs, with None for an absent one, and its attributes as keywords. They return
    one result, or a tuple or list with one for each output."""

    name: str
    shape: Callable[..., TensorType | Sequence[TensorType]]
    run: Callable[..., Any]
    monotonic: bool = False


def _attribute_value(attribute: _native.Attribute) -> object:
    if attribute.kind == _FLOAT:
        return attribute.real
    if attribute.kind == _INT:
        return attribute.integer
    if attribute.kind == _STRING:
        return _native.decode(ctypes.string_at(attribute.data, attribute.count))
    if attribute.kind == _TENSOR:
        return _tensors.read(_native.Tensor.from_address(attribute.data)).copy()
    if attribute.kind in (_FLOATS, _INTS):
        dtype = np.dtype(np.float32 if attribute.kind == _FLOATS else np.int64)
        return _tensors.view(attribute.data, dtype, [attribute.count]).tolist()
    strings = ctypes.cast(attribute.data, ctypes.POINTER(ctypes.c_char_p))
    return [_native.decode(strings[index]) for index in range(attribute.count)]


def _array(tensor: _native.Tensor) -> NDArray[Any]:
    """A copy, as the function or a traceback may keep it."""
    return _tensors.read(tensor).copy()


def _type(tensor: _native.Tensor) -> TensorType:
    value = _array(tensor) if tensor.data else None
    return TensorType(_tensors.numpy_dtype(tensor.dtype), tuple(tensor.shape[: tensor.rank]), value)


def _results(function: Callable[..., Any], call: Any, convert: Callable[[_native.Tensor], object]) -> Sequence[Any]:
    """A node may leave out the last outputs."""
    inputs = [convert(tensor) if tensor.rank >= 0 else None for tensor in call.inputs[: call.input_count]]
    attributes = {_native.decode(each.name): _attribute_value(each) for each in call.attributes[: call.attribute_count]}
    returned = function(*inputs, **attributes)
    results = returned if isinstance(returned, tuple | list) else [returned]
    if len(results) < call.output_count:
        raise ValueError(f"the node has {call.output_count} outputs, and the function returned {len(results)}")
    return results[: call.output_count]


def _give_shapes(operator: Operator, call: Any, outputs: Any) -> None:
    for index, result in enumerate(_results(operator.shape, call, _type)):
        if not isinstance(result, TensorType):
            raise TypeError(f"shape returned a {type(result).__name__}, and not a clika.TensorType")
        if len(result.shape) > _native.MAX_RANK or not all(0 <= extent < 2**63 for extent in result.shape):
            raise ValueError(f"no tensor has the shape {result.shape}")
        dtype = _tensors.dtype_number(np.dtype(result.dtype))
        outputs[index] = _native.Tensor(dtype, len(result.shape), tuple(result.shape))


def _give_values(operator: Operator, call: Any, _: object) -> None:
    for index, result in enumerate(_results(operator.run, call, _array)):
        array, output = np.asarray(result), _tensors.read(call.outputs[index])
        if (array.dtype, array.shape) != (output.dtype, output.shape):
            raise ValueError(
                f"run gave output {index} as {array.dtype} {array.shape}, and shape as {output.dtype} {output.shape}"
            )
        output[...] = array


def _callback(body: Callable[[Any, Any], None], call: Any, outputs: Any, error: Any) -> int:
    try:
        body(call.contents, outputs)
    except BaseException as failure:  # none can pass through C
        return _native.report(failure, error.contents)
    return 0


def table(operators: Iterable[Operator]) -> Any:
    """For clika_options.operators. It keeps the callbacks alive."""
    rows = [
        _native.CustomOperator(
            size=ctypes.sizeof(_native.CustomOperator),
            name=_native.encode(operator.name),
            shape=_native.ShapeFunction(partial(_callback, partial(_give_shapes, operator))),
            run=_native.RunFunction(partial(_callback, partial(_give_values, operator))),
            flags=_native.CUSTOM_MONOTONIC if operator.monotonic else 0,
        )
        for operator in operators
    ]
    return (ctypes.POINTER(_native.CustomOperator) * (len(rows) + 1))(*map(ctypes.pointer, rows))
