"""A graph's inputs and outputs."""

from collections.abc import Iterable
from dataclasses import dataclass

from . import _native, _tensors
from ._specs import Range

_TYPE_FORMS = {
    _native.TENSOR: "tensor({})",
    _native.SEQUENCE: "seq(tensor({}))",
    _native.OPTIONAL_TENSOR: "optional(tensor({}))",
    _native.OPTIONAL_SEQUENCE: "optional(seq(tensor({})))",
}


@dataclass(frozen=True)
class NodeArg:
    """An input or output. name, type and shape are as ONNX Runtime gives them."""

    name: str
    type: str
    shape: list[int | str | None]
    ranges: list[Range | None]  # for each axis; None when it is free
    linked: bool
    unread: bool = False


def _type(port: _native.Port) -> str:
    element = _tensors.onnx_name(port.dtype)
    if not port.keys:
        return _TYPE_FORMS[port.kind].format(element)
    form = f"map({_tensors.onnx_name(port.keys.contents.dtype)},tensor({element}))"
    return form if port.kind == _native.MAP else f"seq({form})"


def _dims(port: _native.Port) -> list[_native.DimDomain]:
    is_sequence = port.keys or port.kind in (_native.SEQUENCE, _native.OPTIONAL_SEQUENCE)
    return [] if is_sequence else [port.dims[axis] for axis in range(port.rank)]


def _extent(dim: _native.DimDomain) -> int | str | None:
    return dim.min if dim.kind == _native.DIM_FIXED else _native.decode(dim.name) or None


def _shape(port: _native.Port, declared: _native.Port | None) -> list[int | str | None]:
    found = [_extent(dim) for dim in _dims(port)]
    hints = [_extent(dim) for dim in _dims(declared)] if declared else []
    if port.rank < 0:
        return hints
    if len(hints) != len(found):
        return found
    return [hint if extent is None else extent for extent, hint in zip(found, hints, strict=True)]


def dimension_names(ports: Iterable[_native.Port]) -> set[str]:
    return {_native.decode(dim.name) for port in ports for dim in _dims(port)}


def describe(port: _native.Port, declared: _native.Port | None = None) -> NodeArg:
    """declared is the file's own word on an output, which fills in what the graph cannot work out."""
    return NodeArg(
        name=_native.decode(port.name),
        type=_type(port),
        shape=_shape(port, declared),
        ranges=[None if dim.kind == _native.DIM_FREE else Range(dim.min, dim.opt, dim.max) for dim in _dims(port)],
        linked=port.linked,
        unread=port.unread,
    )
