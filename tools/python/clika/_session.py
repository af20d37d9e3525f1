"""A compiled model, behind the interface of ONNX Runtime's InferenceSession."""

import ctypes
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from . import _native, _ports, _runners, _specs
from ._errors import InvalidArgument, Unsupported
from ._native import Handle, decode, library
from ._ports import NodeArg


@dataclass(frozen=True)
class Memory:
    """When bounded, a run never needs more than session_bytes; otherwise that is an estimate."""

    weight_bytes: int
    session_bytes: int
    bounded: bool
    unbounded_reason: str


def _load(source: str | os.PathLike[str] | bytes) -> Handle:
    destroy = library.clika_model_destroy
    if isinstance(source, bytes):
        return Handle.create(library.clika_model_load_memory, source, len(source), None, destroy=destroy)
    return Handle.create(library.clika_model_load, os.fsencode(source), destroy=destroy)


class InferenceSession:
    """Loads and compiles a model for the declared shapes. Any number of threads may call run."""

    def __init__(
        self,
        path_or_bytes: str | os.PathLike[str] | bytes,
        *,
        dims: Mapping[str, _specs.Extents] | None = None,
        profiles: Sequence[_specs.Profile] = (),
        decoder: _specs.Decoder | None = None,
        links: Mapping[str, str] | None = None,
        threads: int = 0,
        precision: Literal["full", "bf16"] = "full",
        kernels: str | None = None,
        max_session_bytes: int = 0,
        optimize: bool = True,
        strict_profiles: bool = False,
        providers: Sequence[str] | None = None,
    ) -> None:
        if providers and "CPUExecutionProvider" not in providers:
            raise Unsupported("clika runs only on the CPU, and providers leaves out CPUExecutionProvider")
        if precision not in _native.PRECISIONS:
            raise InvalidArgument(f'precision is "{precision}", and must be "full" or "bf16"')
        options = _native.Options(
            size=ctypes.sizeof(_native.Options),
            threads=threads,
            precision=_native.PRECISIONS[precision],
            kernels=kernels.encode() if kernels else None,
            max_session_bytes=max_session_bytes,
            flags=(0 if optimize else _native.NO_OPTIMIZE) | (_native.STRICT_PROFILES if strict_profiles else 0),
        )
        model = _load(path_or_bytes)
        specs = _specs.build(model, dims or {}, profiles, decoder, links or {})
        graph = Handle.create(library.clika_compile, model, specs, options, destroy=library.clika_graph_destroy)

        self._inputs = [_ports.describe(port) for port in _native.items(library.clika_graph_input, graph)]
        declared = _native.items(library.clika_model_output, model)
        self._outputs = list(map(_ports.describe, _native.items(library.clika_graph_output, graph), declared))
        self._output_indices = {output.name: index for index, output in enumerate(self._outputs)}
        self._pool = _runners.Pool(graph, keeps_state=any(port.linked for port in self._inputs))

        usage = library.clika_graph_memory(graph).contents
        self.memory = Memory(usage.weight_bytes, usage.session_bytes, usage.bounded, decode(usage.unbounded_reason))
        self.kernels = decode(library.clika_graph_kernels(graph))
        self.threads: int = library.clika_graph_threads(graph)
        entries = _native.items(library.clika_model_metadata, model)
        self.metadata = {decode(entry.key): decode(entry.value) for entry in entries}

    def get_inputs(self) -> list[NodeArg]:
        return list(self._inputs)

    def get_outputs(self) -> list[NodeArg]:
        return list(self._outputs)

    def run(self, output_names: Sequence[str] | None, input_feed: Mapping[str, Any]) -> list[Any]:
        """Returns copies of the named outputs, or of all. Dense arrays are read in place, without the GIL."""
        for name in output_names or ():
            if name not in self._output_indices:
                raise InvalidArgument(f'there is no output "{name}"; the model has {", ".join(self._output_indices)}')
        wanted = [self._output_indices[name] for name in output_names] if output_names else range(len(self._outputs))
        with self._pool.lend() as runner:
            return runner.run(input_feed, wanted)

    def reset(self) -> None:
        """Returns linked state to its start."""
        with self._pool.lend() as runner:
            library.clika_session_reset(runner.session)

    def truncate(self, tokens: int) -> None:
        """Keeps only the first tokens of the linked key/value caches."""
        with self._pool.lend() as runner:
            _native.call(library.clika_session_truncate, runner.session, tokens)
