"""Runs ONNX models on the CPU, for the input shapes that you declare."""

from . import _native
from ._errors import (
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
from ._ports import NodeArg
from ._session import InferenceSession, Memory
from ._specs import Decoder, Range

__version__: str = _native.library.clika_version().decode()

__all__ = [
    "Decoder",
    "Error",
    "FileError",
    "InferenceSession",
    "InvalidArgument",
    "InvalidInput",
    "InvalidModel",
    "InvalidSpecs",
    "Memory",
    "NodeArg",
    "OutOfMemory",
    "OutOfProfile",
    "Range",
    "Unsupported",
]
