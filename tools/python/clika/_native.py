"""The C API as ctypes sees it. ctypes releases the GIL during every call."""

import ctypes
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from ctypes import POINTER, Structure, c_bool, c_char, c_char_p, c_int, c_int32, c_int64, c_size_t, c_uint64, c_void_p
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, cast

from . import _errors

MAX_RANK = 12
NO_OPTIMIZE, STRICT_PROFILES, DIRECT_CONVOLUTION = 1, 2, 4
PRECISIONS = {"full": 0, "bf16": 1, "int8": 2, "int4": 3}
CUSTOM_MONOTONIC = 1
DIM_FIXED, DIM_RANGE, DIM_FREE = range(3)
TENSOR, SEQUENCE, OPTIONAL_TENSOR, OPTIONAL_SEQUENCE, MAP = range(5)
_INVALID_INPUT, _OUT_OF_MEMORY, _CANCELLED = 7, 8, 9
_REPORTED_BYTES = 600  # of a message, which leaves room for the node's name


class Error(Structure):
    _fields_ = [
        ("status", c_int),
        ("input", c_int32),
        ("axis", c_int32),
        ("extent", c_int64),
        ("min", c_int64),
        ("max", c_int64),
        ("message", c_char * 1024),
    ]


class String(Structure):
    _fields_ = [("data", c_void_p), ("size", c_size_t)]


class Tensor(Structure):
    _fields_ = [
        ("dtype", c_int),
        ("rank", c_int32),
        ("shape", c_int64 * MAX_RANK),
        ("data", c_void_p),
        ("bytes", c_size_t),
    ]


class TensorSequence(Structure):
    _fields_ = [("present", c_bool), ("count", c_size_t), ("items", POINTER(Tensor))]


class DimDomain(Structure):
    _fields_ = [("kind", c_int), ("min", c_int64), ("opt", c_int64), ("max", c_int64), ("name", c_char_p)]


class Port(Structure):
    _fields_ = [
        ("name", c_char_p),
        ("dtype", c_int),
        ("rank", c_int32),
        ("dims", POINTER(DimDomain)),
        ("kind", c_int),
        ("linked", c_bool),
        ("has_default", c_bool),
        ("keys", POINTER(Tensor)),
        ("unread", c_bool),
    ]


class Description(Structure):
    _fields_ = [
        ("producer_name", c_char_p),
        ("domain", c_char_p),
        ("doc_string", c_char_p),
        ("graph_name", c_char_p),
        ("graph_doc_string", c_char_p),
        ("model_version", c_int64),
        ("has_model_version", c_bool),
    ]


class Metadata(Structure):
    _fields_ = [("key", c_char_p), ("value", c_char_p)]


class Range(Structure):
    _fields_ = [("min", c_int64), ("opt", c_int64), ("max", c_int64)]


class Attribute(Structure):
    _fields_ = [
        ("name", c_char_p),
        ("kind", c_int),
        ("real", ctypes.c_float),
        ("integer", c_int64),
        ("data", c_void_p),
        ("count", c_size_t),
    ]


class CustomCall(Structure):
    _fields_ = [
        ("context", c_void_p),
        ("attributes", POINTER(Attribute)),
        ("attribute_count", c_size_t),
        ("inputs", POINTER(Tensor)),
        ("input_count", c_size_t),
        ("output_count", c_size_t),
        ("outputs", POINTER(Tensor)),
    ]


ShapeFunction = ctypes.CFUNCTYPE(c_int, POINTER(CustomCall), POINTER(Tensor), POINTER(Error))
RunFunction = ctypes.CFUNCTYPE(c_int, POINTER(CustomCall), c_void_p, POINTER(Error))


class CustomOperator(Structure):
    _fields_ = [
        ("size", c_size_t),
        ("name", c_char_p),
        ("context", c_void_p),
        ("shape", ShapeFunction),
        ("run", RunFunction),
        ("flags", ctypes.c_uint32),
    ]


class Entry(Structure):
    _fields_ = [("input", c_char_p), ("rank", c_int32), ("axes", POINTER(Range))]


class SeenProfile(Structure):
    _fields_ = [("runs", c_uint64), ("specs", c_void_p), ("flags", c_char_p), ("code", c_char_p)]


class Options(Structure):
    _fields_ = [
        ("size", c_size_t),
        ("threads", c_int32),
        ("precision", c_int),
        ("kernels", c_char_p),
        ("max_session_bytes", c_size_t),
        ("flags", c_uint64),
        ("cache_dir", c_char_p),
        ("operators", POINTER(POINTER(CustomOperator))),
        ("kv_dtype", c_int),
    ]


class SessionOptions(Structure):
    _fields_ = [("size", c_size_t), ("threads", c_int32), ("flags", ctypes.c_uint32), ("pool", c_void_p)]


class Memory(Structure):
    _fields_ = [
        ("weight_bytes", c_size_t),
        ("session_bytes", c_size_t),
        ("bounded", c_bool),
        ("unbounded_reason", c_char_p),
    ]


_CREATES = (POINTER(c_void_p), POINTER(Error))

# The result, then the arguments.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "clika_version": (c_char_p,),
    "clika_model_load": (c_int, c_char_p, *_CREATES),
    "clika_model_load_memory": (c_int, c_char_p, c_size_t, c_char_p, *_CREATES),
    "clika_model_destroy": (None, c_void_p),
    "clika_model_input": (POINTER(Port), c_void_p, c_size_t),
    "clika_model_output": (POINTER(Port), c_void_p, c_size_t),
    "clika_model_description": (POINTER(Description), c_void_p),
    "clika_model_metadata": (POINTER(Metadata), c_void_p, c_size_t),
    "clika_specs_create": (c_void_p,),
    "clika_specs_destroy": (None, c_void_p),
    "clika_specs_bind": (c_void_p, c_void_p, c_char_p, Range),
    "clika_specs_add_to": (c_void_p, c_void_p, c_size_t, c_char_p, c_int32, POINTER(Range)),
    "clika_specs_entry": (POINTER(Entry), c_void_p, c_size_t, c_size_t),
    "clika_specs_link": (c_void_p, c_void_p, c_char_p, c_char_p),
    "clika_specs_link_kv": (c_void_p, c_void_p),
    "clika_specs_limit": (c_void_p, c_void_p, POINTER(c_char_p), c_size_t, c_int64),
    "clika_specs_read": (c_void_p, c_void_p, c_char_p),
    "clika_specs_read_at": (c_void_p, c_void_p, c_char_p, c_int32, c_int64),
    "clika_specs_read_masked": (c_void_p, c_void_p, c_char_p, c_char_p),
    "clika_generate_kv_input_specs": (c_int, c_void_p, Range, Range, c_int64, *_CREATES),
    "clika_compile": (c_int, c_void_p, c_void_p, POINTER(Options), *_CREATES),
    "clika_graph_destroy": (None, c_void_p),
    "clika_graph_input": (POINTER(Port), c_void_p, c_size_t),
    "clika_graph_output": (POINTER(Port), c_void_p, c_size_t),
    "clika_graph_memory": (POINTER(Memory), c_void_p),
    "clika_graph_kernels": (c_char_p, c_void_p),
    "clika_graph_threads": (c_int32, c_void_p),
    "clika_pool_create": (c_int, c_int32, *_CREATES),
    "clika_pool_destroy": (None, c_void_p),
    "clika_session_create": (c_int, c_void_p, POINTER(SessionOptions), *_CREATES),
    "clika_session_destroy": (None, c_void_p),
    "clika_session_bind": (c_int, c_void_p, c_char_p, POINTER(Tensor), POINTER(Error)),
    "clika_session_bind_sequence": (c_int, c_void_p, c_char_p, POINTER(TensorSequence), POINTER(Error)),
    "clika_session_bind_output": (c_int, c_void_p, c_char_p, c_void_p, c_size_t, POINTER(Error)),
    "clika_session_unbind_all": (None, c_void_p),
    "clika_session_plan": (c_int, c_void_p, POINTER(Error)),
    "clika_session_run": (c_int, c_void_p, POINTER(Error)),
    "clika_session_run_together": (c_int, POINTER(c_void_p), c_size_t, POINTER(c_int), POINTER(Error)),
    "clika_session_output": (POINTER(Tensor), c_void_p, c_size_t),
    "clika_session_output_sequence": (POINTER(TensorSequence), c_void_p, c_size_t),
    "clika_session_set_cancelled": (None, c_void_p, c_bool),
    "clika_seen_profile_create": (c_int, POINTER(c_void_p), c_size_t, *_CREATES),
    "clika_seen_profile_destroy": (None, c_void_p),
    "clika_session_reset": (None, c_void_p),
    "clika_session_truncate": (c_int, c_void_p, c_int64, POINTER(Error)),
    "clika_session_trim": (None, c_void_p),
    "clika_session_copy_state": (c_int, c_void_p, c_void_p, POINTER(Error)),
    "clika_session_reorder": (c_int, c_void_p, POINTER(c_int64), c_size_t, POINTER(Error)),
    "clika_session_read_state": (c_int, c_void_p, c_char_p, c_void_p, c_size_t, POINTER(Tensor), POINTER(Error)),
}


def _load() -> ctypes.CDLL:
    path = os.environ.get("CLIKA_LIBRARY") or str(Path(__file__).with_name("libclika.so"))
    try:
        loaded = ctypes.CDLL(path)
    except OSError as cause:
        raise ImportError(f"clika cannot load its library: {cause}") from cause
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(loaded, name)
        function.restype = result
        function.argtypes = arguments
    return loaded


library = _load()


def encode(text: str) -> bytes:
    """Names in a file need not be UTF-8, and must survive the round trip."""
    return text.encode(errors="surrogateescape")


def decode(text: bytes) -> str:
    return text.decode(errors="surrogateescape")


_reported = threading.local()


def report(failure: BaseException, error: Error) -> int:
    """Tells the library of a callback's failure, and keeps that for exception_of. Returns the status."""
    error.message = f"{type(failure).__name__}: {failure}".encode(errors="replace")[:_REPORTED_BYTES]
    _reported.last = error.message, failure
    if isinstance(failure, MemoryError):
        return _OUT_OF_MEMORY
    return _INVALID_INPUT if isinstance(failure, Exception) else _CANCELLED


def exception_of(error: Error, inputs: Sequence[str]) -> BaseException:
    """inputs names the graph's input ports."""
    exception = _errors.BY_STATUS.get(error.status, _errors.Error)(error.message.decode(errors="replace"))
    message, failure = vars(_reported).pop("last", (b"", None))
    if failure is not None and message in error.message:
        if not isinstance(failure, Exception):
            return cast(BaseException, failure)
        exception.__cause__ = failure
    if isinstance(exception, _errors.OutOfProfile):
        exception.input = inputs[error.input] if error.input in range(len(inputs)) else None
        for field in ("axis", "extent", "min", "max"):
            number = getattr(error, field)
            setattr(exception, field, None if number == -1 else number)
    return exception


def call(function: Callable[..., int], *arguments: object, inputs: Sequence[str] = ()) -> None:
    """Calls a function that ends in a clika_error, and raises that."""
    error = Error()
    if function(*arguments, error):
        raise exception_of(error, inputs)


class Handle:
    """Owns an object of the library, and keeps alive what that object borrows."""

    def __init__(self, address: int | None, destroy: Callable[[c_void_p], None], borrowed: object = None) -> None:
        self._as_parameter_ = c_void_p(address)
        self._destroy = destroy
        self._borrowed = borrowed

    @classmethod
    def create(cls, function: Callable[..., int], *arguments: object, destroy: Callable[[c_void_p], None]) -> "Handle":
        handle = cls(None, destroy, borrowed=arguments)
        call(function, *arguments, handle._as_parameter_)
        return handle

    def abandon(self) -> None:
        self._as_parameter_ = c_void_p()

    def __del__(self) -> None:
        self._destroy(self._as_parameter_)


def prepare(name: str, *arguments: Handle | Structure | bytes) -> Callable[[], int]:
    """A call to make many times. It skips the checks of its arguments, which take longer than a small model does."""
    passed = [ctypes.byref(each) if isinstance(each, Structure) else each for each in arguments]
    return partial(library[name], *(each._as_parameter_ if isinstance(each, Handle) else each for each in passed))


def items(reader: Callable[[Handle, int], Any], owner: Handle) -> Iterator[Any]:
    """The structs of a reader that gives NULL past the end."""
    for index in count():
        item = reader(owner, index)
        if not item:
            return
        yield item.contents
