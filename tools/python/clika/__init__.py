"""Runs ONNX models on the CPU, for the input shapes that you declare."""

from typing import TYPE_CHECKING, NoReturn

from . import _native, capi
from ._binding import IOBinding
from ._errors import (
    Cancelled,
    Error,
    FileError,
    InvalidArgument,
    InvalidInput,
    InvalidModel,
    InvalidSpecs,
    OutOfMemory,
    OutOfProfile,
    Unsupported,
)
from ._metadata import ModelMetadata
from ._operators import Operator, TensorType
from ._options import ExecutionMode, ExecutionOrder, GraphOptimizationLevel, RunOptions, SessionOptions
from ._ports import NodeArg
from ._providers import (
    disable_telemetry_events,
    enable_telemetry_events,
    get_all_providers,
    get_available_providers,
    get_device,
    preload_dlls,
    set_default_logger_severity,
    set_default_logger_verbosity,
)
from ._seen import SeenProfile
from ._session import InferenceSession, Memory
from ._specs import Decoder, Range, Read
from ._threads import ThreadPool
from ._together import run_together
from ._values import OrtValue

__version__: str = _native.library.clika_version().decode()

if not TYPE_CHECKING:  # it would hide misspelt names from a type checker

    def __getattr__(name: str) -> NoReturn:
        raise AttributeError(f"clika has no {name}: of ONNX Runtime's API, it has the part for inference on the CPU")


__all__ = [
    "Cancelled",
    "Decoder",
    "Error",
    "ExecutionMode",
    "ExecutionOrder",
    "FileError",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "InvalidArgument",
    "InvalidInput",
    "InvalidModel",
    "InvalidSpecs",
    "Memory",
    "ModelMetadata",
    "NodeArg",
    "Operator",
    "OrtValue",
    "OutOfMemory",
    "OutOfProfile",
    "Range",
    "Read",
    "RunOptions",
    "SeenProfile",
    "SessionOptions",
    "TensorType",
    "ThreadPool",
    "Unsupported",
    "capi",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "preload_dlls",
    "run_together",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
]
