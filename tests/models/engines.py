"""clika and ONNX Runtime behind one interface."""

import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import clika
import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]
Extents = tuple[int, int, int]


@dataclass(frozen=True)
class Profile:
    """What the host declares. ONNX Runtime ignores all but the links, which are then copied in Python."""

    dims: Mapping[str, Extents] = field(default_factory=dict)
    entries: Mapping[str, list[Extents]] = field(default_factory=dict)
    links: Mapping[str, str] = field(default_factory=dict)  # output to input
    decoder: clika.Decoder | None = None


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

    @abstractmethod
    def reorder(self, rows: Array) -> None:
        """Row i of each cache becomes what row rows[i] was."""


class Reference(Engine):
    def __init__(self, path: Path, profile: Profile, threads: int) -> None:
        self.session = self.open(path, profile, threads)
        self.outputs = [port.name for port in self.session.get_outputs()]
        self.links = dict(profile.links)
        if profile.decoder:
            caches = (name for name in self.outputs if name.startswith("present"))
            self.links |= {name: name.replace("present", "past_key_values") for name in caches}
        self.state: Arrays = {}
        self.reset()

    def open(self, path: Path, _profile: Profile, threads: int) -> Any:
        options = ort.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        return ort.InferenceSession(path, options, providers=["CPUExecutionProvider"])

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

    def reorder(self, rows: Array) -> None:
        self.state = {name: cache[rows] for name, cache in self.state.items()}


class UnlinkedClika(Reference):
    """clika, with its caches copied in Python as the reference's are."""

    def open(self, path: Path, profile: Profile, threads: int) -> Any:
        return clika.InferenceSession(path, dims=profile.dims, decoder=profile.decoder, threads=threads)


class Clika(Engine):
    def __init__(self, path: Path, profile: Profile, threads: int) -> None:
        self.session = clika.InferenceSession(
            path,
            dims=profile.dims,
            profiles=[profile.entries],
            decoder=profile.decoder,
            links=profile.links,
            threads=threads,
        )
        self.outputs = [port.name for port in self.session.get_outputs() if not port.name.startswith("present")]
        self.bound = self.session.memory.session_bytes if self.session.memory.bounded else None

    def reset(self) -> None:
        self.session.reset()

    def reorder(self, rows: Array) -> None:
        self.session.reorder(rows)

    def run(self, inputs: Arrays) -> Arrays:
        return dict(zip(self.outputs, self.session.run(self.outputs, inputs), strict=True))
