"""One exception for each status of the C API."""


class Error(Exception):
    """Whatever the library refuses."""


class InvalidArgument(Error, ValueError):
    """A wrong call: an unknown name, a wrong dtype, a missing input."""


class FileError(Error, OSError):
    """The model, or its external data, cannot be read."""


class InvalidModel(Error):
    """The file is not a valid ONNX model."""


class Unsupported(Error):
    """Valid, but this build or CPU cannot run it."""


class InvalidSpecs(Error, ValueError):
    """The declared shapes contradict the model or each other."""


class OutOfProfile(Error, ValueError):
    """An input's shape is not admitted. A field that does not apply is None."""

    input: str | None = None
    axis: int | None = None
    extent: int | None = None
    min: int | None = None
    max: int | None = None


class InvalidInput(Error, ValueError):
    """Admitted, but an operator cannot take it: an index out of range, say."""


class OutOfMemory(Error, MemoryError):
    """The system has no more, or max_session_bytes would be exceeded."""


BY_STATUS: dict[int, type[Error]] = {
    1: InvalidArgument,
    2: FileError,
    3: InvalidModel,
    4: Unsupported,
    5: InvalidSpecs,
    6: OutOfProfile,
    7: InvalidInput,
    8: OutOfMemory,
}
