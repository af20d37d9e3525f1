"""Linked state, between a session and NumPy."""

import ctypes
import operator
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native, _tensors
from ._errors import InvalidArgument
from ._native import library
from ._runners import Runner


def _read_one(runner: Runner, name: bytes) -> NDArray[Any]:
    state = _native.Tensor()
    _native.call(library.clika_session_read_state, runner.session, name, None, 0, state)
    array = np.empty(state.shape[: state.rank], _tensors.numpy_dtype(state.dtype))
    _native.call(library.clika_session_read_state, runner.session, name, array.ctypes.data, array.nbytes, state)
    return array


def read(runner: Runner, names: Iterable[str]) -> dict[str, NDArray[Any]]:
    return {name: _read_one(runner, _native.encode(name)) for name in names}


def load(runner: Runner, spare: Runner, names: Iterable[str], state: Mapping[str, ArrayLike]) -> None:
    """It goes through a spare session, so that a refusal of any part changes nothing."""
    if odd := sorted(state.keys() ^ set(names)):
        raise InvalidArgument(f'the state must have each linked input and no other, but differs in "{odd[0]}"')
    spare.inputs.bind(state)
    copy(runner, spare)


def copy(runner: Runner, source: Runner) -> None:
    _native.call(library.clika_session_copy_state, runner.session, source.session)


def reorder(runner: Runner, rows: Iterable[int]) -> None:
    numbers = [operator.index(row) for row in rows]
    listed = (ctypes.c_int64 * len(numbers))(*numbers)
    if list(listed) != numbers:
        raise InvalidArgument("a row is beyond 64 bits")
    _native.call(library.clika_session_reorder, runner.session, listed, len(numbers), inputs=runner.inputs.names)
