"""ONNX Runtime's options. What has a meaning here is honoured, tuning is accepted, and the rest is refused."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NoReturn

from ._errors import Cancelled, Unsupported
from ._native import Handle, library

DATA_FOLDER_KEY = "session.model_external_initializers_file_folder_path"

# How configuration keys start that only tune ONNX Runtime, or permit a shortcut that clika need not take.
_TUNING_KEYS = (
    "disable_synchronize_execution_providers",
    "ep.cpu.",
    "ep.cuda.",
    "gpu_graph_id",
    "memory.",
    "mlas.",
    "optimization.",
    "session.allow_released_opsets_only",
    "session.disable_aot_function_inlining",
    "session.disable_double_qdq_remover",
    "session.disable_prepacking",
    "session.disable_qdq_constant_folding",
    "session.disable_quant_qdq",
    "session.dynamic_block_base",
    "session.enable_dq_matmulnbits_fusion",
    "session.enable_quant_qdq_cleanup",
    "session.external_data_loader.",
    "session.force_spinning_stop",
    "session.graph_optimizations_loop_level",
    "session.inter_op.",
    "session.intra_op.",
    "session.intra_op_thread_affinities",
    "session.prepack.",
    "session.qdq",
    "session.set_denormal_as_zero",
    "session.strict_shape_type_inference",
    "session.use_device_allocator_for_initializers",
    "session.use_env_allocators",
    "session.use_ort_model_bytes_",
    "session.x64quantprecision",
)


class GraphOptimizationLevel(IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


def _refusal(reason: str) -> Callable[..., NoReturn]:
    def refuse(*arguments: object, **keywords: object) -> NoReturn:
        raise Unsupported(reason)

    return refuse


def _require_tuning(key: str, value: str) -> None:
    if not key.startswith(_TUNING_KEYS):
        raise Unsupported(f'clika has nothing like the configuration entry {key}="{value}"')


def _entry(entries: dict[str, str], key: str) -> str:
    if key not in entries:
        raise RuntimeError(f"there is no configuration entry {key}")
    return entries[key]


@dataclass(slots=True, eq=False)
class SessionOptions:
    """The first two fields have an effect, and the next two are refused when set. The others change nothing."""

    intra_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL

    enable_profiling: bool = False
    optimized_model_filepath: str = ""

    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    inter_op_num_threads: int = 0
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    profile_file_prefix: str = "onnxruntime_profile_"
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True

    _dims: dict[str, int] = field(default_factory=dict, init=False)
    _entries: dict[str, str] = field(default_factory=dict, init=False)

    add_free_dimension_override_by_denotation = _refusal("clika does not read denotations: override by name")
    add_initializer = _refusal("clika takes weights only from the model's files")
    add_external_initializers = add_external_initializers_from_files_in_memory = add_initializer
    register_custom_ops_library = _refusal("clika cannot load a library of operators made for ONNX Runtime")

    def add_free_dimension_override_by_name(self, name: str, extent: int) -> None:
        self._dims[name] = extent

    def add_session_config_entry(self, key: str, value: str) -> None:
        if key != DATA_FOLDER_KEY and (key, value) != ("session.load_model_format", "ONNX"):
            _require_tuning(key, value)
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return _entry(self._entries, key)

    def _require_supported(self) -> None:
        if self.enable_profiling:
            raise Unsupported("enable_profiling is not supported: use clika-bench --trace")
        if self.optimized_model_filepath:
            raise Unsupported("optimized_model_filepath is not supported: clika saves no optimized model")


class RunOptions:
    """Any thread may set terminate, which cancels the runs that have these options until it is cleared."""

    add_active_adapter = _refusal("clika has no LoRA adapters: merge them into the model")

    def __init__(self) -> None:
        self.log_severity_level = -1
        self.log_verbosity_level = 0
        self.logid = ""
        self.only_execute_path_to_fetches = False
        self._entries: dict[str, str] = {}
        self._terminate = False
        self._running: list[Handle] = []
        self._lock = threading.RLock()  # a signal handler may set terminate

    @property
    def terminate(self) -> bool:
        return self._terminate

    @terminate.setter
    def terminate(self, value: bool) -> None:
        with self._lock:
            self._terminate = bool(value)
            for session in self._running:
                library.clika_session_set_cancelled(session, self._terminate)

    def add_run_config_entry(self, key: str, value: str) -> None:
        _require_tuning(key, value)
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        return _entry(self._entries, key)

    def _run(self, session: Handle, run: Callable[[], int]) -> int:
        with self._lock:
            self._running.append(session)
        try:
            if self._terminate:
                raise Cancelled("the run was cancelled: terminate is set in its RunOptions")
            return run()
        finally:
            with self._lock:
                self._running.remove(session)
                library.clika_session_set_cancelled(session, False)
