"""clika, through its C API, and ONNX Runtime behind one interface."""

import ctypes as c
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]
Extents = tuple[int, int, int]

OUT_OF_PROFILE = 6
DTYPES: dict[int, np.dtype[Any]] = {1: np.dtype("f4"), 6: np.dtype("i4"), 7: np.dtype("i8"), 9: np.dtype("?")}
DTYPE_CODES = {dtype: code for code, dtype in DTYPES.items()}


@dataclass(frozen=True)
class Profile:
    """What the host declares. ONNX Runtime ignores all but the links, which are then copied in Python."""

    dims: Mapping[str, Extents] = field(default_factory=dict)
    entries: Mapping[str, list[Extents]] = field(default_factory=dict)
    links: Mapping[str, str] = field(default_factory=dict)  # output to input
    decoder: tuple[Extents, Extents, int] | None = None  # past, step and total


class Engine(ABC):
    seconds = 0.0  # spent in runs so far

    def __call__(self, inputs: Arrays) -> Arrays:
        start = time.perf_counter()
        outputs = self.run(inputs)
        self.seconds += time.perf_counter() - start
        return outputs

    @abstractmethod
    def run(self, inputs: Arrays) -> Arrays: ...

    @abstractmethod
    def reset(self) -> None:
        """Returns linked state to its start."""


class Reference(Engine):
    def __init__(self, path: Path, profile: Profile, threads: int) -> None:
        options = ort.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        self.session = ort.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        self.outputs = [port.name for port in self.session.get_outputs()]
        self.links = dict(profile.links)
        if profile.decoder:
            caches = (name for name in self.outputs if name.startswith("present"))
            self.links |= {name: name.replace("present", "past_key_values") for name in caches}
        self.state: Arrays = {}
        self.reset()

    def reset(self) -> None:
        for port in self.session.get_inputs():
            if port.name in self.links.values():
                shape = [
                    extent if isinstance(extent, int) else 0 if "length" in str(extent) else 1 for extent in port.shape
                ]
                self.state[port.name] = np.zeros(shape, np.float32)

    def run(self, inputs: Arrays) -> Arrays:
        outputs = dict(zip(self.outputs, self.session.run(None, self.state | inputs), strict=True))
        self.state |= {state: outputs[output] for output, state in self.links.items() if outputs[output].size}
        return outputs


class Error(c.Structure):
    _fields_ = (
        ("status", c.c_int32),
        ("input", c.c_int32),
        ("axis", c.c_int32),
        ("extents", c.c_int64 * 3),
        ("message", c.c_char * 1024),
    )


class Range(c.Structure):
    _fields_ = (("min", c.c_int64), ("opt", c.c_int64), ("max", c.c_int64))


class Tensor(c.Structure):
    _fields_ = (
        ("dtype", c.c_int32),
        ("rank", c.c_int32),
        ("shape", c.c_int64 * 12),
        ("data", c.c_void_p),
        ("bytes", c.c_size_t),
    )


class Options(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("threads", c.c_int32),
        ("precision", c.c_int32),
        ("kernels", c.c_char_p),
        ("max_session_bytes", c.c_size_t),
        ("flags", c.c_uint64),
    )


class Memory(c.Structure):
    _fields_ = (("weight_bytes", c.c_size_t), ("session_bytes", c.c_size_t), ("bounded", c.c_bool))


class ClikaError(Exception):
    def __init__(self, function: str, error: Error) -> None:
        super().__init__(f"{function}: {error.message.decode()}")
        self.function = function
        self.status: int = error.status


class Clika(Engine):
    def __init__(self, library: Path, path: Path, profile: Profile, threads: int) -> None:
        self.lib = lib = c.CDLL(str(library))
        lib.clika_specs_create.restype = c.c_void_p
        lib.clika_graph_memory.restype = c.POINTER(Memory)
        lib.clika_graph_output.restype = c.POINTER(c.c_char_p)  # a port starts with its name
        lib.clika_session_output.restype = c.POINTER(Tensor)
        self.error = Error()
        self.model, self.specs, self.graph, self.session = (c.c_void_p() for _ in range(4))

        self.call("clika_model_load", bytes(path), c.byref(self.model))
        self.declare(profile)
        options = Options(c.sizeof(Options), threads)
        self.call("clika_compile", self.model, self.specs, c.byref(options), c.byref(self.graph))
        self.call("clika_session_create", self.graph, None, c.byref(self.session))
        memory = lib.clika_graph_memory(self.graph).contents
        self.bound: int | None = memory.session_bytes if memory.bounded else None
        indices = map(c.c_size_t, range(lib.clika_graph_output_count(self.graph)))
        names = {lib.clika_graph_output(self.graph, index)[0].decode(): index for index in indices}
        self.outputs = {name: index for name, index in names.items() if not name.startswith("present")}

    def __del__(self) -> None:
        for part in ("session", "graph", "specs", "model"):
            getattr(self.lib, f"clika_{part}_destroy")(getattr(self, part))

    def call(self, function: str, *arguments: object) -> None:
        if getattr(self.lib, function)(*arguments, c.byref(self.error)):
            raise ClikaError(function, self.error)

    def declare(self, profile: Profile) -> None:
        if profile.decoder:
            past, step, total = profile.decoder
            limits = Range(*past), Range(*step), c.c_int64(total)
            self.call("clika_generate_kv_input_specs", self.model, *limits, c.byref(self.specs))
            self.lib.clika_specs_link_kv(self.specs)
        else:
            self.specs = c.c_void_p(self.lib.clika_specs_create())
        for dim, extents in profile.dims.items():
            self.lib.clika_specs_bind(self.specs, dim.encode(), Range(*extents))
        for name, axes in profile.entries.items():
            self.lib.clika_specs_add(self.specs, name.encode(), len(axes), (Range * len(axes))(*axes))
        for output, state in profile.links.items():
            self.lib.clika_specs_link(self.specs, output.encode(), state.encode())

    def reset(self) -> None:
        self.lib.clika_session_reset(self.session)

    def run(self, inputs: Arrays) -> Arrays:
        dense = {name: np.require(array, requirements="C") for name, array in inputs.items()}
        for name, array in dense.items():
            tensor = Tensor(DTYPE_CODES[array.dtype], array.ndim, array.shape, array.ctypes.data, array.nbytes)
            self.call("clika_session_bind", self.session, name.encode(), c.byref(tensor))
        self.call("clika_session_run", self.session)
        return {name: self.output(index) for name, index in self.outputs.items()}

    def output(self, index: c.c_size_t) -> Array:
        tensor = self.lib.clika_session_output(self.session, index).contents
        return np.ndarray(tensor.shape[: tensor.rank], DTYPES[tensor.dtype], c.string_at(tensor.data, tensor.bytes))
