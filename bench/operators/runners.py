"""Each engine with its inputs bound once, so that a run is a single call that copies nothing."""

import ctypes
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from cases import Array

MAX_RANK = 12


class Error(ctypes.Structure):
    _fields_ = (("codes", ctypes.c_int32 * 3), ("extents", ctypes.c_int64 * 3), ("message", ctypes.c_char * 1024))


class Tensor(ctypes.Structure):
    _fields_ = (
        ("dtype", ctypes.c_int),
        ("rank", ctypes.c_int32),
        ("shape", ctypes.c_int64 * MAX_RANK),
        ("data", ctypes.c_void_p),
        ("bytes", ctypes.c_size_t),
    )


class Options(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("threads", ctypes.c_int32),
        ("precision", ctypes.c_int),
        ("kernels", ctypes.c_char_p),
        ("max_session_bytes", ctypes.c_size_t),
        ("flags", ctypes.c_uint64),
    )


class Clika:
    def __init__(self, library: Path, model: bytes, feeds: dict[str, Array], threads: int, kernels: str | None) -> None:
        self.library = ctypes.CDLL(str(library))
        self.library.clika_session_output.restype = ctypes.POINTER(Tensor)
        self.error = Error()
        self.model, self.graph, self.session = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
        options = Options(ctypes.sizeof(Options), threads, 0, kernels.encode() if kernels else None)
        self.call("clika_model_load_memory", model, ctypes.c_size_t(len(model)), None, ctypes.byref(self.model))
        self.call("clika_compile", self.model, None, ctypes.byref(options), ctypes.byref(self.graph))
        self.call("clika_session_create", self.graph, None, ctypes.byref(self.session))
        for name, array in feeds.items():
            code = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
            tensor = Tensor(code, array.ndim, array.shape, array.ctypes.data, array.nbytes)
            self.call("clika_session_bind", self.session, name.encode(), ctypes.byref(tensor))

    def call(self, function: str, *arguments: object) -> None:
        if getattr(self.library, function)(*arguments, ctypes.byref(self.error)):
            raise RuntimeError(self.error.message.decode())

    def run(self) -> None:
        self.call("clika_session_run", self.session)

    def answer(self) -> Array:
        self.run()
        tensor = self.library.clika_session_output(self.session, ctypes.c_size_t(0)).contents
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.dtype)
        return np.frombuffer(ctypes.string_at(tensor.data, tensor.bytes), dtype).reshape(tensor.shape[: tensor.rank])

    def close(self) -> None:
        self.library.clika_session_destroy(self.session)
        self.library.clika_graph_destroy(self.graph)
        self.library.clika_model_destroy(self.model)


class Peer:
    def __init__(self, model: bytes, feeds: dict[str, Array], threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Or its threads would keep the cores while clika is timed.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self.session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self.binding = self.session.io_binding()
        for name, array in feeds.items():
            self.binding.bind_cpu_input(name, array)
        self.binding.bind_output("y")

    def run(self) -> None:
        self.session.run_with_iobinding(self.binding)

    def answer(self) -> Array:
        self.run()
        return self.binding.copy_outputs_to_cpu()[0]
