"""One exception for each status of the C API."""

from . import _ort_errors as ort


class Error(ort.Fail):
    """Whatever the library refuses."""


class InvalidArgument(Error, ValueError, ort.InvalidArgument):
    """A wrong call: an unknown name, a wrong dtype, a missing input."""


class FileError(Error, OSError, ort.NoSuchFile):
    """The model, or its external data, cannot be read."""


class InvalidModel(Error, ort.InvalidProtobuf, ort.InvalidGraph):
    """The file is not a valid ONNX model."""


class Unsupported(Error, ort.NotImplemented, ort.InvalidGraph):
    """Valid, but this build or CPU cannot run it."""


class InvalidSpecs(Error, ValueError):
    """The declared shapes contradict the model or each other."""


class OutOfProfile(Error, ValueError, ort.InvalidArgument):
    """An input's shape is not admitted. A field that does not apply is None."""

    input: str | None = None
    axis: int | None = None
    extent: int | None = None
    min: int | None = None
    max: int | None = None


class InvalidInput(Error, ValueError, ort.InvalidArgument, ort.RuntimeException):
    """Admitted, but an operator cannot take it: an index out of range, say."""


class OutOfMemory(Error, MemoryError, ort.RuntimeException):
    """The system has no more, or max_session_bytes would be exceeded."""


class Cancelled(Error):
    """terminate is set in the run's RunOptions."""


BY_STATUS: dict[int, type[Error]] = {
    1: InvalidArgument,
    2: FileError,
    3: InvalidModel,
    4: Unsupported,
    5: InvalidSpecs,
    6: OutOfProfile,
    7: InvalidInput,
    8: OutOfMemory,
    9: Cancelled,
}
