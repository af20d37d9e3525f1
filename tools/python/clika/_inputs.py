"""Binding what run is fed."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.typing import NDArray

from . import _maps, _native, _tensors
from ._native import Handle, library
from ._values import OrtValue

_STAGE_BYTES = 64 << 10


class _Stage:
    """A place for a small input. Copying an array there is quicker than describing it to the library."""

    def __init__(self, port: _native.Port, session: Handle, error: _native.Error) -> None:
        self.dtype = _tensors.numpy_dtype(port.dtype)
        self._memory = np.empty(_STAGE_BYTES // 8, np.uint64)
        self._tensor = _native.Tensor(port.dtype, data=self._memory.ctypes.data, bytes=_STAGE_BYTES)
        self._bind = _native.prepare("clika_session_bind", session, port.name, self._tensor, error)
        self._description = memoryview(self._tensor).cast("B")
        self._known: dict[tuple[int, ...], tuple[NDArray[Any], bytes]] = {}

    def bind(self, shape: tuple[int, ...]) -> NDArray[Any] | None:
        """Returns the array to fill, or None if the library refuses the shape."""
        held, self._description[:] = self._known.get(shape) or self._learn(shape)
        return None if self._bind() else held

    def _learn(self, shape: tuple[int, ...]) -> tuple[NDArray[Any], bytes]:
        if len(self._known) == _tensors.REMEMBERED_SHAPES:
            self._known.clear()
        self._tensor.rank = len(shape)
        self._tensor.shape = shape
        self._known[shape] = ndarray(shape, self.dtype, self._memory), bytes(self._tensor)
        return self._known[shape]


class _Loan:
    """Binds a dense array of the port's own dtype where it lies."""

    def __init__(self, port: _native.Port, session: Handle, error: _native.Error) -> None:
        self._tensor = _native.Tensor(port.dtype)
        self._bind = _native.prepare("clika_session_bind", session, port.name, self._tensor, error)
        self._shape: tuple[int, ...] = ()

    def bind(self, array: NDArray[Any]) -> int:
        if array.shape != self._shape:
            self._tensor.shape = self._shape = array.shape
            self._tensor.rank = array.ndim
            self._tensor.bytes = array.nbytes
        self._tensor.data = array.ctypes.data
        return self._bind()


def _has_stage(port: _native.Port) -> bool:
    # A linked input must be bound each time, as that is what copies its value in.
    return port.kind == _native.TENSOR and not port.linked and port.dtype in _tensors.NUMPY_NUMBERS


def _borrow_container(name: str, value: Any, port: _native.Port, borrowed: list[object]) -> _native.TensorSequence:
    if port.kind == _native.MAP:
        return _maps.borrow(name, value, port, borrowed)
    values = [] if value is None else [value] if port.kind == _native.OPTIONAL_TENSOR else value
    items = (_native.Tensor * len(values))(*(_tensors.borrow(item, port.dtype, borrowed) for item in values))
    return _native.TensorSequence(value is not None, len(items), items)


class Inputs:
    def __init__(self, graph: Handle, session: Handle) -> None:
        self._session = session
        self._ports = {_native.decode(port.name): port for port in _native.items(library.clika_graph_input, graph)}
        self._error = _native.Error()
        self._stages = {
            name: _Stage(port, session, self._error) for name, port in self._ports.items() if _has_stage(port)
        }
        self._loans = {name: _Loan(self._ports[name], session, self._error) for name in self._stages}
        self._staged: dict[str, NDArray[Any] | None] = {}  # those that are bound to their stage
        self._bound: set[str] = set()
        self.names = list(self._ports)

    def bind(self, feed: Mapping[str, Any]) -> list[object]:
        """Returns what must live until the run has ended."""
        # The last run's arrays may be gone. Binding over all of them keeps its plan, which unbinding would not.
        if feed.keys() != self._bound:
            library.clika_session_unbind_all(self._session)
            self._staged.clear()
            self._bound = set(feed)
        borrowed: list[object] = []
        for name, value in feed.items():
            held = self._staged.get(name)
            if held is None or type(value) is not ndarray or value.shape != held.shape or value.dtype is not held.dtype:
                held = self._bind(name, value, borrowed)
            if held is not None:
                held[...] = value
        return borrowed

    def _bind(self, name: str, value: Any, borrowed: list[object]) -> NDArray[Any] | None:
        """Returns the stage that value must be copied to, if any."""
        self._staged[name] = None
        stage = self._stages.get(name)
        is_usual = stage and type(value) is ndarray and value.dtype is stage.dtype and value.ndim <= _native.MAX_RANK
        held = None
        if stage and is_usual and value.nbytes <= _STAGE_BYTES:
            held = self._staged[name] = stage.bind(value.shape)
            failed = held is None
        elif is_usual and value.flags.c_contiguous and value.flags.aligned:
            borrowed.append(value)
            failed = self._loans[name].bind(value) != 0
        else:
            failed = self._borrow(name, value._contents if isinstance(value, OrtValue) else value, borrowed) != 0
        if failed:
            raise _native.exception_of(self._error, self.names)
        return held

    def _borrow(self, name: str, value: Any, borrowed: list[object]) -> int:
        """Returns the library's status."""
        port = self._ports.get(name)
        if port and port.kind != _native.TENSOR:
            container = _borrow_container(name, value, port, borrowed)
            return library.clika_session_bind_sequence(self._session, port.name, container, self._error)
        # The library refuses an unknown name, and knows the nearest one.
        tensor = _tensors.borrow(value, port.dtype, borrowed) if port else None
        return library.clika_session_bind(self._session, _native.encode(name), tensor, self._error)
