"""clika, ONNX Runtime and OpenVINO behind one call: load a model, get a function from feeds to outputs."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from workloads import Array, Axes, Dims, Feeds, Workload

Run = Callable[[Feeds, bool], list[Array]]  # true asks for every output, and false for the first at least
Load = Callable[[Path, int, Workload], Run]


def clika(**options: Any) -> Load:
    from clika import InferenceSession

    def load(path: Path, threads: int, workload: Workload) -> Run:
        session = InferenceSession(path, dims=workload.dims, threads=threads, **options)
        # Every output is computed either way. The package copies those that it returns, and a C host would not.
        first = [session.get_outputs()[0].name]
        return lambda feeds, everything: session.run(None if everything else first, feeds)

    return load


def onnxruntime() -> Load:
    import onnxruntime as ort

    ort.disable_telemetry_events()
    ort.set_default_logger_severity(4)

    def load(path: Path, threads: int, workload: Workload) -> Run:
        options = ort.SessionOptions()
        options.intra_op_num_threads = threads
        session = ort.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        return lambda feeds, everything: session.run(None, feeds)

    return load


def openvino() -> Load:
    import openvino as ov

    def bounded(port: ov.Output, axes: Axes, dims: Dims) -> ov.PartialShape:
        shape = ov.PartialShape(port.get_partial_shape())
        for axis, name in axes.items():
            smallest, _, largest = dims[name]
            shape[axis] = ov.Dimension(smallest, largest)
        return shape

    def load(path: Path, threads: int, workload: Workload) -> Run:
        # Without the precision hint it computes in bf16 wherever the CPU can.
        config = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY"}
        core = ov.Core()
        model = core.read_model(path)
        model.reshape({name: bounded(model.input(name), axes, workload.dims) for name, axes in workload.axes.items()})
        request = core.compile_model(model, "CPU", config).create_infer_request()
        return lambda feeds, everything: list(request.infer(feeds, share_inputs=True, share_outputs=True).values())

    return load


# Each entry imports its engine and returns the loader, so that import time stays out of load time.
ENGINES: dict[str, Callable[[], Load]] = {
    "onnxruntime": onnxruntime,
    "openvino": openvino,
    "clika": clika,
    "clika-bf16": partial(clika, precision="bf16"),
    "clika-avx2": partial(clika, kernels="avx2"),
    "clika-openblas": partial(clika, kernels="openblas"),
}
