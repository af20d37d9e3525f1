"""ONNX Runtime's exceptions. Each of clika's own derives from those that ONNX Runtime raises in its place."""


class Fail(Exception):
    pass


class InvalidArgument(Exception):
    pass


class InvalidGraph(Exception):
    pass


class InvalidProtobuf(Exception):
    pass


class NoSuchFile(Exception):
    pass


class NotImplemented(Exception):
    pass


class RuntimeException(Exception):
    pass


# Clients name these too, though clika has no cause to raise them.


class DeviceReset(Exception):
    pass


class EngineError(Exception):
    pass


class EPFail(Exception):
    pass


class ModelLoadCanceled(Exception):
    pass


class ModelLoaded(Exception):
    pass


class ModelRequiresCompilation(Exception):
    pass


class NoModel(Exception):
    pass


class NotFound(Exception):
    pass
