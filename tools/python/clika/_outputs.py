"""Reading what a run leaves."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _maps, _native, _tensors
from ._native import Handle, library

# Gives None, or something whose copy() outlives the next run.
Reader = Callable[[], Any]

# From here on, a copy takes longer than having the run write into a new array.
_LARGE_BYTES = 512 << 10


def _read(tensor: _native.Tensor, linked: bool = False) -> NDArray[Any] | None:
    """A cache that stays in the session has a shape and no data."""
    return _tensors.read(tensor) if tensor.data or (not linked and 0 in tensor.shape[: tensor.rank]) else None


class _Numbers:
    """Keeps a view for each shape and address that an output has had."""

    def __init__(self, session: Handle, index: int, linked: bool, on_large: Callable[[], None]) -> None:
        self._on_large = on_large
        self._linked = linked
        self._locate = partial(library.clika_session_output, session, index)
        self._tensor: _native.Tensor | None = None
        self._views: dict[bytes, NDArray[Any] | None] = {}

    def read(self) -> NDArray[Any] | None:
        if self._tensor is None:
            self._tensor = self._locate().contents  # the session fills in the same struct after each run
        described = bytes(self._tensor)
        if described not in self._views:
            if len(self._views) == _tensors.REMEMBERED_SHAPES:
                self._views.clear()
            self._views[described] = _read(self._tensor, self._linked)
            if self._tensor.bytes >= _LARGE_BYTES and not self._linked:
                self._on_large()
        return self._views[described]


def _strings(session: Handle, index: int) -> NDArray[Any] | None:
    return _read(library.clika_session_output(session, index).contents)


def _dicts(session: Handle, index: int, keys: list[int] | list[str]) -> list[dict[Any, float]]:
    return _maps.zip_rows(keys, _tensors.read(library.clika_session_output(session, index).contents))


def _container(session: Handle, index: int, kind: int) -> Any:
    sequence = library.clika_session_output_sequence(session, index).contents
    if not sequence.present:
        return None
    items = [_tensors.read(sequence.items[at]).copy() for at in range(sequence.count)]
    return items[0] if kind == _native.OPTIONAL_TENSOR else items


def reader(session: Handle, index: int, port: _native.Port, large: dict[int, bytes]) -> Reader:
    """Once the output has been large, large has its index and name."""
    if port.unread:
        return lambda: None
    if port.keys:
        return partial(_dicts, session, index, _maps.keys_of(port))
    if port.kind != _native.TENSOR:
        return partial(_container, session, index, port.kind)
    if port.dtype == _tensors.STRING:
        return partial(_strings, session, index)
    return _Numbers(session, index, port.linked, partial(large.update, {index: port.name})).read


@contextmanager
def new_arrays(session: Handle, large: dict[int, bytes], wanted: Iterable[int]) -> Iterator[dict[int, NDArray[Any]]]:
    """A run inside writes the outputs that are large, and whose shapes a plan gives, straight into these."""
    arrays: dict[int, NDArray[Any]] = {}
    # If the plan fails, so will the run.
    planned = large.keys() & wanted if library.clika_session_plan(session, None) == 0 else ()
    try:
        for index in planned:
            tensor = library.clika_session_output(session, index).contents
            shape = tensor.shape[: tensor.rank]
            if tensor.rank < 0 or -1 in shape:
                continue
            array = arrays[index] = np.empty(shape, _tensors.numpy_dtype(tensor.dtype))
            _native.call(library.clika_session_bind_output, session, large[index], array.ctypes.data, array.nbytes)
        yield arrays.copy()
    finally:
        for index in arrays:
            library.clika_session_bind_output(session, large[index], None, 0, None)
