"""A compiled model, behind the interface of ONNX Runtime's InferenceSession."""

import copy
import ctypes
import os
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import ArrayLike, NDArray

from . import _metadata, _native, _operators, _ports, _providers, _seen, _specs, _state
from ._binding import IOBinding
from ._errors import InvalidArgument
from ._metadata import ModelMetadata
from ._native import Handle, decode, library
from ._options import DATA_FOLDER_KEY, GraphOptimizationLevel, RunOptions, SessionOptions
from ._ports import NodeArg
from ._runners import Pool, Runner, borrow_each
from ._threads import ThreadPool
from ._values import OrtValue

_KV_DTYPES = {None: 0, "f16": 10, "i8": 3}  # as clika_dtype numbers them


@dataclass(frozen=True)
class Memory:
    """When bounded, a run never needs more than session_bytes; otherwise that is an estimate."""

    weight_bytes: int
    session_bytes: int
    bounded: bool
    unbounded_reason: str


def _load(source: str | os.PathLike[str] | bytes, settings: SessionOptions) -> Handle:
    destroy = library.clika_model_destroy
    if isinstance(source, bytes):
        folder = os.fsencode(settings._entries.get(DATA_FOLDER_KEY, "")) or None
        return Handle.create(library.clika_model_load_memory, source, len(source), folder, destroy=destroy)
    return Handle.create(library.clika_model_load, os.fsencode(source), destroy=destroy)


def _overridden_dims(model: Handle, settings: SessionOptions) -> dict[str, _specs.Extents]:
    """Like ONNX Runtime, this passes over names that the model lacks."""
    names = _ports.dimension_names(_native.items(library.clika_model_input, model))
    return {name: extent for name, extent in settings._dims.items() if name in names}


class InferenceSession:
    """Loads and compiles a model for the declared shapes. Any number of threads may call run."""

    def __init__(
        self,
        path_or_bytes: str | os.PathLike[str] | bytes,
        sess_options: SessionOptions | None = None,
        providers: _providers.Providers | None = None,
        provider_options: _providers.ProviderOptions | None = None,
        *,
        dims: Mapping[str, _specs.Extents] | None = None,
        profiles: Sequence[_specs.Profile] = (),
        decoder: _specs.Decoder | None = None,
        links: Mapping[str, str] | None = None,
        limits: Mapping[tuple[str, ...], int] | None = None,
        reads: Sequence[str | _specs.Read] = (),
        operators: Iterable[_operators.Operator] = (),
        threads: int = 0,
        precision: Literal["full", "bf16", "int8", "int4"] = "full",
        kv_dtype: Literal["f16", "i8"] | None = None,
        kernels: str | None = None,
        max_session_bytes: int = 0,
        optimize: bool = True,
        strict_profiles: bool = False,
        direct_convolution: bool = False,
        cache_dir: str | os.PathLike[str] | None = None,
        pool: ThreadPool | None = None,
        disabled_optimizers: Iterable[str] | None = None,
        enable_fallback: bool = True,
        read_config_from_model: bool = False,
    ) -> None:
        """The keywords go before sess_options. The last three, and provider_options, only tune ONNX Runtime."""
        _providers.require_cpu_provider(providers)
        settings = sess_options or SessionOptions()
        settings._require_supported()
        optimize = optimize and settings.graph_optimization_level != GraphOptimizationLevel.ORT_DISABLE_ALL
        if precision not in _native.PRECISIONS:
            raise InvalidArgument(f'precision is "{precision}", and must be "full", "bf16", "int8" or "int4"')
        if kv_dtype not in _KV_DTYPES:
            raise InvalidArgument(f'kv_dtype is {kv_dtype!r}, and must be "f16", "i8" or None')
        options = _native.Options(
            size=ctypes.sizeof(_native.Options),
            threads=threads or max(settings.intra_op_num_threads, 0),
            precision=_native.PRECISIONS[precision],
            kv_dtype=_KV_DTYPES[kv_dtype],
            kernels=kernels.encode() if kernels else None,
            max_session_bytes=max_session_bytes,
            operators=_operators.table(operators),
            flags=(0 if optimize else _native.NO_OPTIMIZE)
            | (_native.STRICT_PROFILES if strict_profiles else 0)
            | (_native.DIRECT_CONVOLUTION if direct_convolution else 0),
            cache_dir=None if cache_dir is None else os.fsencode(cache_dir),
        )
        model = _load(path_or_bytes, settings)
        dims = {**_overridden_dims(model, settings), **(dims or {})}
        specs = _specs.build(model, dims, profiles, decoder, links or {})
        _specs.add_limits(specs, limits or {})
        _specs.add_reads(specs, reads)
        graph = Handle.create(library.clika_compile, model, specs, options, destroy=library.clika_graph_destroy)

        self._inputs = [_ports.describe(port) for port in _native.items(library.clika_graph_input, graph)]
        declared = _native.items(library.clika_model_output, model)
        self._outputs = list(map(_ports.describe, _native.items(library.clika_graph_output, graph), declared))
        self._all_outputs = range(len(self._outputs))
        self._readable = {output.name: index for index, output in enumerate(self._outputs) if not output.unread}
        self._linked = [port.name for port in self._inputs if port.linked]
        self._pool = Pool(graph, keeps_state=bool(self._linked), threads=pool)

        usage = library.clika_graph_memory(graph).contents
        self.memory = Memory(usage.weight_bytes, usage.session_bytes, usage.bounded, decode(usage.unbounded_reason))
        self.kernels = decode(library.clika_graph_kernels(graph))
        self.threads: int = library.clika_graph_threads(graph)
        self._model_meta = _metadata.read(model)
        self.metadata = self._model_meta.custom_metadata_map

        # Clients read these of ONNX Runtime's private attributes.
        self._model_bytes = path_or_bytes if isinstance(path_or_bytes, bytes) else None
        self._model_path = None if isinstance(path_or_bytes, bytes) else os.fspath(path_or_bytes)
        self._providers = self.get_providers()
        self._sess_options = settings

    def get_inputs(self) -> list[NodeArg]:
        return list(self._inputs)

    def get_outputs(self) -> list[NodeArg]:
        return list(self._outputs)

    def run(
        self, output_names: Sequence[str] | None, input_feed: Mapping[str, Any], run_options: RunOptions | None = None
    ) -> list[Any]:
        """Returns copies of the named outputs, or of all. The model runs without the GIL."""
        wanted = self._indices_of(output_names) if output_names else self._all_outputs
        return self._pool.lend(Runner.run, input_feed, wanted, run_options)

    def _indices_of(self, output_names: Sequence[str]) -> list[int]:
        try:
            return [self._readable[name] for name in output_names]
        except KeyError as unknown:
            (name,) = unknown.args
        known = [output.name for output in self._outputs]
        if name in known:
            raise InvalidArgument(f'output "{name}" is not among the reads, so it is not computed')
        raise InvalidArgument(f'there is no output "{name}"; the model has {", ".join(known)}')

    def seen_profile(self) -> _seen.SeenProfile:
        """The shapes of the runs so far, as one of profiles."""
        return _seen.survey(self._pool.sessions())

    def reset(self) -> None:
        """Returns linked state to its start."""
        self._pool.lend(lambda runner: library.clika_session_reset(runner.session))

    def truncate(self, tokens: int) -> None:
        """Keeps only the first tokens of the linked key/value caches."""
        self._pool.lend(lambda runner: _native.call(library.clika_session_truncate, runner.session, tokens))

    def fork(self) -> "InferenceSession":
        """Another session of the same compiled graph, which starts with a copy of this one's linked state."""
        forked = copy.copy(self)
        forked._pool = self._pool.sibling()
        forked.copy_state(self)
        return forked

    def copy_state(self, source: "InferenceSession") -> None:
        """Makes the linked state equal that of source, where both are forks of one session."""
        if source is not self:
            with borrow_each([self._pool, source._pool]) as runners:
                _state.copy(*runners)

    def reorder(self, rows: Iterable[int]) -> None:
        """Row i of the linked caches becomes what row rows[i] was, as beam search needs."""
        self._pool.lend(_state.reorder, rows)

    def read_state(self) -> dict[str, NDArray[Any]]:
        """A copy of each linked input, in the type and order that the model declares."""
        return self._pool.lend(_state.read, self._linked)

    def load_state(self, state: Mapping[str, ArrayLike]) -> None:
        """Restores what read_state gave, in any session of that model."""
        self._pool.lend(_state.load, self._pool.new_runner(), self._linked, state)

    def trim(self) -> None:
        """Gives the system back the memory that holds no linked state."""
        self._pool.trim()

    # The rest is here for clients of ONNX Runtime.

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        return [OrtValue(result) for result in self.run(output_names, input_dict_ort_values, run_options)]

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], object],
        user_data: object,
        run_options: RunOptions | None = None,
    ) -> None:
        """Another thread calls callback with the results, user_data and a message, which is empty on success."""
        feed = dict(input_feed)

        def run_and_report() -> None:
            try:
                results, message = self.run(output_names, feed, run_options), ""
            except Exception as failure:
                results, message = [], str(failure)
            callback(results, user_data, message)

        threading.Thread(target=run_and_report).start()

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(self, iobinding: IOBinding, run_options: RunOptions | None = None) -> None:
        self._pool.lend(lambda runner: iobinding._run(runner, self._indices_of, run_options))

    def get_modelmeta(self) -> ModelMetadata:
        return self._model_meta

    def get_overridable_initializers(self) -> list[NodeArg]:
        """An initializer is a constant, unless a profile names it, and then it is among the inputs."""
        return []

    def get_session_options(self) -> SessionOptions:
        return self._sess_options

    def get_providers(self) -> list[str]:
        return _providers.get_available_providers()

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {_providers.CPU: {}}

    def set_providers(
        self, providers: _providers.Providers | None = None, provider_options: _providers.ProviderOptions | None = None
    ) -> None:
        _providers.require_cpu_provider(providers)

    def disable_fallback(self) -> None:
        """There is no other provider to fall back on."""

    def enable_fallback(self) -> None:
        """There is no other provider to fall back on."""

    def end_profiling(self) -> str:
        """Profiling is never on, so there is no file to name."""
        return ""
